"""Fetching a recording's windows and IMFs again, to draw them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from pumpflow.digest import sha256_of
from pumpflow.errors import PumpflowError, RecordingError, cause_of
from pumpflow.pipeline.housekeeping import recent
from pumpflow.pipeline.specs import current_spec
from pumpflow.report.unit_charts import Waveform
from pumpflow.settings.spec import Spec
from pumpflow.signal.rows import decompose, split
from pumpflow.store import tables
from pumpflow.store.files import names_in, read_table
from pumpflow.store.fleet import FleetStore

_WINDOWS = 8
"""How many of a recording's windows its spectra are averaged over."""


class Source(NamedTuple):
    unit: str
    file: str
    recording: str
    """The hash of the file's content."""


def fetch_waveform(store: FleetStore, spec: Spec, source: Source) -> Waveform:
    """A recording's last usable windows: from its stored IMFs, else from the file. Raises RecordingError."""
    with suppress(OSError, PumpflowError):
        index = read_table(store.unit(source.unit, spec).features, columns=["recording", "problem", "imfs"])
        names = index.filter((pc.field("recording") == source.recording) & (pc.field("problem") == ""))[
            "imfs"
        ]
        if len(names):
            return _stored(store.imfs(source.unit) / names[-1].as_py(), spec)
    try:
        return _read_again(store.fleet.recordings / source.unit / source.file, spec, source.recording)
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
    first, *_ = parts = list(found.values())
    return replace(first, windows=np.concatenate([part.windows for part in parts])), list(found)


def newest_decomposed(store: FleetStore, unit: str) -> Waveform | None:
    """In the middle of an ingest, the unit's latest recording, if its IMFs were kept."""
    if spec := current_spec(store):
        prefixes = {sha256[:16] for sha256 in recent(store.unit(unit, spec).draft, 1) or ()}
        for name in names_in(store.imfs(unit)):
            if name[:16] in prefixes:
                with suppress(OSError, PumpflowError):
                    waveform = _stored(store.imfs(unit) / name, spec)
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
    imfs = tables.read_imfs(path)[1][-_WINDOWS:]
    return Waveform(channel_names(spec), spec.layout.rate_hz or 0, imfs.sum(axis=2), imfs[-1].copy())


def _read_again(path: Path, spec: Spec, sha256: str) -> Waveform:
    from pumpflow.readers.files import read

    if sha256_of(path) != sha256:
        raise RecordingError("it has changed since it was judged")
    last = None
    for rows in split(read(path, spec.kind, spec.read_options), spec):
        if rows.usable.any():
            last = rows.take(np.flatnonzero(rows.usable)[-_WINDOWS:])
    if last is None:
        raise RecordingError("it has no usable window")
    (imfs,) = decompose(last.take(slice(-1, None)), spec)
    return Waveform(channel_names(spec), spec.layout.rate_hz or 0, last.values, imfs)
