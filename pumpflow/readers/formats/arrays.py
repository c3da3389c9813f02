"""Named arrays, as NumPy and MATLAB files hold them, sorted into traces and notes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pumpflow.readers import limits, notes
from pumpflow.readers.tabular.cells import as_text
from pumpflow.readers.tabular.columns import role_of
from pumpflow.readers.tabular.table import Table, Trace, table_of
from pumpflow.readers.time.moments import local_to_utc
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_NAME_FIELD = re.compile(r"(?:(?:channel|signal|chan)_?)?name|title", re.IGNORECASE)
_PLAIN_FIELD = re.compile(r"(?:[xy]_?)?(?:data|values?)|x|axis", re.IGNORECASE)
_FEWEST_SAMPLES = 64
"""A struct whose arrays are all shorter holds settings, which apply to the arrays around it."""


def table_of_arrays(variables: Mapping[str, Any], kind: Kind, options: ReadOptions) -> Table:
    """`variables` holds arrays, and mappings of the same kind for structs and tables."""
    walk = _Walk(kind, options)
    return table_of(walk.struct(variables, "")[0], options, walk.skipped, walk.findings)


@dataclass
class _Walk:
    kind: Kind
    options: ReadOptions
    skipped: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)

    def struct(self, variables: Mapping[str, Any], prefix: str) -> tuple[list[Trace], list[str]]:
        """A struct's traces at any depth, and the notes that its single values make."""
        traces, lines, title = list[Trace](), list[str](), ""
        arrays = [
            name
            for name, v in variables.items()
            if np.size(v) > 1 and role_of(name, self.options) == "channel"
        ]
        for name, value in variables.items():
            path = prefix + name
            if isinstance(value, Mapping):
                nested, settings = self.struct(value, f"{path}.")
                traces += nested
                lines += settings if all(len(trace.values) < _FEWEST_SAMPLES for trace in nested) else []
            elif not isinstance(value, np.ndarray) or value.dtype.kind not in "fiubUSMm":
                self.skipped.append(f"{path}: not an array of real numbers")
            elif not value.size:
                continue
            elif prefix and value.dtype.kind == "U" and value.size == 1 and _NAME_FIELD.fullmatch(name):
                title = value.item().strip()
            elif value.size == 1 and (self.kind == "vibration" or arrays):
                lines.append(f"{name} {as_text(value.item())}")
                self.skipped.append(f"{path}: a single value")
            elif sum(length > 1 for length in value.shape) > 2:
                self.skipped.append(f"{path}: has more than two dimensions")
            else:
                columns = _columns(
                    name, value, self.kind, self.options, alone=arrays == [name] and not prefix
                )
                traces += [replace(trace, group=prefix) for trace in columns]
        names = _names([trace for trace in traces if prefix and trace.group == prefix], title)
        return self._described([replace(t, name=names.get(t, t.name)) for t in traces], lines), lines

    def _described(self, traces: list[Trace], lines: list[str]) -> list[Trace]:
        """The traces with what the notes state, where nothing nearer to them has stated it."""
        unrated = any(trace.sample_rate_hz is None for trace in traces)
        rate = notes.stated_rate(lines, self.options, self.findings) if unrated else None
        started, unit, rpm = (
            notes.stated_start(lines, self.options),
            notes.stated_unit(lines),
            notes.stated_rpm(lines),
        )
        return [
            replace(
                trace,
                unit=trace.unit or (unit if role_of(trace.name, self.options) == "channel" else None),
                sample_rate_hz=trace.sample_rate_hz or rate,
                rpm=trace.rpm or rpm,
                started=started if trace.started is None else trace.started,
            )
            for trace in traces
        ]


def _names(traces: list[Trace], title: str) -> dict[Trace, str]:
    """Better names for a struct's arrays such as `Data`: the struct's title or, for one that only rises, time."""
    plain = [trace for trace in traces if _PLAIN_FIELD.fullmatch(trace.name) and trace.is_numeric]
    if title and len(traces) == len(plain) == 1:
        return {plain[0]: title}  # a signal that has a name may be a ramp
    axes = [
        t for t in plain if t.values.dtype.kind == "f" and len(t.values) > 8 and (np.diff(t.values) > 0).all()
    ]
    signals = [trace for trace in plain if trace not in axes and trace.name.lower() != "x"]
    return dict.fromkeys(axes, "time") | ({signals[0]: title} if title and len(signals) == 1 else {})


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
