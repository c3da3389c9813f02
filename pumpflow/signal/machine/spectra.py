"""The two spectra that an analyst reads: that of the signal, and that of its envelope in many bands."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from pumpflow.arrays import Floats

BINS_PER_LINE = 2
"""Spectra are padded to this many bins for each line that they resolve, so that no peak falls between bins."""
BINS_PER_TONE = 1.5 * BINS_PER_LINE
"""A Hann window spreads a tone's power over this many bins."""
_TINY = np.float32(1e-30)
_MOST_STRIPS = 16
_WHITENING_BINS = 128
_TONE_BINS = 8
"""A tone's energy is summed over this many neighbouring bins."""
_TONE_ENERGY = 2.0
_LEAST_FLOOR = 0.15
_TIME_SLICES = 32
_LOUDEST_KNOCK = 10.0
"""A strip's power is softly limited to this many times its mean, so that one stray spike cannot drown the rest."""


@dataclass(frozen=True)
class Spectrum:
    """Lines at even steps from 0 Hz, with a row for each band or frame."""

    step_hz: float
    amplitude: Floats
    """Of a plain spectrum, a tone's RMS. Of an envelope spectrum, the depth to which the band's power is modulated."""
    prominence: Floats
    """Power over the local noise floor. In noise it is exponentially distributed, with a mean of 1."""
    bands_hz: Floats
    """Each row's lowest and highest frequency in the signal."""
    band_rms: Floats
    duty: Floats | float = 1.0
    """The share of the record that each row draws on. It is small where one burst drowns the rest."""

    @property
    def resolution_hz(self) -> float:
        return self.step_hz * BINS_PER_LINE

    @property
    def top_hz(self) -> float:
        return self.step_hz * (self.prominence.shape[1] - 2)

    def bins(self, hz: ArrayLike) -> np.ndarray:
        """The bin of each frequency. One outside the spectrum gets bin 0, which is empty."""
        bins = np.rint(np.divide(hz, self.step_hz)).astype(np.intp)
        return np.where((bins > 0) & (bins < self.prominence.shape[1]), bins, 0)


