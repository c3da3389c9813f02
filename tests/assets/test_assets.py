"""Materialising an asset rebuilds what it names, and does nothing else."""

import shutil

import dagster as dg
import pandas as pd

import pumpflow
from pumpflow.store import imfs, models
from tests.plant import UNITS, assert_same_results


def materialise(plant, name, unit=None):
    """The asset's metadata, and whether its check passed."""
    definitions = pumpflow.build_definitions(plant.folder)
    with dg.instance_for_test() as instance:
        instance.add_dynamic_partitions("pumps_units", list(UNITS))
        result = dg.materialize(
            definitions.assets,
            selection=dg.AssetSelection.assets(["pumps", name]),
            resources=definitions.resources,
            partition_key=unit,
            instance=instance,
        )
    (event,) = result.get_asset_materialization_events()
    metadata = {key: value.value for key, value in event.materialization.metadata.items()}
    return metadata, [check.passed for check in result.get_asset_check_evaluations()]


def test_deleted_imfs_are_made_again_and_nothing_new_is_taken(trained):
    folder = trained.store.unit("P-1").imfs
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    shutil.rmtree(folder)
    assert [step.unit for step in trained.plan().ingests] == ["P-1"]
    trained.record("P-1/2026-02-01.wav")
    metadata, passed = materialise(trained, "imfs", "P-1")
    assert (metadata["new_windows"], passed) == (8, [True])
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_completeness_looks_at_the_stored_imfs_when_none_is_new(trained):
    assert materialise(trained, "imfs", "P-1")[1] == [True]
    for path in trained.store.unit("P-1").imfs.iterdir():
        windows, modes = imfs.read_imfs(path)
        modes[:, :, 3] = 0
        imfs.write_imfs(path, modes, windows, ("channel 1",))
    assert materialise(trained, "imfs", "P-1")[1] == [False]


def test_deleted_features_are_written_before_their_rows_are_reported(trained, undisturbed):
    next(trained.store.unit("P-1").folder.glob("features-*")).unlink()
    metadata, _ = materialise(trained, "energy_features", "P-1")
    assert len(pd.read_parquet(metadata["path"])) == metadata["dagster/row_count"] == 8
    assert_same_results(trained, undisturbed)


def test_the_evaluation_report_makes_no_version_and_promotes_nothing(trained):
    trained.label(UNITS | {"P 3": "cracked", "泵-4": "cracked"})
    materialise(trained, "training_set")
    (report := trained.store.fleet.reports / "evaluation.html").unlink()
    assert materialise(trained, "evaluation_report")[0]["version"] == "v1"
    assert (report.exists(), models.version_names(trained.store)) == (True, ["v1"])
    assert materialise(trained, "model_version")[0]["version"] == "v2"
    assert models.read_serving(trained.store).version == "v1"
    assert materialise(trained, "serving_model")[0]["version"] == "v2"


def test_data_quality_is_not_green_while_another_units_files_are_quarantined(trained):
    trained.path("007/2026-02-01.wav").write_bytes(b"x")
    trained.ingest()
    assert materialise(trained, "raw_recordings", "P-1")[1] == [False]
    trained.path("007/2026-02-01.wav").unlink()
    trained.ingest()
    assert materialise(trained, "raw_recordings", "P-1")[1] == [True]


def test_deleted_baselines_are_made_again(trained):
    (path := trained.store.unit("P-1").baselines).unlink()
    metadata, _ = materialise(trained, "baselines")
    assert (metadata["units_updated"], len(pd.read_parquet(path))) == (1, 4)
