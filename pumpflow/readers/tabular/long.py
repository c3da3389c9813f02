"""Tables with a row for each tag and time, as historians export them, turned into a column for each tag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats
from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import listed, names_units, words
from pumpflow.readers.tabular.roles import checked_numbers
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time import moments
from pumpflow.readers.time.column import TimeColumn, time_column
from pumpflow.readers.units import is_unit
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_TAG = re.compile(
    r"(?:pi |data ?)?(?:tag|sensor|signal|param(?:eter)?|var(?:iable)?|channel|measurement|metric|attribute"
    r"|field|messstelle)(?: ?(?:name|id|path))?"
)
_VALUE = re.compile(r"(?:(?:tag|var|sensor|measured|num|float|real) ?)?(?:values?|val|reading|wert|messwert)")
_MEASURED_IN = re.compile(r"(?:eng(?:ineering)? ?)?units?(?: of measure)?|uom|eu|einheit")


@dataclass(frozen=True)
class Long:
    """The positions of a long table's columns."""

    tag: int
    values: list[int]
    measured_in: int | None


def widened(
    table: Table, first: Block, roles: list[str], time: TimeColumn | None, kind: Kind, options: ReadOptions
) -> Table | None:
    """The table with one time for each row and a column for each sensor; None if it has that form already."""
    if table.only_channels:
        return None
    if stacked := _stacked(table, first, roles, kind, options):
        first, roles = stacked.first_block(), ["tag", "time", "value", "text"]
        time = time_column(stacked, first, roles, kind, options.model_copy(update={"time_column": None}))
        return _widened(stacked, first, roles, time, Long(tag=0, values=[2], measured_in=3))
    long = long_layout(table, first, roles, time)
    return _widened(table, first, roles, time, long) if long else None


def _stacked(table: Table, first: Block, roles: list[str], kind: Kind, options: ReadOptions) -> Table | None:
    """A table in which each channel follows a column of dates of its own, as a long one."""
    channels = [i for i, role in enumerate(roles) if role == "channel"]
    if len(channels) < 2 or not all(i and roles[i - 1] == "time" for i in channels):
        return None
    alone = (["time" if at == i - 1 else "ignored" for at in range(len(roles))] for i in channels)
    times = [time_column(table, first, its_roles, kind, options) for its_roles in alone]
    dated = [time for time in times if time and time.start is not None]
    if len(dated) < len(channels):
        return None
    names, units = table.columns()

    def blocks() -> Iterator[Block]:
        for block in chain([first], table.blocks):
            for i, time, values in zip(
                channels, dated, checked_numbers(table, block, roles, channels), strict=True
            ):
                when = time.instants(block)
                filled = ~(np.isnat(when) & np.isnan(values))  # the columns end at different rows
                tag, unit = (np.full(filled.sum(), text, object) for text in (names[i], units[i] or ""))
                yield [tag, when[filled], values[filled], unit]

    return replace(table, headings=["tag", "time", "value", "uom"], units=(), blocks=blocks())


def long_layout(table: Table, block: Block, roles: list[str], time: TimeColumn | None) -> Long | None:
    """Where the tags and values are, if one column says which sensor each row is from."""
    names = [words(name) for name in table.columns()[0]]
    free = [i for i, role in enumerate(roles) if role in ("text", "identifier", "channel", "empty")]
    values = [i for i, role in enumerate(roles) if role == "value"]
    values = values or [i for i in free if _VALUE.fullmatch(names[i])]
    texts = [i for i in free if roles[i] == "text" and i not in values]
    tags = [i for i, role in enumerate(roles) if role == "tag"]
    if not (tags or values or texts or any(map(_TAG.fullmatch, names))):
        return None
    units = [i for i in free if i not in values and _holds_units(names[i], block[i])]
    channels = [i for i, role in enumerate(roles) if role == "channel"]

    def spellings(i: int) -> int:
        return len(set(map(cells.as_text, block[i].tolist())) - {""})

    def run_side_by_side(i: int) -> bool:
        """Whether a column's words take turns or each go through the same times, as a shift's name does not."""
        changes = block[i][1:] != block[i][:-1]
        if spellings(i) < 2 or not all(map(cells.as_text, block[i].tolist())):
            return False
        steps = np.diff(replace(time, last_day=[]).elapsed(block)) if time else np.ones(len(changes))
        again = (steps[changes] == 0) | (steps[changes] * np.nanmedian(steps) < 0)
        return bool(again.mean() > 0.5 or ((values or i in named) and changes.mean() > 0.5))

    named = [i for i in free if _TAG.fullmatch(names[i]) and i not in values]
    named = [i for i in named if i in texts or cells.are_whole(cells.floats(block[i], table.decimal))]
    tags = tags or [i for i in named if values or run_side_by_side(i)]
    if not tags and len(values or channels) == 1:
        tags = [i for i in texts if i not in units and run_side_by_side(i)]
    if not tags:
        return None
    tag = max(tags, key=spellings)
    values = values or [i for i in channels if i != tag]
    return Long(tag, values, units[0] if units else None) if values else None


def _holds_units(name: str, column: NDArray[Any]) -> bool:
    """Whether a column says what each value is measured in. One called `unit` may name machines instead."""
    if not _MEASURED_IN.fullmatch(name) or column.dtype.kind not in "OU":
        return False
    # Machines may be called A and C, which are units of measurement too.
    return name != "unit" or any(is_unit(text) and len(text) > 1 for text in cells.filled(column))


