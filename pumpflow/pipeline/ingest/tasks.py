"""The work that Dask spreads. A task takes locations, writes its own files and returns a small summary.

A task may run twice, so whatever it writes is named by its content.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import numpy as np

from pumpflow import versions
from pumpflow.digest import digest, sha256_of
from pumpflow.errors import PumpflowError, RecordingError
from pumpflow.pipeline.ingest.entries import dated, quarantined
from pumpflow.readers.files import read
from pumpflow.readers.names import is_recording
from pumpflow.readers.recording import Recording
from pumpflow.readers.time.times import parse_time, parse_until
from pumpflow.settings.machine import Machine
from pumpflow.settings.reading import ReadOptions
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.extraction import decompose, describe, split
from pumpflow.signal.machine.speed import split_speed
from pumpflow.signal.measures import measure
from pumpflow.signal.rows import Features, Rows
from pumpflow.store import imfs as imf_files
from pumpflow.store import tables
from pumpflow.store.files import atomic
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.manifest import Entry
from pumpflow.store.stamps import File, stamp_of

# About a third of a second of EEMD: long enough to hide a task's cost, short enough to share out evenly.
PACK_VALUES = 2**17
MEASURES = "measures"
"""A pack's name ends in this, or in the key of the spec whose windows it holds."""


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


class Job(NamedTuple):
    """One file to read. It is always measured, and cut into windows for each of `specs`."""

    file: File
    sha256: str
    machine: Machine
    made_with: str
    specs: Sequence[Spec]
    is_log: bool
    known: Entry | None
    """Its entry, if it has been read before. A backfill's span limits only new files."""


@dataclass
class Staged:
    entries: list[Entry] = field(default_factory=list)
    """Without the files that are outside the span, or that changed while they were read."""
    packs: list[str] = field(default_factory=list)


class Decomposed(NamedTuple):
    windows: int
    reused: int
    """How many of them had their IMFs in the store already."""
    incompleteness: float
    """The largest gap between a window and the sum of its rows, as a share of the window's peak."""


def hash_files(folder: Path, options: ReadOptions, files: Sequence[File]) -> list[Entry]:
    """An entry for each file, which holds just its hash, or why it has none."""
    entries = []
    for file in files:
        try:
            if not is_recording(file.name):
                raise RecordingError(f"its ending, {Path(file.name).suffix!r}, is not that of a known format")
            entries.append(Entry(file.name, file.stamp, "accepted", sha256=sha256_of(folder / file.name)))
        except (RecordingError, OSError) as error:
            entries.append(quarantined(file, error, options))
    return entries


def stage(unit: UnitFiles, folder: Path, spec: Spec, span: Span, jobs: Sequence[Job]) -> Staged:
    """Read files, and write their measures and windows in packs: many short files to one, a long file to many."""
    staged = Staged()
    held: dict[str, list[Rows]] = {}

    def flush(table: str) -> None:
        parts = held.pop(table)
        data = tables.pack(type(parts[0]).join(parts))
        staged.packs.append(name := f"{digest(data)}.{table}")
        if table == MEASURES:
            _write(unit.pending / name, data)
        elif not is_described(unit, name):
            _write(_windows(unit, name), data)

    sizes: dict[str, int] = {}
    for job in jobs:
        try:
            for table, rows in _read(folder, spec, span, job, staged.entries):
                sizes[table] = rows.values.size + (sizes[table] if table in held else 0)
                held.setdefault(table, []).append(rows)
                if sizes[table] >= PACK_VALUES:
                    flush(table)
        except (RecordingError, OSError) as error:
            staged.entries.append(quarantined(job.file, error, spec.read_options))
    for table in list(held):
        flush(table)
    return staged