@lru_cache(maxsize=256)
def fast_length(most: int) -> int:
    """The longest length up to `most` with no prime factor above 5, for which an FFT is quick."""
    odd = (3**i * 5**j for i in range(8) for j in range(7))
    return max((n << (most // n).bit_length() - 1 for n in odd if n <= most), default=0)


def tone_power(signal: Floats) -> Floats:
    """The mean square of a tone at each bin of the padded spectrum, through a Hann window."""
    length = signal.shape[-1]
    return 2 * _power(np.fft.rfft(signal * _window(length, 1.0), BINS_PER_LINE * length))


def plain_spectrum(power: Floats, rate_hz: float, top_hz: float) -> Spectrum:
    """The spectrum up to `top_hz`, from rows of what `tone_power` gives."""
    step_hz = rate_hz / 2 / (power.shape[1] - 1)
    rms = np.sqrt(power.sum(axis=1) / BINS_PER_TONE)
    power = power[:, : int(top_hz / step_hz) + 2]
    return Spectrum(step_hz, np.sqrt(power), _prominence(power, 0.15), np.array([[0, rate_hz / 2]]), rms)


def envelope_spectrum(
    signal: Floats, rate_hz: float, top_hz: float, most_strips: int = _MOST_STRIPS
) -> Spectrum:
    """The spectra of the squared envelope up to about `top_hz`, in overlapping bands of every width.

    The whitened spectrum is cut into strips. A band's envelope spectrum is the sum of X[k + lag] X*[k] over its
    bins k, so it is computed once for each strip and then added up for the bands.
    """
    resolution_hz = rate_hz / len(signal)
    lines = np.fft.rfft(signal)[1:]
    count = int(np.clip(rate_hz / 2 / top_hz, 2, most_strips))
    width = fast_length(len(lines) // count)
    lines = lines[: count * width]
    white, floor = _whitened(lines, width)

    strips = np.fft.ifft(white.reshape(count, width), 2 * width, norm="ortho")
    power = _power(strips)
    strips /= np.sqrt(1 + power / (_LOUDEST_KNOCK * power.mean(axis=1, keepdims=True) + _TINY))
    with_next = strips.copy()
    with_next[:-1, 0::2] += strips[1:, 0::2]  # changing every other sign shifts a strip up by its width
    with_next[:-1, 1::2] -= strips[1:, 1::2]
    envelopes = with_next * strips.conj()

    window = _window(2 * width, 0.4)
    means = envelopes @ window
    envelopes -= means[:, None]
    envelopes *= window
    lags = BINS_PER_LINE * min(width, int(top_hz / resolution_hz) + 1)
    spectra = np.fft.fft(envelopes, BINS_PER_LINE * 2 * width)[:, :lags]

    members, edges = _bands(count)
    power = _power((members @ np.ascontiguousarray(spectra).view(np.float32)).view(np.complex64))
    # Whitened noise leaves a floor of 1 / (4 × width) a strip. Pure tones leave none, and every trace would stand out.
    least = members.sum(axis=1, keepdims=True) * np.float32(_LEAST_FLOOR / (4 * width))
    slices = np.arange(_TIME_SLICES) * (2 * width // _TIME_SLICES)
    unrest = members @ np.add.reduceat(_power(envelopes), slices, axis=1).astype(np.float64)
    return Spectrum(
        step_hz=resolution_hz / BINS_PER_LINE,
        amplitude=np.sqrt(power) * (2 / (members @ np.abs(means) + _TINY))[:, None],
        prominence=_prominence(power, 0.5, least),
        bands_hz=edges * width * resolution_hz,
        band_rms=np.sqrt(2 * members @ floor.reshape(count, width).sum(axis=1)) / len(signal),
        duty=unrest.mean(axis=1) ** 2 / ((unrest**2).mean(axis=1) + 1e-300),
    )


def _whitened(lines: np.ndarray, strip_bins: int) -> tuple[np.ndarray, Floats]:
    """A spectrum with a level noise floor and no loud tones, and the power that it was divided by.

    Two steady tones beat, which makes a sharp line in the envelope. Noise in n bins leaves a floor of √n there,
    so a tone with an energy of about √n can no longer make a line that stands out. The many tones of regular
    knocking still add up to one.
    """
    power = _power(lines)
    blocks = np.pad(power, (0, -len(power) % _WHITENING_BINS), "reflect").reshape(-1, _WHITENING_BINS)
    floor = median(blocks) / np.float32(np.log(2)) + (1e-9 * power.mean() + _TINY)
    floor = np.repeat(floor, _WHITENING_BINS)[: len(power)]
    energy = np.convolve(power / floor, np.ones(_TONE_BINS + 1, np.float32), "same")
    excess = np.maximum(energy / np.float32(_TONE_BINS + _TONE_ENERGY * strip_bins**0.5), 1)
    return lines / np.sqrt(floor * excess), floor


def _prominence(power: Floats, growth: float, least: Floats | float = 0.0) -> Floats:
    """Each row over its running median, which is taken in blocks that widen with frequency."""
    edges, blend = _blocks(power.shape[1], growth)
    medians = np.stack([median(power[:, a:b:BINS_PER_LINE]) for a, b in pairwise(edges)], axis=1)
    medians = np.maximum(medians, least)
    left, share = blend
    floor = medians[:, left] * (1 - share) + medians[:, np.minimum(left + 1, len(edges) - 2)] * share
    prominence = power / (floor * np.float32(1 / np.log(2)) + (1e-9 * power.max() + _TINY))
    prominence[:, : 2 * BINS_PER_LINE] = 0  # what is left of the mean and of drift
    return prominence


@lru_cache(maxsize=32)
def _blocks(bins: int, growth: float) -> tuple[list[int], tuple[np.ndarray, Floats]]:
    """The blocks' edges, and for each bin the block whose centre is to its left and the next one's share."""
    edges = [0]
    while edges[-1] + 1.5 * (width := max(32 * BINS_PER_LINE, int(growth * edges[-1]))) < bins:
        edges.append(edges[-1] + width)
    edges.append(bins)
    centres = np.convolve(edges, [0.5, 0.5], "valid")
    share, left = np.modf(np.interp(np.arange(bins), centres, np.arange(len(centres))))
    return edges, (left.astype(np.intp), share.astype(np.float32))


@lru_cache(maxsize=_MOST_STRIPS)
def _bands(strips: int) -> tuple[Floats, Floats]:
    """Which strips each band holds, and its edges: bands of 1, 2, 4 ... strips that overlap by half."""
    widths = {min(2**level, strips) for level in range(strips.bit_length() + 1)}
    spans = {(min(a, strips - w), w) for w in widths for a in range(0, strips, max(w // 2, 1))}
    edges = np.array([(a, a + w) for a, w in sorted(spans)], np.float64)
    members = (edges[:, :1] <= np.arange(strips)) & (np.arange(strips) < edges[:, 1:])
    return members.astype(np.float32), edges


@lru_cache(maxsize=8)
def _window(length: int, tapered: float) -> Floats:
    """A Tukey window that sums to 1. With the whole length tapered, it is a Hann window."""
    from_end = np.minimum(np.arange(length), length - np.arange(length)) / length
    window = np.sin(np.pi * np.minimum(from_end / tapered, 0.5)) ** 2
    return (window / window.sum()).astype(np.float32)


def median(rows: Floats) -> Floats:
    """Along the last axis, and several times as quick as NumPy's own."""
    return np.sort(rows)[..., rows.shape[-1] // 2]


def _power(lines: np.ndarray) -> Floats:
    return np.square(np.abs(lines))
