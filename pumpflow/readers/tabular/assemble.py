"""From any format's table to a recording: which columns are channels, and what the time column says."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.notes import is_speed_column, rpm_per, stated_rate
from pumpflow.readers.recording import Recording
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import choose, listed
from pumpflow.readers.tabular.long import widened
from pumpflow.readers.tabular.roles import assign_roles, checked_numbers, counter_column
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time import moments
from pumpflow.readers.time.clock import Clock
from pumpflow.readers.time.column import TimeColumn, time_column
from pumpflow.settings.base import BAD_DATA, UNKNOWN, Kind
from pumpflow.settings.reading import ReadOptions

_WHY_SKIPPED = {
    "time": "time",
    "offset": "the offset from UTC",
    "counter": "cycles or operating hours",
    "rate": "the sample rate",
    "label": "labels",
    "identifier": "an identifier or a counter",
    "answer": "an answer, not a measurement",
    "flag": "a flag",
    "quality": "a flag",
    "tag": "tags with no column of values",
    "value": "values with no column of tags",
    "ignored": "named in the setting ignore",
    "text": "not numbers",
    "empty": "empty",
    "channel": "not named in the setting channels",
}


def assemble(table: Table, kind: Kind, options: ReadOptions) -> Recording:
    """Read a table's blocks into a recording."""
    first = table.first_block()
    roles = assign_roles(table, first, kind, options)
    time = time_column(table, first, roles, kind, options)
    if wide := widened(table, first, roles, time, kind, options):
        table, first = wide, wide.first_block()
        roles = assign_roles(table, first, kind, options)
        time = time_column(table, first, roles, kind, options)
    names, units = table.columns()
    skipped = {i: f"{names[i]}: {_WHY_SKIPPED[role]}" for i, role in enumerate(roles)}
    chosen = _chosen(names, roles, list(skipped.values()), kind, options)
    counter = counter_column(table, first, roles) if kind == "snapshot" else None
    steady = _steady_speeds(table, first, roles) if kind == "vibration" else {}
    # Columns that may turn out to hold one speed are read last, so that they can be left off without a copy.
    order = sorted(chosen, key=steady.__contains__)
    precise = kind == "snapshot" or any(
        _needs_double(cells.numbers(first[i][:512], table.decimal)) for i in chosen
    )
    values = np.empty((0, len(chosen)), np.float64 if precise else np.float32)
    clock, times, labels, counts = Clock(), [], [], []
    for block in chain([first], table.blocks):
        _append(values, checked_numbers(table, block, roles, order), options)
        for i, speed in list(steady.items()):
            if _only_value(np.append(cells.numbers(block[i], table.decimal), speed)) is None:
                del steady[i]
        if time and kind == "vibration":
            clock.add(time.elapsed(block))
        elif time and time.start is not None:
            times.append(time.instants(block))
        if "label" in roles:
            labels.append(cells.labels(block[roles.index("label")]))
        if counter is not None:
            counts.append(cells.numbers(block[counter], table.decimal))

    kept = [i for i in chosen if i not in steady] or order
    skipped |= {i: f"{names[i]}: the speed" for i in steady}
    findings = list(table.findings)
    rate = _sample_rate(table, first, roles, time, clock, options, findings) if kind == "vibration" else None
    return Recording(
        channels=tuple(chosen[i] for i in kept),
        measured_in=tuple(units[i] for i in kept),
        values=values[:, slice(len(kept)) if kept == order[: len(kept)] else list(map(order.index, kept))].T,
        sample_rate_hz=rate,
        started=table.started if time is None or time.start is None else time.start,
        times=_row_times(time, times, options, findings) if time and kind == "snapshot" else None,
        labels=_without_verdicts(np.concatenate(labels), findings) if labels else None,
        rpm=next((speed * (rpm_per(units[i]) or 1) for i, speed in steady.items() if speed > 0), table.rpm),
        counter=np.concatenate(counts).astype(np.float64) if counts else None,
        counter_name=None if counter is None else names[counter],
        gaps=np.union1d(clock.gaps, table.gaps) if table.gaps else clock.gaps,
        skipped=(*table.skipped, *(why for i, why in skipped.items() if i not in kept)),
        findings=tuple(findings),
    )


