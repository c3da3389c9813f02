"""What a column's name says: its unit, whether it is a channel, and whether the settings choose it."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

from pumpflow.errors import RecordingError
from pumpflow.readers.units import in_seconds, is_unit, tidy_unit
from pumpflow.settings.reading import ReadOptions

Role = Literal[
    "channel",
    "time",
    "offset",
    "rate",
    "label",
    "counter",
    "identifier",
    "answer",
    "flag",
    "tag",
    "value",
    "quality",
    "ignored",
]

_MACHINE = r"unit|engine|eng|pump|machine|asset|equipment|device|motor|serial|esn|sn|s n|tail"
_NUMBER = r"(?: ?(?:id|no|nr|num|number|name|serial(?: no| number)?|sn|index|idx|count|counter))"
_UNIT_COLUMN = re.compile(rf"(?:{_MACHINE}){_NUMBER}?")
_IDENTIFIER = re.compile(
    rf"(?:{_MACHINE}|run|cycle|flight|test|record|row|sample|scan|point|batch|seq|sequence|frame)s?{_NUMBER}?"
    r"|(?:.* )?(?:id|index level \d+|counter|serial(?: no| number)?)|index|idx|no|nr|number|#|unnamed \d+|level 0"
    r"|test point|aircraft|year|month|week|day(?: of (?:year|week))?|doy"
)
_ANSWER = re.compile(
    r"class|target|fault(?: code| class| type)?|condition|rul|remaining (?:useful )?life|ttf|time to failure"
    r"|failure (?:type|mode|code)"
)
"""The answer under another name than `label` must not become a feature."""
_FLAG = re.compile(
    r"(?:.* )?(?:flag|alarm|alert|anomaly|outlier|change ?point|failure|fault|faulty|trip|valid|state|label|code)s?"
    r"|(?:is|has) .*"
)
_QUALITY = re.compile(r"(?:.* )?(?:quality|status|qualität)(?: code| \d+)?")
_COUNTER = re.compile(
    rf"(?:.* )?(?:cycles|hours|hrs)(?: since .*)?|(?:(?:time in|flight|engine) )?cycles?{_NUMBER}?|[ct]s[no]"
    r"|(?:run|running|operating) ?time|hour meter|hobbs|betriebsstunden"
)
_OFFSET = re.compile(r"(?:utc|gmt|tz|time ?zone) ?(?:offset|ofst|ofs)")
_TIME = re.compile(
    r"(?:(?:elapsed|relative|rel|absolute|abs|sample|unix|epoch|utc|local|lcl|start) ?)?"
    r"(?:time|time ?stamp|date|date ?time)(?: utc| local| \d+)?"
    r"|elapsed|epoch|utc|seconds|secs?|milliseconds|millis|micros|x value(?: \d+)?|zeit|datum|temps|tiempo|时间"
)
_BRACKETS = re.compile(r"(.*\S)\s*(?:\[([^\[\]]*)\]|\(([^()]*)\))|(.*\S)\s+(?:/|in)\s+(\S+)")
_ACCELERATION_SUFFIX = re.compile(r"(.+?)[_ ](g|mg|mps2|ms2|m_s2|m/s\^?[2²])", re.IGNORECASE)
_TIME_SUFFIX = re.compile(r"(t|(?:\w+ )?(?:time|timestamp|elapsed|epoch|zeit)(?: \w+)??)(?: in)? (\w+)")
_LABEL = re.compile(r"labels?")
_RATE = re.compile(r"sampl(?:e|ing) (?:rate|frequency)(?: hz)?")
_WIDE_BRACKETS = str.maketrans("（）［］【】", "()[][]")
_PLACEHOLDER = re.compile(r"(?:column|channel) \d+")


def is_placeholder(name: str) -> bool:
    """Whether a name only gives a position, such as "column 3" in a file with no header."""
    return bool(_PLACEHOLDER.fullmatch(name))


@lru_cache(maxsize=8192)
def split_unit(heading: str) -> tuple[str, str | None]:
    """A heading's name and unit: "acc (g)" gives ("acc", "g"), while "bearing (DE)" is all name."""
    heading = " ".join(heading.translate(_WIDE_BRACKETS).split())
    if match := _BRACKETS.fullmatch(heading[:200]):
        square, other = match[2], match[3] if match[1] else match[5]
        if (square is not None and not square.isdigit()) or (other is not None and is_unit(other)):
            return match[1] or match[4], tidy_unit(square or other)
    if match := _ACCELERATION_SUFFIX.fullmatch(heading):
        return heading, tidy_unit(match[2])
    if (match := _TIME_SUFFIX.fullmatch(words(heading))) and 0 < (in_seconds(match[2]) or 0) <= 60:
        return match[1], tidy_unit(match[2])
    if len(heading) > 1 and 0 < (in_seconds(heading) or 0) <= 1:  # "seconds" or "ms" alone
        return heading, tidy_unit(heading)
    return heading, None


