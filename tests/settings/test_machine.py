import pytest
from pydantic import ValidationError

from pumpflow.settings.machine import Bearing, Limit, Machine


def test_a_6205_has_its_published_orders():
    orders = Bearing(balls=9, ball_mm=7.94, pitch_mm=39.04).orders
    published = {"outer race": 3.5848, "inner race": 5.4152, "rolling element": 4.7135, "cage": 0.3983}
    assert orders == pytest.approx(published, abs=5e-4)
    assert Bearing(bpfo=3.5848, bpfi=5.4152, bsf=2.3567).orders == pytest.approx(published, abs=5e-4)
    assert Bearing(bpfo=3.1).orders == {"outer race": 3.1}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"rpm": 0}, "between 1 and"),
        ({"rpm": float("nan")}, "between 1 and"),
        ({"rpm": [1550, 900]}, "lower speed"),
        ({"rpm": "fast"}, "a range such as"),
        ({"pistons": 1}, "greater than or equal to 2"),
        ({"piston": 7}, "did you mean 'pistons'"),
        ({"bearings": [{"balls": 9, "ball_mm": 39.04, "pitch_mm": 7.94}]}, "do not fit"),
        ({"bearings": [{"balls": 9}]}, "needs balls, ball_mm and pitch_mm"),
        ({"bearings": [{"balls": 9, "bpfo": 3.5}]}, "not both"),
        ({"bearings": [{"bpfo": 5.4, "bpfi": 3.6}]}, "swapped"),
    ],
)
def test_impossible_machines_are_refused(table, message):
    with pytest.raises(ValidationError, match=message):
        Machine(**table)


def test_a_unit_overrides_only_the_keys_that_it_states():
    fleet = Machine(rpm=[900, 1550], pistons=7, severity_class="I", tachometer="ch 4")
    unit = fleet.overridden_by(Machine(rpm=990))
    assert (unit.rpm, unit.pistons, unit.severity_class, unit.tachometer.channel) == (990, 7, "I", "ch 4")


def test_a_bearing_applies_at_its_own_point():
    machine = Machine(bearings=[{"bpfo": 3.1, "point": "motor-DE"}, {"bpfo": 4.1}])
    assert [bearing.bpfo for bearing in machine.at("Motor-DE").bearings] == [3.1, 4.1]
    assert [bearing.bpfo for bearing in machine.at("pump").bearings] == [4.1]


def test_limits():
    assert Limit.model_validate(7) == Limit(high=7)
    with pytest.raises(ValidationError, match="at least one"):
        Limit()
    with pytest.raises(ValidationError, match="must rise"):
        Limit(high=7, alarm_high=5)
