import subprocess
import sys
from dataclasses import astuple, replace

import numpy as np
import pytest

from pumpflow.errors import PumpflowError
from pumpflow.learn.life.lives import Life
from pumpflow.learn.life.model import LifeModel
from pumpflow.learn.life.training import LEAST_FAILURES, fit_life
from pumpflow.store.archive import dumps, loads

pytestmark = pytest.mark.filterwarnings("error")
NAMES = ("load", "EGT", "FF", "N2", "spare")
HOURS_A_DAY = 8


def simulated(seed):
    """A life of about 1,000 days, read about every 12 days, that wears in one of two ways under a varying load."""
    rng = np.random.default_rng(seed)
    length = rng.uniform(700, 1400)
    days = np.sort(rng.uniform(0, length, int(length / 12)))
    load, wear = rng.uniform(0, 1, (len(days), 1)), np.expm1(4 * days / length)[:, None] / np.expm1(4)
    sensors = (
        100 * load**2 + wear * [[20, 10, 0], [20, 0, -15]][seed % 2] + rng.normal(size=(len(days), 3)) / 2
    )
    values = np.column_stack([load, sensors, np.full(len(days), np.nan)])
    return Life(f"E{seed}", days, values, length, 5000 + HOURS_A_DAY * days)


def cut(life, left):
    """The life as it stood `left` days before its failure, and the days that truly remained at its last reading."""
    kept = life.days <= life.ended_day - left
    young = Life(life.unit, life.days[kept], life.values[kept], None, life.counter[kept])
    return young, life.ended_day - young.days[-1]


@pytest.fixture(scope="module")
def model():
    lives = [simulated(seed) for seed in range(20)] + [cut(simulated(seed), 300)[0] for seed in (20, 21)]
    lives[0].values[::3, 1], lives[1].values[5, 2] = np.nan, 1e6
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pumpflow.learn.life.training._WANTED_LIVES", 40)  # for speed
        return loads(dumps(fit_life(lives, NAMES, ["load"])), LifeModel)


def test_new_units_get_close_forecasts_and_honest_intervals(model):
    cases = [cut(simulated(seed), 5 * (seed - 100)) for seed in range(100, 200)]
    days, low, high = np.array([astuple(model.predict(life))[:3] for life, _ in cases]).T
    truth = np.array([left for _, left in cases])
    assert np.sqrt(np.mean((days - truth) ** 2)) < 50
    assert 0.85 <= np.mean((low <= truth) & (truth <= high)) <= 0.99
    found = model.evaluation
    assert (found.lives, found.unfinished) == (20, 2)
    assert 0.8 < found.coverage < 0.97
    assert found.rmse_days < found.width_days < found.horizon_days


def test_a_new_unit_has_no_end_in_sight_or_a_distant_one(model):
    found = [model.predict(cut(life, life.ended_day - 100)[0]) for life in map(simulated, range(50, 70))]
    assert None in found
    assert all(one.days > 450 for one in found if one)


def test_a_unit_that_runs_twice_as_hard_has_half_the_days_and_the_same_hours(model):
    life, _ = cut(simulated(50), 200)
    usual, busy = model.predict(life), model.predict(replace(life, days=life.days / 2))
    assert usual.counter == pytest.approx(HOURS_A_DAY * usual.days)
    assert (busy.days, busy.counter) == pytest.approx((usual.days / 2, usual.counter), rel=0.05)
    uncounted = model.predict(replace(life, counter=None))
    assert (uncounted.days, uncounted.counter) == (pytest.approx(usual.days), None)


def test_holes_and_glitches_do_not_upset_a_forecast(model):
    life, _ = cut(simulated(50), 150)
    usual = model.predict(life)
    life.values[-1, 1], life.values[-3, 2], life.values[-2, 0], life.counter[4] = (
        99999,
        np.nan,
        np.nan,
        np.nan,
    )
    assert model.predict(life).days == pytest.approx(usual.days, abs=25)
    assert model.predict(replace(life, values=np.full_like(life.values, np.nan))) is None


def test_too_few_failures_give_no_model():
    lives = [simulated(seed) for seed in range(LEAST_FAILURES)]
    assert fit_life([*lives[1:], cut(lives[0], 10)[0]], NAMES, ["load"]) is None
    assert fit_life([replace(life, unit="E") for life in lives], NAMES, ["load"]) is None
    assert fit_life([replace(life, values=np.ones_like(life.values)) for life in lives], NAMES, []) is None


def test_bad_lives_are_refused(model):
    life = simulated(0)
    with pytest.raises(PumpflowError, match="E0 needs readings that are dated and in time order"):
        replace(life, days=life.days[::-1])
    with pytest.raises(PumpflowError, match="E0 needs the columns load, EGT"):
        model.predict(replace(life, values=life.values[:, :2]))


def test_a_forecast_loads_no_learning_library():
    code = "import sys, pumpflow.learn.life.model, pumpflow.learn.life.extrapolation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "scipy", "pandas", "numba"} & set(loaded.split())
