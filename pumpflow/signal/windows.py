"""Bring a recording to the channels, units and rate of a layout, and cut it into windows."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers.recording import Recording
from pumpflow.readers.tabular.columns import listed
from pumpflow.readers.units import conversion
from pumpflow.settings.reading import Layout
from pumpflow.signal.layout import NO_RATE, SAME_RATE, is_unnamed, positions
from pumpflow.signal.quality import OVERRANGE, snapshot_problems, waveform_problems

CHUNK_VALUES = 2**19
_SHORTEST_WINDOW, _LONGEST_WINDOW = 16, 2**24
_MOST_UPSAMPLING = 2 * (1 + SAME_RATE)
"""Upsampling cannot make up the missing band, and a model would read its absence as a change."""
_FILTER_REACH = 32
"""Half the anti-alias filter's length, in samples at the lower rate."""


@dataclass(frozen=True)
class Windows:
    """Consecutive windows of a waveform, or the rows of a table of snapshots."""

    first: int
    """The number of the first window or row."""
    values: NDArray[np.floating]
    """float32 of the shape (n, channels, samples), or float64 of the shape (n, sensors)."""
    problems: NDArray[np.object_]
    """Shape (n,): why each is set aside, or "" where it is usable."""


@dataclass(frozen=True)
class _Match:
    """A recording's rows in the fleet's order, and the conversion of each to the fleet's unit."""

    rows: list[int]
    factor: NDArray[np.float64]
    offset: NDArray[np.float64]
    problem: str = ""


def cut(recording: Recording, layout: Layout, window_s: float) -> Iterator[Windows]:
    """A recording's windows, in chunks of bounded size. What is left after the last whole window is dropped."""
    if layout.rate_hz is not None and recording.sample_rate_hz is None:
        raise RecordingError(NO_RATE)
    match = _match(recording, layout)
    if layout.rate_hz is None:
        return iter([_snapshots(recording, layout, match)])
    samples = round(window_s * layout.rate_hz)
    if not _SHORTEST_WINDOW <= samples <= _LONGEST_WINDOW:
        raise RecordingError(
            f"a window of {window_s:g} s at {layout.rate_hz:g} Hz has {samples:,} samples, and must have "
            f"{_SHORTEST_WINDOW} to {_LONGEST_WINDOW:,}: check window_s and the sample rate"
        )
    return _waveform(recording, layout, match, samples, layout.rate_hz / (recording.sample_rate_hz or 1))


def _match(recording: Recording, layout: Layout) -> _Match:
    have, want = len(recording.channels), len(layout.channels)
    found = positions(recording.channels, layout.channels)
    unnamed = is_unnamed(recording.channels) or is_unnamed(layout.channels)
    if unnamed and have > want:
        raise RecordingError(
            f"it has {have} channels and the fleet has {want}, with no names to match them by: "
            "add a header, or choose among them with the setting channels"
        )
    rows = [row for row in found if row is not None]
    problem, scales = "", []
    if len(rows) < want:
        lacking = [name for name, row in zip(layout.channels, found, strict=True) if row is None]
        problem = f"only {have} of the fleet's {want} channels" if unnamed else f"lacks {listed(lacking)}"
    else:
        for name, row, unit in zip(layout.channels, rows, layout.measured_in, strict=True):
            scales.append(conversion(recording.measured_in[row], unit))
            if scales[-1] is None:
                problem = f"{name} is in {recording.measured_in[row]}, but the fleet's is in {unit}"
    if problem:
        return _Match([], np.empty(0), np.empty(0), problem)
    factor, offset = np.array(scales).T
    return _Match(rows, factor, offset)


def set_aside(channels: int, samples: int, problem: str) -> Windows:
    """The one window that stands for a waveform which cannot be cut."""
    return Windows(0, np.full((1, channels, samples), np.nan, np.float32), np.array([problem], object))


def _snapshots(recording: Recording, layout: Layout, match: _Match) -> Windows:
    if match.problem:
        rows = recording.values.shape[1]
        return Windows(0, np.full((rows, len(layout.channels)), np.nan), np.full(rows, match.problem, object))
    with np.errstate(all="ignore"):
        values = np.ascontiguousarray(recording.values[match.rows].T * match.factor + match.offset)
    values[~(np.abs(values) < OVERRANGE)] = np.nan
    return Windows(0, values, snapshot_problems(values))


