"""What a release has stored opens in every later one. The archives hold simulated projects; never remake them."""

import shutil
from pathlib import Path

import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from pumpflow.pipeline.retrain.steps import read_evaluation
from tests.plant import UNITS, Plant


@pytest.fixture(params=["vibration", "snapshot"])
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return Plant(tmp_path / request.param)


def test_format_1_opens_whole_and_needs_no_new_eemd_or_model(stored):
    assert {line["unit"]: line["verdict"] for line in stored.lines("status")} == UNITS
    assert read_evaluation(stored.store, "v1").score == stored.lines("models")[0]["score"]
    verdicts, model = stored.diagnoses(), pumpflow.load_model(stored.folder)
    assert set(pumpflow.read_features(stored.folder).recording) == set(verdicts.recording)
    for (unit, file), then in verdicts.groupby(["unit", "file"]):
        now = model.diagnose(stored.path(f"{unit}/{file}"))
        assert [each.verdict for each in now] == then.verdict.tolist()
        assert [each.confidence for each in now] == pytest.approx(then.confidence.tolist(), abs=0.02)
    assert stored.update() == 0
    assert [line["version"] for line in stored.lines("models")] == ["v1"]


def test_a_later_format_is_refused(stored):
    (stored.folder / "store/format.json").write_text('{"format": 99}')
    with pytest.raises(PumpflowError, match="later pumpflow"):
        stored.invoke("status")
