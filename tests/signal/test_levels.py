import numpy as np
import pytest

from pumpflow.signal.levels import NAMES, in_words, pooled, window_levels


def tone(hz, rate_hz, amplitude=1.0):
    return np.float32(amplitude * np.sin(2 * np.pi * hz * np.arange(rate_hz // 2) / rate_hz))[None]


def named(levels):
    return dict(zip(NAMES, levels[0], strict=True))


@pytest.mark.parametrize("rate_hz", [4000, 25600])
@pytest.mark.parametrize("amplitude", [1e-12, 1, 1e12])
def test_a_tone_has_its_textbook_measures_at_any_rate_and_scale(rate_hz, amplitude):
    levels = named(window_levels(tone(174, rate_hz, amplitude) + np.float32(5 * amplitude), rate_hz))
    assert levels["rms"] / amplitude == pytest.approx(0.5**0.5, rel=1e-3)
    assert levels["band_125_250_hz"] / amplitude == pytest.approx(0.5**0.5, rel=1e-3)
    assert levels["band_250_500_hz"] / amplitude < 1e-3
    assert levels["kurtosis"] == pytest.approx(1.5, rel=1e-3)
    assert levels["crest_factor"] == pytest.approx(2**0.5, rel=1e-3)


def test_bands_that_cannot_be_measured_are_nan():
    levels = named(window_levels(tone(174, 4000)[:, :400], 4000))
    assert [name for name, value in levels.items() if name.startswith("band") and value == value] == [
        "band_63_125_hz",
        "band_125_250_hz",
        "band_250_500_hz",
        "band_500_1000_hz",
        "band_1000_1400_hz",
        "band_1400_2000_hz",
    ]


def test_a_constant_window_has_no_level_and_no_shape():
    levels = named(window_levels(np.ones((1, 500), np.float32), 1000))
    assert levels["rms"] == 0
    assert np.isnan(levels["kurtosis"])


def test_one_loud_window_in_twenty_survives_pooling():
    windows = np.repeat(tone(174, 4000), 40, axis=0)
    windows[27] *= 2
    steady, bursting = pooled(window_levels(windows, 4000), np.array([0, 20]))
    rise = dict(zip(NAMES, 20 * np.log10(bursting / steady), strict=True))
    assert rise["rms"] == pytest.approx(10 * np.log10(23 / 20), abs=0.01)
    assert rise["loudest_rms"] == pytest.approx(6.02, abs=0.01)
    assert rise["band_125_250_hz"] == pytest.approx(2.85, abs=0.01)


def test_no_windows_give_no_readings():
    levels = window_levels(np.empty((0, 500), np.float32), 1000)
    assert pooled(levels, np.empty(0, int)).shape == (0, len(NAMES))


def test_words():
    names = ["rms", "kurtosis", "band_500_1000_hz", "band_4000_5600_hz"]
    assert list(map(in_words, names)) == ["overall level", "kurtosis", "500 to 1000 Hz", "4 to 5.6 kHz"]
