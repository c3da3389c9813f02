"""What `pumpflow inspect` reports: how one file is understood, and how much of it is usable."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers.files import read
from pumpflow.readers.names import time_in_name
from pumpflow.readers.recording import Recording
from pumpflow.settings.base import Kind
from pumpflow.settings.keys import EEMDOptions
from pumpflow.settings.machine import Machine
from pumpflow.settings.reading import Layout, ReadOptions
from pumpflow.settings.spec import Spec
from pumpflow.signal.layout import NO_RATE
from pumpflow.signal.machine.examination import ExpectedFrequency, expected_frequencies
from pumpflow.signal.machine.speed import Speed, split_speed, stated_speed
from pumpflow.signal.measures import examinations, measure
from pumpflow.signal.quality import OVERRANGE
from pumpflow.signal.windows import CHUNK_VALUES, cut
from pumpflow.urls import Url, modified_s

SLOWEST_WAVEFORM_HZ = 50
"""A file that is sampled more slowly shows no vibration of a shaft, so it is taken for a log."""


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str | None
    samples: int
    mean: float | None
    std: float | None
    """Both leave out missing values, and are None if there is nothing else."""


@dataclass(frozen=True)
class Inspection:
    kind: Kind
    sample_rate_hz: float | None
    point: str | None
    """Where on its unit the file was measured, if it lies in a unit's folder and the unit has points."""
    rpm: float | None
    rpm_from: str | None
    """Where a waveform's speed came from, or why it is not established."""
    expected: list[ExpectedFrequency]
    """At that speed, the frequencies of the shaft and of each part that is described."""
    counter: str | None
    """The column of cycles or operating hours."""
    channels: list[Channel]
    time: str
    time_from: str
    labels: dict[str, int]
    usable: int | None
    """Windows or rows; None if the file cannot be cut into windows."""
    set_aside: dict[str, int]
    skipped: list[str]
    findings: list[str]


@dataclass(frozen=True)
class Place:
    """What a project knows of a file."""

    name: str = ""
    """Its path inside its unit's folder. By default its own name is used."""
    point: str = ""
    machine: Machine = field(default_factory=Machine)


def inspect_file(
    path: Path, kind: Kind | None, options: ReadOptions, window_s: float, place: Place | None = None
) -> Inspection:
    place = place or Place()
    kind, recording = (kind, read(path, kind, options)) if kind else _read_either_way(path, options)
    findings = list(recording.findings)
    problems: Counter[str] = Counter()
    signals, speed = recording, None
    if kind == "vibration":
        signals = split_speed(recording, place.machine)[0]
        speed = stated_speed(recording, place.machine, place.name or path.name)
    try:
        if kind == "vibration" and recording.sample_rate_hz is None:
            raise RecordingError(NO_RATE)
        layout = Layout(
            channels=signals.channels, measured_in=signals.measured_in, rate_hz=signals.sample_rate_hz
        )
        for windows in cut(signals, layout, window_s):
            problems.update(windows.problems)
        if kind == "vibration":
            speed = _speed(recording, layout, window_s, place.machine, place.name or path.name)
    except RecordingError as error:
        findings.append(str(error))
    time, time_from = _time(path, recording, options, findings)
    return Inspection(
        kind=kind,
        sample_rate_hz=recording.sample_rate_hz,
        point=place.point or None,
        rpm=speed.rpm if speed else recording.rpm,
        rpm_from=speed.source if speed else None,
        expected=expected_frequencies(place.machine, speed.rpm) if speed and speed.rpm else [],
        counter=recording.counter_name,
        channels=list(map(_channel, recording.channels, recording.measured_in, recording.values)),
        time=time.isoformat(),
        time_from=time_from,
        labels=dict(Counter(filter(None, () if recording.labels is None else recording.labels))),
        usable=problems.pop("", 0) if problems else None,
        set_aside=dict(problems),
        skipped=list(recording.skipped),
        findings=findings,
    )


def _speed(recording: Recording, layout: Layout, window_s: float, machine: Machine, name: str) -> Speed:
    """The speed that an ingest would find. Only the layout and the windows' length bear on it."""
    spec = Spec(
        kind="vibration",
        read_options=ReadOptions(),
        layout=layout,
        window_s=window_s,
        eemd=EEMDOptions(),
        recipe="auto",
    )
    return examinations().validate_json(measure(recording, spec, machine, name).examination[0]).speed


def _read_either_way(path: Path, options: ReadOptions) -> tuple[Kind, Recording]:
    """As a waveform, unless the file is slow, or has no rate and is dated, counted, short, wide or labelled."""
    try:
        recording = read(path, "vibration", options)
    except RecordingError as error:
        try:
            return "snapshot", read(path, "snapshot", options)  # which may have more columns
        except RecordingError:
            raise error from None
    (channels, samples), rate = recording.values.shape, recording.sample_rate_hz
    if rate is None or rate < SLOWEST_WAVEFORM_HZ:
        with suppress(RecordingError):
            snapshots = read(path, "snapshot", options)
            is_log = any(part is not None for part in (rate, snapshots.labels, snapshots.counter))
            dated = snapshots.times is not None and len(np.unique(snapshots.times)) > samples / 2
            tabular = channels > 8 or (channels > 1 and samples < 256)
            if snapshots.values.shape[1] == samples and (is_log or dated or tabular):
                return "snapshot", snapshots
    return "vibration", recording


def _time(
    path: Path, recording: Recording, options: ReadOptions, findings: list[str]
) -> tuple[datetime, str]:
    if recording.started is not None:
        return recording.started.astype("datetime64[us]").item().replace(tzinfo=UTC), "content"
    try:
        if named := time_in_name(path.as_posix(), options):
            return named, "name"
    except RecordingError as error:
        findings.append(str(error))
    modified = modified_s(path.info()) if isinstance(path, Url) else path.stat().st_mtime
    return datetime.fromtimestamp(round(modified), UTC), "modification time"


def _channel(name: str, unit: str | None, values: NDArray[np.floating]) -> Channel:
    def parts() -> Iterator[NDArray[np.float64]]:  # a long channel does not fit in memory twice
        for start in range(0, len(values), CHUNK_VALUES):
            part = values[start : start + CHUNK_VALUES].astype(np.float64)
            yield part[np.abs(part) < OVERRANGE]

    count = sum(map(len, parts()))
    if not count:
        return Channel(name, unit, len(values), None, None)
    mean = float(sum(part.sum() for part in parts())) / count
    variance = float(sum(np.square(part - mean).sum() for part in parts())) / count
    return Channel(name, unit, len(values), mean, variance**0.5)
