"""A history survives new names, new settings, backfills and backups."""

import shutil
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import soundfile

from pumpflow.errors import PumpflowError
from pumpflow.pipeline.forgetting import forget
from pumpflow.pipeline.ingest.tasks import Span
from tests.pipeline.histories import archive, failing, overheating
from tests.plant import NOW, RATE, WARNED, ago, snapshots, waveform

RENAMED_SENSORS = 'channels = { exhaust = "EGT", fan = "N1", vibration = "V1" }'


def test_a_unit_that_gets_its_old_name_back_keeps_its_history(pumps):
    archive(pumps, failing(pumps))
    pumps.path("P-1").rename(pumps.path("Z"))
    pumps.update()
    pumps.path("Z").rename(pumps.path("P-1"))
    assert {unit: level in WARNED for unit, level in pumps.levels().items()} == {"P-1": True}


def test_a_unit_is_recognised_though_its_new_folder_was_made_first(pumps):
    archive(pumps, failing(pumps))
    pumps.path("Z").mkdir()
    pumps.update()
    for path in list(pumps.path("P-1").iterdir()):
        path.rename(pumps.path(f"Z/{path.name}"))
    pumps.path("P-1").rmdir()
    assert pumps.levels()["Z"] in WARNED


def test_a_renamed_unit_is_recognised_though_most_of_its_files_are_new(pumps):
    archive(pumps, pumps.daily("P-1", range(14, 30))[3:])
    pumps.path("P-1").rename(pumps.path("Z"))
    pumps.daily("Z", range(1, 14), gain=4)
    assert list(pumps.levels()) == ["Z"]


def test_one_flat_file_does_not_make_a_new_unit_an_old_one(pumps):
    failing(pumps)
    pumps.daily("P-2", [1, 2])
    soundfile.write(pumps.daily("P-1", [30])[0], np.zeros(RATE), RATE, "PCM_24")
    pumps.update()
    shutil.rmtree(pumps.path("P-1"))
    pumps.update()
    soundfile.write(pumps.daily("new", [0])[0], np.zeros(RATE), RATE, "PCM_24")
    levels = pumps.levels()
    assert ("P-1" in levels, levels["new"]) == (True, "no data")


def test_a_renamed_unit_keeps_its_own_limits(engines):
    engines.configure("units.E-1.limits.EGT = { high = 580 }", kind="snapshot")
    engines.log("E-1/log.csv", snapshots("normal", 0, 80), 81)
    assert engines.levels()["E-1"] in WARNED
    engines.path("E-1").rename(engines.path("E-2"))
    assert engines.levels()["E-2"] in WARNED


def test_two_retakes_are_no_point(pumps):
    pumps.daily("P-1", range(1, 40))
    for day in (30, 25):
        pumps.record(f"P-1/{ago(day)[:10]}_retake.wav")
    assert pumps.levels() == {"P-1": "ok"}


def archived_log(engines, rows):
    engines.log("E-1/b.csv", rows[80:], 81)
    archive(engines, [engines.log("E-1/a.csv", rows[:80], 161)])


def test_sensors_that_the_settings_rename_keep_their_archived_baseline(engines):
    archived_log(engines, overheating())
    result = engines.configure(RENAMED_SENSORS, kind="snapshot").invoke("run")
    assert (result.exit_code, engines.units()["E-1"].level) == (0, "alarm")


def test_a_channel_that_the_settings_rename_keeps_its_archived_baseline(pumps):
    paths = [pumps.path(f"P-1/{ago(day)[:10]}.csv") for day in range(1, 26)]
    for number, path in enumerate(paths):
        pd.DataFrame({"acc": (4 if number < 13 else 1) * waveform("normal", number)}).to_csv(
            path, index=False
        )
    archive(pumps.configure("sample_rate_hz = 1000"), paths[13:])
    assert pumps.levels()["P-1"] in WARNED
    assert pumps.configure('sample_rate_hz = 1000\nchannels = { casing = "acc" }').levels()["P-1"] in WARNED


def test_an_ignored_sensor_raises_no_warning_from_the_archive(engines):
    rows = snapshots("normal", 0, 160)
    rows.loc[60:79, "EGT"] += 30
    archived_log(engines, rows)
    assert engines.levels() == {"E-1": "ok"}
    assert engines.configure('ignore = ["EGT"]', kind="snapshot").levels() == {"E-1": "ok"}


def test_a_window_that_is_too_long_lowers_no_warning(pumps):
    failing(pumps)
    assert pumps.levels()["P-1"] in WARNED
    assert pumps.configure("window_s = 5").levels()["P-1"] in WARNED


def test_a_faulty_unit_is_not_ok_while_a_backfill_has_left_files_unread(pumps):
    failing(pumps, healthy=range(4, 26), faulty=range(1, 4))
    pumps.ingest(Span(until=NOW - timedelta(days=3.5)))
    pumps.diagnose()
    assert pumps.units()["P-1"].level != "ok"


def test_a_reset_clock_still_accuses_after_a_restore_from_backup(pumps):
    pumps.daily("P-1", range(1, 14))
    pumps.update()
    pumps.daily("P-1", range(9000, 9012), gain=4)
    assert pumps.levels()["P-1"] in WARNED
    for path in sorted(pumps.path("P-1").rename(pumps.folder / "backup").iterdir()):
        shutil.copy2(path, pumps.path(f"P-1/{path.name}"))
    shutil.rmtree(pumps.store.derived)
    assert pumps.levels()["P-1"] in WARNED


def test_forgetting_a_copy_keeps_its_original(pumps):
    shutil.copy(pumps.daily("P-1", range(2, 14))[0], pumps.path("P-1/copy.wav"))
    pumps.update()
    with pytest.raises(PumpflowError, match="is a copy of"):
        forget(pumps.store, "P-1", ["copy.wav"])
    pumps.update()
    assert len(pumps.diagnoses()) == 12


def test_forgetting_is_refused_while_the_derived_files_are_missing(pumps):
    for unit in ("P-1", "P-2"):
        pumps.daily(unit, [1, 2])
    pumps.update()
    shutil.rmtree(pumps.store.derived)
    with pytest.raises(PumpflowError, match="pumpflow run"):
        forget(pumps.store, "P-1")


def test_a_run_settles_though_a_file_is_a_broken_link(pumps):
    pumps.daily("P-1", range(1, 4))
    pumps.path("P-1/gone.wav").symlink_to(pumps.folder / "nowhere")
    pumps.update()
    assert pumps.plan().ingests == []
