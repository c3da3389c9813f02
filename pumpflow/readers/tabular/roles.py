"""Tell a table's channels from its times, counters and text, by the names and the first block of rows."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import (
    is_placeholder,
    names_units,
    role_by_setting,
    role_of,
    words,
)
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time import times
from pumpflow.readers.time.parts import clock_parts
from pumpflow.readers.units import in_seconds, is_unit
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_SAMPLE = 200
_MOST_CODES = 16
_MAYBE_AXIS = re.compile(r"[tnik]|ts|x axis|.*\b(?:time|timestamp|zeit)\b.*")
_BAD = re.compile(
    r"bad|uncertain|questionable|invalid|time ?out|comm\w* ?fail|no data|not connect", re.IGNORECASE
)
_QUANTITY = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)? ?([^\d\s.,:-]\S*)")


def assign_roles(table: Table, block: Block, kind: Kind, options: ReadOptions) -> list[str]:
    """For each column: a `Role`, "text" or "empty"."""
    names, units = table.columns()
    roles: list[str] = [role_of(name, options) for name in names]
    if table.only_channels:
        return ["ignored" if role == "ignored" else "channel" for role in roles]
    spread = clock_parts(table, block).values()
    for i, name in enumerate(names):
        if setting := role_by_setting(name, options):
            roles[i] = _content(block[i], table.decimal) if setting == "channel" else setting
            continue
        if i in spread:
            roles[i] = "time"
            continue
        if roles[i] == "channel" or _is_signal(name, roles[i], block[i], kind, table.decimal):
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
                kind == "snapshot"
                and len(block[i]) >= 20
                and cells.count_up(cells.floats(block[i][:50], table.decimal))
            ):
                roles[i] = "identifier"
            elif kind == "snapshot" and not units[i] and _is_switch(block[i], table.decimal):
                roles[i] = "flag"
    return roles


def checked_numbers(
    table: Table, block: Block, roles: list[str], positions: list[int], long: bool = False
) -> Block:
    """The numbers of some columns, NaN where a column of quality says that a value is bad.

    That column follows its channel and is named after it, unless every channel has one or the table is `long`.
    """
    columns = [cells.numbers(block[i], table.decimal) for i in positions]
    for at in (i for i, role in enumerate(roles) if role == "quality"):
        names, _ = table.columns()
        each = roles.count("quality") == roles.count("channel") and "status" not in names[at].lower()
        for place, i in enumerate(positions):
            if long or (i + 1 == at and (each or names[at].startswith(names[i]))):
                columns[place] = np.where(_is_bad(block[at]), np.nan, columns[place])
    return columns


def _is_bad(quality: NDArray[Any]) -> NDArray[np.bool_]:
    texts = list(map(cells.as_text, quality.tolist()))
    distinct = set(texts)
    # Codes differ between systems: 0 is good in some. Where 192 occurs they are OPC's, and less is bad.
    codes = "192" in distinct
    bad = {text for text in distinct if _BAD.search(text) or (codes and text.isdecimal() and int(text) < 192)}
    return np.array([text in bad for text in texts], bool)


def counter_column(table: Table, block: Block, roles: list[str]) -> int | None:
    """The column that counts a machine's cycles or operating hours."""
    names, _ = table.columns()
    for i, name in enumerate(names):
        if roles[i] in ("identifier", "counter"):
            values = cells.floats(block[i], table.decimal)
            # With no header, it is the column that counts beside the unit's number.
            nameless = i > 0 and is_placeholder(name.removesuffix(" counter")) and cells.count_up(values)
            if (nameless or roles[i] == "counter") and np.isfinite(values).any():
                return i
    return None


def _is_switch(column: NDArray[Any], decimal: str) -> bool:
    first = cells.floats(column[:1], decimal)[0]
    if first not in (0, 1) and not np.isnan(first):
        return False  # which spares reading the whole column
    values = cells.floats(column, decimal)
    known = values[np.isfinite(values)]
    return len(known) >= 20 and (known.min(), known.max()) == (0, 1) and cells.are_whole(known)


