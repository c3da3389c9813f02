import os
import shutil
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import soundfile

import pumpflow
from pumpflow.errors import PumpflowError
from pumpflow.pipeline.ingest import tasks
from pumpflow.pipeline.ingest.steps import Ingest
from pumpflow.pipeline.ingest.tasks import Span
from pumpflow.resources.compute import Compute
from pumpflow.store import tables
from pumpflow.store.manifest import read_entries
from tests.plant import RATE, Plant, assert_same_results, snapshots, waveform


def entries(plant, unit):
    return {entry.file: entry for entry in read_entries(plant.store.unit(unit).manifest)}


def imf_files(plant, unit):
    return sorted(plant.store.unit(unit).imfs.glob("*"))


def test_only_new_recordings_are_decomposed(plant):
    assert plant.ingest() == 32
    assert plant.plan().ingests == []
    plant.record("P-1/deep/er/2026-02-01.wav")
    assert [step.unit for step in plant.plan().ingests] == ["P-1"]
    assert plant.ingest() == 2


def test_stored_imfs_open_in_pandas_and_sum_to_the_recording(plant):
    plant.ingest()
    prefix = entries(plant, "P-1")["2026-01-01.wav"].sha256[:16]
    (path,) = plant.store.unit("P-1").imfs.glob(f"{prefix}*")
    modes = pd.read_parquet(path).drop(columns="window")
    assert [name.split()[-1] for name in modes] == [*(f"imf_{n}" for n in range(1, 9)), "residue"]
    np.testing.assert_allclose(
        modes.sum(axis=1), soundfile.read(plant.path("P-1/2026-01-01.wav"))[0], atol=1e-6
    )


def test_a_change_is_found_although_size_and_modification_time_are_the_same(trained):
    path = trained.path("P-1/2026-01-04.wav")
    before = path.stat()
    trained.record("P-1/2026-01-04.wav", "worn")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert trained.ingest() == 2
    assert len(imf_files(trained, "P-1")) == 4


def test_touching_or_renaming_redoes_no_eemd(trained):
    trained.path("P-1/2026-01-01.wav").touch()
    trained.path("P-1/2026-01-02.wav").rename(trained.path("P-1/2026-03-02.wav"))
    assert trained.update() == 0
    verdicts = trained.diagnoses().query("unit == 'P-1'")
    assert verdicts.file.iloc[-1] == "2026-03-02.wav"
    assert verdicts.time.iloc[-1] == datetime(2026, 3, 2, tzinfo=UTC)
    assert len(verdicts) == 4


def test_a_file_delivered_twice_counts_once(trained, undisturbed):
    shutil.copy(trained.path("P-1/2026-01-01.wav"), trained.path("P-1/again.wav"))
    assert trained.update() == 0
    assert entries(trained, "P-1")["again.wav"].status == "duplicate"
    assert_same_results(trained, undisturbed)
    trained.path("P-1/2026-01-01.wav").unlink()
    trained.update()
    assert trained.units()["P-1"].recordings == 4


def test_an_unreadable_recording_is_quarantined_and_taken_up_once_mended(plant, undisturbed):
    path = plant.path("P-1/2026-01-02.wav")
    whole = path.read_bytes()
    path.write_bytes(b"not a wave")
    plant.update()
    (line,) = [line for line in plant.lines("status") if line["unit"] == "P-1"]
    assert (line["recordings"], line["verdict"]) == (3, "normal")
    assert [file["file"] for file in line["quarantined"]] == ["2026-01-02.wav"]
    assert line["quarantined"][0]["reason"] in plant.invoke("status").stdout
    path.write_bytes(whole)
    plant.update()
    assert plant.units()["P-1"].quarantined == ()
    assert_same_results(plant, undisturbed)


def test_odd_things_in_a_folder_stop_nothing(plant):
    plant.path("P-1/.DS_Store").write_bytes(b"x")
    plant.path("P-1/photo.jpg").write_bytes(b"x")
    plant.path("P-1/broken.wav").symlink_to("nowhere")
    plant.path("P-1/loop").symlink_to(plant.path("P-1"))
    plant.path(os.fsdecode(b"P-1/caf\xe9.wav")).write_bytes(b"x")
    plant.update()
    unit = plant.units()["P-1"]
    assert unit.recordings == 4
    assert [file.file for file in unit.quarantined] == ["broken.wav", "caf\\udce9.wav", "photo.jpg"]


