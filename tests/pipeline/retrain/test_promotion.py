from dataclasses import replace

import numpy as np
import pytest

import pumpflow
from pumpflow.pipeline.retrain import promotion
from pumpflow.signal.features import extraction, groups
from pumpflow.store import models
from tests.plant import waveform

LABELS = {"H-1": "normal", "H-2": "normal", "F-1": "worn", "F-2": "worn"}
LEVELS = {unit: "ok" if label == "normal" else "alarm" for unit, label in LABELS.items()}


@pytest.fixture
def fleet(pumps):
    for unit, label in LABELS.items():
        pumps.daily(unit, range(1, 7), label)
    pumps.label(LABELS)
    return pumps


def decisions(plant):
    return [(card["decision"]["passed"], card["decision"]["reason"]) for card in plant.lines("models")]


def test_scrambled_labels_do_not_replace_a_model(fleet):
    fleet.update()
    files = sorted(fleet.path("").glob("*/*.wav"))
    labels = np.random.default_rng(1).permutation([LABELS[path.parent.name] for path in files])
    lines = (f"{path.parent.name},{path.name},{label}" for path, label in zip(files, labels, strict=True))
    fleet.table("labels.csv", "unit,recording,label", *lines)
    assert fleet.levels() == LEVELS
    assert "chance" in decisions(fleet)[0][1]


def test_swapped_labels_score_perfectly_and_are_stopped_by_what_they_would_flip(fleet):
    fleet.update()
    fleet.label({unit: "normal" if label == "worn" else "worn" for unit, label in LABELS.items()})
    assert fleet.levels() == LEVELS
    assert "2 of the 2 units that are ok" in decisions(fleet)[0][1]


def test_a_model_of_two_readings_does_not_serve(fleet):
    first = {unit: min(fleet.path(unit).iterdir()).name for unit in LABELS}
    fleet.table(
        "labels.csv", "unit,recording,label", f"H-1,{first['H-1']},normal", f"F-1,{first['F-1']},worn"
    )
    assert "alarm" not in fleet.levels().values()
    assert decisions(fleet) == [(False, "it learnt from only 2 readings, and needs 4")]
    assert fleet.units()["H-1"].model is None


def test_a_fault_that_the_model_missed_in_testing_raises_no_alarm_and_says_so(fleet, monkeypatch):
    monkeypatch.setattr(promotion, "recall_of", lambda _: {"normal": 1.0, "worn": 0.0})
    assert fleet.levels()["F-1"] == "inspect"
    assert "found 0% of this fault" in fleet.units()["F-1"].symptoms[0].text


def change_groups(monkeypatch, changed):
    for module in (groups, models, pumpflow.pipeline.ingest.changes):
        monkeypatch.setattr(module, "GROUPS", changed)
    monkeypatch.setattr(groups, "_parse", groups._parse.__wrapped__)
    monkeypatch.setattr(extraction, "_names", extraction._names.__wrapped__)


def raised(name):
    return tuple(replace(group, version=2) if group.name == name else group for group in groups.GROUPS)


def test_a_new_group_of_features_disables_no_model_and_needs_no_eemd(fleet, monkeypatch):
    fleet.update()
    models.serve(fleet.store, pin="v1")
    peak = groups.WindowGroup("peak", 1, {"peak": "peak"}, lambda _: ["peak"], lambda signals: signals.rms)
    change_groups(monkeypatch, (peak, *groups.GROUPS))
    fleet.daily("P-9", (1, 2), "worn")
    assert fleet.update() == 4
    assert (fleet.units()["P-9"].level, fleet.units()["P-9"].model) == ("alarm", "v1")
    assert "channel 1__peak" in pumpflow.read_features(fleet.folder)


def test_a_changed_group_disables_no_model_that_does_not_use_it(fleet, monkeypatch):
    fleet.configure('recipe = "paper"').update()
    change_groups(monkeypatch, raised("rms"))
    assert pumpflow.load_model(fleet.folder).diagnose(waveform("worn", 0))[0].verdict == "worn"


def test_the_successor_of_a_model_whose_features_changed_is_examined(fleet, monkeypatch):
    fleet.update()
    change_groups(monkeypatch, raised("band"))
    fleet.label({unit: "normal" if label == "worn" else "worn" for unit, label in LABELS.items()})
    assert fleet.levels() == LEVELS
    assert not decisions(fleet)[0][0]
    fleet.label(LABELS)
    assert fleet.levels() == LEVELS
    assert fleet.units()["F-1"].model == "v3"
