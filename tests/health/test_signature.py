"""The signature witness on simulated machines."""

import numpy as np
import pytest

from pumpflow.health import signature
from pumpflow.health.symptoms import Severity
from pumpflow.settings.machine import Machine
from tests.rig import BEARING, Rig

MACHINE = Machine(rpm=1480, bearings=[BEARING])


def verdict(examination):
    testimony = signature.testify([examination])
    return testimony.severity[0], [symptom.fault for symptom in testimony.symptoms.get(0, ())]


@pytest.mark.parametrize("fault", BEARING.orders)
@pytest.mark.parametrize("rpm", [1380, 1590])
def test_each_part_is_named_though_the_stated_speed_is_off(fault, rpm):
    rig = Rig(rpm, seconds=4)
    severity, faults = verdict(
        rig.examine(MACHINE, rig.running() + rig.fault(fault, 0.6 if fault == "cage" else 0.2))
    )
    assert severity >= Severity.INSPECT
    assert faults == [fault]


@pytest.mark.parametrize(("fault", "peak"), [("outer race", 0.025), ("inner race", 0.045), (None, 0)])
def test_faint_wear_is_told_from_tones_that_beat_at_its_rate(fault, peak):
    rig = Rig(rate=64_000, seconds=4, wander=0.001)
    signal = rig.running() + (rig.fault(fault, peak, hz=9000) if fault else 0)
    for hz, order in zip((2000, 8500, 15_000, 21_000), BEARING.orders.values(), strict=True):
        signal += rig.tone(hz, 0.1) + rig.tone(hz + order * 1480 / 60, 0.1)
    assert verdict(rig.examine(MACHINE, signal))[1] == ([fault] if fault else [])


def test_a_ball_that_knocks_in_bursts_is_named():
    rig = Rig(seconds=4)
    machine = Machine(rpm=1480, bearings=[{"bpfo": 3.585, "bpfi": 5.415, "bsf": 2.357}])
    knocks = sum(
        rig.knocks(4.714, 0.2, sizes=lambda at, start=start: (start < at) & (at < start + 1))
        for start in np.arange(0, 96, 2.0) + rig.random.uniform(0, 1, 48)
    )
    assert verdict(rig.examine(machine, rig.running() + knocks))[1] == ["rolling element"]


