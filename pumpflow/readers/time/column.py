"""Find the columns that hold a table's time, and read them as seconds or as UTC."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import listed, role_by_setting, words
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time import moments, times
from pumpflow.readers.time.moments import DAY_S, Moments
from pumpflow.readers.time.parts import PART_SECONDS, clock_parts
from pumpflow.readers.units import in_seconds
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_SAMPLE_NUMBER = re.compile(r"(?:sample|scan|seq|sequence|x)s?(?: ?(?:no|nr|number|index|#))?")
_ELAPSED = re.compile(r"elapsed|\brel|sec|milli|micro")
_LOGGING_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)


@dataclass(frozen=True)
class TimeColumn:
    """Where a table's time is, and how to read it. The blocks must be read in order."""

    name: str
    position: int
    options: ReadOptions
    decimal: str
    seconds: float | None = None
    """The length of the column's unit, if it is known."""
    is_counter: bool = False
    start: np.datetime64 | None = None
    """The first time, if the table holds dates."""
    dates: "TimeColumn | None" = None
    """The column of dates, where they are too coarse to time the samples."""
    parts: dict[str, int] = field(default_factory=dict)
    """Further columns of the time: `clock`, `offset` from UTC, or `year` to `microsecond`."""
    last_day: list[np.datetime64] = field(default_factory=list)
    """The day on which the last block ended, for logs that write each date only once."""

    def elapsed(self, block: Block) -> NDArray[np.floating]:
        """The times as numbers, in the column's unit."""
        if self.start is None or self.dates or (not self.parts and _spelling(block[self.position]) != "date"):
            return self._clock(block) if self.parts else _numbers(block[self.position], self.decimal)
        return (self.instants(block) - self.start) / np.timedelta64(1, "s") / (self.seconds or 1)

    def instants(self, block: Block) -> Moments:
        """The times in UTC, NaT where a row has none."""
        if self.dates:
            return self.dates.instants(block)
        column = block[self.position]
        if "year" in self.parts:
            local = moments.of_calendar(*(self._part(block, part) for part in ("year", "month", "day")))
            clock = self._clock(block)
        else:
            found = self._stated(column)
            mixed = column.dtype.kind in "OU" and np.isnat(found).any()
            if not self.parts and not mixed:
                return found
            local = moments.utc_to_local(found, self.options)
            if self.parts.keys() - {"offset"}:
                clock = self._clock(block)
            else:  # the rows below a full date may hold only a time of day
                of_day = (local - local.astype("M8[D]")) / np.timedelta64(1, "s")
                clock = np.where(np.isnat(found), _seconds_of_day(column), of_day)
                if not self.parts:
                    return np.where(np.isnat(found), self._join(local, clock, block), found)
        return self._join(local, clock, block)

    def _join(self, days: Moments, clock: NDArray[np.floating], block: Block) -> Moments:
        local = moments.on_days(days, clock, self.last_day)
        if "offset" not in self.parts:
            return moments.local_to_utc(local, self.options)
        return local - moments.offsets(block[self.parts["offset"]])

    def _stated(self, column: NDArray[Any]) -> Moments:
        if column.dtype.kind == "M":
            return moments.plausible(column)
        if _spelling(column) != "date":
            return moments.of_numbers(_numbers(column, self.decimal), self.seconds or 1, self.options)
        found = moments.of_texts(column.tolist(), self.options)
        if (unread := np.isnat(found)).any():  # a spreadsheet's cells that lost their date format
            days = cells.numbers(column[unread], self.decimal)
            days = np.where((days > 32_500) & (days < 60_000), days, np.nan)
            found[unread] = moments.of_numbers(days, DAY_S, self.options)
        return found

    def _clock(self, block: Block) -> NDArray[np.floating]:
        """Each row's seconds since midnight."""
        if "clock" in self.parts:
            return _seconds_of_day(block[self.parts["clock"]])
        parts = (self._part(block, part) * size for part, size in PART_SECONDS.items() if part in self.parts)
        return sum(parts, np.zeros(len(block[0])))

    def _part(self, block: Block, part: str) -> NDArray[np.floating]:
        return _numbers(block[self.parts[part]], self.decimal)


def _spelling(column: NDArray[Any]) -> str:
    """How a column spells its times: as a `date` with or without a time of day, a `clock`, or a `number`."""
    if column.dtype.kind not in "OU":
        return {"M": "date", "m": "clock"}.get(column.dtype.kind, "number")
    found = [cell for cell in cells.filled(column) if times.is_time(cell)]
    return "date" if any(times.seconds_of_day(c) is None for c in found) else "clock" if found else "number"


def _seconds_of_day(column: NDArray[Any]) -> NDArray[np.floating]:
    if column.dtype.kind == "m":
        return column / np.timedelta64(1, "s")
    return np.array([times.seconds_of_day(cells.as_text(cell)) for cell in column.tolist()], np.float64)


def _numbers(column: NDArray[Any], decimal: str) -> NDArray[np.floating]:
    """A column of numbers as they are, or of times of day as seconds that count on past midnight."""
    if _spelling(column) != "clock":
        return cells.numbers(column, decimal).astype(np.float64, copy=False)
    seconds = _seconds_of_day(column)
    return seconds + DAY_S * np.cumsum(np.diff(seconds, prepend=0) < -0.9 * DAY_S)


