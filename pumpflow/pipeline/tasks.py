"""The work that Dask spreads. A task takes locations, writes its own files and returns a small summary.

A task may run twice, so whatever it writes is named by its content.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pumpflow import versions
from pumpflow.digest import digest, sha256_of
from pumpflow.errors import PumpflowError, RecordingError
from pumpflow.pipeline.entries import dated, quarantined
from pumpflow.pipeline.listing import File, stamp_of
from pumpflow.readers.files import read
from pumpflow.readers.names import is_recording
from pumpflow.readers.recording import Recording
from pumpflow.readers.time.times import parse_time, parse_until
from pumpflow.settings.reading import ReadOptions
from pumpflow.signal.rows import Rows, decompose, describe, split
from pumpflow.store import tables
from pumpflow.store.files import atomic
from pumpflow.store.fleet import UnitStore
from pumpflow.store.manifest import Entry

# About a third of a second of EEMD: long enough to hide a task's cost, short enough to share out evenly.
PACK_VALUES = 2**17


@dataclass(frozen=True)
class Span:
    """The recording times that a backfill covers, both ends included."""

    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def parse(cls, since: str | None, until: str | None, options: ReadOptions) -> Self:
        return cls(
            parse_time(since, options) if since else None, parse_until(until, options) if until else None
        )

    def overlaps(self, first: datetime, last: datetime) -> bool:
        return (self.since is None or last >= self.since) and (self.until is None or first <= self.until)


class Staged(NamedTuple):
    entries: list[Entry]
    """Without the files that are outside the span, or that changed while they were read."""
    packs: list[str]


class Decomposed(NamedTuple):
    windows: int
    reused: int
    """How many of them had their IMFs in the store already."""
    incompleteness: float
    """The largest gap between a window and the sum of its rows, as a share of the window's peak."""


def hash_files(folder: Path, files: Sequence[File]) -> list[Entry]:
    """An entry a file that holds just its hash, or why it has none."""
    entries = []
    for file in files:
        try:
            if not is_recording(file.name):
                raise RecordingError(f"its ending, {Path(file.name).suffix!r}, is not that of a known format")
            entries.append(Entry(file.name, file.stamp, "accepted", sha256=sha256_of(folder / file.name)))
        except (RecordingError, OSError) as error:
            entries.append(quarantined(file, error))
    return entries


def stage(unit: UnitStore, folder: Path, span: Span, files: Sequence[tuple[File, str]]) -> Staged:
    """Read files, and write their windows or snapshots in packs: many short files to one, a long file to many."""
    staged = Staged([], [])

    def parts() -> Iterator[Rows]:
        for file, sha256 in files:
            try:
                yield from _read(unit, folder, span, file, sha256, staged.entries)
            except (RecordingError, OSError) as error:
                staged.entries.append(quarantined(file, error))

    for rows in tables.bundles(parts(), PACK_VALUES):
        data = tables.pack(rows)
        name = digest(data)
        staged.packs.append(name)
        if unit.spec.kind == "snapshot":
            _write(described(unit, name), data)
        elif not is_described(unit, name):
            _write(unit.pending / f"{name}.windows", data)
    return staged


def _read(
    unit: UnitStore, folder: Path, span: Span, file: File, sha256: str, entries: list[Entry]
) -> Iterator[Rows]:
    spec, path = unit.spec, folder / file.name
    recording = read(path, spec.kind, spec.read_options)
    if stamp_of(path) != file.stamp:
        return
    entry = Entry(file.name, file.stamp, "accepted", sha256=sha256, sample_rate_hz=recording.sample_rate_hz)
    if times := _content_times(recording):
        entry = entry._replace(time=times[0], time_source="content")
    entry = dated(entry, file, spec.read_options)
    assert entry.time
    if not span.overlaps(entry.time, times[-1] if times else entry.time):
        return
    count = 0
    problems: list[str] = []
    for rows in split(recording, spec, sha256):
        count += len(rows)
        problems.extend(rows.problem[~rows.usable])
        yield rows
    reason = "; ".join([*recording.findings, *list(dict.fromkeys(problems))[:3]])
    entries.append(entry._replace(rows=count, set_aside=len(problems), reason=reason))


def _content_times(recording: Recording) -> list[datetime]:
    times = np.array([recording.started] if recording.times is None else recording.times, "M8[us]")
    times = times[~np.isnat(times)]
    return [time.item().replace(tzinfo=UTC) for time in (times.min(), times.max())] if len(times) else []


def described(unit: UnitStore, pack: str) -> Path:
    return unit.pending / f"{pack}.features"


def is_described(unit: UnitStore, pack: str) -> bool:
    try:
        tables.read_pack(described(unit, pack))
    except (OSError, ValueError):  # not written yet, or cut short by a power failure
        return False
    return True


def decompose_pack(unit: UnitStore, keep: frozenset[str] | None, pack: str) -> Decomposed:
    """Write a pack's features, and the IMFs of its recordings that are in `keep` (all, if that is None).

    Features are taken while the IMFs are in memory, so a backfill never writes IMFs only to delete them.
    """
    spec = unit.spec
    rows = tables.read_pack(unit.pending / f"{pack}.windows")
    usable = rows.take(rows.usable)
    parts = {}  # each recording's windows, by the name of their IMFs' file
    for start, stop in pairwise([*usable.starts(), len(usable)]):
        part = slice(start, stop)
        key = digest(
            usable.values[part].data, usable.row[part].data, spec.layout.channels, spec.eemd, versions.EEMD
        )
        parts[f"{usable.recording[start][:16]}-{key}.parquet"] = part

    imfs = np.empty((*usable.values.shape[:2], spec.eemd.n_imfs + 1, usable.values.shape[2]), np.float32)
    is_new = np.ones(len(usable), bool)
    for name, part in parts.items():
        usable.imfs[part] = name
        with suppress(OSError, PumpflowError):  # not stored, or cut short by a power failure
            imfs[part], is_new[part] = tables.read_imfs(unit.imfs / name)[1], False
    imfs[is_new] = decompose(usable.take(is_new), spec)
    for name, part in parts.items():
        if is_new[part.start] and (keep is None or usable.recording[part.start] in keep):
            tables.write_imfs(unit.imfs / name, imfs[part], usable.row[part], spec.layout.channels)

    rows.imfs[rows.usable] = usable.imfs
    _write(described(unit, pack), tables.pack(describe(rows, imfs, spec)))
    gaps = np.abs(imfs.sum(axis=2) - usable.values).max(axis=2) / np.abs(usable.values).max(axis=2)
    return Decomposed(len(usable), int((~is_new).sum()), float(gaps.max(initial=0)))


def _write(path: Path, data: bytes) -> None:
    with atomic(path, scratch=True) as file:
        file.write(data)
