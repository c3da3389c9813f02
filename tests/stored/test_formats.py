"""What a release has stored opens in every later one. The archives hold simulated projects; never remake them."""

import json
import shutil
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from pumpflow.pipeline.retrain.steps import read_evaluation
from pumpflow.store import files
from tests.plant import UNITS, Plant


def unpacked(format, kind, folder):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{format}.zip"), folder)
    return Plant(folder / kind)


@pytest.fixture(params=["vibration", "snapshot"])
def format_1(request, tmp_path):
    return unpacked(1, request.param, tmp_path)


def old_verdicts(plant):
    paths = sorted(plant.folder.glob("store/fleets/pumps/diagnoses/*/diagnoses.parquet"))
    return pd.concat(map(pd.read_parquet, paths), ignore_index=True)


def assert_whole(plant, before):
    assert {line["unit"]: line["verdict"] for line in plant.lines("status")} == UNITS
    assert [(line["version"], line["serving"]) for line in plant.lines("models")] == [("v1", True)]
    assert read_evaluation(plant.store, "v1").score == plant.lines("models")[0]["score"]
    same = ["unit", "file", "row", "time", "verdict", "best_match", "model", "recording"]
    pd.testing.assert_frame_equal(plant.diagnoses()[same], before[same])
    assert plant.diagnoses().confidence.tolist() == pytest.approx(before.confidence.tolist(), abs=0.02)
    assert set(pumpflow.read_features(plant.folder).recording) == set(before.recording)
    assert not plant.store.format_1.exists()


def test_format_1_opens_whole_and_needs_no_new_eemd_or_model(format_1):
    before = old_verdicts(format_1)
    assert_whole(format_1, before)
    model = pumpflow.load_model(format_1.folder)
    for (unit, file), then in before.groupby(["unit", "file"]):
        now = model.diagnose(format_1.path(f"{unit}/{file}"))
        assert [each.verdict for each in now] == then.verdict.tolist()
    assert format_1.update() == 0
    assert_whole(format_1, before)


def test_format_1_keeps_the_recordings_whose_files_have_gone(format_1):
    before = old_verdicts(format_1)
    shutil.rmtree(format_1.path("P 3"))
    format_1.update()
    shutil.rmtree(format_1.store.derived)
    format_1.update()
    assert_whole(format_1, before)
    assert format_1.units()["P 3"].level == "alarm"


def test_a_migration_that_is_killed_at_any_write_can_be_run_again(tmp_path, monkeypatch):
    plant = unpacked(1, "vibration", tmp_path)
    before, imfs = old_verdicts(plant), len(list(plant.folder.glob("store/**/imfs/*/*.parquet")))
    move, kills = files.move, 0

    def dies_at(last):
        calls = count()

        def dying(source, target):
            if next(calls) == last:
                raise KeyboardInterrupt
            move(source, target)

        return dying

    for last in count(0, 3):
        monkeypatch.setattr(files, "move", dies_at(last))
        try:
            plant.store  # noqa: B018 - opening it migrates it
            break
        except KeyboardInterrupt:
            kills += 1
    monkeypatch.undo()
    assert kills > 5
    assert_whole(plant, before)
    assert len(list(plant.folder.glob("store/**/imfs/*/*.parquet"))) == imfs


def assert_as_said(plant, said):
    """`said` holds what each command printed when the store was written."""
    for command, keys in {
        ("status",): ["unit", "level", "verdict", "recordings", "archived"],
        ("history",): ["unit", "file", "row", "time", "verdict", "recording"],
        ("alerts", "--all"): ["id", "unit", "state", "found", "who", "note"],
        ("models",): ["version", "serving", "score"],
    }.items():
        now, then = (
            sorted([line[key] for key in keys] for line in lines)
            for lines in (plant.lines(*command), said[command[0]])
        )
        assert now == then


@pytest.mark.parametrize("kind", ["vibration", "snapshot"])
def test_format_2_opens_whole_and_its_record_is_enough(kind, tmp_path):
    """It has an archived and a forgotten recording, a renamed unit, an event, and two alerts with entries."""
    plant = unpacked(2, kind, tmp_path)
    said = json.loads((plant.folder / "said.json").read_text())
    assert_as_said(plant, said)
    shutil.rmtree(plant.store.derived)
    plant.update()
    assert_as_said(plant, said)


def test_a_later_format_is_refused(format_1):
    (format_1.folder / "store/format.json").write_text('{"format": 99}')
    with pytest.raises(PumpflowError, match="later pumpflow"):
        format_1.invoke("status")
