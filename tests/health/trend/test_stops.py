import numpy as np
import pytest

from pumpflow.health.trend.witness import follow
from tests.health.trend.points import LEAK, letters, log, pump, rows, runs, warned

STANDING = {"gain": 0, "floor": 0.0005}


def standing_rows(count):
    return np.random.default_rng(1).normal([0.5, 25, 0, 8], [0.2, 0.4, 0.02, 2], (count, 4))


def test_a_stop_is_no_departure_and_is_not_learnt():
    trend = follow(pump(runs(20) + runs(30, **STANDING) + runs(5)), 10)
    assert letters(trend)[19:] == "." + "-" * 30 + "." * 5
    assert trend.stopped.tolist() == (~trend.in_baseline).tolist() == [False] * 20 + [True] * 30 + [False] * 5


def test_a_stop_clears_nothing():
    trend = follow(pump(runs(20) + runs(5, knock=0.3) + runs(30, **STANDING) + runs(1)), 10)
    assert letters(trend)[25:] == "-" * 30 + "I"


def test_a_stop_is_seen_through_the_hum_of_other_machines():
    assert follow(pump(runs(20) + runs(5, gain=0.03)), 10).stopped[20:].all()


def test_a_speed_of_zero_is_a_stop():
    trend = follow(pump(runs(5, rpm=0, floor=0.02) + runs(12), speed_known=True), 10)
    assert letters(trend) == "-" * 14 + "..."


def test_faint_noise_is_a_stop_from_the_first_reading():
    assert letters(follow(pump(runs(15, **STANDING) + runs(12)), 10)) == "-" * 24 + "..."


def test_a_faint_machine_is_not_stopped():
    assert not follow(pump(runs(15, gain=0.01)), 10).stopped.any()


def test_a_first_start_replaces_a_baseline_of_noise():
    trend = follow(pump(runs(6, gain=0, floor=0.5) + runs(15, gain=1000)), 10)
    assert letters(trend) == "------w" + "-" * 9 + "....."
    assert trend.departed[:7].all()


def test_violent_knocks_in_white_noise_are_no_start():
    noise = {"floor": 0.5, "gain": 1}
    assert warned(follow(pump(runs(20, **noise) + runs(20, knock=100, **noise)), 10))[21:].all()


def test_a_stop_in_a_log_is_no_departure_and_clears_nothing():
    trend = follow(log(np.r_[rows(60), standing_rows(50), rows(20) + LEAK, standing_rows(50), rows(1)]), 30)
    assert trend.stopped.sum() == 100
    assert letters(trend)[59:110] == "." + "-" * 50
    assert warned(trend)[-1]


@pytest.mark.parametrize("standing", [standing_rows(12), np.tile([0, 25.0, 0, 0], (12, 1))])
def test_a_log_may_begin_with_a_stop(standing):
    trend = follow(log(np.r_[standing, rows(60), rows(5) + LEAK]), 30)
    assert warned(trend).tolist() == [False] * 74 + [True] * 3


def test_a_burst_hose_is_no_stop():
    trend = follow(log(np.r_[rows(60), rows(5) * [0, 1, 0, 0.3]]), 30)
    assert letters(trend)[-3:] == "AAA"
