"""Dates and times in their usual spellings. Only the standard library is imported, for the sensor's sake."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from pumpflow.errors import RecordingError
from pumpflow.settings.reading import ReadOptions

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_CLOCK = r"(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,:](?P<f>\d+))?)?\s*(?P<half>[ap]\.?m\.?)?"
_PACKED_CLOCK = r"(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)?(?:\.(?P<f>\d+))?"
_ZONE = r"\s*(?P<zone>z|(?:utc|gmt)?\s*[+-]\d\d?(?::?\d\d)?|utc|gmt)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_SPELLINGS = [
    re.compile(rf"{_WEEKDAY}{date}(?:(?:t|_|,?\s+(?:at\s+)?){clock}{_ZONE})?", re.IGNORECASE | re.ASCII)
    for date, clock in [
        (rf"(?P<y>\d{{4}})[-/.年](?P<m>\d\d?|{MONTH_NAME})[-/.月](?P<d>\d\d?)日?", _CLOCK),
        (rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark){_YEAR}", _CLOCK),
        (rf"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<m>{MONTH_NAME})\.?,?[-/ ]?{_YEAR}", _CLOCK),
        (rf"(?P<m>{MONTH_NAME})\.?[-/ ]+(?P<d>\d\d?)(?:st|nd|rd|th)?,?[-/ ]{_YEAR}", _CLOCK),
        (r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)", _PACKED_CLOCK),
    ]
]
_SPELLINGS.append(  # as C's ctime writes it
    re.compile(
        rf"{_WEEKDAY}(?P<m>{MONTH_NAME}) +(?P<d>\d\d?) {_CLOCK}{_ZONE} ?(?P<y>\d{{4}})",
        re.IGNORECASE | re.ASCII,
    )
)
_TIME_OF_DAY = re.compile(_CLOCK, re.IGNORECASE | re.ASCII)
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]?)(?!\d{3}$)(\d\d??(?:\.\d+)?)(?::?([0-5]\d))?", re.IGNORECASE)
SIGNED_OFFSET = re.compile(r"(?:UTC|GMT)?[+-]\d\d?:\d\d|(?:UTC|GMT)[+-]\d\d?")
"""An offset from UTC that is one under any heading."""
_MINUTES = re.compile(r"(\d\d?):(\d\d[.,]\d+)", re.ASCII)


class AmbiguousDateError(RecordingError):
    """A date whose day and month could be swapped."""

    def __init__(self, text: str) -> None:
        super().__init__(
            f"in {text!r} the day and the month could be swapped: "
            'set date_order = "day-first" or "month-first"'
        )


def parse_time(text: str, options: ReadOptions) -> datetime:
    """The UTC time that `text` spells. A date alone is the start of that day in the fleet's zone."""
    return to_utc(as_written(text, options.date_order), options)


def parse_until(text: str, options: ReadOptions) -> datetime:
    """The last instant that an `until` includes: a date alone includes that whole day."""
    moment = as_written(text, options.date_order)
    return to_utc(datetime.combine(moment, datetime.max.time()) if is_whole_day(text) else moment, options)


def is_whole_day(text: str) -> bool:
    """Whether `text` is a date with no time of day."""
    fields = _fields(text)
    return fields is not None and fields["H"] is None


def is_time(text: str) -> bool:
    """Whether `text` is spelled as a date or a time of day."""
    return _fields(text) is not None or seconds_of_day(text) is not None


def order_shown_by(texts: Iterable[str]) -> str | None:
    """The order of day and month, where some dates settle it and none disagree."""
    pairs = {(int(f["a"]), int(f["b"])) for f in map(_fields, texts) if f and "a" in f}
    day_first, month_first = any(a > 12 for a, _ in pairs), any(b > 12 for _, b in pairs)
    return None if day_first == month_first else "day-first" if day_first else "month-first"


def as_written(text: str, order: str | None) -> datetime:
    """The time in `text`, naive unless it states its zone."""
    fields = _fields(text)
    if fields is None:
        raise RecordingError(f"{text!r} is not a date; write it as 2024-03-31 or 2024-03-31 14:30")
    if "a" in fields:
        day, month = day_and_month(int(fields["a"]), int(fields["b"]), order, text)
    else:
        day, month = int(fields["d"]), month_number(fields["m"])
    year = int(fields["y"])
    if len(fields["y"]) == 2:
        year += 2000 if year < 69 else 1900  # as strptime does
    try:
        if not 1900 <= year < 2200:
            raise ValueError("the year is out of range")
        return datetime(year, month, day, *_clock(fields), tzinfo=stated_zone(fields["zone"]))
    except ValueError as error:
        raise RecordingError(f"{text!r} is not a date: {error}") from None


def seconds_of_day(text: str) -> float | None:
    """The seconds since midnight of a time with no date, such as 14:30:05.25 or 30:05.25."""
    if match := _TIME_OF_DAY.fullmatch(text.removeprefix("0 days ")):  # as pandas writes a duration
        hour, minute, second, microsecond = _clock(match.groupdict())
        return hour * 3600 + minute * 60 + second + microsecond / 1e6
    if match := _MINUTES.fullmatch(text):
        return int(match[1]) * 60 + float(match[2].replace(",", "."))
    return None


def day_and_month(first: int, second: int, order: str | None, text: str) -> tuple[int, int]:
    """Which of two numbers is the day, and which the month."""
    if order is None and first != second and 0 < first <= 12 and 0 < second <= 12:
        raise AmbiguousDateError(text)
    day_first = order == "day-first" if order else first > 12
    return (first, second) if day_first else (second, first)


def month_number(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(text[:3].lower()) + 1


def stated_zone(text: str | None) -> timezone | None:
    if not text:
        return None
    offset = re.search(r"([+-])(\d\d??):?(\d\d)?$", text)
    if offset is None:
        return UTC
    shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return timezone(shift if offset[1] == "+" else -shift)


def states_zone(text: str) -> bool:
    return bool((_fields(text) or {}).get("zone"))


def offset_in(text: str) -> timedelta | None:
    """An offset from UTC that stands alone, as in -05:00, UTC+2, +0530 or 5.5; -300 could be minutes."""
    match = _OFFSET.fullmatch(text.strip())
    if match is None:
        return timedelta(0) if text.strip().lower() in ("z", "utc", "gmt") else None
    offset = timedelta(hours=float(match[2]), minutes=int(match[3] or 0))
    return None if offset > timedelta(hours=14) else -offset if match[1] == "-" else offset


def to_utc(moment: datetime, options: ReadOptions) -> datetime:
    """`moment` in UTC; a naive one is taken to be in the fleet's zone."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(options.timezone))).astimezone(UTC)


def _fields(text: str) -> dict[str, str] | None:
    text = text.strip().replace("\u202f", " ").replace("\xa0", " ")
    if len(text) <= 64:
        for spelling in _SPELLINGS:
            if match := spelling.fullmatch(text):
                return match.groupdict()
    return None


def _clock(fields: dict[str, str]) -> tuple[int, int, int, int]:
    hour = int(fields["H"] or 0)
    if half := fields.get("half"):
        hour = hour % 12 + (12 if half[0] in "pP" else 0)
    return hour, int(fields["M"] or 0), int(fields["S"] or 0), int((fields["f"] or "")[:6].ljust(6, "0"))
