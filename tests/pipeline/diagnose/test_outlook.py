import io

import numpy as np
import pandas as pd
import pytest

import pumpflow
from tests.plant import ago, snapshots


def wearing(seed, life, rows):
    """A simulated engine whose EGT and vibration rise ever faster until it fails, after `life` rows."""
    table = snapshots("normal", seed, rows)
    wear = np.exp((np.arange(rows) - life) / 25)
    return table.assign(EGT=table.EGT + 60 * wear, V1=table.V1 + 0.4 * wear, cycle=np.arange(1, rows + 1))


def test_remaining_life_is_learnt_from_recorded_failures(engines):
    events = ["unit,time,event"]
    for seed, life in enumerate(range(110, 200, 10)):
        engines.log(f"failed-{seed}/log.csv", wearing(seed, life, life), 300)
        events.append(f"failed-{seed},{ago(hours=300 - life)},failure")
    for seed in range(10):
        engines.log(f"flying-{seed}/log.csv", wearing(50 + seed, 150, 126), 126)
    engines.update()
    assert engines.units()["flying-0"].remaining_days is None
    engines.table("events.csv", *events)
    assert engines.plan().urgent_retraining(())
    engines.update()
    units = engines.units()
    flying, *_ = fleet = [units[f"flying-{seed}"] for seed in range(10)]
    assert sum(each.remaining_days_low < 1 < each.remaining_days_high < 3 for each in fleet) >= 8
    assert flying.remaining_days_low < flying.remaining_days < flying.remaining_days_high
    assert (flying.counted, flying.remaining_count) == (
        "cycle",
        pytest.approx(24 * flying.remaining_days, rel=0.05),
    )
    assert units["failed-0"].remaining_days is None
    assert "Remaining life" in (engines.store.fleet.reports / "evaluation.html").read_text()


def test_a_limit_gives_a_margin_and_when_it_is_used_up(engines):
    rows = snapshots("normal", 0, 240)
    engines.log("E-1/log.csv", rows.assign(EGT=rows.EGT + 0.25 * np.arange(240), cycle=np.arange(240)), 240)
    engines.log("E-2/log.csv", rows, 240)
    engines.configure("limits = { egt = 684, EGX = 1 }", kind="snapshot")
    result = engines.invoke("run")
    rising, steady = (engines.units()[unit] for unit in ("E-1", "E-2"))
    assert (rising.margins[0].channel, rising.margins[0].margin) == ("EGT", pytest.approx(24, abs=5))
    assert rising.remaining_days_low < 4 < rising.remaining_days_high
    assert (steady.level, steady.remaining_days, steady.margins[0].margin) == (
        "ok",
        None,
        pytest.approx(84, abs=5),
    )
    assert "'EGX' matches no" in result.stderr

    trends = pumpflow.read_trends(engines.folder, unit="E-1")
    assert (trends.counter.iloc[-1], trends.EGT.iloc[-1]) == (239, pytest.approx(55, abs=8))
    exported = pd.read_csv(io.StringIO(engines.invoke("trends", "--unit", "E-1").stdout))
    np.testing.assert_allclose(exported.EGT, trends.EGT, rtol=1e-4)


def test_a_units_own_limit_replaces_the_fleets(engines):
    for unit in ("E-1", "E-2"):
        engines.log(f"{unit}/log.csv", snapshots("normal", 0, 40), 40)
    engines.configure('limits.EGT = 700\nunits."E-2".limits.EGT = { alarm_high = 550 }', kind="snapshot")
    assert engines.levels() == {"E-2": "alarm", "E-1": "ok"}
