from dataclasses import replace

import numpy as np
import pytest

from tests.learn.fleets import snapshots, train

pytestmark = pytest.mark.filterwarnings("error")
HEALTHY = {"normal": np.zeros(6)}


def named(found):
    return np.mean(~np.isin(found.verdict, ["normal", "unknown"]))


def test_a_fault_that_overlaps_with_health_needs_more_than_the_best_match():
    shifts = HEALTHY | {"worn": np.full(6, 0.8)}
    model = train(snapshots(shifts, units=10, shifts=shifts))
    healthy, worn = (model.diagnose(snapshots([c], units=30, seed=1, shifts=shifts)) for c in shifts)
    assert np.mean(healthy.best_match == "worn") > 0.12
    assert named(healthy) < 0.07
    assert np.mean(healthy.verdict == "normal") > 0.92
    assert named(worn) > 0.3
    assert any(text.endswith("too little evidence to name worn") for text in healthy.evidence)


def test_one_biased_sensor_is_not_named_as_a_fault_of_several():
    shifts = HEALTHY | {"worn": [3, 1.5, 1.5, 1.5, 0, 0], "shaking": [0, 0, 0, 0, 0, 9]}
    model = train(snapshots(shifts, units=8, shifts=shifts))
    biased = model.diagnose(snapshots(["normal"], units=10, seed=1, shifts={"normal": [0, 7, 0, 0, 0, 0]}))
    assert np.mean(biased.best_match == "worn") > 0.3
    assert named(biased) < 0.05
    assert any(text.endswith("healthy but for FF") for text in biased.evidence)
    # A fault that showed in one sensor in training keeps its name.
    assert np.mean(model.diagnose(snapshots(["shaking"], seed=1)).verdict == "shaking") > 0.95


def test_a_shift_that_does_not_part_the_classes_withholds_only_normal():
    model, new = train(snapshots(units=8)), snapshots(seed=1)
    found = model.diagnose(replace(new, values=new.values + np.array([0, 7, 7, 0, 0, 0])))
    assert np.mean((found.verdict == new.label)[new.label != "normal"]) > 0.85
    assert set(found.verdict[new.label == "normal"]) == {"unknown"}
