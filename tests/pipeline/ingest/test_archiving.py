"""Files that are archived, overwritten or moved, and recordings that are forgotten on purpose."""

import os
import shutil

import pandas as pd
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from pumpflow.pipeline.ingest import tasks
from pumpflow.store.stamps import File
from tests.plant import UNITS, WARNED, assert_same_results, snapshots


def archive(plant, pattern):
    for path in plant.path("").glob(pattern):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("pattern", ["P 3/2026-01-0[12].wav", "P 3/*", "P 3"])
def test_archived_recordings_keep_their_features_labels_and_history(trained, undisturbed, pattern):
    archive(trained, pattern)
    trained.update()
    assert trained.units()["P 3"].archived in (2, 4)
    assert_same_results(trained, undisturbed)
    shutil.rmtree(trained.store.derived)
    trained.update()
    assert_same_results(trained, undisturbed)
    assert [card["version"] for card in trained.lines("models")] == ["v1"]


def test_the_record_alone_is_a_backup_and_is_only_added_to(trained, undisturbed):
    before = {path: path.read_bytes() for path in trained.store.record.rglob("*") if path.is_file()}
    archive(trained, "P 3")
    trained.update()
    assert before == {path: path.read_bytes() for path in before}
    backup = shutil.move(trained.folder / "store/record", trained.folder / "backup")
    shutil.rmtree(trained.folder / "store")
    shutil.copytree(backup, trained.folder / "store/record")
    assert trained.units()["P 3"].level == "alarm"
    trained.update()
    assert_same_results(trained, undisturbed)


def test_archiving_the_healthy_past_does_not_make_the_fault_the_baseline(pumps):
    healthy = pumps.daily("P-1", range(13, 25))
    pumps.daily("P-1", range(1, 13), gain=4)
    pumps.update()
    for path in healthy:
        path.unlink()
    assert pumps.levels()["P-1"] in WARNED


def test_files_that_come_back_need_no_eemd(trained, undisturbed):
    away = trained.path("P 3").rename(trained.folder / "away")
    trained.update()
    away.rename(trained.path("P 3"))
    assert trained.update() == 0
    assert trained.units()["P 3"].archived == 0
    assert_same_results(trained, undisturbed)


def test_an_alarm_on_archived_recordings_outlives_a_change_of_features(trained):
    archive(trained, "P 3")
    trained.update()
    trained.configure("window_s = 0.25").update()
    trained.invoke("promote", "v2")
    shutil.rmtree(trained.store.derived)
    assert trained.levels()["P 3"] == "alarm"
    assert trained.diagnoses().groupby("unit").model.last().to_dict() == dict.fromkeys(UNITS, "v2") | {
        "P 3": "v1"
    }


def test_a_damaged_archive_is_named_and_stops_only_its_unit(trained):
    archive(trained, "P-1/*1.wav")
    trained.update()
    path = next(trained.store.unit("P-1").archive.rglob("measures.parquet"))
    path.write_bytes(b"damaged")
    shutil.rmtree(trained.store.derived)
    result = trained.invoke("run")
    assert result.exit_code == 1
    assert f"{path} is damaged; restore it from a backup" in result.stderr
    assert set(trained.diagnoses().unit) == UNITS.keys() - {"P-1"}


@pytest.mark.parametrize("run_in_between", [False, True])
def test_a_renamed_unit_is_recognised_by_its_content(trained, undisturbed, run_in_between):
    archive(trained, "P 3/*1.wav")
    trained.update()
    away = trained.path("P 3").rename(trained.folder / "away")
    if run_in_between:
        trained.update()
    away.rename(trained.path("Z-3"))
    assert trained.update() == 0
    shutil.rmtree(trained.store.derived / "units")
    levels = trained.levels()
    assert (levels["Z-3"], "P 3" in levels, trained.units()["Z-3"].recordings) == ("alarm", False, 4)
    assert trained.lines("models")[0]["training_set"]["readings"] == {"normal": 8, "worn": 8}


