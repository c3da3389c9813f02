"""Snapshots as test cells deliver them: logs that grow, and exports that overlap."""

import os

import pandas as pd

from pumpflow.pipeline.retrain.steps import gather
from pumpflow.store import models
from tests.plant import snapshots


def log(seed, rows=80):
    return snapshots("normal", seed, rows).assign(time=pd.date_range("2026-01-01", periods=rows))


def test_rows_that_two_exports_share_count_once(engines):
    rows = log(0).assign(label="normal")
    rows[:50].to_csv(engines.path("E-1/first.csv"), index=False)
    rows[30:].to_csv(engines.path("E-1/second.csv"), index=False)
    engines.update()
    assert engines.diagnoses().time.dt.tz_localize(None).tolist() == rows.time.tolist()
    assert models.serving_card(engines.store).training_set.readings == {"normal": 80}
    engines.path("E-1/first.csv").unlink()
    engines.ingest()
    engines.invoke("promote", "v1")
    engines.update()
    assert engines.diagnoses().time.dt.tz_localize(None).tolist() == rows.time.tolist()


def test_a_log_that_grows_past_its_baseline_makes_no_new_model(engines):
    for rows in (70, 75, 80):
        log(0)[:rows].to_csv(engines.path("E-1/log.csv"), index=False)
        engines.update()
        assert len(engines.diagnoses()) == rows
    assert models.version_names(engines.store) == ["v1"]


def test_appending_to_an_undated_log_does_not_relabel_its_history(engines):
    log(1).to_csv(engines.path("E-2/log.csv"), index=False)
    path = engines.path("E-1/log.csv")
    snapshots("normal", 0)[:39].to_csv(path, index=False)
    os.utime(path, (1e9, 1e9))
    engines.path("labels.csv").write_text(
        "unit,label,from,until\nE-1,normal,,2010-01-01\nE-1,hot,2010-01-02,\nE-2,normal,,\n"
    )
    engines.ingest()
    assert gather(engines.store).training_set.readings == {"normal": 119}
    snapshots("normal", 0).to_csv(path, index=False)
    engines.ingest()
    described = gather(engines.store).training_set
    assert described.readings == {"normal": 80}
    assert "no time column: E-1/log.csv" in described.problems[-1]
