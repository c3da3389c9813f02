import numpy as np
import pytest

from pumpflow.health import limits
from pumpflow.settings.machine import Limit


def test_velocity_is_judged_by_its_zone():
    values = np.array([[1.0], [4.5], [4.504], [18], [np.nan]])
    said = limits.testify(values, ["velocity_mm_s"], ["x"], {}, "III")
    assert said.severity.tolist() == [0, 0, 2, 3, -1]
    assert said.strength[3] == pytest.approx(4)
    assert said.symptoms[2][0].text == "4.504 mm/s, zone C of ISO 10816 class III (above 4.5 mm/s)"
    assert said.symptoms[3][0].text == "18 mm/s, zone D of ISO 10816 class III (above 11.2 mm/s)"
    assert limits.testify(values, ["velocity_mm_s"], ["x"], {}, "I").severity.tolist() == [0, 2, 3, 3, -1]


def test_a_channels_own_limit_comes_first_and_replaces_the_zones():
    own = {"Crest factor": Limit(high=6), "Motor X crest_factor": Limit(high=9), "velocity": Limit(high=20)}
    measures, channels = ["crest_factor", "crest_factor", "velocity_mm_s"], ["motor x", "pump", "pump"]
    said = limits.testify(np.array([[7, 7, 18.0]]), measures, channels, own, "III")
    assert [(s.channel, s.text) for s in said.symptoms[0]] == [
        ("pump", "crest_factor is 7, above its limit of 6")
    ]
    assert limits.unmatched({**own, "kurtsis": Limit(high=5)}, measures, channels) == ["kurtsis"]


@pytest.mark.parametrize(
    ("limit", "severities"),
    [
        (Limit(alarm_low=-20, low=-5, high=5, alarm_high=20), [3, 2, 0, 2, 3]),
        (Limit(low=0), [2, 2, 0, 0, 0]),
        (Limit(high=-15), [0, 2, 2, 2, 2]),
        (Limit(alarm_high=20), [0, 0, 0, 0, 3]),
    ],
)
def test_strength_passes_1_where_a_limit_is_crossed(limit, severities):
    said = limits.testify(np.array([[-30.0], [-10], [0], [10], [30]]), ["t"], ["t"], {"T": limit}, "III")
    assert said.severity.tolist() == severities
    assert ((said.strength > 1) == (said.severity > 0)).all()


def test_a_missing_value_clears_nothing_and_hides_nothing():
    values = np.array([[1, 1, np.nan], [1, np.nan, np.nan], [9, np.nan, np.nan]])
    said = limits.testify(values, ["velocity_mm_s"] * 3, ["x", "y", "pressure"], {}, "III")
    assert said.severity.tolist() == [0, -1, 2]
    assert limits.testify(values, ["a", "b", "c"], ["a", "b", "c"], {}, "III").severity.tolist() == [-1] * 3
