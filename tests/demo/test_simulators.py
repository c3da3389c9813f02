import numpy as np
import pytest
from scipy.stats import kurtosis

from pumpflow.demo.engine import Engine
from pumpflow.demo.papers import ENGINE_ROWS, SLIPPER, VALVE_PLATE
from pumpflow.demo.pump import Pump
from pumpflow.settings.base import NORMAL


def records(label, severity=1.0):
    rng = np.random.default_rng(0)
    pump = Pump.draw(rng)
    return np.array([pump.record(label, severity, rng) for _ in range(20)])


def spectrum(x):
    """A line every 2 Hz."""
    return np.abs(np.fft.rfft(x - x.mean(axis=1, keepdims=True))).mean(axis=0)


def test_a_healthy_pump_hums_at_its_piston_frequency():
    healthy = records(NORMAL)
    assert healthy.shape == (20, 500)
    assert 5e-4 < healthy.std() < 2e-3
    assert 2 * spectrum(healthy).argmax() == pytest.approx(7 * 528 / 60, abs=2)


def test_a_loose_slipper_strikes_once_a_turn():
    loose = records(SLIPPER)
    assert kurtosis(loose, axis=1).min() > 3 > kurtosis(records(NORMAL), axis=1).max()
    power = loose**2 - np.mean(loose**2)
    lags = np.arange(30, 170)
    echo = [np.vdot(power[:, lag:], power[:, :-lag]) for lag in lags]
    assert lags[np.argmax(echo)] == pytest.approx(1000 * 60 / 528, abs=3)


def test_valve_plate_wear_raises_the_ripples_harmonics():
    second = [spectrum(records(VALVE_PLATE, severity))[60:64].max() for severity in (0, 0.5, 1)]
    assert second[0] < 0.8 * second[1] < 0.64 * second[2]
    np.testing.assert_array_equal(records(VALVE_PLATE, 0), records(NORMAL))


@pytest.mark.parametrize("label", ENGINE_ROWS)
def test_engine_faults_are_centred_on_the_printed_rows(label):
    rng = np.random.default_rng(0)
    rows = np.array([Engine.draw(rng).snapshot(label, rng) for _ in range(1000)])
    assert (np.abs(rows.mean(axis=0) - np.mean(ENGINE_ROWS[label], axis=0)) < 0.15 * rows.std(axis=0)).all()
