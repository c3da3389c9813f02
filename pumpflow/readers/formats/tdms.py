"""National Instruments' TDMS files, through npTDMS."""

import logging
from typing import BinaryIO

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager

from pumpflow.readers.speed import stated_rpm
from pumpflow.readers.tabular.table import Table, Trace, table_of
from pumpflow.readers.time.clock import rate_of_step, stated_rate
from pumpflow.readers.units import in_seconds
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

log_manager.set_level(logging.ERROR)  # its warning of a half-written file becomes a finding


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    tdms = TdmsFile.open(file)
    channels = [(group, channel) for group in tdms.groups() for channel in group.channels()]
    traces, skipped = [], []
    for group, channel in channels:
        name = f"{group.name}/{channel.name}"
        axis = f"{channel.properties.get('wf_xname', '')} {channel.properties.get('wf_xunit_string', '')}".lower()
        if not len(channel):
            skipped.append(f"{name}: empty")
        elif channel.dtype.kind == "c" or "freq" in axis or "hz" in axis:
            skipped.append(f"{name}: a spectrum, not a time record")
        else:
            notes = [
                f"{key} {value}" for part in (channel, group, tdms) for key, value in part.properties.items()
            ]
            unit = channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription")
            rate = _rate(channel) or stated_rate(notes)
            traces.append(
                Trace(
                    channel.name, channel, unit, rate, _started(channel), f"{group.name}/", stated_rpm(notes)
                )
            )
    cut_off = tdms.file_status.incomplete_final_segment
    return table_of(traces, options, skipped, ["it is truncated: its last segment is incomplete"] * cut_off)


def _rate(channel: TdmsChannel) -> float | None:
    step = float(channel.properties.get("wf_increment", 0))
    # LabVIEW writes a step of 1 for a waveform that was given none.
    return (
        None
        if step == 1
        else rate_of_step(step * (in_seconds(channel.properties.get("wf_xunit_string")) or 1))
    )


def _started(channel: TdmsChannel) -> np.datetime64 | None:
    start = channel.properties.get("wf_start_time")
    # A time that was never set is LabVIEW's zero, in 1904.
    if not isinstance(start, np.datetime64) or not np.datetime64("1971") < start < np.datetime64("2200"):
        return None
    return start + np.timedelta64(round(channel.properties.get("wf_start_offset", 0) * 1e6), "us")
