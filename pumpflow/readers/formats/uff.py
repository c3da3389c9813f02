"""Universal File Format, data sets 58 and 58b, through pyuff."""

from typing import Any, BinaryIO

import numpy as np
import pyuff

from pumpflow.errors import RecordingError
from pumpflow.readers.access import local_path
from pumpflow.readers.tabular.table import Table, Trace, table_of
from pumpflow.readers.time.clock import rate_of_step
from pumpflow.readers.time.moments import of_texts
from pumpflow.readers.units import in_seconds
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_GENERAL, _TIME_RESPONSE = 0, 1
_FREQUENCY = 18
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    with local_path(file) as path:
        uff = pyuff.UFF(path)
        records = [uff.read_sets(int(i)) for i in np.flatnonzero(np.equal(uff.get_set_types(), 58))]
    if not records:
        raise RecordingError("it holds no complete data set 58: it is truncated, or of another type")
    traces, skipped, findings = [], [], []
    file.seek(max(file.seek(0, 2) - 256, 0))
    if not file.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
        findings.append("it is truncated: its last data set is incomplete")
    for name, record in zip(_names(records), records, strict=True):
        if not _is_time_record(record):
            skipped.append(
                f"{name}: a spectrum or another function (type {record['func_type']}), not a time record"
            )
            continue
        values, promised = record["data"][: record["num_pts"]], record["num_pts"]
        if len(values) < promised:
            findings.append(f"it is truncated: {name} declares {promised:,} points and holds {len(values):,}")
            if len(values) < promised / 2:
                raise RecordingError(findings[-1])
        seconds = in_seconds(record["abscissa_axis_units_lab"]) or 1
        rate = rate_of_step(record["abscissa_inc"] * seconds) if record["abscissa_spacing"] else None
        traces.append(Trace(name, values, record["ordinate_axis_units_lab"], rate, _started(record, options)))
        if not record["abscissa_spacing"]:
            traces.append(Trace("time", record["x"][:promised] * seconds, "s"))
    if not traces:
        raise RecordingError(skipped[0])
    return table_of(traces, options, skipped, findings)


def _is_time_record(record: dict[str, Any]) -> bool:
    by_frequency = (
        record["abscissa_spec_data_type"] == _FREQUENCY or "hz" in record["abscissa_axis_units_lab"].lower()
    )
    general = record["func_type"] == _GENERAL and not by_frequency
    return (record["func_type"] == _TIME_RESPONSE or general) and not np.iscomplexobj(record["data"])


def _names(records: list[dict[str, Any]]) -> list[str]:
    """The records' titles or, where those do not tell them apart, their measuring points."""
    titles = [record["id1"].strip() for record in records]
    points = [f"point {r['rsp_node']} {_DIRECTIONS[abs(r['rsp_dir']) % 7]}".strip() for r in records]
    for names in (titles, points):
        if len(set(names)) == len(names) and not {"", "NONE", "point 0"}.intersection(names):
            return names
    return [f"channel {i + 1}" for i in range(len(records))]


def _started(record: dict[str, Any], options: ReadOptions) -> np.datetime64 | None:
    """By convention the third line of a record's header holds its date."""
    moment = of_texts([" ".join(record["id3"].split())], options)[0]
    return None if np.isnat(moment) else moment