def test_a_renamed_unit_is_recognised_though_its_log_has_grown(engines):
    rows = snapshots("normal", 0, 60)
    engines.log("E-1/log.csv", rows[:50], 70)
    engines.update()
    engines.path("E-1").rename(engines.path("E-2"))
    engines.log("E-2/log.csv", rows, 70)
    assert engines.levels() == {"E-2": "ok"}
    assert len(engines.diagnoses()) == 60


def test_a_logger_that_always_writes_to_one_name_builds_a_history(pumps):
    for number in range(15):
        source = pumps.record(f"P-1/{number}.wav", gain=1 + 3 * (number > 11))
        os.utime(source, (1.7e9 + 3600 * number,) * 2)
        source.replace(pumps.path("P-1/latest.wav"))
        pumps.ingest()
    assert pumps.levels()["P-1"] in WARNED
    assert len(pumps.diagnoses()) == 15


def test_an_export_of_the_latest_rows_keeps_the_earlier_ones_and_corrects_its_own(engines):
    rows = pd.concat([snapshots("normal", 0, 60), snapshots("hot", 1, 60)], ignore_index=True)
    for start in (0, 30, 60):
        engines.log("E-1/latest.csv", rows[start : start + 60], 121 - start)
        engines.update()
    rows.loc[100, "EGT"] = 631
    engines.log("E-1/latest.csv", rows[60:], 61)
    assert engines.levels()["E-1"] in WARNED
    assert pumpflow.read_features(engines.folder).EGT.tolist() == pytest.approx(rows.EGT.tolist())


def test_a_log_that_grows_while_it_is_read_is_taken_as_far_as_it_goes(engines, monkeypatch):
    path, read = engines.log("E-1/log.csv", snapshots("normal", 0), 50), tasks.read

    def read_then_grow(*arguments):
        recording = read(*arguments)
        with path.open("a") as log:
            log.write("6")
        return recording

    monkeypatch.setattr(tasks, "read", read_then_grow)
    assert engines.levels() == {"E-1": "ok"}
    assert len(engines.diagnoses()) == 40


def test_a_log_that_never_holds_still_is_taken_once_in_each_settling_time(engines, monkeypatch):
    engines.log("E-1/log.csv", snapshots("normal", 0)[:30], 50)
    engines.ingest(settle_s=3600)
    engines.log("E-1/log.csv", snapshots("normal", 0), 50)
    assert engines.plan(settle_s=3600).ingests == []
    monkeypatch.setattr(File, "holds_still", lambda file, _: file.name != "log.csv")
    engines.ingest(settle_s=3600)
    assert len(pumpflow.read_features(engines.folder)) == 40


def test_a_forgotten_recording_stays_out_though_its_file_is_there(trained, undisturbed):
    trained.record("P-1/2026-02-01.wav", "worn")
    trained.record("P-9/2026-02-01.wav")
    trained.update()
    shutil.rmtree(trained.path("P-9"))
    assert "Forgot 1 recording of P-1" in trained.invoke("forget", "2026-02*", "--unit", "P-1").stdout
    trained.invoke("forget", "--unit", "P-9")
    assert_same_results(trained, undisturbed)
    shutil.rmtree(trained.store.derived)
    assert trained.levels().keys() == UNITS.keys()
    assert_same_results(trained, undisturbed)
    assert trained.path("P-1/2026-02-01.wav").exists()


def test_forgetting_is_undone_by_deleting_its_entry(trained, undisturbed):
    archive(trained, "P-1/*1.wav")
    trained.update()
    trained.invoke("forget", "--unit", "P-1")
    assert "P-1" not in trained.units()
    max(trained.store.unit("P-1").journal.glob("*.json")).unlink()
    trained.update()
    assert trained.units()["P-1"].recordings == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--unit"),
        (("--unit", "P-77"), "no ingested unit"),
        (("x.wav", "--unit", "P-1"), "no recording 'x.wav'"),
        (("--archived", "--unit", "P-1"), "nothing was forgotten"),
    ],
)
def test_forget_drops_nothing_by_mistake(undisturbed, arguments, message):
    with pytest.raises(PumpflowError, match=message):
        undisturbed.invoke("forget", *arguments)
