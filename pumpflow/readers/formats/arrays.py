"""Named arrays, as NumPy and MATLAB files hold them, sorted into traces and notes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pumpflow.readers import limits
from pumpflow.readers.speed import stated_rpm
from pumpflow.readers.tabular.cells import as_text
from pumpflow.readers.tabular.columns import role_of
from pumpflow.readers.tabular.grid import stated_start
from pumpflow.readers.tabular.table import Table, Trace, table_of
from pumpflow.readers.time.clock import stated_rate
from pumpflow.readers.time.moments import local_to_utc
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions


def table_of_arrays(variables: Mapping[str, Any], kind: Kind, options: ReadOptions) -> Table:
    """`variables` holds arrays, and mappings of the same kind for structs and tables."""
    skipped: list[str] = []
    return table_of(_traces(variables, "", kind, options, skipped), options, skipped)


def _traces(
    variables: Mapping[str, Any], prefix: str, kind: Kind, options: ReadOptions, skipped: list[str]
) -> list[Trace]:
    traces, notes = [], {}
    arrays = [
        name
        for name, value in variables.items()
        if np.size(value) > 1 and role_of(name, options) == "channel"
    ]
    for name, value in variables.items():
        path = prefix + name
        if isinstance(value, Mapping):
            traces += _traces(value, f"{path}.", kind, options, skipped)
        elif not isinstance(value, np.ndarray) or not value.size or value.dtype.kind not in "fiubUSMm":
            skipped.append(f"{path}: not an array of real numbers")
        elif value.size == 1 and kind == "vibration":
            notes[name.lower()] = as_text(value.item())
            skipped.append(f"{path}: a single value")
        elif sum(length > 1 for length in value.shape) > 2:
            skipped.append(f"{path}: has more than two dimensions")
        else:
            columns = _columns(name, value, kind, options, alone=arrays == [name] and not prefix)
            traces += [replace(trace, group=prefix) for trace in columns]
    lines = [f"{name} {text}" for name, text in notes.items()]
    rate, started, unit = (
        stated_rate(lines),
        stated_start(lines, options),
        notes.get("unit") or notes.get("units"),
    )
    return [
        replace(
            trace,
            unit=trace.unit or (unit if role_of(trace.name, options) == "channel" else None),
            sample_rate_hz=trace.sample_rate_hz or rate,
            rpm=trace.rpm or stated_rpm(lines),
            started=started if trace.started is None else trace.started,
        )
        for trace in traces
    ]


def _columns(name: str, array: np.ndarray, kind: Kind, options: ReadOptions, alone: bool) -> list[Trace]:
    if array.dtype.kind == "M":
        array = local_to_utc(array, options)
    elif array.dtype.kind == "S":
        array = np.strings.decode(array, errors="replace")
    if array.size == max(array.shape, default=1) and not (
        alone and kind == "snapshot" and array.shape[:-1] == (1,)
    ):
        return [Trace(name or "column 1", array.reshape(-1))]
    matrix = array if array.ndim == 2 else array.squeeze()
    if kind == "vibration" and len(matrix) < matrix.shape[1]:
        matrix = matrix.T  # a waveform has more samples than channels
    limits.check(matrix.shape[1], limits.COLUMNS, f"columns in {name or 'its array'}")
    return [Trace(f"{'column' if alone else name} {i + 1}", column) for i, column in enumerate(matrix.T)]
