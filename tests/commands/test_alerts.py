import io

import pandas as pd
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from tests.plant import ago, snapshots

UNIT = "=E-1"


@pytest.fixture
def hot(engines):
    engines.configure("limits.EGT.high = 615", kind="snapshot")
    engines.log(f"{UNIT}/a.csv", pd.concat([snapshots("normal", 0), snapshots("worn", 1, 6)]), 50)
    engines.log("E-2/a.csv", snapshots("normal", 2), 50)
    engines.update()
    return engines.configure("limits.EGT.high = 615\n[fleets.spare]\nkind = 'snapshot'", kind="snapshot")


def test_an_alert_is_handled_by_its_id_alone(hot):
    (alert,) = hot.lines("alerts")
    id = alert["id"]
    assert (alert["unit"], alert["state"], len(id)) == (UNIT, "open", 5)
    hot.invoke("ack", id, "--who", "Ana", "--note", "on my way")
    hot.invoke("shelve", id, "--until", ago(-3)[:10], "--who", "Ben")
    assert f"acknowledged, shelved until {ago(-3)[:10]}" in hot.invoke("alerts").stdout
    with pytest.raises(PumpflowError, match="a time of day"):
        hot.invoke("close", id, "--overhauled", "--at", ago()[:10])
    said = hot.invoke(
        "close", id, "--found", "Hot", "--overhauled", "--at", ago(hours=6.5), "--who", "Cy"
    ).stdout
    assert "4 readings are labelled 'hot'" in said
    assert hot.lines("alerts") == []
    (closed,) = hot.lines("alerts", "--all")
    assert (closed["state"], closed["found"], closed["who"]) == ("closed", "hot", "Cy")
    with pytest.raises(PumpflowError, match="reopen it first"):
        hot.invoke("ack", id)
    hot.invoke("reopen", id)
    assert [(each["state"], each["found"]) for each in hot.lines("alerts")] == [("open", None)]
    with pytest.raises(PumpflowError, match="nothing has the id 'zzz'"):
        hot.invoke("ack", "zzz")


def test_the_tables_are_flat_and_the_same_as_csv_and_as_frames(hot):
    frames = {}
    for name in ("status", "history", "symptoms", "alerts"):
        frames[name] = frame = getattr(pumpflow, f"read_{name}")(hot.folder)
        printed = pd.read_csv(io.StringIO(hot.invoke(name, "--csv").stdout))
        assert (list(printed), len(printed)) == (list(frame), len(frame))
        assert printed.unit.tolist() == frame.unit.replace(UNIT, f"'{UNIT}").tolist()
        assert frame.map(pd.api.types.is_scalar).all(axis=None)
        assert list(getattr(pumpflow, f"read_{name}")(hot.folder, "spare")) == list(frame)
    assert [len(frames[name]) for name in ("status", "history", "alerts")] == [2, 86, 1]
    expected = [
        (line["unit"], line["row"], each["text"])
        for line in hot.lines("history")
        for each in line["symptoms"]
    ]
    assert list(frames["symptoms"][["unit", "row", "text"]].itertuples(index=False, name=None)) == expected
    assert frames["symptoms"].query("witness == 'limit'").row.tolist() == list(range(40, 46))
    assert "above its limit of 615" in frames["status"].symptoms[0]
    assert "above its limit of 615" in hot.invoke("symptoms", "--unit", UNIT).stdout


def test_a_model_prints_as_one_line(undisturbed):
    loaded = pumpflow.load_model(undisturbed.folder)
    for text in (repr(loaded), repr(loaded.model)):
        assert "normal, worn" in text
        assert len(text) < 100
