import numpy as np
import pytest

from pumpflow.health.growth import growth


def test_the_pace_is_that_of_the_later_half_despite_a_knock():
    days = np.arange(200) / 4
    index = 2 + 0.3 * np.maximum(days - 20, 0) + np.random.default_rng(0).normal(0, 0.1, 200)
    index[170] = 500
    assert growth(days, index) == pytest.approx(0.3, rel=0.05)
    assert growth(np.arange(5.0), 9 - np.arange(5.0)) == -1


def test_noise_is_seldom_a_trend():
    rng = np.random.default_rng(0)
    assert sum(growth(np.arange(40.0), rng.normal(3, 0.5, 40)) != 0 for _ in range(200)) <= 6


def test_few_or_simultaneous_readings_cannot_tell():
    assert growth(np.arange(4.0), np.arange(4.0)) is None
    assert growth(np.zeros(9), np.arange(9.0)) is None
