"""The shaft's steady speed, as the vibration shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.signal.machine.spectra import Spectrum

STATED_ERROR = 0.09
"""How far a stated speed may be from the true one."""
RANGE_ERROR = 0.02
"""How far outside a stated range the speed may lie."""
HARMONICS = np.arange(1, 11)
CLEAR = 3.0
"""The evidence that establishes a speed. A lone line at 1 × gives it at a prominence of 18 dB."""
_NOISE = 4.0
"""A line is evidence of a speed by as much as its prominence exceeds this."""
LEAD = 1.3
"""The best speed must have this many times the evidence of any other."""
_MAINS_HZ, _MAINS_ERROR_HZ = (50, 60), 0.05
_SHARP_LINE = 30.0
_MOST_SPEEDS = 20_000


@dataclass(frozen=True)
class Shaft:
    """A shaft's steady speed."""

    hz: float
    measured: bool
    """Whether pulses or the signal's own lines give it. If not, it may be several per cent off."""


def find_shaft(
    spectra: Sequence[tuple[Spectrum, Spectrum]],
    low_hz: float,
    high_hz: float,
    tones: Sequence[int],
    least: float = CLEAR,
) -> float | None:
    """The speed whose harmonics stand out in the channels' plain and envelope spectra; None if none clearly does.

    `tones` are the orders at which the machine is known to hum. Equal ends are one stated speed.
    """
    stated = low_hz == high_hz
    margin = STATED_ERROR if stated else RANGE_ERROR
    low, high = low_hz * (1 - margin), high_hz * (1 + margin)
    resolution_hz = min(plain.resolution_hz for plain, _ in spectra)
    step_hz = resolution_hz / len(HARMONICS) / 4
    speeds = np.linspace(low, high, min(int((high - low) / step_hz) + 2, _MOST_SPEEDS))
    found = np.mean([evidence(plain, speeds, tones, envelope)[0] for plain, envelope in spectra], axis=0)
    for mains_hz in _MAINS_HZ:  # hum has harmonics too, and an induction motor runs a little below it
        near = np.abs(speeds - mains_hz) < _MAINS_ERROR_HZ + 2 * resolution_hz
        if (
            near.any()
            and abs(speeds[near][found[near].argmax()] - mains_hz) < _MAINS_ERROR_HZ + resolution_hz / 4
        ):
            found[near] = 0
    if stated:
        found *= 1 - 0.5 * np.abs(speeds / low_hz - 1) / margin
    hz = float(speeds[found.argmax()])
    distance = np.abs(speeds * np.arange(1, 4)[:, None] - hz)
    if found.max() < max(least, LEAD * found[distance[0] > 0.02 * hz + resolution_hz].max(initial=0)):
        return None
    if found[distance[1:].min(axis=0) < resolution_hz].max(initial=0) >= CLEAR:
        return None  # this may be the second or third harmonic of a slower shaft
    return _sharpened([plain for plain, _ in spectra], speeds, found, hz)


def evidence(
    plain: Spectrum, speeds: Floats, tones: Sequence[int], envelope: Spectrum | None = None
) -> Floats:
    """How strongly each row of `plain` shows each speed.

    Any other family of lines, such as a bearing's, fits every second, third or fifth harmonic of some wrong speed.
    So the harmonics count mainly by what is left when the most helpful such subset is taken away.
    """

    def lines(prominence: Floats, spectrum: Spectrum, orders: np.ndarray) -> Floats:
        return np.log(np.maximum(prominence[:, spectrum.bins(np.outer(orders, speeds))] / _NOISE, 1))

    found = lines(plain.prominence, plain, HARMONICS)
    if envelope:  # the best of many bands stands out about twice as far by chance
        found += lines(envelope.prominence.max(axis=0, keepdims=True) / 2, envelope, HARMONICS)
    found *= HARMONICS[:, None] ** -0.75
    total = found.sum(axis=1)
    own = total - np.max([found[:, n - 1 :: n].sum(axis=1) for n in (2, 3, 5, 7)], axis=0)
    hums = (lines(plain.prominence, plain, order * np.arange(1, 4)) for order in tones)
    # The first of a tone's lines counts most, or half its rate would fit as well.
    return own + 0.1 * total + sum(0.5 * hum[:, 0] + 0.25 * hum.sum(axis=1) for hum in hums)


def _sharpened(spectra: Sequence[Spectrum], speeds: Floats, found: Floats, hz: float) -> float:
    """The best speed that agrees with the line at 1 ×. A bearing's lines can pull the harmonics aside, but not that."""

    def peak(plain: Spectrum) -> tuple[float, float]:
        bins = plain.bins(hz + plain.step_hz * np.arange(-3, 4))
        levels = np.log(plain.amplitude[0, bins] + 1e-30, dtype=np.float64)
        top = 1 + int(levels[1:-1].argmax())
        before, middle, after = levels[top - 1 : top + 2]
        if middle <= max(before, after):
            return 0.0, hz
        offset = 0.5 * (before - after) / (before - 2 * middle + after)
        return float(plain.prominence[0, bins[top]]), float((bins[top] + offset) * plain.step_hz)

    prominence, line_hz = max(map(peak, spectra))
    if prominence < _SHARP_LINE:
        return hz
    error_hz = spectra[0].resolution_hz / prominence**0.5 + 0.0002 * hz
    return float(speeds[(found - 0.5 * ((speeds - line_hz) / error_hz) ** 2).argmax()])