def _chosen(
    names: list[str], roles: list[str], skipped: list[str], kind: Kind, options: ReadOptions
) -> dict[int, str]:
    """The positions of the channels to read, each with its name."""
    candidates = [i for i, role in enumerate(roles) if role == "channel"]
    if not candidates:
        raise RecordingError(f"it has no column of measurements ({listed(skipped)})")
    chosen = {candidates[i]: name for i, name in choose([names[i] for i in candidates], options).items()}
    if kind == "vibration" and len(chosen) > limits.WAVEFORM_CHANNELS:
        raise RecordingError(
            f"it has {len(chosen):,} channels; the limit is {limits.WAVEFORM_CHANNELS}. "
            "Samples must run down the rows, and the setting channels chooses among the columns"
        )
    return chosen


def _steady_speeds(table: Table, block: Block, roles: list[str]) -> dict[int, float]:
    """The columns of speeds that hold one value throughout `block`, each with that value."""
    columns = enumerate(zip(roles, *table.columns(), strict=True))
    speeds = [i for i, (role, name, unit) in columns if role == "channel" and is_speed_column(name, unit)]
    values = {i: _only_value(cells.floats(block[i], table.decimal)) for i in speeds if len(block[i]) > 1}
    return {i: value for i, value in values.items() if value is not None}


def _only_value(column: NDArray[Any]) -> float | None:
    low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
    return low if low == high else None


def _row_times(
    time: TimeColumn, blocks: list[moments.Moments], options: ReadOptions, findings: list[str]
) -> moments.Moments | None:
    if not blocks:
        if not time.is_counter:
            findings.append(f"{time.name} holds no dates, so all rows take the time of the file")
        return None
    return moments.filled_in(np.concatenate(blocks), (time.dates or time).name, options, findings)


def _append(values: NDArray[np.floating], columns: Block, options: ReadOptions) -> None:
    start = len(values)
    rows = start + len(columns[0])
    limits.check(rows * len(columns), limits.VALUES, "values or more")
    # Growing in place lets the allocator remap pages, where joining blocks would need twice the memory.
    values.resize((rows, len(columns)), refcheck=False)
    for i, column in enumerate(columns):
        values[start:, i] = column
        for sentinel in options.sentinels:
            values[start:, i][column == sentinel] = np.nan


def _needs_double(column: NDArray[Any]) -> bool:
    """Whether a signal is so small beside its offset that float32 would leave it under 1,000 steps."""
    if column.dtype.itemsize < 4 or column.dtype == np.float32:
        return False
    low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
    return 0 < high - low < 1e-4 * abs(high)


def _without_verdicts(labels: NDArray[np.object_], findings: list[str]) -> NDArray[np.object_]:
    for verdict in (UNKNOWN, BAD_DATA):
        if (rows := labels == verdict).any():
            findings.append(f"{verdict!r} is a verdict, not a label: {rows.sum():,} rows count as unlabelled")
            labels[rows] = ""
    return labels


def _sample_rate(
    table: Table,
    first: Block,
    roles: list[str],
    time: TimeColumn | None,
    clock: Clock,
    options: ReadOptions,
    findings: list[str],
) -> float | None:
    notes = (f"{table.headings[i]} {cells.as_text(first[i][0])}" for i, r in enumerate(roles) if r == "rate")
    stated = table.sample_rate_hz or stated_rate(notes, options, findings)
    if time is None or time.is_counter:
        return stated or options.sample_rate_hz
    shown = clock.rate
    if shown is None:
        findings.append(f"the times in {time.name} do not advance evenly")
        return stated or options.sample_rate_hz
    if time.seconds is None:
        # With no unit, a column that counts in whole steps could be seconds, milliseconds or samples.
        known = stated or options.sample_rate_hz
        if known and (shown <= 1 or any(abs(shown * scale / known - 1) < 0.01 for scale in (1e3, 1e6))):
            return known
        if shown <= 1:
            findings.append(f"{time.name} has no unit, and its step of {1 / shown:g} is too long for seconds")
            return None
    else:
        shown = float(f"{shown / time.seconds:.12g}")
    if stated and abs(shown / stated - 1) < 0.01:
        return stated
    if stated:
        findings.append(f"the header states {stated:g} Hz, but {time.name} shows {shown:g} Hz, which is used")
    return shown
