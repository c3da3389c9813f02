"""Fetching a recording's samples and IMFs again, to draw them."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pumpflow.arrays import Integers
from pumpflow.digest import sha256_of
from pumpflow.errors import PumpflowError, RecordingError, cause_of
from pumpflow.pipeline.ingest.drafting import recent
from pumpflow.pipeline.specs import current_spec
from pumpflow.readers.files import read
from pumpflow.report.signal_charts import Waveform
from pumpflow.settings.reading import Layout
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.extraction import decompose, split
from pumpflow.signal.layout import own_layout
from pumpflow.signal.machine.speed import split_speed
from pumpflow.store import tables
from pumpflow.store.files import names_in
from pumpflow.store.fleet import FleetStore
from pumpflow.store.imfs import read_imfs
from pumpflow.store.manifest import read_entries

_WINDOWS = 8
"""How many of a recording's windows are drawn, at most."""


class Source(NamedTuple):
    unit: str
    file: str
    recording: str
    """The hash of the file's content."""


def fetch_waveform(
    store: FleetStore, spec: Spec, source: Source, channel: str | None = None, *, decomposed: bool = False
) -> Waveform:
    """A channel's last usable windows, at the rate that they were judged at. Raises RecordingError.

    They come from the file, which has all the channels and frequencies that the witnesses saw. The stored IMFs
    stand in if the file is gone, and come first if the waveform is wanted `decomposed`.
    """
    channel = channel or spec.layout.channels[0]
    if decomposed and (stored := _stored(store, spec, source, channel)):
        return stored
    try:
        return _read_again(store, spec, source, channel, decomposed)
    except (OSError, RecordingError) as error:
        if stored := _stored(store, spec, source, channel):
            return stored
        why = f"it cannot be opened: {cause_of(error)}" if isinstance(error, OSError) else str(error)
        raise RecordingError(why) from error


def newest_decomposed(store: FleetStore, unit: str) -> Waveform | None:
    """In the middle of an ingest, the unit's latest recording, if its IMFs were kept."""
    if spec := current_spec(store):
        prefixes = {sha256[:16] for sha256 in recent(read_entries(store.unit(unit).draft), 1) or ()}
        for name in names_in(store.unit(unit).imfs):
            if name[:16] in prefixes and (found := _from_imfs(store.unit(unit).imfs / name, spec, 0)):
                return found
    return None


def _stored(store: FleetStore, spec: Spec, source: Source, channel: str) -> Waveform | None:
    unit = store.unit(source.unit)
    rows = tables.distinct(unit.features(spec), "recording", "problem", "channel", "imfs")
    names = [name for *found, name in rows if found == [source.recording, "", ""]]
    if not names or channel not in spec.layout.channels:
        return None
    return _from_imfs(unit.imfs / names[-1], spec, spec.layout.channels.index(channel))


def _from_imfs(path: Path, spec: Spec, place: int) -> Waveform | None:
    layout = spec.layout
    with suppress(OSError, PumpflowError):
        numbers, imfs = read_imfs(path)
        if imfs.shape[1:3] == (len(layout.channels), spec.eemd.n_imfs + 1):
            modes = imfs[-_unbroken(numbers) :, place]
            name, measured_in = layout.channels[place], layout.measured_in[place]
            return Waveform(name, measured_in, layout.rate_hz or 0, modes.sum(axis=1).ravel(), imfs=modes[-1])
    return None


def _read_again(store: FleetStore, spec: Spec, source: Source, channel: str, decomposed: bool) -> Waveform:
    path = store.fleet.recordings / source.unit / source.file
    if sha256_of(path) != source.recording:
        raise RecordingError("it has changed since it was judged")
    machine = store.fleet.described(source.unit).machine
    recording, layout = own_layout(
        split_speed(read(path, spec.kind, spec.read_options), machine)[0], spec.layout
    )
    if channel not in layout.channels:
        raise RecordingError(f"it has no channel {channel!r}")
    measured_in = layout.measured_in[layout.channels.index(channel)]
    alone = Layout(channels=(channel,), measured_in=(measured_in,), rate_hz=layout.rate_hz)
    spec, last = spec.model_copy(update={"layout": alone}), None
    for rows in split(recording.channel(recording.channels.index(channel)), spec):
        if len(usable := np.flatnonzero(rows.usable)):
            last = rows.take(usable[-_unbroken(usable) :])
    if last is None:
        raise RecordingError("it has no usable window")
    imfs = decompose(last.take(slice(-1, None)), spec)[0, 0] if decomposed else None
    return Waveform(channel, measured_in, layout.rate_hz or 0, last.values.ravel(), imfs=imfs)


def _unbroken(numbers: Integers) -> int:
    """How many of the last windows follow one another with no gap."""
    last = numbers[-_WINDOWS:]
    return int((last - np.arange(len(last)) == last[-1] - len(last) + 1).sum())