@lru_cache(maxsize=8192)
def words(name: str) -> str:
    """A name in lower case, with one space between its words."""
    return re.sub(r"[\s_\-./:]+|(?<=[a-z]{2})(?=[A-Z])", " ", name).strip().casefold()


@lru_cache(maxsize=8192)
def channel_key(name: str) -> str:
    """What two spellings of one channel's name share: "Acc X", "acc_x" and "acc_x_g" are one channel."""
    match = _ACCELERATION_SUFFIX.fullmatch(name)
    return re.sub(r"[\s_]+", "", (match[1] if match else name).casefold())


def names_units(name: str) -> bool:
    """Whether a column of this name says which machine a row is from."""
    return bool(_UNIT_COLUMN.fullmatch(words(name).removesuffix(" #")))


def role_by_setting(name: str, options: ReadOptions) -> Role | None:
    """The role that the settings give a column, if they give it one."""
    if options.time_column is not None and matches(name, options.time_column):
        return "time"
    if any(matches(name, pattern) for pattern in options.ignore):
        return "ignored"
    for pattern, role in options.roles.items():
        if matches(name, pattern):
            return role
    asked_for = options.channels and name.casefold() in map(str.casefold, options.channels)
    return "channel" if asked_for and _role_by_name(name) not in ("time", "label", "rate") else None


def role_of(name: str, options: ReadOptions) -> Role:
    """A column's role, as far as its name and the settings tell."""
    return role_by_setting(name, options) or _role_by_name(name)


@lru_cache(maxsize=8192)
def _role_by_name(name: str) -> Role:
    plain = words(name).removesuffix(" #")
    patterns: dict[Role, re.Pattern[str]] = {
        "label": _LABEL,
        "rate": _RATE,
        "time": _TIME,
        "offset": _OFFSET,
        "answer": _ANSWER,
        "counter": _COUNTER,
        "identifier": _IDENTIFIER,
        "quality": _QUALITY,
        "flag": _FLAG,
    }
    return next((role for role, pattern in patterns.items() if pattern.fullmatch(plain)), "channel")


def matches(name: str, pattern: str) -> bool:
    """Whether a name, or what follows a group's or a struct's name, fits a name or glob."""
    key = channel_key(split_unit(pattern)[0])
    return any(
        channel_key(part) == key or fnmatchcase(part.casefold(), pattern.casefold())
        for part in (name, *(name[mark.end() :] for mark in re.finditer(r"[/.]", name)))
    )


def is_wanted(name: str, options: ReadOptions) -> bool:
    """Whether the `channels` setting, if there is one, asks for this name."""
    return not options.channels or any(
        matches(name, pattern) for patterns in _wanted(options).values() for pattern in patterns
    )


def choose(names: Sequence[str], options: ReadOptions) -> dict[int, str]:
    """The positions that the `channels` setting chooses, in its order, each with the name that it gets."""
    if not options.channels:
        return dict(enumerate(names))
    wanted = _wanted(options)
    chosen: dict[int, str] = {}
    for target, patterns in wanted.items():
        fits = ([i for i, name in enumerate(names) if i not in chosen and matches(name, p)] for p in patterns)
        found = next(filter(None, fits), [])
        if len(found) == 1:
            # Named after the pattern, since X105_DE_time is X106_DE_time in the next file.
            chosen[found[0]] = split_unit(target)[0]
        elif found and isinstance(options.channels, dict):
            raise RecordingError(f"channel {target!r} fits several: {listed([names[i] for i in found])}")
        else:
            chosen.update({i: names[i] for i in found})
    if not chosen and len(names) == len(wanted) and all(map(is_placeholder, names)):
        return dict(enumerate(wanted))
    if not chosen:
        raise RecordingError(
            f"the setting channels asks for {listed(list(wanted))}, but it has {listed(names)}"
        )
    return chosen


def _wanted(options: ReadOptions) -> dict[str, tuple[str, ...]]:
    if isinstance(options.channels, dict):
        return {
            name: (aliases, name) if isinstance(aliases, str) else (*aliases, name)
            for name, aliases in options.channels.items()
        }
    return {name: (name,) for name in options.channels or ()}


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names for a message."""
    shown = ", ".join(name[:60] for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
