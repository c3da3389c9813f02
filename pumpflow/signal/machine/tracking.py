"""A speed that changes within a recording: following it in the signal, and resampling by the shaft's angle."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pumpflow.arrays import Floats, Integers
from pumpflow.signal.machine import shaft
from pumpflow.signal.machine.spectra import fast_length, plain_spectrum, tone_power
from pumpflow.signal.machine.speed import Rotation

_STEADY_REVOLUTIONS = 0.01
"""A shaft that stays this close to a steady rotation needs no resampling."""
_SLOWEST_SHARE = 1 / 3
_OVERSAMPLING = 8
_FRAME_REVOLUTIONS, _HOPS_PER_FRAME, _FEWEST_FRAMES = 6, 4, 8
_SPEED_STEP, _LARGEST_JUMP = 0.005, 10
"""Speeds are tried at steps of this share, and may change by this many steps from one frame to the next."""
_JUMP_COST = 0.03
_LEAST_CHANGE = 0.05
"""A followed angle is trusted once it strays this many revolutions from a steady one."""
_PHASE_LINE = 10.0
"""A harmonic's phase is followed only if it is this prominent in most frames."""


def at_even_angles(signal: Floats, rate_hz: float, rotation: Rotation) -> tuple[Floats, float, float]:
    """The signal as if the shaft had turned steadily, with its new sample rate and that speed in Hz.

    Only the longest part of a run-up that is above a third of its top speed is kept.
    """
    samples, revolutions = rotation.samples, rotation.revolutions
    if rotation.unsteadiness < _STEADY_REVOLUTIONS:
        return signal, rate_hz, rotation.rpm(rate_hz) / 60
    speeds = np.diff(revolutions) / np.diff(samples)
    borders = np.flatnonzero(np.diff(np.r_[False, speeds > _SLOWEST_SHARE * speeds.max(), False]))
    start, stop = max(borders.reshape(-1, 2), key=lambda run: np.ptp(revolutions[run]))
    samples, revolutions = samples[start : stop + 1], revolutions[start : stop + 1]
    turned, seconds = float(np.ptp(revolutions)), float(np.ptp(samples)) / rate_hz
    count = fast_length(int(turned / speeds[start:stop].min()) + 1)  # so that the slowest part is not aliased
    positions = np.interp(revolutions[0] + turned * np.arange(count) / count, revolutions, samples)
    # Interpolating between the samples as they are would itself modulate the highest frequencies.
    fine = _resampled(signal, _OVERSAMPLING * len(signal))
    share, left = np.modf(np.minimum(positions * _OVERSAMPLING, len(fine) - 2))
    before, after = fine[left.astype(np.intp)], fine[left.astype(np.intp) + 1]
    even = before + (after - before) * share.astype(np.float32)
    # Orders that the sample rate reaches for less than half of the time would hold little but artefacts.
    count = fast_length(int(turned / np.median(speeds[start:stop])) + 1)
    return _resampled(even, count), count / seconds, turned / seconds


def follow(
    signals: Floats, rate_hz: float, low_hz: float, high_hz: float, tones: Sequence[int]
) -> Rotation | None:
    """The rotation of a shaft whose speed clearly changes in signals of the shape (channels, samples), or None.

    The best smooth path through the spectra of short frames gives the speed roughly. The phase of one harmonic
    then gives the angle.
    """
    orders = np.union1d(shaft.HARMONICS, np.array(tones, np.intp))
    length = signals.shape[1]
    count = fast_length(min(length, int(length * 3 * orders[-1] * high_hz / rate_hz)))
    rate_hz *= count / length
    frame = fast_length(int(_FRAME_REVOLUTIONS * rate_hz / max(low_hz, _SLOWEST_SHARE * high_hz)))
    hop = frame // _HOPS_PER_FRAME
    if not hop or count < frame + _FEWEST_FRAMES * hop:
        return None
    signals = _resampled(signals, count)
    ends = np.log([low_hz * (1 - shaft.RANGE_ERROR), high_hz * (1 + shaft.RANGE_ERROR)])
    speeds = np.exp(np.arange(ends[0], ends[1], _SPEED_STEP))
    frames = sliding_window_view(signals, frame, axis=1)[:, ::hop]
    spectra = [plain_spectrum(tone_power(channel), rate_hz, rate_hz / 2) for channel in frames]
    found = np.mean([shaft.evidence(spectrum, speeds, tones) for spectrum in spectra], axis=0)
    path = _best_path(found)
    rows = np.arange(len(path))
    on_path = found[rows, path]
    aside = np.abs(np.arange(len(speeds)) - path[:, None]) * _SPEED_STEP > 1.5 / _FRAME_REVOLUTIONS
    rival = (found * aside)[rows, _best_path(found * aside)].mean()
    if np.median(on_path) < shaft.CLEAR / 2 or on_path.mean() < shaft.LEAD * rival:
        return None

    bins = spectra[0].bins(np.outer(orders, speeds[path]))
    lines = np.array([np.quantile(spectrum.prominence[rows, bins], 0.25, axis=1) for spectrum in spectra])
    precision = np.where(lines >= _PHASE_LINE, lines * orders**2, 0)
    if not precision.any():
        return None
    channel, best = np.unravel_index(precision.argmax(), precision.shape)
    samples = np.arange(count)
    centres = frame / 2 + hop * rows
    trend = np.polynomial.Polynomial.fit(centres, speeds[path], 1)  # carries a run-up on to the record's ends
    revolutions = (
        np.cumsum(trend(samples) + np.interp(samples, centres, speeds[path] - trend(centres))) / rate_hz
    )
    window = np.hanning(frame)
    for _ in range(2):
        line = np.convolve(
            signals[channel] * np.exp(-2j * np.pi * orders[best] * revolutions), window, "same"
        )
        revolutions += np.unwrap(np.angle(line)) / (2 * np.pi * orders[best])
    step = max(hop // 4, 1)
    rotation = Rotation(samples[::step] * (length / count), revolutions[::step], counted=False)
    return rotation if rotation.unsteadiness > _LEAST_CHANGE else None


def _best_path(found: Floats) -> Integers:
    """For evidence of the shape (frames, speeds), each frame's speed on the best path, by Viterbi's algorithm."""
    jumps = np.arange(-_LARGEST_JUMP, _LARGEST_JUMP + 1)
    origins = np.clip(np.arange(found.shape[1])[:, None] + jumps, 0, found.shape[1] - 1)
    total, came_from = found[0], []
    for row in found[1:]:
        choices = total[origins] - _JUMP_COST * jumps**2
        came_from.append(origins[np.arange(len(origins)), choices.argmax(axis=1)])
        total = choices.max(axis=1) + row
    path = [total.argmax()]
    for origin in reversed(came_from):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def _resampled(signals: Floats, count: int) -> Floats:
    return np.fft.irfft(np.fft.rfft(signals, norm="forward"), count, norm="forward")
