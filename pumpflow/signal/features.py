"""The features of a window of vibration, from the window and its intrinsic mode functions (IMFs).

A feature is named `<channel>__<measure>`, and the measure ends in its unit where it has one. Levels are
in decibels against one of the channel's own units.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

VERSION = 1
"""Raised whenever a feature's name or value changes, so that stored features are made again."""

Floats = NDArray[np.floating]

_BANDS_AN_OCTAVE = 6
_FLOOR = 1e-12
"""The least share of a window's power that is told from none: about where float32 ends."""

# Each measure's pattern, its group and its words.
_MEASURES = (
    (r"rms", "rms", "overall RMS"),
    (r"crest_factor", "shape", "crest factor"),
    (r"kurtosis", "shape", "kurtosis"),
    (r"skewness", "shape", "skewness"),
    (r"imf(\d+)_share", "share", "energy share of IMF {}"),
    (r"imf(\d+)_level_db", "imf level", "level of IMF {}"),
    (r"imf(\d+)_kurtosis", "imf kurtosis", "kurtosis of IMF {}"),
    (r"imf(\d+)_centre_hz", "imf centre", "centre frequency of IMF {}"),
    (r"band_(.+)_(.+)_hz_db", "band", "level at {}–{} Hz"),
    (r"envelope_(.+)_(.+)_hz_db", "envelope", "envelope line at {}–{} Hz"),
)


def energy_shares(imfs: ArrayLike) -> Floats:
    """Each IMF's energy over their sum, the residue left out: (..., n_imfs + 1, samples) to (..., n_imfs)."""
    modes = np.asarray(imfs)[..., :-1, :]
    energy = np.einsum("...i,...i->...", modes, modes, dtype=np.float64)
    return energy / np.maximum(energy.sum(-1, keepdims=True), np.finfo(float).tiny)


def spectrum(x: ArrayLike, rate_hz: float) -> tuple[Floats, Floats]:
    """Frequencies in Hz and the amplitude at each, along the last axis, under a Hann taper."""
    x = np.asarray(x)
    samples = x.shape[-1]
    tapered = (x - x.mean(-1, keepdims=True)) * _taper(samples)
    return np.fft.rfftfreq(samples, 1 / rate_hz), np.abs(np.fft.rfft(tapered))


