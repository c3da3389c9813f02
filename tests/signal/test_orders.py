"""The features in orders among a simulated recording's measures."""

import numpy as np
import pytest

from pumpflow.settings.keys import EEMDOptions
from pumpflow.settings.machine import Machine
from pumpflow.settings.reading import Layout, ReadOptions
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.groups import in_orders, in_words
from pumpflow.signal.features.orders import without_stale_orders
from pumpflow.signal.measures import measure
from tests.rig import BEARING, Rig

MACHINE = Machine(pistons=7, bearings=[BEARING])
LAYOUT = Layout(channels=("x",), measured_in=("g",), rate_hz=12_000)
SPEC = Spec(
    kind="vibration",
    read_options=ReadOptions(),
    layout=LAYOUT,
    window_s=0.5,
    eemd=EEMDOptions(),
    recipe="auto",
)


def measured(rpm=1480, seconds=4, name="{}rpm.wav", unit="g", gain=1):
    rig = Rig(rpm, seconds=seconds)
    signal = rig.running() + rig.order(7, 0.1) + rig.fault("outer race", 0.2)
    return measure(rig.recording(gain * signal, unit=unit), SPEC, MACHINE, name.format(rpm))


@pytest.mark.parametrize("how", [{}, {"rpm": 900}, {"seconds": 1}, {"unit": "m/s²", "gain": 9.80665}])
def test_they_depend_on_neither_speed_nor_length_nor_unit(how):
    measures = measured(**how)
    found = dict(zip(measures.names, measures.values[0], strict=True))
    assert found["x__outer_race_evidence"] > 0.9
    assert found["x__envelope_order_3.08_db"] > found["x__envelope_order_4.36_db"] + 12
    assert found["x__order_7_db"] == pytest.approx(20 * np.log10(0.1 / 2**0.5), abs=0.2)
    assert found["x__piston_tones_db"] > found["x__piston_sidebands_db"] + 15


def test_there_are_none_without_a_speed():
    assert not any(map(in_orders, measured(name="a.wav").names))


def test_those_of_another_description_are_not_used():
    measures = measured()
    lenient = MACHINE.model_copy(update={"severity_class": "IV"})
    np.testing.assert_array_equal(without_stale_orders(measures, lenient).values, measures.values)
    left = without_stale_orders(measures, Machine(pistons=9, bearings=[BEARING])).values[0]
    assert list(np.isnan(left) & ~np.isnan(measures.values[0])) == list(map(in_orders, measures.names))


def test_their_names_in_words():
    assert in_words("acc_1__inner_race_lines_db") == "clarity of inner race lines on acc_1"
    assert in_words("x__envelope_order_3.08_db") == "envelope line near 3.08 × shaft speed on x"