def _is_signal(name: str, role: str, column: NDArray[Any], kind: Kind, decimal: str) -> bool:
    """Whether a column called "pump" or "state" holds a sensor's readings there, not a number or a code."""
    if role not in ("flag", "quality") and not (role == "identifier" and names_units(name)):
        return False
    values = cells.floats(column[:_SAMPLE], decimal)
    values = values[np.isfinite(values)]
    lively = len(np.unique(values)) > 2 and bool(np.mean(np.diff(values) != 0) > 0.5)
    if role != "identifier" and len(np.unique(values)) > _MOST_CODES:
        return True
    return not cells.are_whole(values) or (kind == "vibration" and lively)


def _axis(table: Table, block: Block, i: int, kind: Kind, name: str, unit: str | None) -> str | None:
    """ "time" or "identifier", if a column's values show it to be one."""
    values = cells.floats(block[i], table.decimal)
    if in_seconds(unit):
        return "time" if kind == "vibration" or _rises(values) else None
    if kind == "snapshot" and not is_placeholder(name) and _could_be_dates(values):
        return "time"
    if not table.headings[i] and any(table.headings) and cells.are_whole(values):
        return "identifier"  # pandas' index, in whatever order
    if is_placeholder(name):
        if i + 1 < len(block) and _groups(values, cells.floats(block[i + 1], table.decimal)):
            return "identifier"
        if len(values) < 8 and values[0] != 0 and not (kind == "snapshot" and cells.count_up(values)):
            return None  # too few to tell from chance
    if cells.count_up(values) and words(name) != "t":
        return "identifier"
    # A sensor that warms up rises too, but not in even steps.
    convincing = _is_even(values) or (len(values) >= 20 if kind == "vibration" else values[0] > 6e8)
    return "time" if _rises(values) and convincing else None


def _content(column: NDArray[Any], decimal: str) -> str:
    if column.dtype.kind in "Mm":
        return "time"
    if column.dtype.kind in "fiub":
        return "empty" if np.isnan(column[0]) and np.isnan(column).all() else "channel"
    filled = cells.filled(column)
    if not filled:
        return "empty"
    if all(map(times.SIGNED_OFFSET.fullmatch, filled)):
        return "offset"
    numbers = [cell for cell in filled if cells.number(cell, decimal) is not None]
    # A sensor that was out for most of the time has many different numbers, and few different words.
    if 2 * len(numbers) >= len(filled) or len(set(numbers)) > 3 * (len(set(filled)) - len(set(numbers))):
        return "channel"
    return "time" if 2 * sum(map(times.is_time, filled)) > len(filled) else "text"


def _refuse_units_in_cells(name: str, column: NDArray[Any]) -> None:
    """Skipping such a column as text would lose a channel unnoticed."""
    filled = cells.filled(column) if column.dtype.kind in "OU" else []
    if filled and all((match := _QUANTITY.fullmatch(cell)) and is_unit(match[1]) for cell in filled):
        raise RecordingError(
            f"{name} has units in its cells ({filled[0]!r}): move the unit to the header, or set ignore"
        )


def _groups(values: NDArray[np.floating], counter: NDArray[np.floating]) -> bool:
    """Whether whole numbers change only where the counter beside them starts again, as units do."""

    return (
        cells.are_whole(values)
        and cells.count_up(counter)
        and np.mean(np.diff(values)[np.diff(counter) == 1] != 0) < 0.01
    )


def _rises(values: NDArray[np.floating]) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return len(steps) >= 2 and np.mean(steps < 0) <= 0.001 and np.mean(steps > 0) > 0.05 and steps.sum() > 0


def _could_be_dates(values: NDArray[np.floating]) -> bool:
    """Whether numbers are as large as day numbers or Unix times are, and run forwards or backwards."""
    values = values[values > 0]
    return (_rises(values) or _rises(-values)) and bool(np.median(values) > 32_500)


def _is_even(values: NDArray[np.floating]) -> bool:
    steps = np.diff(values)
    return len(steps) > 0 and bool(np.ptp(steps) < 0.05 * steps.mean())
