import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import soundfile

from pumpflow.errors import PumpflowError
from pumpflow.health import thresholds
from pumpflow.pipeline import alerts
from pumpflow.pipeline.entered import read_entered
from pumpflow.pipeline.progress import read_judged
from pumpflow.pipeline.readings import load_readings
from pumpflow.pipeline.survey import Survey
from pumpflow.store import models
from pumpflow.store.files import remove
from tests.plant import NOW, WARNED, ago, snapshots
from tests.rig import BEARING, Rig


class Engine:
    """Adds hourly rows to a unit, from ten days ago on."""

    def __init__(self, plant, name="E-1", seed=0):
        self.plant, self.name, self.hour, self.seed = plant, name, 240, seed

    def run(self, rows, **shifts):
        values = snapshots("normal", [self.seed, self.hour], rows)
        values = values.assign(**{name: values[name] + shift for name, shift in shifts.items()})
        self.plant.log(f"{self.name}/{1000 - self.hour}.csv", values, self.hour)
        self.hour -= rows
        return self

    @property
    def now(self):
        return NOW - timedelta(hours=self.hour + 0.5)


def live(plant):
    plant.update()
    return alerts.alerts(plant.store)


def labels(plant, unit="E-1"):
    store = plant.store
    readings = load_readings(store.unit(unit), store.fleet, read_entered(Survey(store))).readings
    return pd.DataFrame({"point": readings.point, "label": readings.label})


@pytest.fixture
def hot(engines):
    """An engine whose last ten rows are hot, and its alert."""
    engine = Engine(engines).run(60).run(10, EGT=30)
    (alert,) = live(engines)
    return engine, alert


def test_an_episode_has_one_alert_which_outlasts_it(engines, hot):
    engine, alert = hot
    assert (alert.unit, alert.state, alert.level in WARNED) == ("E-1", "open", True)
    assert "EGT" in alert.evidence
    engine.run(5, EGT=30).run(80)
    remove(engines.store.derived)
    assert [each.id for each in live(engines)] == [alert.id]
    assert engines.units()["E-1"].level == "ok"
    assert engines.plan().diagnosis is None


def test_an_escalation_needs_a_new_acknowledgement(engines):
    engines.configure("limits.EGT = { high = 500, alarm_high = 620 }", kind="snapshot")
    engine = Engine(engines).run(8)
    (alert,) = live(engines)
    assert alert.level == "inspect"
    assert (
        alerts.acknowledge(engines.store, alert.id.upper(), who="Ana", note="on it").state == "acknowledged"
    )
    assert engines.plan().diagnosis is None
    engine.run(5, EGT=40)
    (after,) = live(engines)
    assert (after.id, after.level, after.state) == (alert.id, "alarm", "open")
    assert [(e.kind, e.who) for e in after.entries] == [
        ("opened", "pumpflow"),
        ("acknowledged", "Ana"),
        ("escalated", "pumpflow"),
    ]


def test_a_warning_between_two_runs_is_raised_but_not_one_in_a_backfill(engines):
    engine = Engine(engines).run(60).run(8, EGT=30).run(70)
    assert live(engines) == []
    engine.run(8, EGT=30).run(70)
    (alert,) = live(engines)
    assert "since recovered" in alert.evidence
    closed = alerts.close(engines.store, alert.id, "hot")
    assert closed.finding.spans
    assert np.flatnonzero(labels(engines).label == "hot").min() >= 138


@pytest.mark.parametrize("worse", [{"EGT": 90}, {"EGT": 30, "N1": 600}])
def test_a_found_fault_is_learnt_and_raised_again_only_when_it_is_worse(engines, hot, worse):
    engine, alert = hot
    assert engines.plan().urgent_retraining([]) is None
    alerts.close(engines.store, alert.id, "Fouled Nozzle")
    assert engines.plan().urgent_retraining([])
    assert labels(engines).label.tolist() == [""] * 60 + ["fouled nozzle"] * 10
    assert live(engines) == []
    assert models.latest_card(engines.store).training_set.readings["fouled nozzle"] == 10
    assert not engines.path("labels.csv").exists()
    engine.run(20, EGT=30)
    assert live(engines) == []
    assert engines.units()["E-1"].is_warned
    engine.run(10, **worse)
    assert [each.id != alert.id for each in live(engines)] == [True]


def test_a_fault_that_comes_back_after_an_overhaul_is_a_new_alert(engines, hot):
    engine, alert = hot
    alerts.close(engines.store, alert.id, overhauled=True, at=engine.now)
    assert live(engines) == []
    assert set(labels(engines).label) == {""}
    engine.run(60)
    assert (live(engines), engines.units()["E-1"].level) == ([], "ok")
    engine.run(10, EGT=30)
    assert len(live(engines)) == 1


