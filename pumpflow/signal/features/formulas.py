"""How the features of a window are computed. `groups` has their names and versions."""

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.signal.features import spectra

BANDS_AN_OCTAVE, LINES_AN_OCTAVE, DEPTHS_AN_OCTAVE = 6, 8, 2
_ABOVE_FLOOR = 1.5
"""Only the modulation above this multiple of the noise floor counts as an envelope line."""
_FAINT = 0.05
"""The depth of modulation that stands for no line at all."""
_QUIET = 1e-4
"""Below this share of a window's power, an IMF holds only what is left of the ensemble's noise."""
_FLOOR = 1e-12
"""Below this share of a window's power, float32 holds only rounding."""


class Signals:
    """Windows (n, channels, samples) with their IMFs, and the steps that several groups share."""

    def __init__(self, windows: Floats, imfs: Floats, rate_hz: float) -> None:
        self.imfs, self.rate_hz = imfs, rate_hz
        self.centred = windows - windows.mean(-1, keepdims=True, dtype=np.float64)
        self.rms = np.sqrt(np.mean(self.centred**2, -1, keepdims=True))
        self.scale = np.maximum(self.rms, 1e-30)
        self.gain_db = 20 * np.log10(self.scale)

    # These two are cached by hand, since before Python 3.12 `cached_property` makes threads wait for each other.
    def scaled(self) -> tuple[Floats, Floats, Floats]:
        """The windows and their IMFs at unit variance, where no fourth power overflows; and each IMF's power."""
        if not hasattr(self, "_scaled"):
            modes = self.imfs[..., :-1, :] / self.scale[..., None].astype(np.float32)
            self._scaled = (self.centred / self.scale).astype(np.float32), modes, _mean_square(modes) + _FLOOR
        return self._scaled

    def depths(self) -> Floats:
        """The depth of modulation at each line of each demodulated band."""
        if not hasattr(self, "_depths"):
            envelopes, carriers = spectra.demodulate(self.scaled()[0], self.rate_hz)
            self._depths = envelopes / (carriers + _FLOOR)
        return self._depths


def shape_factors(signals: Signals) -> Floats:
    x = signals.scaled()[0]
    squares = x * x
    return np.stack([np.abs(x).max(-1), _mean_square(squares), np.mean(squares * x, -1)], -1)


def imf_levels(signals: Signals) -> Floats:
    return _decibels(signals.scaled()[2] + _QUIET) + signals.gain_db


def imf_kurtoses(signals: Signals) -> Floats:
    _, modes, power = signals.scaled()
    return np.maximum(_mean_square(modes * modes) / power**2, 1)  # a missing IMF gets the least possible


def imf_centres(signals: Signals) -> Floats:
    _, modes, power = signals.scaled()
    # A tone of frequency f has a mean squared step of 4 sin²(πf / rate) times its power.
    sine = np.sqrt(_mean_square(np.diff(modes)) / (4 * power))
    return np.maximum(np.arcsin(np.minimum(sine, 1)) / np.pi, 1 / modes.shape[-1]) * signals.rate_hz


def band_levels(signals: Signals) -> Floats:
    # A Hann taper spreads a sine over lines whose squares add up to three times its power.
    power = spectra.spectrum(signals.scaled()[0], signals.rate_hz)[1] ** 2 / 3
    return _decibels(spectra.pool(np.add, power, BANDS_AN_OCTAVE)) + signals.gain_db


def envelope_lines(signals: Signals) -> Floats:
    depths = signals.depths()
    lines = np.maximum(np.mean(depths - _ABOVE_FLOOR * spectra.noise_floor(depths), -2), 0)
    return 2 * _decibels(spectra.pool(np.maximum, lines, LINES_AN_OCTAVE) + _FAINT)


def modulation(signals: Signals) -> Floats:
    return _decibels(spectra.pool(np.add, np.mean(signals.depths() ** 2, -2), DEPTHS_AN_OCTAVE))


def _mean_square(x: Floats) -> Floats:
    return np.mean(x * x, -1)  # einsum would be quicker, but its rounding depends on the number of windows


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power + _FLOOR)
