"""From a recording to rows of features: the one path for training, stored diagnoses and `diagnose`."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pumpflow.readers.recording import Recording
from pumpflow.settings.base import Kind
from pumpflow.settings.spec import Spec
from pumpflow.signal import features
from pumpflow.signal.eemd.ensemble import eemd
from pumpflow.signal.windows import Windows, cut

# Anti-alias filters pass about this share of a recording's band, so a rate this close loses nothing.
LOWEST_RATE_SHARE = 0.8


@dataclass(frozen=True)
class Rows:
    """A row a window or snapshot. Each recording's rows are together, and in order."""

    recording: NDArray[np.object_]
    """The hash of the file's content."""
    row: NDArray[np.int64]
    identity: NDArray[np.int64]
    """Equal for a waveform's windows, and for one snapshot in exports that overlap or a log that has grown."""
    time: NDArray[np.datetime64]
    """A snapshot's own time, else NaT."""
    label: NDArray[np.object_]
    """From the file's label column."""
    problem: NDArray[np.object_]
    """Why the row is set aside; empty if it is usable."""
    caveat: NDArray[np.object_]
    """Why a usable row is neither trained on nor given a label as its verdict."""
    imfs: NDArray[np.object_]
    """The name of the file that its IMFs were written to."""
    values: NDArray[np.floating]
    """Features (rows, features); for a waveform not yet described, its samples (rows, channels, samples)."""

    def __len__(self) -> int:
        return len(self.row)

    @property
    def usable(self) -> NDArray[np.bool_]:
        return self.problem == ""

    def take(self, rows: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def of(self, recordings: Set[str]) -> Self:
        return self.take(np.fromiter(map(recordings.__contains__, self.recording), bool))

    def starts(self) -> NDArray[np.intp]:
        """Where each recording's rows begin."""
        return np.flatnonzero(np.r_[len(self) > 0, self.recording[1:] != self.recording[:-1]])

    def reading_starts(self, kind: Kind) -> NDArray[np.intp]:
        """Where the rows of each waveform or snapshot begin."""
        return self.starts() if kind == "vibration" else np.arange(len(self))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def window_samples(spec: Spec) -> int:
    return round(spec.window_s * (spec.layout.rate_hz or 0))


def feature_names(spec: Spec) -> tuple[str, ...]:
    layout = spec.layout
    if layout.rate_hz is None:
        return layout.channels
    return features.feature_names(
        layout.channels, window_samples(spec), spec.eemd.n_imfs, layout.rate_hz, spec.recipe
    )


def split(recording: Recording, spec: Spec, sha256: str = "") -> Iterator[Rows]:
    """A recording's windows or snapshots in the fleet's layout, a bounded number at a time."""
    rate, wanted = recording.sample_rate_hz, spec.layout.rate_hz
    caveat = ""
    if rate and wanted and rate < LOWEST_RATE_SHARE * wanted:
        caveat = f"sampled at {rate:g} Hz, it lacks the top of the fleet's band; set fleet_rate_hz = {rate:g}"
    per_row = recording if spec.kind == "snapshot" else replace(recording, times=None, labels=None)
    for windows in cut(recording, spec.layout, spec.window_s):
        row = windows.first + np.arange(len(windows.problems))
        blank = np.full(len(row), "", object)
        time = np.full(len(row), "NaT", "M8[us]") if per_row.times is None else per_row.times[row]
        source = np.full(len(row), int(sha256[:15] or "0", 16))
        yield Rows(
            recording=blank + sha256,
            row=row,
            identity=source if spec.kind == "vibration" else _identities(windows, time, source + row),
            time=time,
            label=_waveform_label(recording, blank) if per_row.labels is None else per_row.labels[row],
            problem=windows.problems,
            caveat=blank + caveat,
            imfs=blank,
            values=windows.values,
        )


def _identities(
    snapshots: Windows, time: NDArray[np.datetime64], fallback: NDArray[np.int64]
) -> NDArray[np.int64]:
    """A hash of each usable snapshot's values and its time or, if it has none, its row."""
    mixed = np.where(np.isnat(time), snapshots.first + np.arange(len(time)), time.view(np.int64)).view(
        np.uint64
    )
    for bits in np.c_[np.zeros(len(time)), snapshots.values].view(np.uint64).T:
        mixed = (mixed ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return np.where(snapshots.problems == "", mixed.view(np.int64), fallback)


def _waveform_label(recording: Recording, blank: NDArray[np.object_]) -> NDArray[np.object_]:
    """A waveform has one verdict, so its label column counts only if it names one label."""
    named = set() if recording.labels is None else set(recording.labels) - {""}
    return blank + named.pop() if len(named) == 1 else blank


def decompose(rows: Rows, spec: Spec) -> NDArray[np.floating]:
    """The IMFs of the usable windows: (windows, channels, n_imfs + 1, samples)."""
    return eemd(rows.values[rows.usable], **vars(spec.eemd))


def describe(rows: Rows, imfs: NDArray[np.floating], spec: Spec) -> Rows:
    """The windows' features in place of their samples; NaN for the windows that are set aside."""
    values = np.full((len(rows), len(feature_names(spec))), np.nan, np.float32)
    if len(imfs):
        values[rows.usable] = features.extract(
            rows.values[rows.usable], imfs, spec.layout.rate_hz or 0, spec.recipe
        )
    return replace(rows, values=values)


def extract(recording: Recording, spec: Spec) -> Rows:
    """All of the above, with nothing stored."""
    parts = split(recording, spec)
    if spec.kind == "vibration":
        parts = (describe(rows, decompose(rows, spec), spec) for rows in parts)
    return Rows.join(list(parts))
