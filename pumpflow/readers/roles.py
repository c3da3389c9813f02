"""Tell a table's channels from its times, counters and text, by the names and the first block of rows."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers import cells, times
from pumpflow.readers.columns import is_placeholder, listed, role_of, words
from pumpflow.readers.table import Block, Table
from pumpflow.readers.units import in_seconds
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_SAMPLE = 200
_MAYBE_AXIS = re.compile(r"[tnik]|ts|x axis|.*\b(?:time|timestamp|zeit)\b.*")
_SAMPLE_NUMBER = re.compile(r"(?:sample|scan|seq|sequence|x)s?(?: ?(?:no|nr|number|index|#))?")
_EPOCH = np.datetime64(0, "us")


def assign_roles(table: Table, block: Block, kind: Kind, options: ReadOptions) -> list[str]:
    """For each column: a `Role`, "text" or "empty"."""
    names, units = table.columns()
    roles: list[str] = [role_of(name, options) for name in names]
    if table.only_channels:
        return ["ignored" if role == "ignored" else "channel" for role in roles]
    for i, name in enumerate(names):
        if roles[i] == "channel":
            roles[i] = _content(block[i], table.decimal)
        if roles[i] == "empty" and kind == "snapshot" and table.headings[i]:
            roles[i] = "channel"  # a dead sensor, which must show as missing values
        elif roles[i] == "channel":
            leading = i + 1 < len(names) and "channel" not in roles[:i]
            named_like_axis = _MAYBE_AXIS.fullmatch(words(name))
            # A signal may be a ramp, so values alone never take a column with a proper name for an axis.
            if named_like_axis or (
                leading and (is_placeholder(name) or in_seconds(units[i]) or name in "xX")
            ):
                roles[i] = _axis(table, block, i, kind, name, units[i]) or "channel"
                if roles[i] == "time" and "time" in roles[:i] and not named_like_axis:
                    roles[i] = "channel"
    return roles


def _axis(table: Table, block: Block, i: int, kind: Kind, name: str, unit: str | None) -> str | None:
    """ "time" or "identifier", if a column's values show it to be one."""
    values = _floats(block[i], table.decimal)
    if in_seconds(unit):
        return "time" if kind == "vibration" or _rises(values) else None
    if not table.headings[i] and any(table.headings) and _is_whole(values):
        return "identifier"  # pandas' index, in whatever order
    if is_placeholder(name):
        if i + 1 < len(block) and _groups(values, _floats(block[i + 1], table.decimal)):
            return "identifier"
        if len(values) < 8 and values[0] != 0 and not (kind == "snapshot" and _counts(values)):
            return None  # too few to tell from chance
    if _counts(values) and words(name) != "t":
        return "identifier"
    # A sensor that warms up rises too, but not in even steps.
    convincing = _is_even(values) or (len(values) >= 20 if kind == "vibration" else values[0] > 6e8)
    return "time" if _rises(values) and convincing else None


def _floats(column: NDArray[Any], decimal: str = ".") -> NDArray[np.float64]:
    return cells.numbers(column[:100_000], decimal).astype(np.float64, copy=False)


def _content(column: NDArray[Any], decimal: str) -> str:
    if column.dtype.kind in "Mm":
        return "time"
    if column.dtype.kind in "fiub":
        return "empty" if np.isnan(column[0]) and np.isnan(column).all() else "channel"
    filled = _filled(column)
    if not filled:
        return "empty"
    if 2 * sum(cells.number(cell, decimal) is not None for cell in filled) >= len(filled):
        return "channel"
    return "time" if 2 * sum(map(times.is_time, filled)) > len(filled) else "text"