HARMLESS = {
    "one blow": lambda r: (
        r.running() + np.exp(-20 * abs(r.t - 1)) * (r.t > 1) * (r.tone(900, 3) + r.tone(1000, 2))
    ),
    "a late start": lambda r: r.running() * (r.t > 2.4) + r.noise(1e-4),
    "random knocks": lambda r: r.running() + r.knocks(4, 0.5, jitter=2),
    "five vanes": lambda r: r.running() + r.noise(0.05) * np.sin(5 * np.pi * r.revolutions) ** 4,
    "pure tones": lambda r: r.tone(1000, 1) + r.tone(1075.3, 1) + r.tone(1150.6, 1),
    "mains pulsing": lambda r: r.running() + r.noise(0.1) * np.sin(2 * np.pi * 50.04 * r.t) ** 8,
    "a rounded tone": lambda r: np.round(r.tone(24.67, 127)) / 2**15,
    "mild unbalance": lambda r: r.running() + r.order_mm_s(1, 3) + r.order_mm_s(2, 2),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_sound_machine_has_no_symptom(name):
    for seed in range(3):
        rig = Rig(seed=seed)
        assert verdict(rig.examine(MACHINE, HARMLESS[name](rig)))[1] == []


def test_faint_lines_of_both_races_name_neither():
    rig = Rig()
    signal = rig.running() + rig.fault("outer race", 0.027) + rig.fault("inner race", 0.04, hz=5000)
    assert verdict(rig.examine(MACHINE, signal)) == (Severity.WATCH, [None])


@pytest.mark.parametrize("source", ["tacho", "rpm", "the signal"])
@pytest.mark.parametrize("peak", [0, 0.15])
def test_a_run_up(source, peak):
    rig = Rig(900, to_rpm=1500, seconds=4)
    channels = {"tacho": {"tacho": rig.pulses()}, "rpm": {"rpm": 1.03 * rig.rpm}}.get(source, {})
    machine = Machine(rpm=[850, 1600], pistons=7, bearings=[BEARING])
    examination = rig.examine(
        machine, rig.running() + rig.order(7, 0.05) + rig.fault("inner race", peak), **channels
    )
    assert examination.speed.rpm == pytest.approx(1200, rel=0.005)
    severity, faults = verdict(examination)
    assert faults == ["inner race"] if peak else severity == Severity.HEALTHY


def test_the_loudest_channel_leads_even_where_another_is_clearer():
    rig = Rig()
    knocks = rig.fault("outer race", 0.3)
    machine = Machine(rpm=1480, bearings=[BEARING.model_copy(update={"name": "drive end"})])
    examination = rig.examine(machine, 0.1 * (rig.running() + knocks), 3 * rig.running() + knocks)
    first, second = signature.testify([examination]).symptoms[0]
    assert (first.channel, second.channel) == ("acc 2", "acc 1")
    assert first.text.startswith(
        "outer race (drive end): knocks at 3.05 × shaft speed (75.3 Hz) with 4 harmonics"
    )


def test_without_a_speed_only_strong_knocking_is_a_symptom():
    rig, machine = Rig(), Machine(bearings=[BEARING])
    assert verdict(rig.examine(machine, rig.running())) == (Severity.ABSTAINS, [])
    assert verdict(rig.examine(machine, rig.running() + rig.fault("outer race", 0.3))) == (
        Severity.INSPECT,
        [None],
    )


def test_health_needs_every_channel_and_a_record_long_enough():
    rig, short = Rig(), Rig(seconds=0.09)
    assert verdict(rig.examine(MACHINE, rig.running()))[0] == Severity.HEALTHY
    assert verdict(rig.examine(MACHINE, rig.running(), 0 * rig.t))[0] == Severity.ABSTAINS
    assert verdict(short.examine(MACHINE, short.running()))[0] == Severity.ABSTAINS


@pytest.mark.parametrize(
    ("mm_s", "expected"),
    [
        ({1: 18, 2: 1}, (Severity.ALARM, ["unbalance"])),
        ({1: 3, 2: 6}, (Severity.INSPECT, ["misalignment"])),
        ({1: 4, **dict.fromkeys(range(2, 11), 1.5)}, (Severity.INSPECT, ["looseness"])),
        ({1: 1, 6: 7}, (Severity.INSPECT, ["vane pass"])),
        ({1: 6, 2: 4.5}, (Severity.HEALTHY, [])),
        ({1: 1, 6: 3}, (Severity.HEALTHY, [])),
    ],
)
def test_a_high_velocity_is_named_after_the_lines_that_make_it(mm_s, expected):
    rig, machine = Rig(), Machine(rpm=1480, vanes=6)
    signal = rig.noise() + sum(rig.order_mm_s(order, rms) for order, rms in mm_s.items())
    assert verdict(rig.examine(machine, signal)) == expected
    assert verdict(rig.examine(machine, signal, unit=None))[1] == []


@pytest.mark.parametrize(("key", "count", "fault"), [("pistons", 7, "piston"), ("teeth", 23, "gear mesh")])
def test_even_pistons_and_teeth_are_no_fault_but_an_odd_one_is(key, count, fault):
    rig, machine = Rig(), Machine(rpm=1480, **{key: count})
    hum = rig.order(count, 0.03)
    even = rig.running() + hum + rig.knocks(count, 0.2, jitter=0)
    assert verdict(rig.examine(machine, even)) == (Severity.HEALTHY, [])
    odd = even + rig.knocks(1, 1.5, jitter=0.001) + 12 * hum * (rig.revolutions % 1 < 0.15)
    assert verdict(rig.examine(machine, odd, unit=None))[1] == [fault]
