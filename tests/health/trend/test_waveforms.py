from dataclasses import replace

import numpy as np
import pytest

from pumpflow.health.trend.witness import follow
from tests.health.trend.points import first_symptom, letters, marked, position, pump, runs, warned

FAULT = {"knock": 0.3}


def said(*channels, **how):
    return letters(follow(pump(*channels, **how), 10))


def test_a_healthy_pump_is_vouched_for_from_its_tenth_reading():
    trend = follow(pump(runs(200)), 10)
    assert letters(trend) == "-" * 9 + "." * 191
    assert trend.in_baseline.all()
    assert abs(trend.deviations[1:]).max() < 1


def test_a_fault_is_described_dated_and_not_learnt():
    series = pump(runs(20) + runs(40, **FAULT))
    trend = follow(series, 10)
    assert letters(trend)[19:22] == ".wA"
    assert warned(trend)[21:].all()
    assert trend.departed.tolist() == (~trend.in_baseline).tolist() == [False] * 20 + [True] * 40
    symptom = first_symptom(trend)
    assert symptom.text.startswith("1 to 1.4 kHz up 1")
    assert symptom.text.endswith("not growing fast")
    assert position(series, symptom.since) == 20


def test_a_fault_is_accused_while_learning():
    trend = follow(pump(runs(5) + runs(20, **FAULT)), 10)
    assert warned(trend)[7:].all()
    assert not trend.in_baseline[5:].any()


@pytest.mark.parametrize("healthy", [4, 12, 150])
def test_twice_as_loud_is_a_departure_by_the_third_reading(healthy):
    trend = follow(pump(runs(healthy) + runs(3, gain=2)), 10)
    assert warned(trend)[-1]
    assert trend.deviations[-1, 0] == pytest.approx(6, abs=0.6)


def test_a_single_knock_is_only_watched():
    assert said(runs(20) + runs(1, knock=2) + runs(5))[19:] == ".w....."


def test_a_fault_that_comes_and_goes_holds_its_warning():
    assert set(said(runs(20) + runs(30, knock=np.arange(30) % 2 * 0.3))[32:]) <= set("IA")


def test_growing_damage_reaches_alarm_at_the_nearest_channel():
    knocks = np.geomspace(0.02, 2, 30)
    trend = follow(pump(runs(30) + runs(30, knock=knocks / 4), runs(30) + runs(30, knock=knocks)), 10)
    assert letters(trend)[-1] == "A"
    assert [symptom.channel for symptom in trend.testimony.symptoms[59]] == ["channel 2", "channel 1"]
    assert first_symptom(trend).text.endswith("still rising")
    assert (np.diff(trend.testimony.strength[44::5]) > 0).all()


@pytest.mark.parametrize("creep", [{"gain": np.geomspace(1, 2.5, 400)}, {"knock": np.linspace(0, 0.1, 400)}])
def test_a_slow_creep_does_not_drag_the_baseline_along(creep):
    assert warned(follow(pump(runs(400, **creep)), 10))[-80:].all()


def test_the_baseline_follows_running_in_and_sees_the_next_rise():
    levels = said(runs(60, gain=np.geomspace(1, 0.4, 60)) + runs(40, gain=0.4) + runs(4, gain=0.9))
    assert set(levels[9:100]) == {"."}
    assert levels[-1] == "I"


def test_a_repair_clears_but_a_lull_does_not():
    levels = said(runs(20) + runs(10, **FAULT) + runs(4) + runs(10, **FAULT) + runs(12))
    assert set(levels[21:48]) <= set("IA")
    assert levels[-4:] == "...."


@pytest.mark.parametrize("speed_known", [False, True])
@pytest.mark.parametrize(("before", "after"), [(1480, 1150), (1150, 1480), (1480, 900), (1000, 1400)])
def test_a_new_speed_is_no_fault_and_hides_none(before, after, speed_known):
    history = runs(20, rpm=before) + runs(40, rpm=after) + runs(10, rpm=before)
    assert not set(said(history, speed_known=speed_known)) & set("IA")
    assert said(history[:20] + runs(3, rpm=after, **FAULT), speed_known=speed_known)[-1] in "IA"


def test_a_known_speed_may_change_with_every_reading():
    speeds = np.random.default_rng(1).uniform(500, 1550, 120)
    levels = said(runs(100, rpm=speeds[:100]) + runs(20, rpm=speeds[100:], **FAULT), speed_known=True)
    assert not set(levels[:100]) & set("IA")
    assert set(levels[103:]) <= set("IA")


@pytest.mark.parametrize("speed_known", [False, True])
def test_slowing_down_clears_nothing(speed_known):
    history = runs(120) + runs(5, knock=0.06) + runs(30, knock=0.06, rpm=1000)
    assert set(said(history, speed_known=speed_known)[124:]) <= set("IA")


@pytest.mark.parametrize("rate_hz", [3600, 16000])
def test_another_logger_is_no_fault_and_blinds_nothing(rate_hz):
    history = runs(20, rate_hz=8000) + runs(20, rate_hz=rate_hz)
    assert set(said(history)[9:]) == {"."}
    assert said(history[:20] + runs(3, rate_hz=rate_hz, **FAULT))[-1] in "IA"


def test_a_logger_too_slow_for_the_fault_clears_nothing():
    series = pump(runs(20) + runs(5, **FAULT) + runs(20, rate_hz=1000))
    trend = follow(series, 10)
    assert warned(trend)[21:].all()
    assert position(series, first_symptom(trend).since) == 20


def test_a_lost_channel_clears_nothing_and_a_new_one_is_learnt():
    series = pump(runs(60), runs(40) + runs(20, **FAULT))
    values = series.values.copy()
    values[:15, values.shape[1] // 2 :] = values[45:, values.shape[1] // 2 :] = np.nan
    trend = follow(replace(series, values=values), 10)
    assert warned(trend).tolist() == [False] * 41 + [True] * 19
    assert "cannot show" in first_symptom(trend).text


@pytest.mark.parametrize("vouched", [slice(25, 26), slice(0, 28)])
def test_a_departure_that_was_vouched_for_is_not_raised_again(vouched):
    history = runs(20) + runs(20, gain=2) + runs(30) + runs(10, gain=2) + runs(3, gain=2, **FAULT)
    levels = letters(follow(marked(pump(history), vouched=vouched), 10))
    assert set(levels[25:80]) == {"."}
    assert levels[-1] in "IA"


def test_doubtful_readings_accuse_but_neither_clear_nor_teach():
    trend = follow(marked(pump(runs(20) + runs(3, **FAULT) + runs(20)), doubtful=slice(15, None)), 10)
    assert letters(trend)[15:20] == "-----"
    assert warned(trend)[22:].all()
    assert not trend.in_baseline[15:].any()


def test_a_large_speed_up_is_told_from_damage_by_its_moved_tones():
    faster = {"rpm": 1800, "gain": 1.5}
    assert set(said(runs(20, rpm=1000) + runs(10, **faster))[9:]) == {"."}
    assert said(runs(20, rpm=1000) + runs(3, **faster, **FAULT))[-1] in "IA"