@pytest.mark.parametrize("different", [{"EGT": 90}, {"EGT": 30, "V1": 0.3}, {"EGT": -45}])
def test_nothing_wrong_silences_the_same_but_not_what_is_worse_or_different(engines, different):
    engines.configure("limits.EGT = { low = 570, high = 615 }", kind="snapshot")
    engine = Engine(engines).run(60).run(15, EGT=30)
    (alert,) = live(engines)
    assert alerts.close(engines.store, alert.id, "no fault found").found == "normal"
    engine.run(20, EGT=30)
    assert (live(engines), engines.units()["E-1"].level) == ([], "ok")
    assert models.latest_card(engines.store).training_set.readings["normal"] >= 45  # the baseline stays in
    engine.run(10, **different)
    assert len(live(engines)) == 1


def test_a_small_shift_that_a_limit_saw_first_is_not_raised_later_by_the_trend(engines):
    engines.configure("limits.EGT.high = 605", kind="snapshot")
    engine = Engine(engines, seed=15).run(100).run(20, EGT=9)
    alerts.close(engines.store, live(engines)[0].id, "normal")
    engine.run(80, EGT=9)
    assert live(engines) == []


def test_nothing_wrong_overrules_a_model_that_stays_in_service(engines):
    for seed, (name, shift) in enumerate({"A": 0, "B": 0, "C": 30, "D": 30}.items(), 1):
        Engine(engines, name, seed).run(30, EGT=shift)
    engines.label({"A": "normal", "B": "normal", "C": "hot", "D": "hot"})
    engine = Engine(engines).run(35, EGT=30)
    alert = next(each for each in live(engines) if each.unit == "E-1")
    assert alert.fault == "hot"
    version = models.read_serving(engines.store).version
    engines.invoke("promote", version)
    alerts.close(engines.store, alert.id, "ok")
    engine.run(10, EGT=30)
    assert {each.unit for each in live(engines)} == {"C", "D"}
    unit = engines.units()["E-1"]
    assert (unit.model, unit.level, unit.verdict) == (version, "ok", "normal")


def knock(plant, folder, days, outer=0.0, inner=0.0, gain=1):
    for day in days:
        rig = Rig(rate=4000, seconds=2, seed=[day, *folder.encode()])
        signal = (
            rig.running() + rig.fault("outer race", outer, hz=1400) + rig.fault("inner race", inner, hz=1400)
        )
        name = f"{folder}/{NOW - timedelta(days=day):%Y-%m-%d_%H%M%S}.wav"
        soundfile.write(plant.path(name), gain * signal, 4000, "FLOAT")


@pytest.fixture
def bearings(pumps):
    geometry = f"balls = {BEARING.balls}, ball_mm = {BEARING.ball_mm}, pitch_mm = {BEARING.pitch_mm}"
    return pumps.configure(f"window_s = 2\nmachine = {{ rpm = 1480, bearings = [{{ {geometry} }}] }}")


def test_a_fault_is_labelled_at_its_own_point_and_outranks_an_open_line(bearings):
    knock(bearings, "P-1/motor", range(9, 1, -1))
    knock(bearings, "P-1/pump", range(9, 5, -1))
    knock(bearings, "P-1/pump", range(5, 1, -1), outer=0.3)
    (alert,) = live(bearings)
    assert (alert.point, alert.fault) == ("pump", "outer race")
    bearings.label({"P-1": "normal"})
    alerts.close(bearings.store, alert.id, "spall")
    assert labels(bearings, "P-1").value_counts().to_dict() == {
        ("motor", "normal"): 8,
        ("pump", "normal"): 4,
        ("pump", "spall"): 4,
    }


def test_nothing_wrong_silences_a_signature_and_the_sisters(bearings):
    for unit in ("P-2", "P-3"):
        knock(bearings, unit, range(12, 9, -1))
    knock(bearings, "P-1", range(9, 5, -1), outer=0.3, gain=5)
    (alert,) = live(bearings)
    assert {each.witness for each in bearings.units()["P-1"].symptoms} == {"signature", "trend"}
    alerts.close(bearings.store, alert.id, "normal")
    knock(bearings, "P-1", (5, 4, 3), outer=0.3, gain=5)
    assert live(bearings) == []
    knock(bearings, "P-1", (2, 1), inner=0.4, gain=5)
    assert [each.fault for each in live(bearings)] == ["inner race"]