def time_column(
    table: Table, block: Block, roles: Sequence[str], kind: Kind, options: ReadOptions
) -> TimeColumn | None:
    """The column that says most about each row's time; failing that, one that numbers the samples."""
    names, units = table.columns()
    found = [i for i, role in enumerate(roles) if role == "time"]
    chosen = [i for i in found if role_by_setting(names[i], options)]
    parts = {} if chosen or len(found) < 2 else clock_parts(table, block)
    found = [i for i in chosen or found if i not in parts.values()]
    spelled = {i: _spelling(block[i]) for i in found}

    def column(i: int) -> TimeColumn:
        seconds = in_seconds(units[i]) if spelled.get(i) == "number" else 1.0
        return TimeColumn(names[i], i, options, table.decimal, seconds)

    counts = [_with_epoch(column(i), block, kind) for i in found if spelled[i] == "number"]
    dates = [column(i) for i in found if spelled[i] == "date"] + [c for c in counts if c.start is not None]
    clocks = [i for i in found if spelled[i] == "clock"]
    if "year" in parts:
        dates.append(replace(column(parts["year"]), parts=parts))
    if not dates:
        if parts:
            return replace(column(parts["hour"]), parts=parts)
        undated = counts + list(map(column, clocks))
        filled = (c for c in undated if np.isfinite(c.elapsed(block)).any())
        return next(filled, undated[0]) if undated else _sample_number(table, block, roles, options)

    offset = {"offset": roles.index("offset")} if "offset" in roles else {}
    counts = [count for count in counts if count.position != dates[0].position]
    clock = {"clock": clocks[0]} if clocks else parts
    # A spreadsheet's time of day that lost its format is a part of a day.
    unitless = counts and not clock and kind == "snapshot" and counts[0].seconds is None
    if unitless and 0 < np.nanmax(counts[0].elapsed(block), initial=0) < 1:
        clock = {"part of day": counts[0].position}
    dated = _dated(dates[0], block, clock, offset)
    counts = [count for count in counts if count.position not in dated.parts.values()]
    if not counts or len(np.unique(replace(dated, last_day=[]).instants(block))) == len(block[0]):
        return dated
    return counts[0] if counts[0].start is not None else replace(counts[0], start=dated.start, dates=dated)


def _dated(column: TimeColumn, block: Block, clock: dict[str, int], offset: dict[str, int]) -> TimeColumn:
    """A column of dates, with its start and with the columns that complete it."""
    days, options = block[column.position], column.options
    texts = cells.filled(days) if days.dtype.kind in "OU" else []
    if texts and options.date_order is None:
        options = options.model_copy(update={"date_order": times.order_shown_by(set(days.tolist()))})
    # An offset in a column of its own belongs to a local time, not to one that is in UTC already.
    is_utc = days.dtype.kind == "M" or (column.start is not None and column.seconds != DAY_S)
    if offset and not (is_utc or "utc" in column.name.lower() or any(map(times.states_zone, texts))):
        column = replace(column, parts=column.parts | offset)
        options = options.model_copy(update={"timezone": "UTC"})
    column = replace(column, options=options)
    known = moments.known(replace(column, last_day=[]).instants(block))
    if clock and "hour" not in column.parts and not any(map(times.states_zone, texts)):
        alone = moments.known(replace(column, parts={}, last_day=[]).instants(block))
        if "year" in column.parts or moments.are_days(alone, options):
            column = replace(column, parts=column.parts | clock)
            known = moments.known(replace(column, last_day=[]).instants(block))
    if not len(known):
        raise RecordingError(f"{column.name} holds no valid date: {listed(days[:2].astype(str).tolist())}")
    return replace(column, start=known[0])


def _sample_number(
    table: Table, block: Block, roles: Sequence[str], options: ReadOptions
) -> TimeColumn | None:
    for i, name in enumerate(table.columns()[0]):
        numbers = roles[i] == "identifier" and _SAMPLE_NUMBER.fullmatch(words(name))
        if numbers and cells.count_up(cells.floats(block[i])):
            return TimeColumn(name, i, options, table.decimal, 1.0, is_counter=True)
    return None


def _with_epoch(column: TimeColumn, block: Block, kind: Kind) -> TimeColumn:
    """A column of numbers, with its start if they are Unix times or a spreadsheet's day numbers."""
    values = column.elapsed(block)
    values = values[np.isfinite(values)] if np.isnan(values[0]) else values
    some = [value for value in values[:: len(values) // 16 + 1].tolist() if math.isfinite(value)]
    if not some:
        return column
    usual = sorted(some)[len(some) // 2]
    sizes = [column.seconds] if column.seconds else [1.0, 1e-3, 1e-6, 1e-9]
    seconds = next((size for size in sizes if 6e8 < usual * size < 3e9), None)
    if column.seconds in (None, DAY_S) and 32_500 < usual < 60_000 and _are_days(column, block, usual, kind):
        seconds = DAY_S
    if seconds is None:
        return column
    column = replace(column, seconds=seconds)
    return replace(column, start=moments.known(column.instants(block))[0])


def _are_days(column: TimeColumn, block: Block, usual: float, kind: Kind) -> bool:
    """Whether numbers around 45,000 count days, and not seconds since midnight or since a start."""
    if column.seconds or re.search("dat[eu]", column.name, re.IGNORECASE):
        return True
    steps = np.abs(np.diff(column.elapsed(block)))
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0
    next_year = np.datetime64("today") + np.timedelta64(366, "D")
    if moments.of_numbers(np.array([usual]), DAY_S, column.options)[0] > next_year:
        return False
    # Read as seconds, these steps would mean a rate of megahertz, or an odd one such as 1,440 Hz.
    if step < 5e-7 or any(abs(step * DAY_S / logged - 1) < 0.002 for logged in _LOGGING_STEPS_S):
        return True
    return kind == "snapshot" and step <= 31 and not _ELAPSED.search(words(column.name))
