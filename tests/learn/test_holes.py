from dataclasses import replace

import numpy as np
import pytest

from pumpflow.learn.evaluation.validation import evaluate
from pumpflow.learn.holes import complete
from pumpflow.settings.learning import Recipe
from tests.learn.fleets import AUTO, SENSORS, snapshots, train

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def engines():
    return train(snapshots(units=4))


def without(readings, *sensors):
    return replace(readings, values=np.where(np.isin(SENSORS, sensors), np.nan, readings.values))


def test_a_hole_gets_its_conditional_mean():
    precision = np.linalg.inv([[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]])
    rows = np.array([[2, np.nan, 5], [np.nan, 1, np.nan], [1, 2, 3]])
    filled = complete(rows[:, None], np.isnan(rows), precision)[:, 0]
    assert filled == pytest.approx(np.array([[2, 1.6, 5], [0.8, 1, 0], [1, 2, 3]]))


def test_a_row_is_judged_on_the_sensors_that_it_has(engines):
    new = snapshots(seed=1)
    found = engines.diagnose(without(new, "FF"))
    assert np.mean(found.verdict == new.label) > 0.95
    assert all(text.endswith("FF is missing") for text in found.evidence)
    absent = replace(new, names=tuple(np.delete(SENSORS, 1)), values=np.delete(new.values, 1, axis=1))
    assert engines.diagnose(absent).evidence.tolist() == found.evidence.tolist()


def test_a_fault_whose_only_sensor_is_missing_is_not_called_normal(engines):
    new = without(snapshots(seed=1), "EGT")
    found, hot = engines.diagnose(new), new.label == "hot"
    assert np.mean(found.verdict[hot] == "unknown") > 0.95
    assert found.confidence[hot].mean() < 0.7
    assert found.evidence[hot][0].startswith("EGT is missing, and the other sensors do not tell")
    assert np.mean(found.verdict[new.label == "shaking"] == "shaking") > 0.95


def test_a_row_without_its_condition_or_without_any_sensor_is_not_judged(engines):
    new = snapshots(units=1, rows=1)
    for model, sensors in ((engines, SENSORS), (train(snapshots(), Recipe(conditions=("N1",))), ["N1"])):
        found = model.diagnose(without(new, *sensors))
        assert set(found.verdict) == {"unknown"}
        assert np.isnan(found.health_index).all()
        assert found.evidence[0].endswith("missing, so the row cannot be judged")


def test_training_tolerates_holes():
    fleet, new = without(snapshots(units=4), "EPR"), snapshots(seed=1)
    fleet.values[np.random.default_rng(0).random(fleet.values.shape) < 0.05] = np.nan
    fleet.values[fleet.unit == "shaking-0", 5] = np.nan
    model = train(fleet)
    assert "EPR" not in model.used
    assert np.mean(model.diagnose(new).verdict == new.label) > 0.95
    assert evaluate(fleet, AUTO).score > 0.8
