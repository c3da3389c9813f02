"""Ordinary events in a plant. None of them may hide a fault, or invent one."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import soundfile

from pumpflow.errors import PumpflowError
from tests.plant import NOW, RATE, WARNED, ago, snapshots, waveform


def failing(plant, unit="P-1", healthy=range(6, 18), faulty=range(1, 6)):
    """A pump that became four times as loud. Returns its healthy files, the newest first."""
    plant.daily(unit, faulty, gain=4)
    return plant.daily(unit, healthy)


def labelled(plant):
    labels = {"H-1": "normal", "H-2": "normal", "F-1": "worn", "F-2": "worn"}
    for unit, label in labels.items():
        plant.daily(unit, range(8, 13), label)
    plant.table(
        "labels.csv", "unit,label,until", *(f"{unit},{label},{ago(8)}" for unit, label in labels.items())
    )
    return plant


def test_ok_is_earned_by_a_baseline_and_lost_by_silence(pumps):
    pumps.daily("young", range(1, 4))
    pumps.daily("grown", range(1, 12))
    pumps.daily("silent", range(20, 32))
    assert pumps.levels() == {"silent": "no data", "young": "learning", "grown": "ok"}
    assert pumps.units()["silent"].silent


def test_a_baseline_does_not_grow_into_an_early_fault(pumps):
    failing(pumps, healthy=range(16, 21), faulty=range(1, 16))
    assert pumps.levels()["P-1"] in WARNED
    assert pumps.diagnoses().verdict.tolist()[5:] == ["unknown"] * 15


def test_a_new_tone_is_a_departure_though_the_level_is_the_same(pumps):
    pumps.daily("P-1", range(4, 16))
    pumps.daily("P-1", range(1, 4), "worn")
    assert pumps.levels()["P-1"] in WARNED


@pytest.mark.parametrize("line", ["P-1,normal,,", "P-1,OK,,", "P-1,normal,*.wav,", "P-1,normal,,2099-01-01"])
def test_a_normal_label_with_no_end_vouches_for_no_departure(pumps, line):
    failing(pumps)
    pumps.table("labels.csv", "unit,label,recording,until", line)
    assert pumps.levels()["P-1"] in WARNED
    (card,) = pumps.lines("models")
    assert card["training_set"]["readings"] == {"normal": 12}
    assert "not learnt as healthy" in card["training_set"]["problems"][0]


def test_a_normal_label_with_an_end_does(pumps):
    failing(pumps, healthy=range(16, 28), faulty=range(1, 16))
    pumps.table("labels.csv", "unit,label,until", f"P-1,normal,{ago(4)}")
    assert pumps.levels() == {"P-1": "ok"}


def test_the_name_of_a_growing_log_vouches_for_none_of_its_later_rows(engines):
    rows = pd.concat([snapshots("normal", 0, 80), snapshots("hot", 1, 40)])
    engines.table("labels.csv", "unit,label,recording", "E-1,normal,log.csv")
    engines.log("E-1/log.csv", rows[:80], 121)
    engines.configure(kind="snapshot").update()
    engines.log("E-1/log.csv", rows, 121)
    assert engines.levels()["E-1"] in WARNED


def test_one_finding_is_enough_to_train_on(pumps):
    failing(pumps)
    failing(pumps, "P-2")
    pumps.daily("P-3", range(1, 18))
    pumps.table("labels.csv", "unit,label,from", f"P-1,rough,{ago(5)}")
    assert pumps.levels() == {"P-1": "alarm", "P-2": "alarm", "P-3": "ok"}
    assert pumps.units()["P-2"].verdict == "rough"


def test_a_labelled_fault_is_not_ok_while_no_model_knows_it(pumps):
    pumps.daily("P-1", range(1, 16))
    pumps.table("labels.csv", "unit,label,until", f"P-1,worn,{ago(3)}")
    assert pumps.levels() == {"P-1": "learning"}
    pumps.label({"P-1": "worn"})
    assert pumps.levels() == {"P-1": "watch"}


def test_labels_elsewhere_do_not_move_an_onset(pumps):
    failing(pumps)
    pumps.update()
    before = pumps.units()["P-1"].since
    labelled(pumps).update()
    assert pumps.units()["P-1"].since == before == NOW - timedelta(days=5)


def test_the_worst_point_sets_the_level_and_each_has_its_own_baseline(pumps):
    for unit in ("P-1", "P-2"):
        pumps.daily(f"{unit}/motor", range(1, 18), gain=5)
        pumps.daily(f"{unit}/pump", range(1, 18))
    failing(pumps, "P-2/pump")
    levels, worst = pumps.levels(), pumps.units()["P-2"]
    assert (levels["P-1"], worst.point, worst.symptoms[0].point) == ("ok", "pump", "pump")
    assert worst.points == {"motor": "ok", "pump": levels["P-2"]}
    assert set(pumps.diagnoses().query("unit == 'P-2'").level[-6:]) <= set(WARNED)


def test_a_fault_that_is_labelled_on_a_unit_is_learnt_only_at_the_point_that_shows_it(pumps):
    pumps.daily("P-1/motor", range(1, 18))
    failing(pumps, "P-1/pump")
    pumps.table("labels.csv", "unit,label,from", f"P-1,rough,{ago(5)}")
    pumps.update()
    assert pumps.lines("models")[0]["training_set"]["readings"]["rough"] == 5


def test_one_silent_point_takes_ok_away(pumps):
    pumps.daily("P-1/motor", range(1, 40))
    pumps.daily("P-1/pump", range(20, 40))
    assert pumps.levels() == {"P-1": "no data"}
    assert pumps.diagnoses().level.iloc[-1] == "no data"


def test_no_level_uses_hindsight(pumps):
    pumps.daily("P-1", range(12, 26))
    pumps.daily("P-1", range(8, 12), gain=3)
    pumps.update()
    earlier = pumps.diagnoses().level.tolist()
    pumps.daily("P-1", range(1, 8))
    assert pumps.levels() == {"P-1": "ok"}
    assert pumps.diagnoses().level.tolist()[: len(earlier)] == earlier
    assert earlier[-1] in WARNED


@pytest.mark.parametrize("event", ["overhaul", "sensor change"])
def test_an_event_restarts_the_baseline(pumps, event):
    failing(pumps, healthy=range(16, 28), faulty=range(1, 14))
    assert pumps.levels()["P-1"] in WARNED
    pumps.table("events.csv", "unit,time,event", f"p-1,{ago(15)},{event}")
    assert pumps.levels() == {"P-1": "ok"}


@pytest.mark.parametrize(("event", "day"), [("sensor change", 14.5), ("overhaul", -3), ("failure", 14.5)])
def test_only_an_overhaul_that_has_happened_clears_a_warning(pumps, event, day):
    failing(pumps, healthy=range(20, 32), faulty=range(1, 20))
    pumps.table("events.csv", "unit,time,event", f"P-1,{ago(day)},{event}")
    assert pumps.levels()["P-1"] in WARNED


@pytest.mark.parametrize("event", ["overhaul", "failure"])
def test_a_unit_is_not_ok_on_readings_from_before_its_overhaul_or_failure(pumps, event):
    pumps.daily("P-1", range(2, 14))
    pumps.table("events.csv", "unit,time,event", f"P-1,{ago(1)},{event}")
    assert pumps.levels() == {"P-1": "no data"}
    assert event in pumps.units()["P-1"].reason


def test_a_mistake_in_events_csv_undoes_no_overhaul(pumps):
    failing(pumps, healthy=range(16, 28), faulty=range(1, 14))
    pumps.table("events.csv", "unit,time,event", f"P-1,{ago(15)},overhaul")
    pumps.update()
    pumps.table("events.csv", "nothing like a header")
    result = pumps.invoke("run")
    assert (result.exit_code, pumps.units()["P-1"].level) == (1, "ok")
    assert "events.csv" in result.stderr


def write(paths, samples):
    for number, path in enumerate(paths):
        with soundfile.SoundFile(path, "w", RATE, 1, "FLOAT") as file:
            file.title = str(number)  # so that their bytes differ
            file.write(samples)


BAD = {
    "empty": lambda paths: [path.write_bytes(b"") for path in paths],
    "flat": lambda paths: write(paths, np.zeros(RATE)),
    "copied": lambda paths: [shutil.copy(paths[-1], path) for path in paths[:-1]],
    "repeated": lambda paths: write(paths, waveform("normal", 0)),
}


@pytest.mark.parametrize("how", BAD)
def test_bad_data_takes_ok_away_and_leaves_a_warning(pumps, how):
    pumps.daily("healthy", range(6, 18))
    failing(pumps, "faulty", healthy=range(10, 22), faulty=range(6, 10))
    for unit in ("healthy", "faulty"):
        BAD[how](pumps.daily(unit, range(1, 6)))
    levels = pumps.levels()
    assert (levels["healthy"], levels["faulty"] in WARNED) == ("no data", True)
    assert pumps.units()["healthy"].reason


def test_one_bad_file_and_a_readme_change_nothing(pumps):
    pumps.daily("P-1", range(2, 14))
    pumps.daily("P-1", [1])[0].write_bytes(b"x")
    pumps.path("P-1/README.txt").write_text("The pump by the door.")
    assert pumps.levels() == {"P-1": "ok"}


def test_a_logger_that_repeats_one_file_stays_no_data_while_its_files_are_archived(pumps):
    first, *_ = pumps.daily("P-1", range(20, 32))
    content = first.read_bytes()
    pumps.update()
    for day in (3, 2, 1):
        first.unlink()
        (first,) = pumps.daily("P-1", [day])
        first.write_bytes(content)
        assert pumps.levels() == {"P-1": "no data"}


def test_a_fault_that_clips_the_sensor_is_still_a_fault(pumps):
    pumps.daily("P-1", range(4, 16))
    pumps.daily("P-1", range(1, 4), gain=30)
    assert pumps.levels()["P-1"] in WARNED


@pytest.mark.parametrize("rows_a_file", [60, 1])
def test_a_frozen_logger_is_no_data_and_clears_nothing(engines, rows_a_file):
    frozen = pd.concat([snapshots("normal", 9, 1)] * 12)
    for unit, last in (("healthy", "normal"), ("faulty", "hot")):
        engines.log(f"{unit}/a.csv", pd.concat([snapshots("normal", 0, 60), snapshots(last, 1, 20)]), 100)
        for start in range(0, len(frozen), rows_a_file):
            engines.log(f"{unit}/b{start}.csv", frozen[start : start + rows_a_file], 20 - start)
    levels = engines.levels()
    assert (levels["healthy"], levels["faulty"] in WARNED) == ("no data", True)
    assert "frozen" in engines.invoke("status").stdout


def test_a_sentinel_that_nobody_configured_does_not_blind_its_sensor(engines):
    rows = snapshots("normal", 0, 80)
    rows.loc[[3, 9, 12, 20, 25], "EGT"] = -999
    rows.loc[65:, "EGT"] += 30
    engines.log("E-1/log.csv", rows, 81)
    assert engines.levels()["E-1"] in WARNED
    assert engines.units()["E-1"].symptoms[0].channel == "EGT"


@pytest.mark.parametrize("days", [range(-4020, -4000), range(9000, 9020)], ids=["ahead", "reset"])
def test_a_wrong_clock_can_accuse_but_not_clear(pumps, days):
    failing(pumps, "faulty")
    failing(pumps, "failing", faulty=())
    failing(pumps, "healthy", faulty=())
    pumps.update()
    for unit, gain in (("faulty", 1), ("failing", 4), ("healthy", 1)):
        pumps.daily(unit, days, gain=gain)
    levels = pumps.levels()
    assert {levels["faulty"], levels["failing"]} <= set(WARNED)
    assert levels["healthy"] == "no data"


def test_a_files_date_is_never_the_start_of_a_fault(pumps):
    for number in range(16):
        pumps.record(f"P-1/run{number}.wav", gain=1 + 3 * (number > 11))
    assert pumps.levels()["P-1"] in WARNED
    unit = pumps.units()["P-1"]
    assert (unit.since, unit.symptoms[0].since, unit.file) == (None, None, "run15.wav")


def test_a_slow_logger_blinds_no_other_unit_and_is_itself_watched(pumps):
    labelled(pumps).update()
    pumps.daily("slow", range(6, 40), rate=RATE // 4)
    pumps.daily("slow", range(1, 6), rate=RATE // 4, gain=3)
    levels = pumps.levels()
    assert (levels["F-1"], levels["H-1"], levels["slow"] in WARNED) == ("alarm", "ok", True)
    assert [card["training_set"]["spec"]["layout"]["rate_hz"] for card in pumps.lines("models")] == [RATE]


@pytest.mark.parametrize(("second", "level"), [("normal", "ok"), ("worn", "alarm")])
def test_each_channel_of_a_two_channel_pump_in_a_one_channel_fleet_is_judged(pumps, second, level):
    for seed, path in enumerate(labelled(pumps).daily("two", range(1, 4))):
        soundfile.write(path, np.c_[waveform("normal", seed), waveform(second, seed + 9)], RATE)
    assert pumps.levels()["two"] == level
    assert not pumps.units()["two"].quarantined


def test_files_that_two_units_share_are_the_baseline_of_both(pumps):
    failing(pumps, "P-2")
    for path in pumps.daily("P-2", range(6, 18)):
        shutil.copy(path, pumps.path(f"P-1/{path.name}"))
    levels = pumps.levels()
    assert (levels["P-1"], levels["P-2"] in WARNED) == ("ok", True)


def test_a_unit_far_louder_than_its_sisters_is_warned_of_on_the_first_days(pumps):
    for unit, gain in {"P-1": 1, "P-2": 1.4, "P-3": 0.7, "loud": 6}.items():
        pumps.daily(unit, (1, 2), gain=gain)
    assert pumps.levels() == {"loud": "inspect"} | dict.fromkeys(("P-1", "P-2", "P-3"), "learning")
    assert "sister" in pumps.units()["loud"].symptoms[0].text


def test_a_unit_whose_ingest_failed_is_not_ok_until_it_is_mended(pumps):
    labelled(pumps).update()
    for unit in ("H-1", "F-1"):
        pumps.path(unit).rename(pumps.folder / unit)
        pumps.path(unit).symlink_to(pumps.folder / "unmounted" / unit)
    assert pumps.invoke("run").exit_code == 1
    units = pumps.units()
    assert [units[unit].level for unit in ("H-1", "F-1", "H-2")] == ["no data", "alarm", "ok"]
    assert "cannot list" in units["H-1"].reason
    pumps.path("F-1").unlink()
    pumps.path("H-1").unlink()
    (pumps.folder / "H-1").rename(pumps.path("H-1"))
    assert pumps.levels()["H-1"] == "ok"


def test_no_unit_is_ok_while_the_fleets_folder_is_away(pumps):
    labelled(pumps).update()
    (pumps.folder / "pumps").rename(pumps.folder / "away")
    assert pumps.levels() == {"F-1": "alarm", "F-2": "alarm", "H-1": "no data", "H-2": "no data"}


def test_every_warning_lies_outside_the_healthy_band(pumps):
    labelled(pumps).daily("F-1", (1, 2))
    pumps.update()
    readings = pumps.diagnoses()
    assert (readings[readings.level.isin(WARNED)].health_index > 1).all()
    assert (readings[readings.level == "ok"].health_index <= 1).all()
    assert (pumps.units()["F-1"].level, pumps.units()["F-1"].verdict) == ("alarm", "worn")
    assert pumps.units()["F-1"].latest != "worn"


def test_status_says_what_it_said_then(pumps):
    pumps.daily("P-1", range(6, 18))
    pumps.daily("P-2", range(6, 18))
    before = datetime.now(UTC).isoformat()
    pumps.update()
    then, said = datetime.now(UTC).isoformat(), pumps.lines("status")
    failing(pumps)
    pumps.update()
    pumps.invoke("forget", "--unit", "P-2")
    assert [(line["unit"], line["level"] in WARNED) for line in pumps.lines("status")] == [("P-1", True)]
    shutil.rmtree(pumps.store.derived)
    assert pumps.lines("status", "--as-of", then) == said
    assert pumps.lines("status", "--as-of", before) == []
    assert pumps.lines("status", "--as-of", ago(-30))[0]["silent"]


def test_a_damaged_statement_is_named_and_a_run_states_anew(pumps):
    labelled(pumps).update()
    path = next(pumps.store.statements.rglob("*.jsonl"))
    path.write_text("damaged")
    with pytest.raises(PumpflowError, match=path.name):
        pumps.invoke("status")
    assert pumps.levels()["F-1"] == "alarm"


def test_history_has_a_line_a_reading_in_time_order(pumps):
    failing(pumps)
    pumps.daily("P-2", (1, 2))
    os.utime(next(pumps.path("P-1").iterdir()), (0, 0))
    pumps.update()
    lines = pumps.lines("history", "--unit", "p-1")
    assert [line["time"] for line in lines] == [
        (NOW - timedelta(days=d)).isoformat() for d in range(17, 0, -1)
    ]
    assert (lines[0]["level"], lines[10]["level"], lines[10]["symptoms"]) == ("learning", "ok", [])
    assert lines[-1]["symptoms"][0].keys() >= {"fault", "channel", "witness", "text"}
    assert len(pumps.invoke("history").stdout.splitlines()) == 3 + 19


def test_logs_that_run_side_by_side_in_folders_of_their_own_are_points(engines):
    engines.log("E-1/left/log.csv", snapshots("normal", 0, 80) + 50, 81)
    engines.log("E-1/right/log.csv", pd.concat([snapshots("normal", 1, 60), snapshots("hot", 2, 20)]), 81)
    engines.log("E-2/spring/log.csv", snapshots("normal", 3), 81)
    engines.log("E-2/autumn/log.csv", snapshots("normal", 4), 41)
    assert engines.levels()["E-1"] in WARNED
    units = engines.units()
    assert (units["E-1"].point, units["E-1"].points["left/log"], units["E-2"].points) == (
        "right/log",
        "ok",
        {"": "ok"},
    )
