"""Tell a table's channels from its times, counters and text, by the names and the first block of rows."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import (
    is_placeholder,
    is_time_column,
    listed,
    names_units,
    role_of,
    words,
)
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time import times
from pumpflow.readers.units import in_seconds, is_unit
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_SAMPLE = 200
_DAY = 86400.0
_EARLIEST, _LATEST = np.datetime64("1900", "us"), np.datetime64("2200", "us")
_MAYBE_AXIS = re.compile(r"[tnik]|ts|x axis|.*\b(?:time|timestamp|zeit)\b.*")
_SAMPLE_NUMBER = re.compile(r"(?:sample|scan|seq|sequence|x)s?(?: ?(?:no|nr|number|index|#))?")
_QUANTITY = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)? ?([^\d\s.,:-]\S*)")
_EPOCH = np.datetime64(0, "us")
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


def assign_roles(table: Table, block: Block, kind: Kind, options: ReadOptions) -> list[str]:
    """For each column: a `Role`, "text" or "empty"."""
    names, units = table.columns()
    roles: list[str] = [role_of(name, options) for name in names]
    if table.only_channels:
        return ["ignored" if role == "ignored" else "channel" for role in roles]
    for i, name in enumerate(names):
        if roles[i] == "channel" or (
            roles[i] == "identifier" and _is_signal(name, block[i], kind, table.decimal)
        ):
            roles[i] = _content(block[i], table.decimal)
        if roles[i] in ("text", "time"):
            _refuse_units_in_cells(name, block[i])
        elif roles[i] == "channel":
            leading = i + 1 < len(names) and "channel" not in roles[:i] and "time" not in roles[:i]
            # A signal may be a ramp, so rising values alone never make an axis of a column with a proper name.
            nameless = is_placeholder(name) or name in ("x", "X") or in_seconds(units[i])
            if _MAYBE_AXIS.fullmatch(words(name)) or (leading and nameless):
                roles[i] = _axis(table, block, i, kind, name, units[i]) or "channel"
            elif (
                kind == "snapshot" and len(block[i]) >= 20 and _counts(_floats(block[i][:50], table.decimal))
            ):
                roles[i] = "identifier"
    return roles


def _is_signal(name: str, column: NDArray[Any], kind: Kind, decimal: str) -> bool:
    """Whether a column called "pump" or "motor" holds a sensor's readings there, not the machine's number."""
    if not names_units(name):
        return False
    values = _floats(column[:_SAMPLE], decimal)
    values = values[np.isfinite(values)]
    lively = len(np.unique(values)) > 2 and bool(np.mean(np.diff(values) != 0) > 0.5)
    return not _is_whole(values) or (kind == "vibration" and lively)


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


def _refuse_units_in_cells(name: str, column: NDArray[Any]) -> None:
    """Skipping such a column as text would lose a channel unnoticed."""
    filled = _filled(column) if column.dtype.kind in "OU" else []
    if filled and all((match := _QUANTITY.fullmatch(cell)) and is_unit(match[1]) for cell in filled):
        raise RecordingError(
            f"{name} has units in its cells ({filled[0]!r}): move the unit to the header, or set ignore"
        )


def _filled(column: NDArray[Any]) -> list[str]:
    """Cells that are not missing, from all along a column of text."""
    spread = column[:: len(column) // _SAMPLE + 1].tolist()
    return [cell.strip() for cell in spread if cell.strip().lower() not in cells.NO_READING]


def _is_whole(values: NDArray[np.floating]) -> bool:
    return bool((values == np.round(values)).all())


def _counts(values: NDArray[np.floating]) -> bool:
    """Whether whole numbers go up by one, but for a few restarts or gaps."""
    ones = int((values[1:] - values[:-1] == 1).sum())
    return len(values) >= 3 and ones >= 0.75 * (len(values) - 1) and _is_whole(values)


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
        return (values - self.start) / np.timedelta64(1, "s") if values.dtype.kind == "M" else values

    def instants(self, block: Block) -> NDArray[np.datetime64]:
        """The times in UTC, for a column that has a `start`."""
        if self.dates:
            return self.dates.instants(block)
        values = self.read(block)
        if values.dtype.kind != "M":
            since = (values * self.seconds * 1e6).round().astype("m8[us]")
            in_days = self.seconds == _DAY
            values = (
                cells.local_to_utc(_SPREADSHEET_EPOCH + since, self.options) if in_days else _EPOCH + since
            )
        values = values.astype("M8[us]")
        return np.where((values >= _EARLIEST) & (values < _LATEST), values, np.datetime64("NaT"))

    def read(self, block: Block) -> NDArray[Any]:
        """The times as dates if they are spelled so, and otherwise as numbers."""
        column = block[self.positions[0]]
        if len(self.positions) == 2:
            pairs = zip(column.tolist(), block[self.positions[1]].tolist(), strict=True)
            return cells.instants([f"{day.strip()} {clock.strip()}" for day, clock in pairs], self.options)
        match _spelling(column):
            case "date":
                return column if column.dtype.kind == "M" else cells.instants(column.tolist(), self.options)
            case "clock" if column.dtype.kind == "m":
                return column / np.timedelta64(1, "s")
            case "clock":
                seconds = np.array([times.seconds_of_day(cell.strip()) for cell in column], np.float64)
                return seconds + _DAY * np.cumsum(np.diff(seconds, prepend=0) < -0.9 * _DAY)  # past midnight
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
    found = [i for i in found if is_time_column(names[i], options)] or found
    first = {_spelling(block[i]): i for i in reversed(found)}

    def column(*positions: int, seconds: float | None = 1.0) -> TimeColumn:
        return TimeColumn(names[positions[-1]], positions, options, table.decimal, seconds)

    if not found:
        numbering = (
            i
            for i, role in enumerate(roles)
            if role == "identifier" and _SAMPLE_NUMBER.fullmatch(words(names[i]))
        )
        return next(
            (replace(column(i), is_counter=True) for i in numbering if _counts(_floats(block[i]))), None
        )
    if "date" not in first:
        i = first.get("number", found[0])
        return _with_epoch(column(i, seconds=in_seconds(units[i])) if "number" in first else column(i), block)

    days = block[first["date"]]
    is_text = days.dtype.kind != "M"
    if is_text and options.date_order is None:
        options = options.model_copy(update={"date_order": times.order_shown_by(set(days.tolist()))})
    paired = (
        is_text
        and ":" not in _filled(days)[0]
        and "clock" in first
        and block[first["clock"]].dtype.kind != "m"
    )
    dated = column(first["date"], first["clock"]) if paired else column(first["date"])
    known = _known(dated.instants(block))
    if not len(known):
        raise RecordingError(f"{dated.name} holds no valid date: {listed(days[:2].astype(str).tolist())}")
    dated = replace(dated, start=known[0])
    if "number" not in first or len(np.unique(known)) == len(known):
        return dated
    return replace(
        column(first["number"], seconds=in_seconds(units[first["number"]])), start=dated.start, dates=dated
    )


def _with_epoch(column: TimeColumn, block: Block) -> TimeColumn:
    """A column of numbers, with its start if they are Unix times or a spreadsheet's days since 1989."""
    values = column.read(block)
    if not np.isfinite(values[0]):
        values = values[np.isfinite(values)]
    if not len(values):
        return column
    sizes = [column.seconds] if column.seconds else [1.0, 1e-3, 1e-6, 1e-9]
    seconds = next((size for size in sizes if 6e8 < values[0] * size < 3e9), None)
    if (
        column.seconds is None
        and re.search("dat[eu]", column.name, re.IGNORECASE)
        and 32_500 < values[0] < 60_000
    ):
        seconds = _DAY
    if seconds is None:
        return column
    column = replace(column, seconds=seconds)
    return replace(column, start=_known(column.instants(block))[0])


def _known(moments: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
    return moments[~np.isnat(moments)]
