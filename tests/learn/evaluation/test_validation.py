from dataclasses import replace

import numpy as np
import pytest

from pumpflow.learn.evaluation.scoring import macro_f1
from pumpflow.learn.evaluation.validation import Evaluation, evaluate
from pumpflow.settings.learning import Recipe
from pumpflow.store.archive import dumps, loads
from tests.learn.fleets import AUTO, SENSORS, SHIFTS, bearings, snapshots

pytestmark = pytest.mark.filterwarnings("error")


def test_macro_f1_counts_a_label_that_is_only_said():
    truth, said = list("aaabbc"), list("abdbbb")
    assert macro_f1(truth, said) == pytest.approx((1 / 2 + 2 / 3 + 0 + 0) / 4)


def test_a_full_evaluation():
    found = loads(dumps(evaluate(snapshots(), AUTO)), Evaluation)
    assert (found.held_out, found.split) == ("units", "Held out in 3 folds: whole units.")
    assert found.confusion.tolist() == (60 * np.eye(3)).tolist()
    assert (found.score, found.recall, found.features, found.warnings) == (1, (1, 1, 1), SENSORS, ())
    assert 0.5 < found.interval[0] < 0.95  # nine units, all right, prove no perfection
    assert min(found.paper_score, found.baseline_score) > 0.95
    assert max(found.false_alarms, found.withheld) < 0.1
    assert found.calibration.readings.sum() == 180
    assert found.study.classes == found.classes
    assert "KPCA" in found.chosen[0]


def test_labels_that_only_name_units_score_as_chance():
    nothing = dict.fromkeys(SHIFTS, np.zeros(6))
    found = evaluate(snapshots(units=6, rows=10, offset=10, shifts=nothing), AUTO, comparisons=False)
    assert found.score < 0.55
    assert found.interval[0] < found.score < found.interval[1]
    assert (found.paper_score, found.study) == (None, None)


@pytest.mark.parametrize(("files", "held_out"), [(2, "recordings"), (1, "blocks of time")])
def test_a_weaker_split_says_so_and_warns(files, held_out):
    found = evaluate(snapshots(["normal", "hot"], units=1, files=files), AUTO, comparisons=False)
    assert found.held_out == held_out
    assert "cannot show" in found.cannot_show
    assert found.warnings[0].startswith("Seen on one unit only")
    assert found.warnings[0].endswith("hot, normal.")


def test_a_waveform_counts_once_and_a_class_of_one_is_not_scored():
    found = evaluate(bearings().take(np.arange(17)), Recipe(recipe="paper"))
    assert found.confusion.sum(axis=1).tolist() == [2, 2, 0]
    assert found.recall[2] is None
    assert found.paper_score == found.score
    assert found.split == "Held out in 2 folds: whole units for inner, normal."


def test_baselines_are_tested_on_other_units():
    found = evaluate(snapshots(["normal"], units=5), AUTO, from_baselines=True)
    assert (found.held_out, found.score, found.chance, found.study) == ("units", None, None, None)
    assert (found.false_alarms < 0.05, found.false_faults) == (True, 0)
    assert "taken to be healthy" in found.warnings[0]


@pytest.mark.parametrize(("units", "files"), [(2, 6), (1, 2), (1, 3)])
def test_few_groups_that_are_all_right_beat_chance(units, files):
    found = evaluate(snapshots(["normal", "hot"], units, files, rows=8), AUTO, comparisons=False)
    assert 0.7 < found.chance < found.score == 1
    assert found.precision == (1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_scrambled_labels_do_not_beat_chance(seed):
    fleet = snapshots(["normal", "hot"], units=2, files=6, rows=4)
    labels = np.random.default_rng(seed).permutation(fleet.label[::4]).repeat(4)
    found = evaluate(replace(fleet, label=labels), AUTO, comparisons=False)
    assert found.score < found.chance


def test_too_little_to_hold_out():
    found = evaluate(snapshots(["normal"], units=1, rows=2), AUTO)
    assert (found.held_out, found.score, found.false_alarms) == (None, None, None)


def test_constant_sensors_and_glitches_are_named():
    readings = snapshots(["normal"])
    readings.values[:, 1], readings.values[23, 0] = 0, 9999
    *_, glitches, constant = evaluate(readings, AUTO).warnings
    assert glitches.endswith("1 of 60 snapshots, such as normal-1/0.csv, row 3.")
    assert constant.endswith(": FF.")
