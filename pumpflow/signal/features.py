"""The features of a window of vibration, from the window and its intrinsic mode functions (IMFs).

A feature is named `<channel>__<measure>`, and the measure ends in its unit where it has one. Levels are
in decibels against one of the channel's own units. A change to any name or value needs a new
`versions.FEATURES`.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pumpflow.arrays import Floats

_BANDS_AN_OCTAVE, _LINES_AN_OCTAVE, _DEPTHS_AN_OCTAVE = 6, 8, 2
_ABOVE_FLOOR, _FAINT = 1.5, 0.05
"""An envelope line is the depth of modulation beyond this multiple of the floor; much below 5 %, it is none."""
_QUIET = 1e-4
"""The share of a window's power below which an IMF holds only what the ensemble's noise left behind."""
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
    (r"band_(.+)_hz_db", "band", "level near {} Hz"),
    (r"envelope_(.+)_hz_db", "envelope", "envelope line near {} Hz"),
    (r"modulation_(.+)_hz_db", "modulation", "modulation near {} Hz"),
)


def energy_shares(imfs: ArrayLike) -> Floats:
    """Each IMF's energy over their sum, the residue left out: (..., n_imfs + 1, samples) to (..., n_imfs)."""
    modes = np.asarray(imfs)[..., :-1, :]
    energy = np.square(modes, dtype=np.float64).sum(-1)
    return energy / np.maximum(energy.sum(-1, keepdims=True), np.finfo(float).tiny)


def spectrum(x: ArrayLike, rate_hz: float) -> tuple[Floats, Floats]:
    """Frequencies in Hz and the amplitude at each, along the last axis, under a Hann taper."""
    x = np.asarray(x)
    samples = x.shape[-1]
    tapered = (x - x.mean(-1, keepdims=True)) * _taper(samples)
    return np.fft.rfftfreq(samples, 1 / rate_hz), np.abs(np.fft.rfft(tapered))


def envelope_spectrum(x: ArrayLike, rate_hz: float) -> tuple[Floats, Floats]:
    """Frequencies in Hz and the envelope's amplitude at each: the mean of four demodulated bands."""
    x = np.asarray(x)
    amplitudes = _demodulate(x, rate_hz)[0].mean(-2)
    return np.arange(amplitudes.shape[-1]) * rate_hz / x.shape[-1], amplitudes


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
        envelopes, carriers = _demodulate(x, rate_hz)
        depths = envelopes / (carriers + _FLOOR)
        lines = np.maximum(np.mean(depths - _ABOVE_FLOOR * _floor(depths), -2), 0)
        parts += [
            np.abs(x).max(-1, keepdims=True),
            _mean_product(x2, x2)[..., None],
            _mean_product(x2, x)[..., None],
            _decibels(power + _QUIET) + gain,
            # A missing IMF takes the least that an IMF can have: a kurtosis of 1, and one cycle a window.
            np.maximum(_mean_product(squares, squares) / power**2, 1),
            np.maximum(np.arcsin(np.minimum(sine, 1)) / np.pi, 1 / samples) * rate_hz,
            # A Hann taper spreads a sine over lines whose squares add up to three times its power.
            _decibels(_pool(np.add, spectrum(x, rate_hz)[1] ** 2 / 3, _BANDS_AN_OCTAVE)) + gain,
            2 * _decibels(_pool(np.maximum, lines, _LINES_AN_OCTAVE) + _FAINT),
            _decibels(_pool(np.add, np.mean(depths**2, -2), _DEPTHS_AN_OCTAVE)),
        ]
    features = np.concatenate(parts, -1, dtype=np.float32)
    return features.reshape(n, channels * features.shape[-1])