def test_a_flat_recording_is_bad_data_and_not_trained_on(trained):
    soundfile.write(trained.path("P 3/2026-02-01.wav"), np.zeros(RATE), RATE)
    trained.update()
    last = trained.diagnoses().query("unit == 'P 3'").iloc[-1]
    assert (last.verdict, last.level) == ("bad data", "alarm")
    assert "flat" in last.evidence


@pytest.mark.parametrize("leaves_a_mount_point", [True, False])
def test_an_unmounted_folder_is_an_error_not_an_emptied_fleet(trained, undisturbed, leaves_a_mount_point):
    folder = trained.folder / "pumps"
    away = folder.rename(trained.folder / "away")
    if leaves_a_mount_point:
        folder.mkdir()
    assert "mounted" in str(trained.plan().survey.error)
    with pytest.raises(PumpflowError, match="mounted"):
        Ingest(trained.store, "P-1", Compute()).read(Span())
    assert trained.invoke("run").exit_code == 1
    assert_same_results(trained, undisturbed)
    away.replace(folder)
    assert trained.update() == 0
    assert_same_results(trained, undisturbed)


def test_a_file_is_left_until_it_holds_still(trained):
    trained.record("P-1/2026-02-01.wav")
    trained.record("P-1/2026-01-01.wav", "worn")
    assert trained.plan(settle_s=3600).ingests == []
    listed = Ingest(trained.store, "P-1", Compute()).read(Span(), settle_s=3600)
    assert listed == list(entries(trained, "P-1").values())


def test_a_file_that_grows_while_it_is_read_is_left_for_the_next_run(trained, monkeypatch):
    trained.record("P-1/2026-02-01.wav")
    read = tasks.read

    def read_then_grow(path, *arguments):
        recording = read(path, *arguments)
        trained.record("P-1/2026-02-01.wav", seconds=2)
        return recording

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "read", read_then_grow)
        assert trained.ingest() == 0
    assert trained.ingest() == 4


def test_a_backfill_takes_its_span_and_later_the_rest(plant, undisturbed):
    span = Span.parse("2026-01-02", "2026-01-03", plant.store.fleet.read_options)
    assert plant.ingest(span) == 16
    assert list(entries(plant, "P-1")) == ["2026-01-02.wav", "2026-01-03.wav"]
    assert plant.update() == 16
    assert_same_results(plant, undisturbed)


def test_time_comes_from_content_then_name_then_file_system(tmp_path):
    plant = Plant(tmp_path).configure(kind="snapshot")
    snapshots("normal", 0).assign(time=pd.date_range("2020-05-06", periods=40)).to_csv(
        plant.path("E/2021-01-01.csv")
    )
    snapshots("normal", 1).to_csv(plant.path("E/2022-02-03.csv"))
    snapshots("normal", 2).to_csv(plant.path("E/log.csv"))
    os.utime(plant.path("E/log.csv"), (1e9, 1e9))
    plant.ingest()
    assert [(entry.time.date().isoformat(), entry.time_source) for entry in entries(plant, "E").values()] == [
        ("2020-05-06", "content"),
        ("2022-02-03", "name"),
        ("2001-09-09", "file system"),
    ]


def test_keeping_only_recent_imfs_loses_no_features(trained, undisturbed):
    trained.configure("keep_imfs = 1")
    assert trained.update() == 0
    (kept,) = imf_files(trained, "P-1")
    assert kept.name.startswith(entries(trained, "P-1")["2026-01-04.wav"].sha256[:16])
    assert_same_results(trained, undisturbed)


def test_another_recipe_reuses_the_imfs_and_its_old_features_go_at_the_next_ingest(trained):
    trained.configure('recipe = "paper"')
    assert trained.update() == 0
    assert trained.units()["P-1"].model == "v2"
    trained.path("P-1/2026-01-01.wav").touch()
    trained.update()
    assert len(list(trained.store.unit("P-1").folder.glob("features-*"))) == 1
    assert len(imf_files(trained, "P-1")) == 4


