"""The measures of a channel that are followed over time: its level, overall and by band, and its spikiness.

The bands lie at fixed frequencies, so recordings from loggers of different rates can be compared.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers

# Octaves hold the shaft's and the pistons' tones. Above 1 kHz, where early damage rings, half octaves
# keep a narrow resonance from being diluted.
_EDGES_HZ = (
    8,
    16,
    32,
    63,
    125,
    250,
    500,
    1000,
    1400,
    2000,
    2800,
    4000,
    5600,
    8000,
    11200,
    16000,
    22400,
    32000,
)
BANDS_HZ = {f"band_{low}_{high}_hz": (low, high) for low, high in pairwise(_EDGES_HZ)}
"""Each band's lower and upper edge, by its name. A band's measure is its RMS, in the channel's unit."""

SHAPES = ("kurtosis", "crest_factor")
"""The measures that have no unit, and stay the same when a signal only grows louder."""

NAMES: tuple[str, ...] = ("rms", "loudest_rms", *SHAPES, *BANDS_HZ)

_WORDS = {
    "rms": "overall level",
    "loudest_rms": "level of the loudest window",
    "crest_factor": "crest factor",
}
_FEWEST_LINES = 4  # A Hann window spreads a tone over four lines, so a narrower band is not resolved.
_POOLING_POWER = 8
_BLOCK_SAMPLES = 1 << 17  # Blocks of this size stay in the processor's cache.


def in_words(name: str) -> str:
    """A measure's name as an analyst would say it.

    >>> in_words("band_4000_5600_hz")
    '4 to 5.6 kHz'
    """
    if name not in BANDS_HZ:
        return _WORDS.get(name, name)
    low, high = BANDS_HZ[name]
    return f"{low / 1000:g} to {high / 1000:g} kHz" if low >= 1000 else f"{low} to {high} Hz"


def window_levels(windows: Floats, rate_hz: float) -> NDArray[np.float32]:
    """The measures in `NAMES` for each of the (n, samples) windows, as an (n, measures) array.

    A band that reaches above half the rate, or is too narrow for the window to resolve, is NaN. So are the
    kurtosis and the crest factor of a constant window.
    """
    count, samples = windows.shape
    taper, bands = _weights(samples, rate_hz)
    levels = np.empty((count, len(NAMES)), np.float32)
    step = max(1, _BLOCK_SAMPLES // samples)
    for start in range(0, count, step):
        levels[start : start + step] = _measure(windows[start : start + step], taper, bands)
    return levels


def pooled(levels: Floats, starts: Integers) -> NDArray[np.float32]:
    """One row for each run of windows. A run begins at one of the ascending `starts`, and ends at the next.

    `rms` is the RMS of the whole run, and `loudest_rms` that of its loudest window. The other measures are
    means of the eighth power, which lean towards the worst windows: one window in twenty that is 6 dB up
    raises such a mean by 2.8 dB, and the RMS by only 0.6 dB.
    """
    if not len(starts):
        return np.empty((0, len(NAMES)), np.float32)
    powers = np.array([2 if name == "rms" else _POOLING_POWER for name in NAMES])
    known = np.isfinite(levels)
    sums = np.add.reduceat(np.where(known, levels, 0).astype(np.float64) ** powers, starts)
    with np.errstate(invalid="ignore"):
        readings = (sums / np.add.reduceat(known, starts, dtype=np.int64)) ** (1 / powers)
    loudest = NAMES.index("loudest_rms")
    readings[:, loudest] = np.fmax.reduceat(levels[:, loudest], starts)
    return readings.astype(np.float32)


@lru_cache(4)
def _weights(samples: int, rate_hz: float) -> tuple[Floats, Floats]:
    """A taper, and the (lines, bands) matrix that turns the power spectrum into each band's mean square."""
    taper = np.hanning(samples + 1)[:-1].astype(np.float32)
    spacing = rate_hz / len(taper)
    lines = np.arange(len(taper) // 2 + 1)[:, None] * spacing
    low, high = np.array(list(BANDS_HZ.values())).T
    weights = ((lines >= low) & (lines < high)) * 2 / (len(taper) * max(float(taper @ taper), 1))
    weights[:, (high > rate_hz / 2) | (high - low < _FEWEST_LINES * spacing)] = np.nan
    return taper, weights.astype(np.float32)


def _measure(windows: Floats, taper: Floats, bands: Floats) -> Floats:
    centred = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
    peak = np.abs(centred).max(axis=1)
    # Scaling by the peak keeps fourth powers inside float32, whatever the channel's unit.
    centred /= np.where(peak > 0, peak, 1)[:, None]
    squares = centred * centred
    power = squares.mean(axis=1)
    spectrum = np.fft.rfft(centred * taper)
    in_bands = np.sqrt((spectrum.real**2 + spectrum.imag**2) @ bands) * peak[:, None]
    rms = np.sqrt(power) * peak
    with np.errstate(invalid="ignore"):
        return np.column_stack([rms, rms, (squares * squares).mean(axis=1) / power**2, peak / rms, in_bands])