def feature_names(
    channels: Sequence[str], samples: int, n_imfs: int, rate_hz: float, recipe: Literal["auto", "paper"]
) -> tuple[str, ...]:
    """The names of the columns of `extract`."""

    def each_imf(measure: str) -> list[str]:
        return [f"imf{i + 1}_{measure}" for i in range(n_imfs)]

    def each_band(measure: str, lines: int, an_octave: int) -> list[str]:
        centres = _bands(lines, an_octave)[0] * rate_hz / samples
        return [f"{measure}_{np.format_float_positional(hz, 3, False, False, '-')}_hz_db" for hz in centres]

    measures = ["rms", *each_imf("share")]
    if recipe == "auto":
        measures += ["crest_factor", "kurtosis", "skewness"]
        measures += each_imf("level_db") + each_imf("kurtosis") + each_imf("centre_hz")
        measures += each_band("band", samples // 2 + 1, _BANDS_AN_OCTAVE)
        measures += each_band("envelope", samples // 8 + 1, _LINES_AN_OCTAVE)
        measures += each_band("modulation", samples // 8 + 1, _DEPTHS_AN_OCTAVE)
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


def is_ratio(name: str) -> bool:
    """Whether a feature is a positive quantity that matters by its ratio, and is not yet in decibels."""
    return name.endswith(("__rms", "_factor", "_kurtosis", "_centre_hz"))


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


def _demodulate(x: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """Each band's envelope spectrum, (..., bands, lines), and its mean envelope, (..., bands, 1).

    Impacts ring at resonances that differ from part to part, so no one band can be trusted to hold them.
    Four bands, each a quarter of the spectrum, cover it from above the shaft's harmonics to its top.
    """
    samples = x.shape[-1]
    width = max(samples // 8, 1)
    starts = np.linspace(min(0.05, 1000 / rate_hz), 0.375, 4) * samples
    bands = np.fft.rfft(x).take(starts.astype(np.intp)[:, None] + np.arange(width), -1)
    # Any length spans the same time, so the lines stay in place, and a power of two is the quickest.
    envelopes = np.abs(np.fft.ifft(bands, 2 << width.bit_length(), norm="forward")) * (2 / samples)
    return spectrum(envelopes, 1)[1][..., : samples // 8 + 1], envelopes.mean(-1, keepdims=True)


def _floor(amplitudes: Floats) -> Floats:
    """The noise under each line: the geometric mean of its neighbours, which a few peaks hardly raise."""
    logs = np.log(amplitudes + np.float32(1e-8))
    line = np.arange(logs.shape[-1])
    reach = np.maximum(line // 3, 8)
    low, high = np.maximum(line - reach, 0), np.minimum(line + reach, line[-1])
    total = np.cumsum(logs, -1, dtype=np.float64)
    return np.exp((total[..., high] - total[..., low]) / np.maximum(high - low, 1))


@lru_cache(maxsize=64)
def _bands(lines: int, an_octave: int) -> tuple[NDArray[np.intp], Floats]:
    """The lines at the bands' centres, two or more apart; and how far each line is on to the next centre."""
    centres = [min(1, lines - 1)]
    while (following := max(round(centres[-1] * 2 ** (1 / an_octave)), centres[-1] + 2)) < lines:
        centres.append(following)
    return np.array(centres), np.interp(np.arange(lines), centres, np.arange(len(centres))) % 1


def _pool(how: np.ufunc, power: Floats, an_octave: int) -> Floats:
    """Each band's sum or maximum. Bands overlap, so that a small change of speed makes a small change."""
    centres, onward = _bands(power.shape[-1], an_octave)
    reach = 2 if how is np.maximum else 1
    pooled = how.reduceat(power * np.minimum(reach * (1 - onward), 1), centres, -1)
    below = how.reduceat(power * np.minimum(reach * onward, 1), centres, -1)
    pooled[..., 1:] = how(pooled[..., 1:], below[..., :-1])
    return pooled


def _mean_product(a: Floats, b: Floats) -> Floats:
    # Not einsum, whose rounding depends on how many windows there are.
    return np.mean(a * b, -1)


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power + _FLOOR)
