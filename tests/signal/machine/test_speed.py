import numpy as np
import pytest

from pumpflow.readers.recording import Recording
from pumpflow.settings.machine import Machine
from pumpflow.signal.machine.speed import rpm_in_name, split_speed
from tests.rig import Rig


@pytest.mark.parametrize(
    ("name", "rpm"),
    [
        ("2027-01-04_1480rpm.wav", 1480),
        ("900 RPM/a_1480.5rpm.csv", 1480.5),
        ("900rpm/a.csv", 900),
        ("rpm=1200_2027-01-04.csv", 1200),
        ("pump_3_rpm1200.csv", 1200),
        ("rpm_2027-01-04.csv", None),
        ("a_1480.wav", None),
    ],
)
def test_the_speed_in_a_name(name, rpm):
    assert rpm_in_name(name) == rpm


def test_speed_channels_are_taken_out_and_vibration_stays():
    channels = ("Motor speed", "speed", "high speed shaft", "n", "ch 4")
    recording = Recording(channels, (None, "mm/s", None, "r/min", "V"), np.arange(10.0).reshape(5, 2), 1000)
    rest, tachometer = split_speed(recording, Machine(tachometer="CH4"))
    assert rest.channels == ("speed", "high speed shaft")
    assert rest.values.tolist() == [[2, 3], [4, 5]]
    assert tachometer.name == "ch 4"


def test_each_source_of_speed_comes_before_the_next():
    rig, machine = Rig(1200), Machine(rpm=1000)
    noise = rig.noise()
    speeds = [
        rig.examine(machine, noise, name="1100rpm.wav", tacho=rig.pulses()).speed,
        rig.examine(machine, noise, name="1100rpm.wav", rpm=rig.rpm - 50).speed,
        rig.examine(machine, noise, name="1100rpm.wav").speed,
        rig.examine(machine, noise).speed,
    ]
    assert [speed.rpm for speed in speeds] == pytest.approx([1200, 1150, 1100, 1000], abs=0.5)
    sources = ["the channel 'tacho'", "the channel 'rpm'", "the file's name", "the settings"]
    assert [speed.source for speed in speeds] == sources


def test_a_tachometer_may_have_many_pulses_and_lose_one():
    rig = Rig(1234)
    pulses = rig.pulses(6)
    pulses[np.abs(rig.revolutions * 6 - 99.6) < 0.3] = 0
    speed = rig.examine(Machine(tachometer={"channel": "key", "pulses": 6}), rig.noise(), key=pulses).speed
    assert speed.rpm == pytest.approx(1234, abs=0.2)


def test_a_speed_of_zero_stands_but_a_dead_tachometer_does_not():
    rig, machine = Rig(), Machine(rpm=1480)
    standing = rig.examine(machine, rig.noise(), rpm=rig.noise(0.3))
    assert (standing.speed.rpm, standing.channels[0].findings) == (0, ())
    dead = rig.examine(machine, rig.noise(), tacho=rig.noise(0.01)).speed
    assert (dead.rpm, dead.source) == (1480, "the settings (the channel 'tacho' shows no speed)")


@pytest.mark.parametrize("stated", [1030, 1200, [900, 1550]])
def test_the_signal_refines_the_speed_and_a_bearing_does_not_mislead_it(stated):
    rig = Rig(1111)
    speed = rig.examine(Machine(rpm=stated), rig.running() + rig.knocks(3.585, 0.3, jitter=0)).speed
    assert speed.rpm == pytest.approx(1111, abs=1.5)


def test_no_speed_is_made_up():
    rig = Rig(930)
    hum = rig.noise() + sum(rig.tone(50 * n, 0.05) for n in (1, 2, 3))
    assert rig.examine(Machine(rpm=[900, 3100]), hum).speed.rpm is None
    far_off = rig.examine(Machine(rpm=1480, pistons=7), rig.running() + rig.order(7, 0.05)).speed
    assert (far_off.rpm, far_off.source) == (
        None,
        "the signal shows 930 r/min, not the 1,480 of the settings",
    )
