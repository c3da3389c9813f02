from dataclasses import replace

import numpy as np
import pytest

from pumpflow.health.trend.witness import follow
from tests.health.trend.points import (
    LEAK,
    first_symptom,
    letters,
    log,
    marked,
    position,
    rows,
    wandering,
    warned,
)


def test_a_healthy_log_is_vouched_for_from_its_thirtieth_row():
    trend = follow(log(rows(100)), 30)
    assert letters(trend) == "-" * 29 + "." * 71
    assert trend.in_baseline.all()


def test_white_noise_stays_quiet_however_long():
    assert not warned(follow(log(np.random.default_rng(0).normal(size=(200_000, 12))), 30)).any()


def test_wandering_and_heavy_tailed_sensors_stay_quiet():
    heavy = np.random.default_rng(0).standard_t(3, (3000, 3))
    assert not warned(follow(log(np.c_[wandering(3000, 3, 0.9), heavy] + 100), 30)).any()


def test_a_leak_is_measured_dated_and_cleared_by_its_repair():
    series = log(np.r_[rows(100), rows(60, 1) + LEAK, rows(40, 2)])
    trend = follow(series, 30)
    assert letters(trend)[99:103] == ".wwI"
    assert warned(trend)[102:165].all()
    assert letters(trend)[-10:] == "." * 10
    assert trend.deviations[159, :3] == pytest.approx(LEAK[:3], rel=0.1)
    symptoms = trend.testimony.symptoms[159]
    assert {(symptom.fault, symptom.channel) for symptom in symptoms} == {
        (None, name) for name in series.measures[:3]
    }
    assert 96 <= position(series, symptoms[0].since) <= 100
    assert trend.departed[100:160].all()


def test_a_leak_is_accused_while_learning():
    trend = follow(log(np.r_[rows(15), rows(40, 1) + LEAK]), 30)
    assert warned(trend)[19:].all()
    assert not trend.in_baseline[15:].any()


