"""Recognise a time that is spread over several columns, such as hour, minute, second and microsecond."""

import re
from functools import lru_cache

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import words
from pumpflow.readers.tabular.table import Block, Table

PART_SECONDS = {
    "part of day": 86400,
    "hour": 3600,
    "minute": 60,
    "second": 1,
    "millisecond": 1e-3,
    "microsecond": 1e-6,
}
_PARTS = {  # each one's headings, and the number that it stays below
    "year": ("years?|yr|yyyy|jahr", 2100),
    "month": ("months?|mon?|monat", 13),
    "day": ("days?|dd|tag", 32),
    "hour": ("hours?|hr|hh?|stunde", 25),
    "minute": ("minutes?|min|mm?", 60),
    "second": ("seconds?|sec|ss?|sekunde", 61),
    "millisecond": ("milli ?seconds?|msec|ms", 1000),
    "microsecond": ("micro ?seconds?|[uμ] ?s(?:ec(?:ond)?)?", 1e6),
}
_DATE, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second")
_ROWS = 30_000


def clock_parts(table: Table, block: Block) -> dict[str, int]:
    """Each part's column, if the table has a date or a time of day in several columns."""
    if len(block) < 3:
        return {}

    def values(i: int, rows: int = _ROWS) -> Floats:
        return cells.floats(block[i][:rows], table.decimal)

    def fits(part: str, i: int) -> bool:
        known = values(i, 2000)
        known = known[np.isfinite(known)]
        in_range = len(known) > 0 and known.min() >= 0 and known.max() < _PARTS[part][1]
        return in_range and (
            part == "second" or part in PART_SECONDS.keys() - _CLOCK or cells.are_whole(known)
        )

    if any(table.headings):
        found = {
            part: i for i, name in enumerate(table.headings) if (part := _called(name)) and fits(part, i)
        }
        has_date = found.keys() >= set(_DATE)
        beside_date = "hour" in found and any(words(name) in ("date", "datum") for name in table.headings)
        has_clock = beside_date or ("hour" in found and (has_date or found.keys() >= set(_CLOCK)))
        return {part: i for part, i in found.items() if (has_date if part in _DATE else has_clock)}

    # With no names to go by, the first columns must stay within a clock's ranges and must advance as one.
    for whole in ((*_DATE, *_CLOCK), _CLOCK):
        if len(block) <= len(whole) or not all(fits(part, i) for i, part in enumerate(whole)):
            continue
        if whole[0] == "year" and not values(0, 1)[0] >= 1970:
            continue
        ticks = np.zeros(min(len(block[0]), _ROWS))
        for i, part in enumerate(whole):
            ticks = ticks * _PARTS[part][1] + values(i) - values(i, 1)
        parts, after = {part: i for i, part in enumerate(whole)}, len(whole)
        for fraction in ("millisecond", "microsecond") if after + 1 < len(block) else ():
            finer = ticks + values(after) / _PARTS[fraction][1]
            if (np.diff(ticks) == 0).any() and fits(fraction, after) and _advance(finer, 0.9):
                return parts | {fraction: after}
        if _advance(ticks, 0.9) or (_advance(ticks, 0) and np.diff(ticks).max() == 1 and np.ptp(ticks) > 1):
            return parts
    return {}


@lru_cache(maxsize=8192)
def _called(heading: str) -> str | None:
    return next((part for part, (name, _) in _PARTS.items() if re.fullmatch(name, words(heading))), None)


def _advance(ticks: Floats, share: float) -> bool:
    """Whether more than `share` of the steps go forward, and none back but for one midnight."""
    steps = np.diff(ticks)
    return len(steps) >= 8 and (steps < 0).sum() <= 1 and bool(np.mean(steps > 0) > share)
