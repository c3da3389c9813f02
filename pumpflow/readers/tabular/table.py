"""What each format's reader hands over: named columns that arrive in blocks, so that memory stays bounded."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.tabular.columns import is_wanted, role_of, split_unit
from pumpflow.readers.units import tidy_unit
from pumpflow.settings.reading import ReadOptions

BLOCK_VALUES = 2**20

Block = Sequence[NDArray[Any]]
"""Some rows, as an array a column: numbers, UTC times (datetime64), or text."""


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    """As the file has them, perhaps with a unit in brackets."""
    blocks: Iterator[Block]
    units: Sequence[str | None] = ()
    """Where the file states them apart from the headings."""
    sample_rate_hz: float | None = None
    started: np.datetime64 | None = None
    decimal: str = "."
    rpm: float | None = None
    gaps: Sequence[int] = ()
    """The rows at which a new capture begins."""
    only_channels: bool = False
    """The format has no place for a time or an index column, so a ramp is a signal."""
    skipped: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    """Both lists may grow while the blocks are read."""

    def first_block(self) -> Block:
        """Take the first block that has rows."""
        for block in self.blocks:
            if len(block) and len(block[0]):
                return block
        raise RecordingError("it holds no samples")

    def columns(self) -> tuple[list[str], list[str | None]]:
        """Each column's name and unit. No two names are equal."""
        return self._columns

    @cached_property
    def _columns(self) -> tuple[list[str], list[str | None]]:
        limits.check(len(self.headings), limits.COLUMNS, "columns")
        names: dict[str, str] = {}
        units = []
        for i, heading in enumerate(self.headings):
            name, unit = split_unit(heading)
            name = first = name or f"column {i + 1}"
            copy = 1
            while name.casefold() in names:
                copy += 1
                name = f"{first} {copy}"
            names[name.casefold()] = name
            units.append((tidy_unit(self.units[i]) if i < len(self.units) else None) or unit)
        return list(names.values()), units


@dataclass(frozen=True, eq=False)
class Trace:
    """One array of a format that holds several, each with a length and a rate of its own."""

    name: str
    values: Any
    """Has a length and a dtype, and gives an array when sliced."""
    unit: str | None = None
    sample_rate_hz: float | None = None
    started: np.datetime64 | None = None
    group: str = ""
    """The struct or group that holds it, with its separator."""
    rpm: float | None = None
    gaps: Sequence[int] = ()
    """The samples at which a new capture begins."""

    @property
    def path(self) -> str:
        return self.group + self.name

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "fiub"


def block_rows(columns: int) -> int:
    return BLOCK_VALUES // max(columns, 1)


def table_of(
    traces: Sequence[Trace], options: ReadOptions, skipped: list[str], findings: Sequence[str] = ()
) -> Table:
    """The traces that belong together: the longest that the settings allow, and all at its rate and length."""
    if not traces:
        raise RecordingError(
            "it holds no numbers to read" + (f" ({'; '.join(skipped[:3])})" if skipped else "")
        )
    limits.check(len(traces), limits.COLUMNS, "columns or arrays")
    traces = _joined(traces)
    channels = [
        trace
        for trace in traces
        if trace.is_numeric and role_of(split_unit(trace.name)[0], options) == "channel"
    ]
    wanted = [trace for trace in channels if is_wanted(split_unit(trace.path)[0], options)]
    lead = max(wanted or channels or traces, key=lambda trace: len(trace.values))
    rate, rows = lead.sample_rate_hz, len(lead.values)
    kept = []
    for trace in traces:
        if trace.sample_rate_hz not in (rate, None):
            skipped.append(f"{trace.path}: at another rate ({trace.sample_rate_hz:g} Hz)")
        elif len(trace.values) == rows or (rate and trace.sample_rate_hz and len(trace.values) > rows / 2):
            kept.append(trace)
        else:
            skipped.append(f"{trace.path}: of another length ({len(trace.values):,})")
    limits.check(rows * len(wanted), limits.VALUES, "values")

    def blocks() -> Iterator[Block]:
        step = block_rows(len(kept))
        for start in range(0, rows, step):
            stop = min(start + step, rows)
            yield [_padded(np.asarray(trace.values[start:stop]), stop - start) for trace in kept]

    # A group's name often changes from file to file, so it is kept only where it is needed.
    uses = Counter(trace.name for trace in kept)
    names = [t.path if t in channels and (uses[t.name] > 1 or options.channels) else t.name for t in kept]
    units = [trace.unit for trace in kept]
    notice = [
        f"it holds {len(lead.gaps) + 1} captures, which count as one recording at the time of the first"
    ]
    return Table(
        names,
        blocks(),
        units,
        rate,
        lead.started,
        rpm=lead.rpm,
        gaps=lead.gaps,
        skipped=skipped,
        findings=[*dict.fromkeys(findings), *(notice if lead.gaps else ())],
    )


def _joined(traces: Sequence[Trace]) -> list[Trace]:
    """Traces of one name that were taken one after another are one channel, not several."""
    by_name = defaultdict(list)
    for trace in traces:
        timed = trace.started is not None and trace.sample_rate_hz
        by_name[(trace.name, trace.unit, trace.sample_rate_hz) if timed else trace].append(trace)
    return [one for alike in by_name.values() for one in (_in_turn(alike) if alike[1:] else alike)]


def _in_turn(traces: list[Trace]) -> list[Trace]:
    starts = np.array([trace.started for trace in traces], "M8[us]")
    parts = [traces[i] for i in np.argsort(starts)]
    lengths = np.array([len(part.values) for part in parts])
    missed = np.diff(np.sort(starts)) / np.timedelta64(1, "s") * parts[0].sample_rate_hz - lengths[:-1]
    if (missed < -1).any():
        return traces
    limits.check(int(lengths.sum()), limits.VALUES, "values")
    firsts = np.cumsum(lengths) - lengths
    gaps = [int(first + gap) for first, part in zip(firsts, parts, strict=True) for gap in part.gaps]
    values = np.concatenate([part.values[:] for part in parts])
    return [replace(parts[0], values=values, gaps=sorted(gaps + firsts[1:][missed > 1].tolist()))]


def _padded(values: NDArray[Any], rows: int) -> NDArray[Any]:
    """A channel that ends early, as in a file that was cut off, is missing from there on."""
    return values if len(values) == rows else np.append(values, np.full(rows - len(values), np.nan))