def envelope_spectrum(x: ArrayLike, rate_hz: float) -> tuple[Floats, Floats]:
    """The spectrum of the envelope of the top two octaves, where impacts ring, up to an eighth of the rate."""
    x = np.asarray(x)
    samples = x.shape[-1]
    analytic = np.fft.ifft(np.fft.rfft(x)[..., samples // 8 :], samples)
    frequencies, amplitudes = spectrum(2 * np.abs(analytic), rate_hz)
    return frequencies[: samples // 8 + 1], amplitudes[..., : samples // 8 + 1]


def extract(windows: Floats, imfs: Floats, rate_hz: float, recipe: Literal["auto", "paper"]) -> Floats:
    """The features, (n, features), of windows (n, channels, samples), in the order of `feature_names`."""
    n, channels, samples = windows.shape
    centred = windows - windows.mean(-1, keepdims=True, dtype=np.float64)
    rms = np.sqrt(np.mean(centred**2, -1, keepdims=True))
    parts = [rms, energy_shares(imfs)]
    if recipe == "auto":
        # At unit variance no fourth power overflows, and one floor serves every scale.
        scale = np.maximum(rms, 1e-30)
        x = (centred / scale).astype(np.float32)
        modes = imfs[..., :-1, :] / scale[..., None].astype(np.float32)
        gain = 20 * np.log10(scale)
        squares = modes * modes
        power = squares.mean(-1) + _FLOOR
        steps = np.diff(modes)
        # A tone of frequency f has a mean squared step of 4 sin²(πf / rate) times its power.
        sine = np.sqrt(_mean_product(steps, steps) / (4 * power))
        x2 = x * x
        edges = _edges(samples // 2)
        bands = np.add.reduceat(spectrum(x, rate_hz)[1][..., : edges[-1]] ** 2 / 3, edges[:-1], -1)
        parts += [
            np.abs(x).max(-1, keepdims=True),
            _mean_product(x2, x2)[..., None],
            _mean_product(x2, x)[..., None],
            _decibels(power) + gain,
            _mean_product(squares, squares) / power**2,
            np.arcsin(np.minimum(sine, 1)) * rate_hz / np.pi,
            _decibels(bands) + gain,
            _lines(envelope_spectrum(x, rate_hz)[1]),
        ]
    features = np.concatenate(parts, -1, dtype=np.float32)
    return features.reshape(n, channels * features.shape[-1])


def feature_names(
    channels: Sequence[str], samples: int, n_imfs: int, rate_hz: float, recipe: Literal["auto", "paper"]
) -> tuple[str, ...]:
    """The names of the columns of `extract`."""

    def each_imf(measure: str) -> list[str]:
        return [f"imf{i + 1}_{measure}" for i in range(n_imfs)]

    def each_band(measure: str, last: int) -> list[str]:
        hz = [
            np.format_float_positional((edge - 0.5) * rate_hz / samples, 3, fractional=False, trim="-")
            for edge in _edges(last)
        ]
        return [f"{measure}_{low}_{high}_hz_db" for low, high in pairwise(hz)]

    measures = ["rms", *each_imf("share")]
    if recipe == "auto":
        measures += ["crest_factor", "kurtosis", "skewness"]
        measures += each_imf("level_db") + each_imf("kurtosis") + each_imf("centre_hz")
        measures += each_band("band", samples // 2) + each_band("envelope", samples // 8)
    return tuple(f"{channel}__{measure}" for channel in channels for measure in measures)


def rms_names(channels: Sequence[str]) -> tuple[str, ...]:
    """The names of each channel's overall RMS, which both recipes have."""
    return tuple(f"{channel}__rms" for channel in channels)


def in_words(name: str) -> str:
    """A feature's name as an engineer would say it. A sensor's name comes back as it is."""
    return _parse(name)[1]


def group_of(name: str) -> str:
    """The group of like features that a name belongs to, such as "band"; "sensor" for any other name."""
    return _parse(name)[0]


@lru_cache(maxsize=8192)
def _parse(name: str) -> tuple[str, str]:
    channel, _, measure = name.rpartition("__")
    for pattern, group, words in _MEASURES:
        if channel and (match := re.fullmatch(pattern, measure)):
            return group, f"{words.format(*match.groups())} on {channel}"
    return "sensor", name


@lru_cache(maxsize=16)
def _taper(samples: int) -> Floats:
    """A Hann taper, scaled so that a sine's line has the sine's amplitude."""
    return (np.sin(np.pi * np.arange(samples) / samples) ** 2 * 4 / samples).astype(np.float32)


@lru_cache(maxsize=16)
def _edges(last: int) -> NDArray[np.intp]:
    """The first line of each band, and one past the `last`. No band is narrower than a line."""
    steps = np.arange(int(_BANDS_AN_OCTAVE * np.log2(last + 1)) + 1)
    return np.unique(np.round((last + 1) / 2 ** (steps / _BANDS_AN_OCTAVE)).astype(np.intp))


def _lines(amplitudes: Floats) -> Floats:
    """How far each band's highest line stands above the floor around it, in decibels."""
    level = _decibels(amplitudes**2)
    line = np.arange(level.shape[-1])
    reach = np.maximum(line // 3, 8)
    low, high = np.maximum(line - reach, 0), np.minimum(line + reach, line[-1])
    total = np.cumsum(level, -1, dtype=np.float64)
    floor = (total[..., high] - total[..., low]) / np.maximum(high - low, 1)
    return np.maximum.reduceat(level - floor, _edges(len(line) - 1)[:-1], -1)


def _mean_product(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b) / a.shape[-1]


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power + _FLOOR)
