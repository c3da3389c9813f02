from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from pumpflow import KPCA, LSSVMCV, LVQ, IMFEnergy
from pumpflow.demo import project
from pumpflow.demo.papers import ENGINE_RECALLS, ENGINE_SENSORS, PUMP_RECALLS
from pumpflow.demo.project import write_demo
from pumpflow.errors import PumpflowError
from pumpflow.settings.project import load_project


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def pumps(demo):
    findings = pd.read_csv(demo.folder / "pumps/labels.csv", parse_dates=["from", "until"])
    rows = []
    for path in sorted(demo.folder.glob("pumps/*/*.wav")):
        unit, time = path.parent.name, datetime.fromisoformat(path.stem)
        found = findings.label[(findings.unit == unit) & (findings["from"] < time) & (findings.until > time)]
        truth = demo.truths.get(("pumps", unit, path.name, 0))
        rows.append((unit, time, found.item() if len(found) else None, truth, soundfile.read(path)[0]))
    return pd.DataFrame(rows, columns=["unit", "time", "label", "truth", "x"])


@pytest.fixture(scope="module")
def engines(demo):
    frames = []
    for path in sorted(demo.folder.glob("engines/*/*.csv")):
        frame, unit = pd.read_csv(path, parse_dates=["time"]), path.parent.name
        truths = [demo.truths.get(("engines", unit, path.name, row)) for row in frame.index]
        frames.append(frame.assign(unit=unit, truth=truths, x=list(frame[list(ENGINE_SENSORS)].to_numpy())))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize(
    ("fleet", "labels", "train", "test"),
    [("pumps", PUMP_RECALLS, 100, 10), ("engines", ENGINE_RECALLS, 80, 40)],
)
def test_fleets_have_the_papers_counts(fleet, labels, train, test, request):
    readings = request.getfixturevalue(fleet)
    assert (readings.label.isna() == readings.truth.notna()).all()
    assert Counter(readings.label.dropna()) == dict.fromkeys(labels, train)
    assert Counter(readings.truth.dropna()) == dict.fromkeys(labels, test)
    assert readings.groupby("label").unit.nunique().min() >= 3
    assert readings[readings.label.notna()].time.max() < readings[readings.truth.notna()].time.min()
    assert timedelta(0) < datetime.now(UTC) - readings.time.max().tz_localize(UTC) < timedelta(days=2)


@pytest.mark.parametrize(
    ("fleet", "steps"),
    [("pumps", (IMFEnergy(trials=16), KPCA(), LVQ())), ("engines", (MinMaxScaler(), KPCA(), LSSVMCV()))],
)
def test_the_papers_methods_tell_the_simulated_states_apart(fleet, steps, request):
    readings = request.getfixturevalue(fleet)
    train, test = readings.dropna(subset="label"), readings.dropna(subset="truth")
    model = make_pipeline(*steps).fit(np.stack(train.x), train.label)
    assert model.score(np.stack(test.x), test.truth) >= 0.9


def test_the_settings_load_and_say_that_the_data_is_simulated(demo):
    fleets = [(fleet.name, fleet.kind, fleet.settings.recipe) for fleet in load_project(demo.folder).fleets]
    assert fleets == [("pumps", "vibration", "paper"), ("engines", "snapshot", "paper")]
    assert "simulated" in (demo.folder / "pumpflow.toml").read_text()


def test_a_later_demo_restores_missing_files_and_keeps_changes(tmp_path, monkeypatch):
    first = write_demo(tmp_path)
    (tmp_path / "pumps/labels.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    next(tmp_path.rglob("*.wav")).unlink()

    class NextWeek(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=7)

    monkeypatch.setattr(project, "datetime", NextWeek)
    assert write_demo(tmp_path) == first
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize("name", ["pumpflow.toml", "notes.txt"])
def test_a_users_folder_is_refused(tmp_path, name):
    (tmp_path / name).write_text("mine")
    for folder in (tmp_path, tmp_path / name):
        with pytest.raises(PumpflowError, match="new or empty folder"):
            write_demo(folder)
    assert [path.name for path in tmp_path.iterdir()] == [name]