def _read(folder: Path, spec: Spec, span: Span, job: Job, entries: list[Entry]) -> Iterator[tuple[str, Rows]]:
    file, path, sha256 = job.file, folder / job.file.name, job.sha256
    recording = (
        None if job.is_log and stamp_of(path) != file.stamp else read(path, spec.kind, spec.read_options)
    )
    if recording is None or stamp_of(path) != file.stamp:
        if not job.is_log:
            return
        with _whole_lines(path) as copy:
            recording, sha256 = read(copy, spec.kind, spec.read_options), sha256_of(copy)
    entry = Entry(file.name, file.stamp, "accepted", sha256=sha256, sample_rate_hz=recording.sample_rate_hz)
    if times := _content_times(recording):
        entry = entry._replace(time=times[0], time_source="content", last_time=times[-1])
    entry = dated(entry, file, spec.read_options)
    assert entry.time
    if not job.known and not span.overlaps(entry.time, times[-1] if times else entry.time):
        return

    measures = measure(recording, spec, job.machine, file.name, sha256, job.made_with)
    yield MEASURES, measures
    counted = [measures.problem]
    # A new release may read a file at another rate than the one that its stored features assumed.
    is_misread = job.known and job.known.sample_rate_hz != recording.sample_rate_hz
    for wanted in dict.fromkeys([spec.key] * bool(is_misread) + [each.key for each in job.specs]):
        other = next((each for each in job.specs if each.key == wanted), spec)
        problems = []
        for windows in _split(path, recording, spec, other, job, sha256):
            problems.append(windows.problem)
            yield other.key, windows
        counted = problems if other.key == spec.key else counted
    if job.known and spec.traits.has_waveforms and counted[0] is measures.problem:
        entry = entry._replace(rows=job.known.rows, set_aside=job.known.set_aside, reason=job.known.reason)
    else:
        reasons = [reason for part in counted for reason in part[part != ""]]
        reason = "; ".join([*recording.findings, *list(dict.fromkeys(reasons))[:3]])
        entry = entry._replace(rows=sum(map(len, counted)), set_aside=len(reasons), reason=reason)
    entries.append(entry)


def _split(
    path: Path, recording: Recording, read_as: Spec, spec: Spec, job: Job, sha256: str
) -> Iterator[Features]:
    if spec.read_options != read_as.read_options:
        try:
            recording = read(path, spec.kind, spec.read_options)
        except RecordingError:  # the serving model's older settings cannot read it, so that model abstains
            return
    yield from split(split_speed(recording, job.machine)[0], spec, sha256)


@contextmanager
def _whole_lines(path: Path) -> Iterator[Path]:
    """A copy of the lines that a growing log has finished so far."""
    with TemporaryDirectory() as folder:
        data, copy = path.read_bytes(), Path(folder, path.name)
        copy.write_bytes(data[: data.rfind(b"\n") + 1] or data)
        yield copy


def _content_times(recording: Recording) -> list[datetime]:
    times = np.array([recording.started] if recording.times is None else recording.times, "M8[us]")
    times = times[~np.isnat(times)]
    return [time.item().replace(tzinfo=UTC) for time in (times.min(), times.max())] if len(times) else []


def is_described(unit: UnitFiles, pack: str) -> bool:
    """Whether a pack of windows has been turned into a pack of features."""
    try:
        tables.read_pack(unit.pending / pack, Features)
    except (OSError, ValueError):  # not written yet, or cut short by a power failure
        return False
    return True


def decompose_pack(unit: UnitFiles, spec: Spec, keep: frozenset[str] | None, pack: str) -> Decomposed:
    """Write a pack's features, and the IMFs of its recordings that are in `keep` (all, if that is None).

    Features are taken while the IMFs are in memory, so a backfill never writes IMFs only to delete them.
    """
    rows = tables.read_pack(_windows(unit, pack), Features)
    usable = rows.take(rows.usable)
    parts = {}  # the windows of each recording, by the name of their IMFs' file
    starts = np.union1d(usable.starts(), np.flatnonzero(usable.channel[1:] != usable.channel[:-1]) + 1)
    for start, stop in pairwise([*starts, len(usable)]):
        part = slice(start, stop)
        key = digest(
            usable.values[part].data, usable.row[part].data, spec.layout.channels, spec.eemd, versions.EEMD
        )
        parts[start, f"{usable.recording[start][:16]}-{key}.parquet"] = part

    imfs = np.empty((*usable.values.shape[:2], spec.eemd.n_imfs + 1, usable.values.shape[2]), np.float32)
    is_new = np.ones(len(usable), bool)
    for (_, name), part in parts.items():
        usable.imfs[part] = name
        with suppress(OSError, PumpflowError):  # not stored, or cut short by a power failure
            imfs[part], is_new[part] = imf_files.read_imfs(unit.imfs / name)[1], False
    imfs[is_new] = decompose(usable.take(is_new), spec)
    for (start, name), part in parts.items():
        if is_new[start] and (keep is None or usable.recording[start] in keep):
            imf_files.write_imfs(unit.imfs / name, imfs[part], usable.row[part], spec.layout.channels)

    rows.imfs[rows.usable] = usable.imfs
    _write(unit.pending / pack, tables.pack(describe(rows, imfs, spec)))
    gaps = np.abs(imfs.sum(axis=2) - usable.values).max(axis=2) / np.abs(usable.values).max(axis=2)
    return Decomposed(len(usable), int((~is_new).sum()), float(gaps.max(initial=0)))


def _windows(unit: UnitFiles, pack: str) -> Path:
    return unit.pending / f"{pack}.windows"


def _write(path: Path, data: bytes) -> None:
    with atomic(path, scratch=True) as file:
        file.write(data)
