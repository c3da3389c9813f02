"""Spectra, envelope spectra and energy shares: what features and charts are made from."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pumpflow.arrays import Floats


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
    amplitudes = demodulate(x, rate_hz)[0].mean(-2)
    return np.arange(amplitudes.shape[-1]) * rate_hz / x.shape[-1], amplitudes


@lru_cache(maxsize=16)
def _taper(samples: int) -> Floats:
    """A Hann taper, scaled so that a sine's line has the sine's amplitude."""
    return (np.sin(np.pi * np.arange(samples) / samples) ** 2 * 4 / samples).astype(np.float32)


def demodulate(x: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """Each band's envelope spectrum, (..., bands, lines), and its mean envelope, (..., bands, 1).

    Impacts ring at resonances that differ from part to part, so no one band can be trusted to hold them.
    Four bands, each a quarter of the spectrum, cover it from above the shaft's harmonics to its top.
    """
    samples = x.shape[-1]
    width = max(samples // 8, 1)
    starts = np.linspace(min(0.05, 1000 / rate_hz), 0.375, 4) * samples
    carriers = np.fft.rfft(x).take(starts.astype(np.intp)[:, None] + np.arange(width), -1)
    # Any length spans the same time, so the lines stay in place, and a power of two is the quickest.
    envelopes = np.abs(np.fft.ifft(carriers, 2 << width.bit_length(), norm="forward")) * (2 / samples)
    return spectrum(envelopes, 1)[1][..., : samples // 8 + 1], envelopes.mean(-1, keepdims=True)


def noise_floor(amplitudes: Floats) -> Floats:
    """The noise under each line: the geometric mean of its neighbours, which a few peaks hardly raise."""
    logs = np.log(amplitudes + np.float32(1e-8))
    line = np.arange(logs.shape[-1])
    reach = np.maximum(line // 3, 8)
    low, high = np.maximum(line - reach, 0), np.minimum(line + reach, line[-1])
    total = np.cumsum(logs, -1, dtype=np.float64)
    return np.exp((total[..., high] - total[..., low]) / np.maximum(high - low, 1))


@lru_cache(maxsize=64)
def bands(lines: int, an_octave: int) -> tuple[NDArray[np.intp], Floats]:
    """The line at the centre of each band, and each line's position between two centres, from 0 to 1.

    Centres are at least two lines apart.
    """
    centres = [min(1, lines - 1)]
    while (following := max(round(centres[-1] * 2 ** (1 / an_octave)), centres[-1] + 2)) < lines:
        centres.append(following)
    return np.array(centres), np.interp(np.arange(lines), centres, np.arange(len(centres))) % 1


def pool(how: np.ufunc, power: Floats, an_octave: int) -> Floats:
    """Each band's sum or maximum. Bands overlap, so that a small change of speed makes a small change."""
    centres, onward = bands(power.shape[-1], an_octave)
    reach = 2 if how is np.maximum else 1
    pooled = how.reduceat(power * np.minimum(reach * (1 - onward), 1), centres, -1)
    below = how.reduceat(power * np.minimum(reach * onward, 1), centres, -1)
    pooled[..., 1:] = how(pooled[..., 1:], below[..., :-1])
    return pooled
