"""What a file's name says: whether it is a recording, and when it was taken. Standard library only."""

import re
from datetime import UTC, datetime

from pumpflow.readers.time.times import MONTH_NAME, day_and_month, month_number, stated_zone, to_utc
from pumpflow.settings.reading import ReadOptions

READERS = {
    **dict.fromkeys(("csv", "tsv", "txt", "tab", "asc", "prn", "dat", "data", "log"), "text"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "excel"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("npy", "npz"), "npy"),
    **dict.fromkeys(("wav", "wave", "bwf"), "wav"),
    "mat": "matlab",
    "tdms": "tdms",
    **dict.fromkeys(("uff", "unv", "uff58", "uf", "ufb", "bunv"), "uff"),
    "lvm": "lvm",
}
"""The module of this package that reads each file ending, unless the content shows another format."""

_ENDING = re.compile(r"\.([a-z]\w*|7z)\s*$")
_DOCUMENT = re.compile(r"read ?me|licen[cs]e|copying|notes?|changelog|makefile|_success|\w*sums")

_CLUTTER_STARTS = (".", "~$")
_CLUTTER_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "@eadir", "lost+found"}
_CLUTTER_ENDS = (
    *("~", ".tdms_index", ".tmp", ".temp", ".bak", ".swp", ".lock"),
    *(".part", ".partial", ".filepart", ".crdownload", ".download"),
)

_YEAR = r"(?P<y>19[7-9]\d|20\d\d)"
_MONTH, _DAY = r"(?P<m>0[1-9]|1[0-2])", r"(?P<d>0[1-9]|[12]\d|3[01])"
_CLOCK = (
    r"(?:(?:[-t_ ./]|[-_ ]at[-_ ]|)(?P<H>[01]\d|2[0-3])(?P<colon>[-_.:h]?)(?P<M>[0-5]\d)"
    r"(?:(?:(?P=colon)|m)(?P<S>[0-5]\d)(?:[.,]?(?P<f>\d{6}|\d{3}))?)?"
    r"(?: ?(?P<half>[ap])m(?![a-z]))?(?P<zone>z(?![a-z])|\+(?:0\d|1[0-4]):?[0-5]\d)?"
    r"(?!\d| ?(?:k?hz|rpm)))?"  # in 2024-03-31_1480rpm the number is no time of day
)
_DATES = [
    re.compile(rf"(?<!\d){date}{_CLOCK}(?!\d)", re.IGNORECASE | re.ASCII)
    for date in (
        rf"{_YEAR}(?P<mark>[-_./ ]?){_MONTH}(?P=mark){_DAY}",
        rf"{_YEAR}(?P<mark>[-_./])(?P<m>\d\d?|{MONTH_NAME})(?P=mark)(?P<d>\d\d?)(?!\d)",
        rf"{_YEAR}[-_]?{_MONTH}/{_DAY}(?=/)",
        rf"year={_YEAR}/month=(?P<m>\d\d?)/day=(?P<d>\d\d?)(?!\d)",
        rf"(?P<d>\d\d?)[-_. ]?(?P<m>{MONTH_NAME})[-_. ]?{_YEAR}",
        rf"(?<![a-z])(?P<m>{MONTH_NAME})[-_. ]?(?P<d>\d\d?),?[-_. ]{_YEAR}",
        rf"(?P<a>\d\d?)(?P<mark>[-_.])(?P<b>\d\d?)(?P=mark){_YEAR}",
    )
]
_ANY_YEAR = re.compile(_YEAR)
_EPOCH = re.compile(r"(?<![0-9a-z])(1[3-9]\d{8})(\d{3})?(?![0-9a-z])", re.IGNORECASE | re.ASCII)


def is_clutter(name: str) -> bool:
    """Whether a file, or a folder on its path, is hidden, temporary or an operating system's own."""
    name = name.lower()
    return name.endswith(_CLUTTER_ENDS) or any(
        part.startswith(_CLUTTER_STARTS) or part in _CLUTTER_NAMES for part in name.split("/")
    )


def is_recording(name: str) -> bool:
    """Whether a file has the ending of a format that pumpflow reads, or has none and is no document."""
    suffix = ending(name)
    return suffix in READERS if suffix else not _DOCUMENT.fullmatch(name.rpartition("/")[2].lower())


def ending(name: str) -> str:
    """A name's ending in lower case. The digits that end 2004.02.12.10.32.39 are none."""
    match = _ENDING.search(name.lower())
    return match[1] if match else ""


def time_in_name(name: str, options: ReadOptions) -> datetime | None:
    """The UTC time in a recording's path within its unit. A date in the file's own name comes first."""
    start = len(name)
    while start > 0:  # the file's name, then with each folder above it
        start = name.rfind("/", 0, max(start - 1, 0)) + 1
        for spelling in _DATES if _ANY_YEAR.search(name, start) else ():
            for match in spelling.finditer(name, start):
                try:
                    return to_utc(_moment(match, options), options)
                except ValueError:  # digits that only look like a date
                    continue
    if epoch := _EPOCH.search(name):
        return datetime.fromtimestamp(int(epoch[1]) + int(epoch[2] or 0) / 1000, UTC)
    return None


def blank_times(name: str) -> str:
    """A path with a NUL in place of each character of its dates and times."""
    for spelling in (*(_DATES if _ANY_YEAR.search(name) else ()), _EPOCH):
        name = spelling.sub(lambda match: "\0" * len(match[0]), name)
    return name


def _moment(match: re.Match[str], options: ReadOptions) -> datetime:
    if "a" in match.re.groupindex:
        day, month = day_and_month(int(match["a"]), int(match["b"]), options.date_order, match[0])
    else:
        day, month = int(match["d"]), month_number(match["m"])
    hour, minute, second = (int(part or 0) for part in match.group("H", "M", "S"))
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] in "pP" else 0)
    microsecond = int((match["f"] or "").ljust(6, "0"))
    return datetime(
        int(match["y"]), month, day, hour, minute, second, microsecond, stated_zone(match["zone"])
    )