def test_a_long_recording_is_split_and_judged_as_one(trained, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_VALUES", 2**14)
    path = trained.record("P-1/2026-02-01.wav", seconds=600)
    trained.path("labels.csv").write_text(
        "unit,recording,label\nP-1,2026-01*,normal\n007,*,normal\nP 3,*,worn\n泵-4,*,worn\n", "utf-8"
    )
    assert trained.update() == 1200
    assert len(imf_files(trained, "P-1")) > 5
    stored = trained.diagnoses().query("file == '2026-02-01.wav'")
    (direct,) = pumpflow.load_model(trained.folder).diagnose(path, unit="P-1")
    assert stored.verdict.tolist() == [direct.verdict] == ["normal"]
    assert stored.confidence.item() == pytest.approx(direct.confidence)


def test_other_rates_are_brought_to_the_fleets(trained):
    model = pumpflow.load_model(trained.folder)
    fast = np.fft.irfft(np.fft.rfft(waveform("worn", 1)), 4 * RATE) * 4
    assert model.diagnose(fast, sample_rate_hz=4 * RATE)[0].verdict == "worn"
    (slow,) = model.diagnose(waveform("normal", 1, rate=RATE // 2), sample_rate_hz=RATE // 2)
    assert slow.verdict == "unknown"
    assert "fleet_rate_hz" in slow.evidence


def test_files_without_a_rate_name_the_setting(tmp_path):
    plant = Plant(tmp_path).configure()
    np.savetxt(plant.path("P-1/a.txt"), waveform("normal", 0))
    with pytest.raises(PumpflowError, match=r"a\.txt.*sample_rate_hz"):
        plant.ingest()
    assert plant.configure("sample_rate_hz = 1000").ingest() == 2


@pytest.mark.parametrize("key", ["../P-1", "..", "a/b", ""])
def test_a_partition_key_cannot_leave_the_store(trained, key):
    before = trained.stored_files()
    with pytest.raises(PumpflowError, match="not the name of a unit"):
        Ingest(trained.store, key, Compute()).read(Span())
    assert trained.stored_files() == before


@pytest.mark.parametrize("pattern", ["2026-02-01_run{}.wav", "run{}.wav"])
def test_numbered_files_are_in_order_however_they_were_copied(trained, pattern):
    for second, number in enumerate((10, 2, 11, 9, 1)):
        os.utime(trained.record(f"P-9/{pattern.format(number)}"), (1e9 + second, 1e9 + second))
        trained.update()
    assert trained.diagnoses().query("unit == 'P-9'").file.tolist() == [
        pattern.format(n) for n in (1, 2, 9, 10, 11)
    ]


def test_a_unit_whose_share_is_away_keeps_its_results(trained, undisturbed):
    share = trained.path("P 3").rename(trained.folder / "share")
    trained.path("P 3").symlink_to(share.with_name("unmounted"))
    with pytest.raises(PumpflowError, match=r"cannot list .*P 3"):
        trained.ingest()
    assert trained.retrain().version == "v1"
    assert_same_results(trained, undisturbed)


DERIVED = [
    "recordings",
    "measures",
    "features-",
    "baselines",
    "diagnoses.parquet",
    "layout",
    "training_set",
    "diagnoses.json",
]


@pytest.mark.parametrize("name", DERIVED)
@pytest.mark.parametrize("damage", ["overwritten", "inside", "deleted"])
def test_a_damaged_derived_file_is_made_again(trained, undisturbed, name, damage):
    path = next(trained.store.derived.rglob(f"{name}*"))
    content = bytearray(path.read_bytes())
    content[len(content) // 8 : len(content) // 4] = bytes(len(content) // 4 - len(content) // 8)
    path.unlink() if damage == "deleted" else path.write_bytes(content if damage == "inside" else b"damaged")
    trained.update()
    assert_same_results(trained, undisturbed)
    assert {unit: trained.units()[unit].level for unit in ("P 3", "泵-4")} == {
        "P 3": "alarm",
        "泵-4": "alarm",
    }
    due = trained.plan()
    assert (due.ingests, due.retraining, due.diagnosis) == ([], None, None)


def test_all_derived_files_can_be_deleted(trained, undisturbed):
    shutil.rmtree(trained.store.derived)
    trained.update()
    assert_same_results(trained, undisturbed)
    assert [line["version"] for line in trained.lines("models")] == ["v1"]
