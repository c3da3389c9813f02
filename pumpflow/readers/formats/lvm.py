"""LabVIEW measurement files, through lvm_read. Only its parser is used: `read` loads and writes pickles."""

from typing import Any, BinaryIO

import lvm_read
import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers.formats.text import decode
from pumpflow.readers.notes import stated_start
from pumpflow.readers.tabular.table import Table, Trace, table_of
from pumpflow.readers.time.clock import rate_of_step
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    # The parser takes each empty line for the start of a segment, and knows only one kind of line end.
    lines = (decode(file.read(), options).unicode_markup or "").rstrip().splitlines()
    lvm = lvm_read.read_str("\n".join(lines) + "\n")
    segments = [lvm[i] for i in range(lvm["Segments"]) if len(lvm[i]["data"])]
    if not segments:
        raise RecordingError("it holds no samples")
    head, names = segments[0], segments[0]["Channel names"]
    if "Frequency" in head.get("X_Dimension", ()):
        raise RecordingError("it holds a spectrum, not a time record")
    alike = [segment for segment in segments if segment["Channel names"] == names]
    skipped = [f"{len(segments) - len(alike)} segments with other channels"] * (len(alike) < len(segments))
    has_x = names[0] == "X_Value"

    traces = []
    for i, name in enumerate(names):
        values = np.concatenate([_column(segment["data"], i) for segment in alike])
        if name == "X_Value":
            traces.append(Trace(name, values, "s"))
        elif np.isnan(values).all():
            skipped.append(f"{name}: holds no numbers")
        else:
            at = i - has_x  # the header's values begin above the second column
            started = stated_start([f"{key} {_stated(head, key, at)}" for key in ("Date", "Time")], options)
            step = float(_stated(head, "Delta_X", at) or 1)
            # LabVIEW writes a step of 1 for a signal that was given none.
            rate = None if step == 1 else rate_of_step(step)
            traces.append(Trace(name, values, _stated(head, "Y_Unit_Label", at), rate, started))
    if len(alike) > 1 and not has_x and traces and (rate := traces[0].sample_rate_hz):
        # Without a time column, only each segment's start shows whether it continues the one before.
        axes = [(_stated(s, "X0", 0) or 0) + np.arange(len(s["data"])) / rate for s in alike]
        traces.append(Trace("X_Value", np.concatenate(axes), "s"))
    return table_of(traces, options, skipped)


def _column(data: NDArray[np.float64], i: int) -> NDArray[np.float64]:
    return data[:, i] if i < data.shape[1] else np.full(len(data), np.nan)


def _stated(segment: dict[str, Any], key: str, at: int) -> Any:
    values = segment.get(key) or []
    return values[at] if at < len(values) else None
