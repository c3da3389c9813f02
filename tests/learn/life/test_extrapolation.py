from dataclasses import astuple

import numpy as np
import pytest

from pumpflow.learn.life.extrapolation import extrapolate

pytestmark = pytest.mark.filterwarnings("error")
DAYS = np.arange(100.0)
SHAPES = {
    "straight": lambda u: u,
    "late onset": lambda u: np.maximum(u - 0.4, 0) / 0.6,
    "exponential": lambda u: np.expm1(4 * u) / np.expm1(4),
    "cubic": lambda u: u**3,
}


def test_intervals_cover_simulated_trends_of_many_shapes():
    rng, covered = np.random.default_rng(0), []
    for shape in list(SHAPES.values()) * 25:
        end = rng.uniform(105, 170)
        if found := extrapolate(DAYS, shape(DAYS / end) + rng.normal(0, 0.03, 100), 1):
            covered.append(found.low <= end - DAYS[-1] <= found.high)
    assert len(covered) > 90
    assert 0.85 <= np.mean(covered) < 1


def test_a_limit_may_lie_below_and_a_knock_or_a_hole_changes_little():
    values = 500 - DAYS + np.random.default_rng(0).normal(0, 1, 100)
    found = extrapolate(DAYS, values, 350)
    assert found.days == pytest.approx(51, abs=5)
    assert astuple(extrapolate(DAYS, -values, -350)) == astuple(found)
    values[[40, 99]], values[70] = 0, np.nan
    assert extrapolate(DAYS, values, 350).days == pytest.approx(51, abs=8)


def test_a_limit_that_has_been_passed_leaves_no_time():
    assert astuple(extrapolate(DAYS, DAYS, 80))[:3] == (0, 0, 0)


@pytest.mark.parametrize("kind", ["noise", "random walk", "step", "away", "constant", "short"])
def test_without_a_clear_trend_towards_the_limit_there_is_no_forecast(kind):
    for noise in np.random.default_rng(0).normal(size=(10, 100)):
        values = {
            "noise": noise,
            "random walk": noise.cumsum(),
            "step": noise + 10 * (DAYS > 50),
            "away": noise - DAYS,
            "constant": 0 * noise,
            "short": DAYS[:6],
        }[kind]
        assert extrapolate(DAYS[: len(values)], values, 40) is None
