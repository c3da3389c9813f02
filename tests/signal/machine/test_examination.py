import numpy as np
import pytest

from pumpflow.readers.recording import Recording
from pumpflow.settings.machine import Machine
from pumpflow.signal.machine.examination import examine, expected_frequencies, order_spectra
from tests.rig import BEARING, Rig

MACHINE = Machine(rpm=1480, pistons=7, bearings=[BEARING])


def velocity(rig, signal, unit="g"):
    return rig.examine(Machine(), signal, unit=unit).channels[0].velocity_mm_s


@pytest.mark.parametrize(
    ("unit", "per_mm_s"), [("g", 100 * np.pi / 9806.65), ("in/s", 1 / 25.4), ("µm", 10 / np.pi)]
)
@pytest.mark.parametrize("seconds", [0.3, 2])
def test_the_velocity_of_a_tone_at_50_hz(unit, per_mm_s, seconds):
    rig = Rig(seconds=seconds)
    signal = per_mm_s * (rig.tone(50, 7 * 2**0.5) + rig.tone(3000, 5) + 100)
    assert velocity(rig, signal, unit) == pytest.approx(7, rel=0.01)


def test_no_velocity_without_a_unit_of_motion_or_from_a_short_record():
    rig, short = Rig(), Rig(seconds=0.1)
    assert np.isnan([velocity(rig, rig.noise(), None), velocity(rig, rig.noise(), "V")]).all()
    assert np.isnan(velocity(short, short.noise()))


@pytest.mark.parametrize("seed", range(4))
def test_drift_does_not_pass_for_velocity(seed):
    rig = Rig(seconds=2, seed=seed)
    drift = np.cumsum(rig.noise(0.01)) + 3 * np.exp(-2 * rig.t)  # about 7 mm/s if it were integrated
    assert velocity(rig, rig.noise() + drift) < 3
    assert velocity(rig, rig.noise() + drift + rig.order_mm_s(1, 18)) == pytest.approx(18, rel=0.15)


def test_every_candidate_is_measured_and_scale_changes_only_sizes():
    rig = Rig()
    signal = rig.running() + rig.fault("inner race", 0.2)
    small, large = rig.examine(MACHINE, 1e-9 * signal, 1e9 * signal).channels
    assert {*BEARING.orders, "piston", "unbalance", "knocking"} <= {f.fault for f in small.findings}
    found = small.finding("inner race")
    assert (found.order, found.harmonics, found.sidebands) == (pytest.approx(4.946, abs=0.01), 5, 6)
    assert large.finding("inner race").family_db == pytest.approx(found.family_db, abs=0.1)
    assert large.finding("inner race").rms == pytest.approx(1e18 * found.rms, rel=0.01)


def test_only_the_middle_of_the_usable_stretch_is_read():
    rig = Rig(seconds=5)
    values = np.full((2, 3_000_000), np.nan, np.float32)
    values[0, 970_000:1_030_000] = rig.running() + rig.fault("outer race", 0.2)
    recording = Recording(("a", "b"), ("g", "g"), values, rig.rate)
    sound, dead = examine(recording, MACHINE, "", [slice(0, 2_000_000), slice(0, 0)]).channels
    assert sound.finding("outer race").harmonics == 5
    assert (dead.findings, dead.complete) == ((), False)


def test_order_spectra_put_a_run_ups_lines_at_their_orders():
    rig = Rig(900, to_rpm=1500)
    signal = rig.noise() + rig.order(7, 0.1) + rig.fault("outer race", 0.2)
    orders = np.arange(0.45, 100, 0.1)
    (found,) = order_spectra(rig.recording(signal, tacho=rig.pulses()), Machine(), "", [slice(None)], orders)
    assert orders[found.rms.argmax()] == pytest.approx(6.95)
    assert found.rms.max() == pytest.approx(0.1 / 2**0.5, rel=0.06)
    assert orders[found.envelope_prominence[:45].argmax()] == pytest.approx(3.05)
    assert order_spectra(rig.recording(signal), Machine(), "", [slice(None)], orders) == [None]


def test_expected_frequencies():
    hz = {line.fault: line.hz for line in expected_frequencies(MACHINE, 1500)}
    assert (hz["shaft"], hz["piston"], hz["outer race"]) == pytest.approx((25, 175, 76.36), abs=0.01)
