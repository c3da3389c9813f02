"""A log that is written over loses no history, and counts no row twice."""

import os
import time

import pandas as pd

from tests.pipeline.histories import overheating
from tests.plant import WARNED, ago, snapshots


def test_one_misdated_row_in_an_export_deletes_no_history(engines):
    rows = overheating()
    engines.log("E-1/latest.csv", rows[:100], 161)
    assert engines.levels()["E-1"] in WARNED
    path = engines.log("E-1/latest.csv", rows[100:], 61)
    export = pd.read_csv(path)
    export.loc[30, "time"] = "2000-01-01 00:00:00"
    export.to_csv(path, index=False)
    assert (engines.levels()["E-1"] in WARNED, len(engines.diagnoses())) == (True, 160)


def test_an_undated_export_of_the_latest_cycles_keeps_the_earlier_ones(engines):
    rows = overheating().assign(cycle=range(160))
    for start in (0, 40, 80):
        rows[start : start + 80].to_csv(engines.path("E-1/latest.csv"), index=False)
        engines.update()
    assert (engines.levels()["E-1"] in WARNED, len(engines.diagnoses())) == (True, 160)


def test_an_undated_log_that_is_cut_short_keeps_its_warning(engines):
    overheating().to_csv(engines.path("E-1/log.csv"), index=False)
    assert engines.levels()["E-1"] in WARNED
    overheating()[:70].to_csv(engines.path("E-1/log.csv"), index=False)
    assert engines.levels()["E-1"] in WARNED


def test_an_export_corrects_the_old_one_though_the_file_was_empty_in_between(engines):
    rows = overheating()
    path = engines.log("E-1/log.csv", rows[:100], 161)
    engines.update()
    path.write_text("")
    engines.update()
    engines.log("E-1/log.csv", rows.assign(EGT=rows.EGT + 0.01), 161)
    engines.update()
    assert len(engines.diagnoses()) == 160


def test_the_rows_of_an_undated_log_stay_before_an_overhaul_when_it_grows(engines):
    path = engines.path("E-1/log.csv")
    overheating().to_csv(path, index=False)
    os.utime(path, (time.time() - 3 * 86400,) * 2)
    engines.table("events.csv", "unit,time,event", f"E-1,{ago(2)},overhaul")
    assert engines.levels() == {"E-1": "no data"}
    pd.concat([overheating(), snapshots("normal", 3, 100) - [10, 0, 0]]).to_csv(path, index=False)
    assert engines.levels() == {"E-1": "ok"}