def _widened(table: Table, first: Block, roles: list[str], time: TimeColumn | None, long: Long) -> Table:
    """A long table with a row for each round of readings, and a column for each tag."""
    names, units = table.columns()
    machines = [
        i for i, name in enumerate(names) if names_units(name) and i not in (long.measured_in, long.tag)
    ]
    carried = [i for i, role in enumerate(roles) if role in ("label", "counter")]
    tags: dict[str, int] = {}
    measured_in, seen, parts = dict[str, set[str]](), set[tuple[str, ...]](), []
    for block in chain([first], table.blocks):
        texts = list(map(cells.as_text, block[long.tag].tolist()))
        if long.measured_in is not None:
            for tag, unit in set(zip(texts, block[long.measured_in].tolist(), strict=True)):
                measured_in.setdefault(tag, set()).update(filter(None, [unit.strip()]))
        seen.update(zip(*(map(cells.as_text, block[i].tolist()) for i in machines), strict=True))
        codes = np.array([tags.setdefault(text, len(tags)) if text else -1 for text in texts], np.intp)
        limits.check(len(tags) * len(long.values), limits.COLUMNS, "tags or more")
        when = _when(block, roles, time, table.decimal)
        numbers = checked_numbers(table, block, roles, long.values, long=True)
        parts.append([column[codes >= 0] for column in (codes, when, *numbers, *(block[i] for i in carried))])
    if len(seen := {machine for machine in seen if any(machine)}) > 1:
        shown = listed(sorted(map(" ".join, seen)))
        raise RecordingError(f"it holds several units ({shown}): split it with pumpflow import")
    if mixed := [tag for tag, stated in measured_in.items() if len(stated) > 1]:
        raise RecordingError(f"{mixed[0]} changes its unit ({listed(sorted(measured_in[mixed[0]]))})")
    codes, when, *others = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    if time and when.dtype.kind == "M":
        when = moments.filled_in(when, time.name, time.options, table.findings)
    ticks: NDArray[Any] = (when - when[0]) / np.timedelta64(1, "s") if when.dtype.kind == "M" else when
    if np.isnan(ticks).any():  # with no time to go by, the tags' first values belong together, and so on
        order = np.argsort(codes, kind="stable")
        ticks = np.empty(len(codes))
        ticks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    leads, picks = _rounds(codes, ticks, len(tags))

    columns = [
        (names[i], units[i], column[leads])
        for i, column in zip(carried, others[len(long.values) :], strict=True)
    ]
    if time and not time.is_counter:
        columns.insert(0, ("time", units[time.position] if time.start is None else None, when[leads]))
    for tag, pick in zip(tags, picks, strict=True):
        name = f"tag {tag}" if cells.is_value(tag) else tag
        for i, values in zip(long.values, others, strict=False):
            unit = min(measured_in.get(tag) or {units[i] or ""})
            heading = f"{name} {names[i]}" if len(long.values) > 1 else name
            columns.append((heading, unit, np.where(pick < 0, np.nan, values[pick])))
    headings, stated, block = zip(*columns, strict=True)
    return replace(table, headings=headings, units=stated, blocks=iter([block]))


def _when(block: Block, roles: list[str], time: TimeColumn | None, decimal: str) -> NDArray[Any]:
    if time:
        return time.elapsed(block) if time.start is None else time.instants(block)
    if "counter" in roles:
        return cells.numbers(block[roles.index("counter")], decimal).astype(np.float64)
    return np.full(len(block[0]), np.nan)


def _rounds(
    codes: NDArray[np.intp], ticks: Floats, tags: int
) -> tuple[NDArray[np.intp], list[NDArray[np.intp]]]:
    """Each row's first record and, for each tag, each row's record of it or -1.

    A row ends when a tag comes again, or when the quickest tag is due again. A slower tag keeps its last
    value for up to twice its usual step.
    """
    order = np.argsort(ticks, kind="stable")
    by_tag = np.split(order[np.argsort(codes[order], kind="stable")], np.cumsum(np.bincount(codes))[:-1])
    gaps = (np.diff(np.unique(ticks[records])) for records in by_tag)
    steps = [float(np.median(gap)) if len(gap) else np.inf for gap in gaps]
    quickest, rows, leads = min(steps), np.empty(len(codes), np.intp), list[int]()
    present, due = set[int](), -np.inf
    for record, code, tick in zip(order.tolist(), codes[order].tolist(), ticks[order].tolist(), strict=True):
        if code in present or tick >= due:
            present, due = set(), tick + 0.9 * quickest
            leads.append(record)
        present.add(code)
        rows[record] = len(leads) - 1
    limits.check(len(leads) * tags, limits.VALUES // 8, "values once each tag has a column")
    picks = []
    for records, step in zip(by_tag, steps, strict=True):
        latest = np.searchsorted(rows[records], np.arange(len(leads)), "right") - 1
        pick = records[latest]
        held = (1.5 * quickest < step < np.inf) & (ticks[leads] - ticks[pick] < 2 * step)
        picks.append(np.where((latest >= 0) & (held | (rows[pick] == np.arange(len(leads)))), pick, -1))
    return np.array(leads), picks
