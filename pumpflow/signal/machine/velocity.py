"""Vibration velocity as ISO 10816 measures it: the RMS from 10 to 1,000 Hz."""

from functools import lru_cache

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.readers.units import conversion
from pumpflow.signal.machine.spectra import BINS_PER_LINE, BINS_PER_TONE

LOW_HZ, HIGH_HZ = 10.0, 1000.0
SHORTEST_S = 0.25
"""A shorter record cannot tell 10 Hz from drift."""
_SLOPE_RATIO = 3.0
"""Acceleration that is this many times as dense below 20 Hz as from 20 to 60 Hz is the sensor's own drift."""
_ABOVE_SLOPE = 12.0


@lru_cache(maxsize=64)
def motion(unit: str | None) -> tuple[float, int] | None:
    """The factor to millimetres, and the power of 2πf that leads to velocity; None unless the unit is a motion's."""
    for target, power in (("mm/s²", -1), ("mm/s", 0), ("mm", 1)) if unit else ():
        if found := conversion(unit, target):
            return found[0], power
    return None


def velocity_mm_s(power: Floats, rate_hz: float, unit: str | None) -> float:
    """The RMS velocity, from what `tone_power` gives; NaN if the unit or the record does not allow it."""
    step_hz = rate_hz / 2 / (len(power) - 1)
    kind = motion(unit)
    if kind is None or step_hz * BINS_PER_LINE * SHORTEST_S > 1 or rate_hz < 20 * LOW_HZ:
        return np.nan
    factor, exponent = kind
    first = 2 * BINS_PER_LINE
    power = power[first : int(HIGH_HZ / step_hz) + 1].astype(np.float64)
    hz = step_hz * np.arange(first, first + len(power))
    counted = hz >= LOW_HZ
    if exponent < 0:
        counted &= ~_is_drift(power, hz)
    total = (power * (2 * np.pi * hz) ** (2 * exponent))[counted].sum()
    return float(factor * np.sqrt(total / BINS_PER_TONE))


def _is_drift(power: Floats, hz: Floats) -> np.ndarray:
    """The bins of a "ski slope": noise that rises towards 0 Hz, as an accelerometer makes while it settles."""
    if hz[0] > LOW_HZ / 2:  # too few bins lie below the band to tell a slope from a tone
        return np.zeros(len(hz), bool)
    low = hz < 2 * LOW_HZ
    # The lower quartile stays on the floor even where a tone fills half of these few bins.
    slope = np.sort(power[low] * hz[low] ** 2)[low.sum() // 4] / np.log(4 / 3) / hz**2
    above = np.sort(power[~low & (hz < 6 * LOW_HZ)])
    steep = slope[np.searchsorted(hz, LOW_HZ)] >= _SLOPE_RATIO * above[len(above) // 2] / np.log(2)
    return steep & (power < _ABOVE_SLOPE * slope)
