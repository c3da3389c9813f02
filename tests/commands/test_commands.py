import json

import numpy as np
import pandas as pd
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from tests.plant import UNITS, Plant, waveform


def test_init_writes_a_project_and_never_overwrites_one(tmp_path):
    plant = Plant(tmp_path / "new")
    plant.invoke("init")
    assert plant.store.fleet.kind == "vibration"
    with pytest.raises(PumpflowError, match="exists already"):
        plant.invoke("init")


def test_a_mistake_is_a_short_message_and_a_failure(tmp_path):
    done = Plant(tmp_path).shell("status")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "pumpflow init" in done.stderr


def test_diagnose_agrees_with_the_store_stores_nothing_and_goes_on_past_a_bad_file(undisturbed):
    before = undisturbed.stored_files()
    good = f"{undisturbed.folder}/./pumps/P 3/2026-01-01.wav"
    result = undisturbed.invoke("diagnose", "missing.wav", good, "--json")
    missing, found = map(json.loads, result.stdout.splitlines())
    stored = undisturbed.diagnoses().query("unit == 'P 3'").iloc[0]
    assert (result.exit_code, missing["verdict"]) == (1, "bad data")
    assert "missing.wav" in result.stderr
    assert [found[key] for key in ("file", "row", "verdict", "best_match", "model")] == [
        good,
        0,
        "worn",
        "worn",
        "v1",
    ]
    assert found["confidence"] == pytest.approx(stored.confidence)
    assert found["evidence"] == stored.evidence
    assert undisturbed.stored_files() == before


def test_an_array_and_a_dataframe_get_the_same_verdict(undisturbed):
    model, samples = pumpflow.load_model(undisturbed.folder), waveform("worn", 0)
    timed = pd.DataFrame({"time": np.arange(len(samples)) / 1000, "x": samples})
    assert model.diagnose(samples) == model.diagnose(samples[:, None])
    assert model.diagnose(timed)[0].confidence == pytest.approx(model.diagnose(samples)[0].confidence)
    assert model.diagnose(timed)[0].verdict == "worn"
    with pytest.raises(PumpflowError, match="shape"):
        model.diagnose(samples[None])


def test_status_is_worst_first_and_null_without_a_model(plant):
    plant.ingest()
    assert [(line["recordings"], line["verdict"]) for line in plant.lines("status")] == [(4, None)] * 4
    assert plant.lines("diagnose", plant.path("P-1/2026-01-01.wav"))[0]["verdict"] == "learning"
    plant.update()
    lines = plant.lines("status")
    assert [line["verdict"] for line in lines] == ["worn", "worn", "normal", "normal"]
    assert {line["unit"]: line["verdict"] for line in lines} == UNITS


def test_names_stay_text_in_the_terminal(trained):
    trained.record("[red]\x1b[2J/2026-01-01.wav")
    trained.update()
    assert "[red]\\x1b[2J" in trained.invoke("status").stdout