def _filled(column: NDArray[Any]) -> list[str]:
    """Cells that are not missing, from all along a column of text."""
    spread = column[:: len(column) // _SAMPLE + 1].tolist()
    return [cell.strip() for cell in spread if cell.strip().lower() not in cells.MISSING]


def _is_whole(values: NDArray[np.floating]) -> bool:
    return bool((values == np.round(values)).all())


def _counts(values: NDArray[np.floating]) -> bool:
    """Whether whole numbers go up by one, but for a few restarts or gaps."""
    return len(values) >= 3 and _is_whole(values) and np.mean(np.diff(values) == 1) >= 0.75


def _groups(values: NDArray[np.floating], counter: NDArray[np.floating]) -> bool:
    """Whether whole numbers change only where the counter beside them starts again, as units do."""

    return (
        _is_whole(values) and _counts(counter) and np.mean(np.diff(values)[np.diff(counter) == 1] != 0) < 0.01
    )


def _rises(values: NDArray[np.floating]) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return len(steps) >= 2 and np.mean(steps < 0) <= 0.001 and np.mean(steps > 0) > 0.05 and steps.sum() > 0


def _is_even(values: NDArray[np.floating]) -> bool:
    steps = np.diff(values)
    return len(steps) > 0 and bool(np.ptp(steps) < 0.05 * steps.mean())


@dataclass(frozen=True)
class TimeColumn:
    """Where a table's time is, and how to read it."""

    name: str
    positions: tuple[int, ...]
    """One column, or a date and a time of day."""
    options: ReadOptions
    decimal: str
    seconds: float | None = None
    """The length of the column's unit, if it is known."""
    is_counter: bool = False
    start: np.datetime64 | None = None
    """The first time, if the table holds dates."""
    dates: "TimeColumn | None" = None
    """The column of dates, where they are too coarse to time the samples."""

    def elapsed(self, block: Block) -> NDArray[np.floating]:
        """The times as numbers, in the column's unit."""
        values = self.read(block)
        if values.dtype.kind == "M":
            return (values - self.start) / np.timedelta64(1, "s")
        return values

    def instants(self, block: Block) -> NDArray[np.datetime64]:
        values = (self.dates or self).read(block)
        return (
            values
            if values.dtype.kind == "M"
            else _EPOCH + (values * self.seconds * 1e6).round().astype("m8[us]")
        )

    def read(self, block: Block) -> NDArray[Any]:
        column = block[self.positions[0]]
        if len(self.positions) == 2:
            days = np.datetime_as_string(column, "D") if column.dtype.kind == "M" else column
            pairs = zip(days.tolist(), block[self.positions[1]].tolist(), strict=True)
            return cells.instants([f"{day} {clock}".strip() for day, clock in pairs], self.options)
        match _spelling(column):
            case "date":
                return column if column.dtype.kind == "M" else cells.instants(column.tolist(), self.options)
            case "clock" if column.dtype.kind == "m":
                return column / np.timedelta64(1, "s")
            case "clock":
                seconds = np.array([times.seconds_of_day(cell.strip()) for cell in column], np.float64)
                return seconds + 86400 * np.cumsum(np.diff(seconds, prepend=0) < -86000)  # past midnight
        return cells.numbers(column, self.decimal).astype(np.float64, copy=False)


def _spelling(column: NDArray[Any]) -> str:
    """ "date" (perhaps with a time of day), "clock" or "number"."""
    if column.dtype.kind not in "OU":
        return {"M": "date", "m": "clock"}.get(column.dtype.kind, "number")
    cell = next(filter(times.is_time, _filled(column)), None)
    return "number" if cell is None else "date" if times.seconds_of_day(cell) is None else "clock"


def time_column(table: Table, block: Block, roles: list[str], options: ReadOptions) -> TimeColumn | None:
    """The column that says most about each row's time; failing that, one that numbers the samples."""
    names, units = table.columns()
    found = [i for i, role in enumerate(roles) if role == "time"]
    if options.time_column:
        only = options.model_copy(update={"time_column": None})
        found = [i for i in found if role_of(names[i], only) != "time"] or found
    if not found:
        for i, role in enumerate(roles):
            if role == "identifier" and _SAMPLE_NUMBER.fullmatch(words(names[i])):
                values = _floats(block[i])
                if _counts(values):
                    return TimeColumn(names[i], (i,), options, table.decimal, is_counter=True)
        return None

    first = {_spelling(block[i]): i for i in reversed(found)}
    if "date" in first:
        day = block[first["date"]]
        if day.dtype.kind != "M" and options.date_order is None:
            options = options.model_copy(update={"date_order": times.order_shown_by(set(day.tolist()))})
        paired = (
            "clock" in first
            and block[first["clock"]].dtype.kind != "m"
            and ":" not in "".join(day[:1].astype(str)).replace("00:00:00", "")
        )
        positions = (first["date"], first["clock"]) if paired else (first["date"],)
        dated = TimeColumn(names[positions[-1]], positions, options, table.decimal, 1.0)
        known = (moments := dated.read(block))[~np.isnat(moments)]
        if not len(known):
            raise RecordingError(f"{dated.name} holds no valid date: {listed(day[:2].astype(str).tolist())}")
        dated = replace(dated, start=known[0].astype("datetime64[us]"))
        if "number" not in first or len(np.unique(known)) == len(known):
            return dated
    i = first.get("number", first.get("clock", found[0]))
    column = TimeColumn(
        names[i], (i,), options, table.decimal, 1.0 if "number" not in first else in_seconds(units[i])
    )
    values = column.read(block)
    known = values[np.isfinite(values)]
    for seconds in [column.seconds] if column.seconds else [1.0, 1e-3, 1e-6, 1e-9]:
        if len(known) and 6e8 < known[0] * seconds < 3e9:  # Unix time, from 1989 to 2065
            return replace(
                column, seconds=seconds, start=_EPOCH + np.timedelta64(round(known[0] * seconds * 1e6), "us")
            )
    return replace(column, start=dated.start, dates=dated) if "date" in first else column
