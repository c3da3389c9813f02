import pytest

from pumpflow.health.judge import Level
from pumpflow.health.promotion import Shift, disruptive, unfit

STAYS = Shift("ok", Level.OK, Level.OK, "", named=False)


def flips(label="", named=True):
    return Shift("P-9", Level.OK, Level.ALARM if named else Level.INSPECT, label, named)


@pytest.mark.parametrize(
    ("readings", "score", "chance", "objection"),
    [
        ({"normal": 9, "worn": 1}, 0.9, 0.7, ""),
        ({"normal": 9}, None, None, ""),
        ({"normal": 1, "worn": 1}, 1.0, 0.7, "only 2 readings"),
        ({"normal": 9, "worn": 9}, 0.6, 0.7, "chance"),
        ({"normal": 9, "worn": 1}, None, None, "too little"),
        ({"worn": 9}, None, None, "no healthy"),
    ],
)
def test_a_model_must_have_shown_something(readings, score, chance, objection):
    found = unfit(readings, score, chance)
    assert objection in found
    assert bool(found) == bool(objection)


@pytest.mark.parametrize(
    ("shifts", "replaces_labelled", "stops"),
    [
        ([STAYS] * 9 + [flips()], True, False),
        ([STAYS] * 2 + [flips()], True, True),
        ([STAYS] * 9 + [flips("normal")], True, True),
        ([STAYS] * 2 + [flips("worn")] * 2, True, False),
        ([flips("worn")] * 2, True, True),
        ([STAYS, Shift("P-9", Level.ALARM, Level.OK, "", named=False)], True, True),
        ([STAYS, Shift("P-9", Level.ALARM, Level.OK, "normal", named=False)], True, False),
        ([STAYS] + [flips()] * 3, False, False),
        ([STAYS] + [flips(named=False)] * 3, False, True),
    ],
)
def test_a_model_may_change_only_the_levels_that_its_labels_explain(shifts, replaces_labelled, stops):
    assert ("P-9" in disruptive(shifts, replaces_labelled)) == stops
