"""Fetching a recording's windows and IMFs again, to draw them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pumpflow.digest import sha256_of
from pumpflow.errors import PumpflowError, RecordingError, cause_of
from pumpflow.pipeline.ingest.drafting import recent
from pumpflow.pipeline.specs import current_spec
from pumpflow.readers.files import read
from pumpflow.report.unit_charts import Waveform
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
"""How many of a recording's windows its spectra are averaged over."""


class Source(NamedTuple):
    unit: str
    file: str
    recording: str
    """The hash of the file's content."""


def fetch_waveform(store: FleetStore, spec: Spec, source: Source) -> Waveform:
    """A recording's last usable windows: from its stored IMFs, else from the file. Raises RecordingError."""
    unit = store.unit(source.unit)
    with suppress(OSError, PumpflowError):
        rows = tables.distinct(unit.features(spec), "recording", "problem", "channel", "imfs")
        if names := [name for *found, name in rows if found == [source.recording, "", ""]]:
            return _stored(unit.imfs / names[-1], spec)
    try:
        return _read_again(store, spec, source)
    except OSError as error:
        raise RecordingError(f"it cannot be opened: {cause_of(error)}") from error


def pooled(store: FleetStore, spec: Spec, sources: Sequence[Source]) -> tuple[Waveform | None, list[Source]]:
    """The windows of those recordings that can still be had, together; and which they are."""
    found = {}
    for source in sources:
        with suppress(RecordingError):
            found[source] = fetch_waveform(store, spec, source)
    if not found:
        return None, []
    first, *_ = found.values()
    parts = [part for part in found.values() if part.windows.shape[1:] == first.windows.shape[1:]]
    return replace(first, windows=np.concatenate([part.windows for part in parts])), list(found)


def newest_decomposed(store: FleetStore, unit: str) -> Waveform | None:
    """In the middle of an ingest, the unit's latest recording, if its IMFs were kept."""
    if spec := current_spec(store):
        prefixes = {sha256[:16] for sha256 in recent(read_entries(store.unit(unit).draft), 1) or ()}
        for name in names_in(store.unit(unit).imfs):
            if name[:16] in prefixes:
                with suppress(OSError, PumpflowError):
                    waveform = _stored(store.unit(unit).imfs / name, spec)
                    if waveform.imfs.shape[:2] == (len(spec.layout.channels), spec.eemd.n_imfs + 1):
                        return waveform
    return None


def channel_names(spec: Spec) -> tuple[str, ...]:
    """Each with its unit, where the files state one."""
    layout = spec.layout
    return tuple(
        f"{name} ({unit})" if unit else name
        for name, unit in zip(layout.channels, layout.measured_in, strict=True)
    )


def _stored(path: Path, spec: Spec) -> Waveform:
    imfs = read_imfs(path)[1][-_WINDOWS:]
    return Waveform(channel_names(spec), spec.layout.rate_hz or 0, imfs.sum(axis=2), imfs[-1].copy())


def _read_again(store: FleetStore, spec: Spec, source: Source) -> Waveform:
    path, machine = (
        store.fleet.recordings / source.unit / source.file,
        store.fleet.described(source.unit).machine,
    )
    if sha256_of(path) != source.recording:
        raise RecordingError("it has changed since it was judged")
    recording, layout = own_layout(
        split_speed(read(path, spec.kind, spec.read_options), machine)[0], spec.layout
    )
    if layout.channels[: len(spec.layout.channels)] != spec.layout.channels or (layout.rate_hz or 0) < (
        spec.layout.rate_hz or 0
    ):
        spec = spec.model_copy(
            update={"layout": layout}
        )  # the model cannot use it, but it can still be drawn
    last = None
    for rows in split(recording, spec):
        if rows.usable.any():
            last = rows.take(np.flatnonzero(rows.usable)[-_WINDOWS:])
    if last is None:
        raise RecordingError("it has no usable window")
    (imfs,) = decompose(last.take(slice(-1, None)), spec)
    return Waveform(channel_names(spec), spec.layout.rate_hz or 0, last.values, imfs)
