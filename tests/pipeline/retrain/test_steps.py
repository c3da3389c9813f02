import hashlib
import shutil

import pandas as pd
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from pumpflow.pipeline.diagnose.diagnoses import update_diagnoses
from pumpflow.pipeline.retrain import promotion
from pumpflow.pipeline.retrain.steps import gather
from pumpflow.store import models
from tests.plant import UNITS, Plant, snapshots, waveform


def serving(plant):
    return models.read_serving(plant.store).version


def test_every_verdict_traces_to_its_model_and_its_files_hash(undisturbed):
    card = models.read_card(undisturbed.store, "v1")
    trained_on = pd.read_parquet(undisturbed.store.models / "v1" / models.TRAINED_ON)
    assert card.training_set.readings == {"normal": 8, "worn": 8}
    assert card.libraries["pandas"] == pd.__version__
    for verdict in undisturbed.diagnoses().itertuples():
        assert (verdict.model, verdict.verdict) == ("v1", UNITS[verdict.unit])
        assert (
            verdict.recording
            == hashlib.sha256(undisturbed.path(f"{verdict.unit}/{verdict.file}").read_bytes()).hexdigest()
        )
        assert verdict.recording in set(trained_on.recording)


def test_unlabelled_recordings_are_diagnosed_and_make_no_new_version(trained):
    trained.record("P-9/2026-02-01.wav", "worn")
    trained.update()
    assert models.version_names(trained.store) == ["v1"]
    assert trained.units()["P-9"].verdict == "worn"


def test_a_corrected_label_reaches_production_with_no_eemd(plant):
    plant.label(UNITS | {"P 3": "normal", "泵-4": "normal"})
    plant.update()
    first = {path: path.read_bytes() for path in (plant.store.models / "v1").iterdir()}
    before = plant.diagnoses()
    plant.label(UNITS)
    assert plant.update() == 0
    assert serving(plant) == "v2"
    assert plant.units()["泵-4"].verdict == "worn"
    assert first == {path: path.read_bytes() for path in first}
    changes = pd.read_parquet(plant.store.models / "v2" / models.CHANGES)
    changed = before[before.verdict != plant.diagnoses().verdict]
    assert sorted(zip(changes.unit, changes.file, changes.before, strict=True)) == sorted(
        zip(changed.unit, changed.file, changed.verdict, strict=True)
    )
    assert len(changes) > 0


def test_a_new_fault_class_reaches_production(trained):
    for day in range(1, 5):
        trained.record(f"P-5/2026-01-0{day}.wav", "cracked")
    trained.update()
    assert trained.units()["P-5"].verdict == "unknown"
    trained.label(UNITS | {"P-5": "cracked"})
    trained.update()
    assert trained.units()["P-5"].verdict == "cracked"


def test_new_labelled_data_is_the_test_that_neither_model_trained_on(trained, monkeypatch):
    for day in range(1, 5):
        trained.record(f"P-1/2026-02-0{day}.wav", "normal")
        trained.record(f"P 3/2026-02-0{day}.wav", "worn")
    twins, fit_model = [], promotion.fit_model
    monkeypatch.setattr(
        promotion, "fit_model", lambda train, *rest: twins.append(train) or fit_model(train, *rest)
    )
    trained.ingest()
    decision = trained.retrain().decision
    assert decision.passed
    assert "on 4 readings that neither trained on" in decision.reason
    assert len(set(twins[0].reading)) == 24 - 4


def test_a_worse_model_is_kept_but_not_promoted_and_features_are_never_mixed(trained):
    trained.configure('recipe = "paper"\neemd.n_imfs = 1')  # the one IMF's share is always 1
    trained.record("P-9/2026-02-01.wav", "worn")
    trained.update()
    decision = models.read_card(trained.store, "v2").decision
    assert not decision.passed
    assert "no better than chance" in decision.reason
    assert serving(trained) == trained.units()["P-9"].model == "v1"
    assert trained.units()["P-9"].verdict == "worn"
    assert pumpflow.load_model(trained.folder).spec.eemd.n_imfs == 8


def test_pinning_and_rolling_back_across_settings(trained):
    trained.configure("window_s = 0.25")
    trained.update()
    assert serving(trained) == "v2"
    trained.invoke("promote", "--rollback")
    trained.record("P-1/2026-02-01.wav")
    trained.update()
    assert [(line["version"], line["pinned"]) for line in trained.lines("models")] == [
        ("v3", False),
        ("v2", False),
        ("v1", True),
    ]
    assert set(trained.diagnoses().model) == {"v1"}
    assert len(trained.diagnoses()) == 17
    trained.invoke("promote", "--unpin")
    update_diagnoses(trained.store)
    assert set(trained.diagnoses().model) == {"v3"}
    with pytest.raises(PumpflowError, match="v1, v2, v3"):
        trained.invoke("promote", "v9")