def _waveform(
    recording: Recording, layout: Layout, match: _Match, samples: int, scale: float
) -> Iterator[Windows]:
    length, rate = recording.values.shape[1], recording.sample_rate_hz or 1
    ratio = _ratio(scale)
    span = samples / ratio  # a window's length in the file's own samples
    # A file of exactly one window at another rate may be a fraction of a sample short.
    slack = 0 if ratio == 1 else min(max(1, 1 / ratio), span / 100)
    count = int((length + slack) / span)
    problem = match.problem
    if not problem and scale > _MOST_UPSAMPLING:
        problem = f"sampled at {rate:g} Hz, under half the model's {layout.rate_hz:g} Hz"
    elif not problem and not count:
        problem = f"too short: {length / rate:.4g} s, and a window is {samples / scale / rate:.4g} s"
    if problem:
        yield set_aside(len(layout.channels), samples, problem)
        return

    step = max(1, int(CHUNK_VALUES * min(1, 8 * scale)) // (samples * len(match.rows)))
    own = min(int(span), length)
    for first in range(0, count, step):
        n = min(step, count - first)
        starts = np.minimum(np.array([int(i * span) for i in range(first, first + n)]), length - own)
        stretch = recording.values[match.rows, starts[0] : starts[-1] + own]
        if ratio == 1:
            values = recorded = _windows(stretch, n)
        else:
            recorded = sliding_window_view(stretch, own, axis=1)[:, starts - starts[0]].transpose(1, 0, 2)
            values = _windows(_resample(recording.values, match.rows, ratio, first * samples, n * samples), n)
        problems = waveform_problems(recorded, layout.channels)
        if len(recording.gaps):
            gaps = recording.gaps.searchsorted(starts + own) - recording.gaps.searchsorted(starts, "right")
            problems[(gaps > 0) & (problems == "")] = "gap in time"
        with np.errstate(all="ignore"):
            if (match.factor != 1).any() or match.offset.any():
                values = values * match.factor[:, None] + match.offset[:, None]
            values = values.astype(np.float32, copy=False)
        yield Windows(first, values, problems)


def _ratio(scale: float) -> Fraction:
    """The fleet's rate over the file's, as a fraction whose terms keep the filter short."""
    if abs(scale - 1) <= SAME_RATE or scale > _MOST_UPSAMPLING:
        return Fraction(1)
    return 1 / Fraction(1 / scale).limit_denominator(max(1, round(4000 * scale)))


def _windows(stretch: NDArray[np.floating], n: int) -> NDArray[np.floating]:
    return np.ascontiguousarray(stretch.reshape(len(stretch), n, -1).transpose(1, 0, 2))


def _resample(
    values: NDArray[np.floating], rows: list[int], ratio: Fraction, start: int, count: int
) -> NDArray[np.floating]:
    """`count` samples at the new rate from `start` on, the same as if the whole recording were resampled."""
    from scipy.signal import resample_poly

    up, down = ratio.numerator, ratio.denominator
    reach = _FILTER_REACH * max(up, down) // up + 1
    begin = max(0, (start * down // up - reach) // down * down)  # a sample that both rates share
    stretch = values[rows, begin : (start + count) * down // up + reach].astype(np.float64)
    for channel in stretch:
        # Bridging a hole keeps it from spreading through the filter into the windows beside it.
        known = np.abs(channel) < OVERRANGE
        if not known.all():
            at = np.flatnonzero(known)
            channel[~known] = np.interp(np.flatnonzero(~known), at, channel[at]) if len(at) else 0
    mean = stretch.mean(axis=1, keepdims=True)  # the filter's ripple would turn a large offset into a tone
    resampled = resample_poly(
        stretch - mean, up, down, axis=1, window=_filter(max(up, down)), padtype="reflect"
    )
    resampled = resampled[:, start - begin * up // down :][:, :count] + mean
    return np.pad(resampled, ((0, 0), (0, count - resampled.shape[1])), mode="edge")


@lru_cache(maxsize=8)
def _filter(factor: int) -> NDArray[np.float64]:
    """Flat to 0.87 of the lower Nyquist frequency, and 80 dB down from 1.03 of it."""
    from scipy.signal import firwin

    return firwin(2 * _FILTER_REACH * factor + 1, 0.95 / factor, window=("kaiser", 8.0))
