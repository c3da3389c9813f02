"""The shaft as the vibration shows it: its exact speed, and the signal at even steps of its angle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.signal.machine.spectra import Spectrum, fast_length
from pumpflow.signal.machine.speed import Rotation

STATED_ERROR = 0.09
"""How far a stated speed may be from the true one."""
_HARMONICS = np.arange(1, 11)
_NOISE = 4.0
"""A line is evidence of a speed by as much as its prominence exceeds this."""
_CLEAR = 3.0
_LEAD = 1.3
"""Within a range, the best speed must have this many times the evidence of any other."""
_STEADY_REVOLUTIONS = 0.01
_SLOWEST_SHARE = 1 / 3
_OVERSAMPLING = 8


@dataclass(frozen=True)
class Shaft:
    """A shaft's steady speed."""

    hz: float
    measured: bool
    """Whether pulses or the signal's own lines give it. If not, it may be several per cent off."""


def find_shaft(
    spectra: Sequence[tuple[Spectrum, Spectrum]], low_hz: float, high_hz: float, tones: Sequence[int]
) -> float | None:
    """The speed whose harmonics stand out in the channels' plain and envelope spectra; None if none clearly does.

    `tones` are the orders at which the machine is known to hum. Equal ends are one stated speed.
    """
    stated = low_hz == high_hz
    margin = STATED_ERROR if stated else 0.02
    step_hz = min(plain.step_hz for plain, _ in spectra) / len(_HARMONICS) / 2
    low, high = low_hz * (1 - margin), high_hz * (1 + margin)
    speeds = np.linspace(low, high, min(int((high - low) / step_hz) + 2, 20_000))
    evidence = np.mean([_evidence(plain, envelope, speeds, tones) for plain, envelope in spectra], axis=0)
    resolution_hz = spectra[0][0].resolution_hz
    for mains_hz in (50, 60):  # hum has harmonics too, and an induction motor runs a little below it
        evidence[np.abs(speeds - mains_hz) < 0.05 + resolution_hz / 4] = 0
    if stated:
        evidence *= 1 - 0.5 * np.abs(speeds / low_hz - 1) / margin
    best = int(evidence.argmax())
    others = evidence[np.abs(speeds - speeds[best]) > 0.02 * speeds[best] + resolution_hz]
    if evidence[best] < _CLEAR or evidence[best] < _LEAD * others.max(initial=0):
        return None
    return float(speeds[best])


def _evidence(plain: Spectrum, envelope: Spectrum, speeds: Floats, tones: Sequence[int]) -> Floats:
    """How strongly one channel shows each speed.

    Any other family of lines, such as a bearing's, fits every second, third or fifth harmonic of some wrong speed.
    So the harmonics count only by what is left when the most helpful such subset is taken away.
    """

    def lines(prominence: Floats, spectrum: Spectrum, orders: np.ndarray) -> Floats:
        return np.log(np.maximum(prominence[spectrum.bins(np.outer(orders, speeds))] / _NOISE, 1))

    modulation = envelope.prominence.max(axis=0) / 2  # the best of many bands stands out further by chance
    found = lines(plain.prominence[0], plain, _HARMONICS) + lines(modulation, envelope, _HARMONICS)
    found *= _HARMONICS[:, None] ** -0.75
    total = found.sum(axis=0)
    own = total - np.max([found[n - 1 :: n].sum(axis=0) for n in (2, 3, 5, 7)], axis=0)
    evidence = own + 0.1 * total
    for order in tones:
        hum = lines(plain.prominence[0], plain, order * np.arange(1, 4))
        evidence += np.minimum(hum[0], hum.sum(axis=0) / 2) + 0.25 * hum.sum(axis=0)
    return evidence


def at_even_angles(signal: Floats, rate_hz: float, rotation: Rotation) -> tuple[Floats, float, float]:
    """The signal as if the shaft had turned steadily, with its new sample rate and that speed in Hz.

    Only the longest part of a run-up that is above a third of its top speed is kept.
    """
    samples, revolutions = rotation.samples, rotation.revolutions
    straight = np.interp(samples, samples[[0, -1]], revolutions[[0, -1]])
    if np.abs(revolutions - straight).max() < _STEADY_REVOLUTIONS:
        return signal, rate_hz, rotation.rpm(rate_hz) / 60
    speeds = np.diff(revolutions) / np.diff(samples)
    borders = np.flatnonzero(np.diff(np.r_[False, speeds > _SLOWEST_SHARE * speeds.max(), False]))
    start, stop = max(borders.reshape(-1, 2), key=lambda run: np.ptp(revolutions[run]))
    samples, revolutions = samples[start : stop + 1], revolutions[start : stop + 1]
    turned, seconds = float(np.ptp(revolutions)), float(np.ptp(samples)) / rate_hz
    count = fast_length(int(turned / speeds[start:stop].min()) + 1)  # so that the slowest part is not aliased
    positions = np.interp(revolutions[0] + turned * np.arange(count) / count, revolutions, samples)
    # Interpolating between the samples as they are would itself modulate the highest frequencies.
    fine = np.fft.irfft(np.fft.rfft(signal), _OVERSAMPLING * len(signal)) * _OVERSAMPLING
    share, left = np.modf(np.minimum(positions * _OVERSAMPLING, len(fine) - 2))
    before, after = fine[left.astype(np.intp)], fine[left.astype(np.intp) + 1]
    return before + (after - before) * share.astype(np.float32), count / seconds, turned / seconds
