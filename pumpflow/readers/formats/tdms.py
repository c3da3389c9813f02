"""National Instruments' TDMS files, through npTDMS."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager
from nptdms.timestamp import TdmsTimestamp

from pumpflow.readers.notes import stated_rate, stated_rpm
from pumpflow.readers.tabular.table import Table, Trace, table_of
from pumpflow.readers.time.clock import rate_of_step
from pumpflow.readers.units import in_seconds
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_EARLIEST, _LATEST = np.datetime64("1971", "us"), np.datetime64("2200", "us")

log_manager.set_level(logging.ERROR)  # its warning of a half-written file becomes a finding


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    tdms = _File(file, read_metadata_only=True, keep_open=True)
    channels = [(group, channel) for group in tdms.groups() for channel in group.channels()]
    traces, skipped, findings = [], [], []
    if tdms.file_status.incomplete_final_segment:
        findings.append("it is truncated: its last segment is incomplete")
    for group, channel in channels:
        name = f"{group.name}/{channel.name}"
        axis = f"{channel.properties.get('wf_xname', '')} {channel.properties.get('wf_xunit_string', '')}".lower()
        if not len(channel):
            skipped.append(f"{name}: empty")
        elif channel.dtype.kind == "c" or "freq" in axis or "hz" in axis:
            skipped.append(f"{name}: a spectrum, not a time record")
        else:
            levels = [
                [f"{key} {value}" for key, value in part.properties.items() if not key.startswith("wf_")]
                for part in (channel, group, tdms)
                if part.properties
            ]
            unit = channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription")
            rate = _rate(channel) or next(
                filter(None, (stated_rate(n, options, findings) for n in levels)), None
            )
            rpm = next(filter(None, map(stated_rpm, levels)), None)
            captures = tdms.starts[channel.path]
            started = captures[0][1] if captures else None
            gaps = [at for at in _gaps(captures, rate) if at < len(channel)] if rate else []
            traces.append(Trace(channel.name, channel, unit, rate, started, f"{group.name}/", rpm, gaps))
    return table_of(traces, options, skipped, findings)


class _File(TdmsFile):
    """A TDMS file that knows each start time that a channel was given, with the sample that it belongs to.

    npTDMS keeps only a property's last value, so this listens in while its reader goes through the segments.
    """

    def _read_file(self, reader: Any, *options: Any) -> None:
        self.starts: dict[str, list[tuple[int, np.datetime64]]] = defaultdict(list)
        update, seen, before = reader._update_object_properties, reader.object_metadata, dict[str, int]()

        def listen(changes: Mapping[str, Any] | None, *more: Any) -> None:
            update(changes, *more)
            for path in changes or ():
                start, found = _started(seen[path].properties), self.starts[path]
                if start is not None and (not found or found[-1][1] != start):
                    found.append((before.get(path, 0), start))
            for path, so_far in seen.items():
                before[path] = so_far.num_values

        reader._update_object_properties = listen
        super()._read_file(reader, *options)


def _gaps(captures: list[tuple[int, np.datetime64]], rate: float) -> list[int]:
    """The samples whose start time does not follow on from the samples before them."""
    gaps = []
    for (first, start), (at, then) in pairwise(captures):
        length_s = (at - first) / rate
        # Start times often come from the computer's clock, which is some milliseconds off the converter's.
        if at > first and abs((then - start) / np.timedelta64(1, "s") - length_s) > max(0.05, length_s / 100):
            gaps.append(at)
    return gaps


def _rate(channel: TdmsChannel) -> float | None:
    step = float(channel.properties.get("wf_increment", 0))
    # LabVIEW writes a step of 1 for a waveform that was given none.
    return (
        None
        if step == 1
        else rate_of_step(step * (in_seconds(channel.properties.get("wf_xunit_string")) or 1))
    )


def _started(properties: Mapping[str, Any]) -> np.datetime64 | None:
    start = properties.get("wf_start_time")
    start = start.as_datetime64() if isinstance(start, TdmsTimestamp) else start
    # A time that was never set is LabVIEW's zero, in 1904.
    if not isinstance(start, np.datetime64) or not _EARLIEST < start < _LATEST:
        return None
    return start + np.timedelta64(round(properties.get("wf_start_offset", 0) * 1e6), "us")
