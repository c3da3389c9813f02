"""From any format's table to a recording: which columns are channels, and what the time column says."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.recording import Recording
from pumpflow.readers.speed import is_speed_column, rpm_per
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import choose, listed
from pumpflow.readers.tabular.roles import assign_roles, counter_column
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time import moments
from pumpflow.readers.time.clock import Clock, stated_rate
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
    "ignored": "named in the setting ignore",
    "text": "not numbers",
    "empty": "empty",
    "channel": "not named in the setting channels",
}


def assemble(table: Table, kind: Kind, options: ReadOptions) -> Recording:
    names, units = table.columns()
    first = table.first_block()
    roles = assign_roles(table, first, kind, options)
    skipped = {i: f"{names[i]}: {_WHY_SKIPPED[role]}" for i, role in enumerate(roles)}
    candidates = [i for i, role in enumerate(roles) if role == "channel"]
    if not candidates:
        raise RecordingError(f"it has no column of measurements ({listed(list(skipped.values()))})")
    chosen = {candidates[i]: name for i, name in choose([names[i] for i in candidates], options).items()}
    if kind == "vibration" and len(chosen) > limits.WAVEFORM_CHANNELS:
        raise RecordingError(
            f"it has {len(chosen):,} channels; the limit is {limits.WAVEFORM_CHANNELS}. "
            "Samples must run down the rows, and the setting channels chooses among the columns"
        )

    time = time_column(table, first, roles, kind, options)
    counter = counter_column(table, first, roles) if kind == "snapshot" else None
    speeds = [i for i in candidates if kind == "vibration" and is_speed_column(names[i], units[i])]
    firsts = {i: _only_value(cells.floats(first[i], table.decimal)) for i in speeds if len(first[i]) > 1}
    steady = {i: value for i, value in firsts.items() if value is not None}
    # Columns that may turn out to hold one speed are read last, so that they can be left off without a copy.
    order = sorted(chosen, key=steady.__contains__)
    clock, times, labels, counts = Clock(), [], [], []
    precise = kind == "snapshot" or any(
        _needs_double(cells.numbers(first[i][:512], table.decimal)) for i in chosen
    )
    values = np.empty((0, len(chosen)), np.float64 if precise else np.float32)
    for block in chain([first], table.blocks):
        _append(values, [cells.numbers(block[i], table.decimal) for i in order], options)
        steady = {
            i: v
            for i, v in steady.items()
            if _only_value(np.append(cells.numbers(block[i], table.decimal), v)) is not None
        }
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
    rpm = next((value * (rpm_per(units[i]) or 1) for i, value in steady.items() if value > 0), table.rpm)
    columns = slice(len(kept)) if kept == order[: len(kept)] else list(map(order.index, kept))
    findings = list(table.findings)
    recording = Recording(
        channels=tuple(chosen[i] for i in kept),
        measured_in=tuple(units[i] for i in kept),
        values=values[:, columns].T,
        started=table.started if time is None or time.start is None else time.start,
        times=_row_times(time, times, options, findings) if time and kind == "snapshot" else None,
        labels=_without_verdicts(np.concatenate(labels), findings) if labels else None,
        rpm=rpm,
        counter=np.concatenate(counts).astype(np.float64) if counts else None,
        counter_name=None if counter is None else names[counter],
        skipped=(*table.skipped, *(why for i, why in skipped.items() if i not in kept)),
    )
    if kind == "vibration":
        notes = (
            f"{table.headings[i]} {cells.as_text(first[i][0])}"
            for i, role in enumerate(roles)
            if role == "rate"
        )
        rate = _sample_rate(table.sample_rate_hz or stated_rate(notes), time, clock, options, findings)
        recording = replace(recording, sample_rate_hz=rate, gaps=clock.gaps)
    return replace(recording, findings=tuple(findings))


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
    times = np.concatenate(blocks)
    if not (blank := np.isnat(times)).any():
        return times
    findings.append(
        f"{(time.dates or time).name} is blank or unreadable in {blank.sum():,} of {len(times):,} rows, "
        "which take their times from the rows beside them"
    )
    return moments.filled_in(times, options)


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
    stated: float | None, time: TimeColumn | None, clock: Clock, options: ReadOptions, findings: list[str]
) -> float | None:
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
