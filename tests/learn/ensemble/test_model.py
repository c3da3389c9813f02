import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pytest

from pumpflow.errors import PumpflowError
from pumpflow.settings.learning import Recipe
from tests.learn.fleets import SHIFTS, bearings, snapshots, train, truth


@pytest.fixture(scope="module")
def engines():
    return train(snapshots(units=4))


@pytest.fixture(scope="module")
def pumps():
    return train(bearings(units=3))


def test_units_never_seen_are_diagnosed(engines, pumps):
    for model, new in (
        (engines, snapshots(seed=1)),
        (pumps, bearings(seed=1)),
        (pumps, bearings(seed=2, windows=1)),
    ):
        found = model.diagnose(new)
        assert found.best_match.tolist() == truth(new).tolist()
        assert np.mean(found.verdict == truth(new)) > 0.8
        assert (
            np.median(found.health_index[truth(new) == "normal"])
            < 1
            < found.health_index[truth(new) != "normal"].min()
        )


def test_a_fault_never_seen_is_unknown_and_less_sure(engines, pumps):
    strange = snapshots(["slow"], shifts={"slow": [0, 0, -9, 0, 0, 0]})
    for model, new in (
        (engines, strange),
        (pumps, bearings(["whine"])),
        (pumps, bearings(["normal"], gain=3)),
    ):
        found = model.diagnose(new)
        assert set(found.verdict) == {"unknown"}
        assert set(found.best_match) <= set(model.classes)
        assert found.confidence.mean() < 0.6


def test_evidence_names_the_feature_its_direction_and_its_size(engines, pumps):
    new = snapshots(["shaking"], rows=1, units=1)
    new.values[:] = [100, 100, 100, 100, 100, 109]
    found = engines.diagnose(new)
    name, _, size, *words = found.evidence[0].split()
    assert (name, float(size), words) == ("VIB", pytest.approx(9, abs=1.2), ["above", "healthy"])
    assert found.nearest[0].startswith("shaking-")
    assert found.nearest[0].endswith("(shaking)")
    assert pumps.diagnose(bearings(["whine"])).evidence[0].startswith("level near 76 Hz on x")


def test_the_nearest_example_is_never_the_reading_itself(engines, pumps):
    for model, old, index, name in (
        (engines, snapshots(units=4), 83, "hot-0/0.csv, row 3 (hot)"),
        (pumps, bearings(units=3), 4, "inner-1/a.wav (inner)"),
    ):
        assert model.diagnose(replace(old, file=old.file + ".copy")).nearest[index] == name
        nearest = model.diagnose(old).nearest[index]
        assert nearest != name
        assert nearest.split()[-1] == name.split()[-1]


def test_a_verdict_does_not_depend_on_the_rest_of_the_call(engines, pumps, monkeypatch):
    for model, new in ((engines, snapshots(seed=1)), (pumps, bearings(seed=1))):
        together, alone = model.diagnose(new), model.diagnose(new.take(new.reading == 3))
        monkeypatch.setattr("pumpflow.learn.ensemble.model._CHUNK_VALUES", 3 * len(new.names))
        in_parts = model.diagnose(new)
        monkeypatch.undo()
        for field in fields(together):
            expected = getattr(together, field.name).tolist()
            assert getattr(alone, field.name).tolist() == pytest.approx(expected[3:4])
            assert getattr(in_parts, field.name).tolist() == pytest.approx(expected)
        assert len(model.diagnose(new.take(slice(0))).verdict) == 0


def test_confidence_is_calibrated_where_classes_overlap():
    close = {label: np.array(shift) / 4.5 for label, shift in SHIFTS.items()}
    new = snapshots(units=20, rows=40, seed=1, shifts=close)
    found = train(snapshots(units=8, rows=25, shifts=close)).diagnose(new)
    for rows in (found.confidence < 0.7, found.confidence >= 0.7):
        assert found.confidence[rows].mean() == pytest.approx(
            np.mean((found.best_match == new.label)[rows]), abs=0.08
        )


def test_baselines_stand_in_for_healthy_labels():
    alone, beside = (train(snapshots(labels), from_baselines=True) for labels in (["normal"], SHIFTS))
    new = snapshots(["normal", "hot"], units=1, rows=1, seed=1)
    assert alone.diagnose(new).verdict.tolist() == ["normal", "unknown"]
    assert [name.split()[-1] for name in beside.diagnose(new).nearest] == ["(baseline)", "(hot)"]


def test_a_fleet_may_lack_a_healthy_class():
    model = train(snapshots(["hot", "shaking"]))
    found = model.diagnose(snapshots(["hot", "normal"], units=1, rows=1, seed=1))
    assert found.verdict.tolist() == ["hot", "unknown"]
    assert np.isnan(found.health_index).all()
    assert model.healthy is None


def test_the_papers_model_ignores_amplitude():
    model = train(bearings(recipe="paper"), Recipe(recipe="paper"))
    quiet, loud = (model.diagnose(bearings(recipe="paper", seed=1, gain=gain)) for gain in (1, 64))
    assert quiet.verdict.tolist() == loud.verdict.tolist()
    assert quiet.health_index == pytest.approx(loud.health_index)


def test_columns_are_found_by_name(engines, pumps):
    for model, new in ((engines, snapshots(seed=1)), (pumps, bearings(seed=1))):
        values = np.column_stack([new.values[:, ::-1], np.full(len(new.row), np.nan)])
        shuffled = replace(new, names=(*new.names[::-1], "extra"), values=values)
        assert model.diagnose(shuffled).evidence.tolist() == model.diagnose(new).evidence.tolist()


def test_a_model_needs_only_the_features_that_it_uses(engines, pumps):
    new = bearings()
    model = train(new, Recipe(recipe="paper"))
    assert model.used == ("x__imf1_share", "x__imf2_share")
    shares = replace(new, names=model.used, values=new.values[:, np.isin(new.names, model.used)])
    assert model.diagnose(shares).verdict.tolist() == model.diagnose(new).verdict.tolist()
    for other in (engines, pumps):
        with pytest.raises(PumpflowError, match="needs features that are missing"):
            other.diagnose(shares)


def test_a_verdict_loads_no_learning_library():
    code = "import sys, pumpflow.learn.ensemble.model, pumpflow.store.archive; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "scipy", "pandas", "numba"} & set(loaded.split())
