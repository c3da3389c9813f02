import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pumpflow.health import thresholds
from pumpflow.health.judge import hold

SIGNS = {"-": -1, ".": 0, "w": 1, "i": 2, "A": 3}
MODEL, LIMIT = thresholds.INFERRED["vibration"], thresholds.MEASURED["vibration"]
SAID = st.text("-.wiA", min_size=1, max_size=40)
PATIENCE = st.sampled_from([MODEL, LIMIT, thresholds.ACCUMULATED, thresholds.INFERRED["snapshot"]])
seeded = settings(derandomize=True, max_examples=150, deadline=None)


def held(said, patience):
    levels, _ = hold(np.array([SIGNS[sign] for sign in said], np.int8), patience)
    return "".join(".wiA"[level] for level in levels)


@pytest.mark.parametrize(
    ("patience", "said", "levels"),
    [
        (MODEL, "..A....", "..w...."),
        (MODEL, "..AA", "..wA"),
        (MODEL, ".A.A", ".w.A"),
        (MODEL, ".Ai", ".wi"),
        (MODEL, "AAiii", "wAAAA"),
        (MODEL, "AA..A.", "wAAAAA"),
        (MODEL, "AA.....", "wAAAw.."),
        (MODEL, "AA-----", "wAAAAAA"),
        (MODEL, "AAwww", "wAAAA"),
        (MODEL, "--", ".."),
        (LIMIT, ".A", ".i"),
        (LIMIT, ".i", ".w"),
        (thresholds.ACCUMULATED, ".wiAi-w.", ".wiAAAw."),
    ],
)
def test_what_a_witness_holds(patience, said, levels):
    assert held(said, patience) == levels


def test_a_warning_begins_at_the_first_bad_reading_since_health():
    _, began = hold(np.array([SIGNS[sign] for sign in "A...-.A.A-A"], np.int8), MODEL)
    assert began[-1] == 6


@seeded
@given(SAID, SAID, PATIENCE)
def test_no_later_reading_changes_an_earlier_level(first, then, patience):
    assert held(first + then, patience).startswith(held(first, patience))


@seeded
@given(SAID, st.text("-iA", min_size=1), PATIENCE)
def test_nothing_but_health_lowers_a_warning(first, then, patience):
    levels = [SIGNS[sign] for sign in held(first + then, patience)[len(first) - 1 :]]
    assert levels == sorted(levels)