def test_retraining_waits_for_no_unit_and_records_who_was_left_out(trained):
    trained.path("P-broken/a.wav").write_bytes(b"x")
    trained.ingest()
    trained.record("P-late/2026-01-01.wav")
    trained.label(UNITS | {"P-77": "worn"})
    described = gather(trained.store).training_set
    assert set(described.left_out) == {"P-broken", "P-late"}
    assert described.readings == {"normal": 8, "worn": 8}
    assert "line 6" in described.problems[0]


def test_a_copy_in_another_unit_counts_once_and_not_at_all_under_another_label(trained):
    shutil.copy(trained.path("P-1/2026-01-01.wav"), trained.path("007/copy.wav"))
    shutil.copy(trained.path("P-1/2026-01-02.wav"), trained.path("P 3/copy.wav"))
    trained.ingest()
    described = gather(trained.store).training_set
    assert described.readings == {"normal": 7, "worn": 8}
    assert "P 3/copy.wav" in described.problems[0]


def test_a_lost_labels_file_does_not_replace_the_model(trained):
    trained.path("labels.csv").unlink()
    trained.update()
    assert serving(trained) == "v1"


def test_with_no_labels_a_unit_is_flagged_when_it_leaves_its_baseline(tmp_path):
    plant = Plant(tmp_path).configure().populate(days=12)
    plant.path("labels.csv").unlink()
    for day in (1, 2):
        plant.record(f"P-1/2026-02-0{day}.wav", "worn")
    plant.update()
    units = plant.units()
    assert next(iter(units)) == "P-1"
    assert {name: unit.verdict for name, unit in units.items()} == dict.fromkeys(UNITS, "normal") | {
        "P-1": "unknown"
    }
    assert units["P-1"].health_index > 1
    assert plant.lines("diagnose", plant.path("P-1/2026-02-01.wav"))[0]["verdict"] == "unknown"


def test_a_single_labelled_class_is_learnt(plant):
    plant.label({"P-1": "normal", "007": "normal"})
    plant.update()
    assert plant.units()["P 3"].verdict == "unknown"
    model = pumpflow.load_model(plant.folder)
    assert sum(model.diagnose(waveform("normal", seed))[0].verdict == "normal" for seed in range(20)) >= 17


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_a_snapshot_fleet_with_a_label_column_a_constant_sensor_and_a_gap(tmp_path, recipe):
    plant = Plant(tmp_path).configure(f'recipe = "{recipe}"', kind="snapshot")
    for seed in range(3):
        rows = pd.concat(
            snapshots(label, [seed, len(label)]).assign(label=label) for label in ("normal", "hot")
        )
        rows.assign(problem=1.0).to_csv(plant.path(f"E-{seed}/log.csv"), index=False)
    plant.update()
    assert (plant.diagnoses().best_match == (["normal"] * 40 + ["hot"] * 40) * 3).all()
    rows = snapshots("hot", 9, rows=3).assign(problem=1.0)
    rows.loc[1, "N1"] = None
    found = pumpflow.load_model(tmp_path).diagnose(rows[["V1", "problem", "N1", "EGT"]])
    assert [(each.row, each.best_match) for each in found] == [(0, "hot"), (1, "hot"), (2, "hot")]
    assert "N1" in found[1].evidence


def test_a_model_that_has_lost_a_fault_is_not_promoted(trained):
    trained.label({"P-1": "normal", "007": "normal"})
    trained.update()
    assert serving(trained) == "v1"
    assert "'worn'" in models.read_card(trained.store, "v2").decision.reason


def test_healthy_new_data_alone_cannot_promote_a_worse_recipe(trained):
    trained.configure('recipe = "paper"\neemd.n_imfs = 1')
    for day in (1, 2):
        trained.record(f"P-1/2026-02-0{day}.wav")
    trained.update()
    assert serving(trained) == "v1"


def test_deleted_models_are_trained_again_and_their_verdicts_do_not_survive(trained):
    shutil.rmtree(trained.store.models)
    trained.label(UNITS | {"P 3": "cracked", "泵-4": "cracked"})
    trained.update()
    assert serving(trained) == "v1"
    assert set(trained.diagnoses().verdict) == {"normal", "cracked"}


def test_status_after_a_rollback_says_whose_verdicts_it_shows(trained):
    trained.configure("window_s = 0.25").update()
    trained.invoke("promote", "--rollback")
    trained.ingest()
    result = trained.invoke("status")
    assert "(model v2)" in result.stdout
    assert "changed since it was judged" in result.stderr
