"""Neither a label, nor a lost sensor, nor a new sister unit hides a fault."""

import os
import shutil
import time

import numpy as np

from tests.pipeline.histories import failing, overheating
from tests.plant import WARNED, ago, snapshots


def sisters(plant, point=""):
    for unit, gain in {"P-1": 1, "P-2": 1.2, "loud": 6}.items():
        plant.daily(unit + point, range(1, 14), gain=gain)
    assert plant.levels()["loud"] in WARNED


def test_the_name_of_a_rolling_export_vouches_for_none_of_its_later_rows(engines):
    engines.table("labels.csv", "unit,label,recording", "E-1,normal,log.csv")
    engines.log("E-1/log.csv", overheating()[:80], 161)
    engines.update()
    engines.log("E-1/log.csv", overheating()[80:], 81)
    assert engines.levels()["E-1"] in WARNED


def test_a_name_that_a_logger_always_writes_to_vouches_for_no_later_recording(pumps):
    pumps.table("labels.csv", "unit,label,recording", "P-1,normal,latest.wav")
    for number in range(17):
        source = pumps.record(f"P-1/{number}.wav", gain=1 + 3 * (number > 11))
        os.utime(source, (time.time() - 3600 * (20 - number),) * 2)
        source.replace(pumps.path("P-1/latest.wav"))
        pumps.ingest()
    assert pumps.levels()["P-1"] in WARNED


def test_the_name_of_a_growing_log_vouches_for_nothing_once_the_derived_files_are_deleted(engines):
    engines.table("labels.csv", "unit,label,recording", "E-1,normal,log.csv")
    for count in (80, 120):
        engines.log("E-1/log.csv", overheating()[:count], 121)
        engines.update()
    assert engines.levels()["E-1"] in WARNED
    shutil.rmtree(engines.store.derived)
    assert engines.levels()["E-1"] in WARNED


def test_an_overhaul_ends_an_open_fault_label(pumps):
    failing(pumps, healthy=range(20, 32), faulty=range(14, 20))
    pumps.daily("P-1", range(1, 14))
    pumps.daily("P-2", range(1, 14))
    pumps.table("labels.csv", "unit,label,from", f"P-1,rough,{ago(19)}")
    pumps.table("events.csv", "unit,time,event", f"P-1,{ago(13.5)},overhaul")
    levels = pumps.levels()
    learnt = pumps.lines("models")[0]["training_set"]["readings"]
    assert (levels, learnt["rough"]) == ({"P-1": "ok", "P-2": "ok"}, 6)


def test_readings_beyond_a_limit_are_not_learnt_as_healthy(engines):
    engines.configure("limits.EGT = { high = 615 }", kind="snapshot")
    engines.log("E-1/log.csv", snapshots("normal", 0, 80), 81)
    engines.log("E-2/log.csv", snapshots("hot", 1, 80), 81)
    engines.label({"E-1": "normal", "E-2": "normal"})
    assert engines.levels()["E-2"] in WARNED
    assert engines.lines("models")[0]["training_set"]["readings"] == {"normal": 80}


def test_an_engine_is_not_ok_while_most_of_its_sensors_are_dead(engines):
    rows = overheating(80, 120)
    rows.loc[80:, ["EGT", "V1"]] = np.nan
    engines.log("E-1/log.csv", rows, 201)
    assert engines.levels()["E-1"] != "ok"


def test_an_engine_is_not_ok_when_its_logger_renames_the_sensors_that_show_its_fault(engines):
    rows = overheating(80, 120)
    engines.log("E-1/a.csv", rows[:80], 201)
    engines.log("E-2/a.csv", snapshots("normal", 4, 80), 81)
    engines.update()
    engines.log("E-1/b.csv", rows[80:].rename(columns={"EGT": "Exhaust", "V1": "Vib"}), 121)
    assert engines.levels()["E-1"] != "ok"


def test_a_second_point_silences_no_comparison_with_sisters(pumps):
    sisters(pumps, "/pump")
    pumps.daily("loud/motor", range(1, 12))
    assert pumps.levels()["loud"] in WARNED


def test_new_units_silence_no_comparison_with_sisters(pumps):
    sisters(pumps)
    for unit in ("A", "B"):
        pumps.daily(unit, range(4, 7), gain=2.5)
    assert pumps.levels()["loud"] in WARNED


def test_a_unit_far_louder_than_its_sisters_is_not_learnt_as_healthy(pumps):
    sisters(pumps)
    assert pumps.lines("models")[0]["training_set"]["readings"] == {"normal": 20}


def test_diagnose_does_not_call_a_file_of_that_unit_normal(pumps):
    sisters(pumps)
    assert pumps.lines("diagnose", max(pumps.path("loud").iterdir()))[0]["verdict"] != "normal"