@pytest.mark.parametrize("count", [400, 20_000])
def test_a_slow_creep_does_not_drag_the_baseline_along(count):
    trend = follow(log(rows(count) + np.linspace(0, 0.5, count)[:, None] * LEAK), 30)
    assert warned(trend)[count // 2 :].all()
    assert trend.deviations[-1, 0] == pytest.approx(-3, abs=0.5)


@pytest.mark.parametrize("how", ["drifts", "jumps", "sticks", "rattles"])
def test_a_sensor_that_moves_alone_is_suspect(how):
    values = rows(300)
    flow = values[200:, 2]
    flow[:] = {
        "drifts": flow - np.linspace(0, 1.5, 100),
        "jumps": flow + 1,
        "sticks": 9,
        "rattles": 4 * flow - 27,
    }[how]
    trend = follow(log(values), 30)
    assert warned(trend)[250:].all()
    assert (first_symptom(trend).fault, first_symptom(trend).channel) == ("sensor", "flow")


def test_no_sensor_is_suspect_while_others_move_a_little():
    trend = follow(log(np.r_[rows(100), rows(60, 1) + np.array([0.6, 0.5, 1, 0])]), 30)
    assert (first_symptom(trend).fault, first_symptom(trend).channel) == (None, "flow")


def test_a_row_is_judged_on_the_sensors_that_it_has():
    values = np.r_[rows(100), rows(5, 1) + LEAK]
    values[90:, 3] = np.nan
    assert letters(follow(log(values), 30))[90:103] == "." * 10 + "wwI"


def test_losing_the_accused_sensor_clears_nothing():
    values = rows(200)
    values[80:100, 2] -= 1
    values[100:, 2] = np.nan
    assert warned(follow(log(values), 30))[82:].all()


@pytest.mark.parametrize("logged", [slice(600, None), slice(None, None, 10)])
def test_a_late_or_seldom_sensor_is_learnt(logged):
    values = rows(1000)
    values[900:, 2] -= 3
    values[np.setdiff1d(np.arange(1000), np.arange(1000)[logged]), 2] = np.nan
    trend = follow(log(values), 30)
    assert not warned(trend)[:900].any()
    assert warned(trend)[930:].all()


@pytest.mark.parametrize(
    ("glitch", "where"), [(-999, slice(0, 100, 3)), (0, [1, 20]), (65535, [0, 50]), (np.inf, [3])]
)
def test_glitches_neither_warn_nor_blind(glitch, where):
    values = rows(120)
    values[where, 2] = glitch
    values[100:, 2] -= 1
    assert warned(follow(log(values), 30)).tolist() == [False] * 102 + [True] * 18


def test_constant_and_coarse_sensors_may_step_but_not_leap():
    values = np.c_[
        rows(400), np.full(400, 21.61), np.round(391.5 + 0.2 * wandering(400, 1, 0.9)), np.zeros(400)
    ]
    values[200:, 4] = 21.6
    values[350:, 4] = 21.3
    assert warned(follow(log(values), 30)).tolist() == [False] * 352 + [True] * 48


def test_more_scatter_in_one_of_52_sensors_is_seen():
    values = wandering(900, 52, 0.3)
    values[700:, 7] *= 2.2
    trend = follow(log(values + 100), 30)
    assert not warned(trend)[:700].any()
    assert warned(trend)[800:].all()
    sensor, verb, ratio = first_symptom(trend).text.split()[:3]
    assert (sensor, verb, float(ratio)) == ("s7", "scatters", pytest.approx(2.2, rel=0.25))


@pytest.mark.parametrize(("related", "fault"), [(2, None), (5, "sensor")])
def test_a_broken_relation_is_seen_inside_each_sensor_s_range(related, fault):
    values = wandering(700, 6, 0, seed=1)
    values[:, :related] = wandering(700, 1, 0.8) + 0.1 * values[:, :related]
    values[600:, 1] += 0.8
    trend = follow(log(values + 100), 30)
    assert not warned(trend)[:600].any()
    assert warned(trend)[610:].all()
    assert first_symptom(trend).fault == fault
    assert "what the other sensors imply" in first_symptom(trend).text


def test_regimes_are_allowed_for_and_a_new_one_is_learnt():
    rng = np.random.default_rng(0)
    regime = np.r_[rng.integers(5, size=600), rng.integers(6, size=300)]
    settings, offsets = rng.uniform(0, 100, (6, 3)), rng.uniform(1, 3, (6, 4)) * [160, 45, 9, 2500]
    values = rows(900) + offsets[regime]
    values[850:] += LEAK / 2
    trend = follow(log(values, settings[regime] + rng.normal(0, 0.003, (900, 3))), 30)
    assert not warned(trend)[:850].any()
    assert set(letters(trend)[700:850]) == {"."}
    assert warned(trend)[860:].all()
    assert trend.deviations[-1, :3] == pytest.approx(LEAK[:3] / 2, rel=0.15)


def test_a_curved_response_to_load_is_allowed_for():
    load = np.random.default_rng(0).uniform(0.3, 1, (500, 1))
    values = rows(500) + load**3 * [100, 20, 5, 2000]
    values[450:] += LEAK / 2
    trend = follow(log(values, load), 30)
    assert not warned(trend)[:450].any()
    assert warned(trend)[460:].all()


@pytest.mark.parametrize("vouched", [slice(130, 131), slice(0, 140)])
def test_a_state_that_was_vouched_for_is_not_raised_again(vouched):
    values = rows(1200)
    values[100:900] += LEAK
    values[1150:] += 2.5 * LEAK
    trend = follow(marked(log(values), vouched=vouched), 30)
    assert not warned(trend)[130:1150].any()
    assert warned(trend)[1155:].all()


def test_vouching_for_a_repair_does_not_excuse_the_fault():
    values = rows(300)
    values[100:150] += LEAK
    values[250:] += LEAK
    trend = follow(marked(log(values), vouched=slice(150, 151)), 30)
    assert not warned(trend)[150:250].any()
    assert warned(trend)[252:].all()


def test_vouching_for_a_departure_while_learning_begins_the_baseline_again():
    trend = follow(marked(log(np.r_[rows(15), rows(100, 1) + LEAK]), vouched=slice(25, 26)), 30)
    assert warned(trend)[24]
    assert not warned(trend)[25:].any()
    assert letters(trend)[-1] == "."


def every(seconds, series):
    return replace(series, time=series.time[0] + np.arange(len(series.time)) * np.timedelta64(seconds, "s"))


@pytest.mark.parametrize("memory", [0.9, 0.99])
def test_wandering_sensors_seldom_warn_on_a_short_baseline(memory):
    logs = [log(wandering(2000, 4, memory, seed) + 100) for seed in range(10)]
    assert sum(warned(follow(each, 30)).any() for each in logs) <= 1


def test_a_step_in_a_wandering_sensor_warns_until_it_is_undone():
    values = wandering(900, 4, 0.99) + 100
    values[600:700, 0] += 6
    assert set(np.flatnonzero(warned(follow(log(values), 30)))) >= set(range(603, 700))
    assert not warned(follow(log(values), 30))[np.r_[:600, 720:900]].any()


@pytest.mark.parametrize("seconds", [10, 60, 600, 3600])
def test_a_daily_cycle_is_learnt_and_hides_no_leak(seconds):
    values = rows(5000)
    values[:, 1] += 5 * np.cos(2 * np.pi * np.arange(5000) * seconds / 86400)
    values[4900:] += LEAK
    assert warned(follow(every(seconds, log(values)), 30)).tolist() == [False] * 4902 + [True] * 98


def test_a_late_creep_is_not_learnt_beside_a_wandering_sensor():
    values = rows(6000)
    values[:, 1] += wandering(6000, 1, 0.99)[:, 0]
    values[2000:, 2] -= np.linspace(0, 0.5, 4000)
    trend = follow(log(values), 30)
    assert warned(trend)[4500:].all()
    assert first_symptom(trend).channel == "flow"


@pytest.mark.parametrize(("leak", "last"), [(0, "."), (1, "A")])
def test_a_warm_up_is_not_judged_but_the_warm_machine_is(leak, last):
    cold = np.exp(-np.arange(300) / 20)[:, None] * [4, -20, 0, 100]
    values = np.r_[rows(700), 0 * rows(50), rows(300, 1) + cold + leak * LEAK]
    said = letters(follow(every(60, log(values)), 30))
    assert set(said[750:780]) == {"-"}
    assert set(said[700:]) <= {"-", ".", last, "w" * leak, "I" * leak}
    assert said[-1] == last


def test_faulty_rows_among_vouched_ones_are_judged_by_themselves():
    faulty = np.random.default_rng(0).random(3000) < 0.15
    faulty[:100] = False
    trend = follow(marked(log(rows(3000) + faulty[:, None] * LEAK), vouched=~faulty), 30)
    third = faulty & np.roll(faulty, 1) & np.roll(faulty, 2)
    assert (trend.testimony.severity > 0).tolist() == faulty.tolist()
    assert warned(trend)[third].all()
    assert not warned(trend)[~np.roll(faulty, 1)].any()


def test_like_rows_share_symptoms_that_still_follow_the_size():
    values = rows(20_000)
    values[1000:, 0] -= np.linspace(5, 20, 19_000)
    symptoms = follow(log(values), 30).testimony.symptoms
    assert len({id(each) for each in symptoms.values()}) < 300
    for row in range(1100, 20_000, 500):
        assert float(symptoms[row][0].text.split()[1]) == pytest.approx(
            160 - values[row - 9 : row, 0].mean(), rel=0.2
        )