def test_a_finding_is_corrected_by_later_entries_and_no_file_changes(engines, hot):
    _, alert = hot
    store = engines.store
    alerts.close(store, alert.id, "normal", overhauled=True)
    before = {path: path.read_bytes() for path in store.alerts.iterdir()}
    engines.update()
    alerts.close(store, alert.id, "hot")
    assert (labels(engines).label == "hot").sum() == 10
    assert read_entered(Survey(store)).events == {}
    assert alerts.reopen(store, alert.id).state == "open"
    assert set(labels(engines).label) == {""}
    assert [each.id for each in live(engines)] == [alert.id]
    assert all(path.read_bytes() == content for path, content in before.items())
    assert {json.loads(content)["kind"] for content in before.values()} == {"opened", "closed"}


def test_labels_and_events_are_entered_taken_back_and_follow_a_renamed_unit(engines, hot):
    engine, alert = hot
    store, start = engines.store, NOW - timedelta(hours=240)
    label = alerts.label_span(store, "e-1", "", start, start + timedelta(hours=4), "Dirty")
    event = alerts.record_event(store, "E-1", "failure", engine.now)
    engines.path("E-1").rename(engines.path("E-9"))
    assert [(each.id, each.unit) for each in live(engines)] == [(alert.id, "E-9")]
    assert labels(engines, "E-9").label.tolist() == ["dirty"] * 5 + [""] * 65
    assert [each.event for each in read_entered(Survey(store)).events["E-9"]] == ["failure"]
    for entry in (label, event):
        alerts.withdraw(store, entry.id)
    assert (alerts.entries(store), set(labels(engines, "E-9").label)) == ([], {""})


def test_the_rows_of_an_undated_log_keep_their_label_as_it_grows(engines):
    rows = pd.concat([snapshots("normal", 1, 60), snapshots("worn", 2, 10)])
    rows.to_csv(engines.path("E-1/log.csv"), index=False)
    alerts.close(engines.store, live(engines)[0].id, "worn")
    pd.concat([rows, snapshots("worn", 3, 5)]).to_csv(engines.path("E-1/log.csv"), index=False)
    assert live(engines) == []
    assert labels(engines).label.tolist() == [""] * 60 + ["worn"] * 10 + [""] * 5


def test_no_data_opens_an_alert_once_it_lasts(pumps, monkeypatch):
    pumps.daily("silent", (31, 30))
    pumps.daily("dead", (5, 4))
    for day in (3, 2):
        pumps.path(f"dead/{ago(day)[:10]}.wav").write_bytes(b"RIFF%d" % day)
    pumps.path("new/a.wav").write_bytes(b"RIFF")
    found = live(pumps)
    assert {each.unit: each.level for each in found} == {"silent": "no data", "dead": "no data"}
    for alert in found:
        alerts.close(pumps.store, alert.id)
    assert live(pumps) == []
    monkeypatch.setattr(thresholds, "LASTING", timedelta(0))
    pumps.diagnose()
    assert [each.unit for each in live(pumps)] == ["new"]


def test_a_damaged_entry_is_reported_and_silences_nothing(engines, hot):
    _, alert = hot
    (path,) = engines.store.alerts.iterdir()
    path.write_text("{")
    assert [each.id != alert.id for each in live(engines)] == [True]
    assert read_judged(engines.store).errors == (f"{path} is damaged; restore it from a backup",)


def test_mistakes_are_refused_and_leave_no_entry(engines, hot):
    _, alert = hot
    store, now = engines.store, datetime.now(UTC)
    for message, act in {
        "no alert 'zzz'": lambda: alerts.acknowledge(store, "zzz"),
        "say what was found": lambda: alerts.close(store, alert.id),
        "cannot be a label": lambda: alerts.close(store, alert.id, "unknown"),
        "no point 'motor'": lambda: alerts.close(store, alert.id, "hot", point="motor"),
        "in the future": lambda: alerts.close(store, alert.id, overhauled=True, at=now + timedelta(days=1)),
        "has passed": lambda: alerts.shelve(store, alert.id, now),
        "no reading in that time": lambda: alerts.label_span(store, "E-1", "", now, now, "hot"),
        "no unit 'E-7'": lambda: alerts.record_event(store, "E-7", "failure"),
        "not an event": lambda: alerts.record_event(store, "E-1", "lunch"),
        "is reopened instead": lambda: alerts.withdraw(store, alert.id),
    }.items():
        with pytest.raises(PumpflowError, match=message):
            act()
    remove(store.derived)
    with pytest.raises(PumpflowError, match="not judged at present"):
        alerts.close(store, alert.id, "hot")
    assert alerts.alerts(store) == [alert]
