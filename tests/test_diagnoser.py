"""Ways in which a faulty unit could pass for a healthy one."""

import numpy as np
import pandas as pd
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from tests.plant import Plant, snapshots, waveform


@pytest.mark.parametrize(("days", "seconds"), [(20, 1), (14, 0.5)])
def test_a_baseline_does_not_grow_into_an_early_fault(tmp_path, days, seconds):
    plant = Plant(tmp_path).configure()
    for day in range(1, days + 1):
        plant.record(f"P-1/2026-01-{day:02}.wav", "normal" if day <= 5 else "worn", seconds)
    plant.update()
    assert plant.diagnoses().verdict.tolist() == ["normal"] * 5 + ["unknown"] * (days - 5)


def test_a_burst_is_not_averaged_away(undisturbed):
    model, samples = pumpflow.load_model(undisturbed.folder), waveform("normal", 0, seconds=10)
    assert model.diagnose(samples)[0].verdict == "normal"
    samples[500:1000] += 10 * waveform("cracked", 1, seconds=0.5)
    (found,) = model.diagnose(samples)
    assert found.verdict == "unknown"
    assert found.health_index > 1


def test_the_quiet_end_of_a_clipped_waveform_does_not_make_it_normal(undisturbed):
    model, samples = pumpflow.load_model(undisturbed.folder), waveform("normal", 0, seconds=5)
    for clipped, verdict in ((2, "normal"), (9, "unknown")):
        samples[: 500 * clipped] = np.clip(30 * waveform("worn", 1, seconds=clipped / 2), -1, 1)
        (found,) = model.diagnose(samples)
        assert found.verdict == verdict
        assert f"{clipped} of 10 windows set aside: clipped" in found.evidence


@pytest.fixture
def engines(tmp_path):
    plant = Plant(tmp_path).configure(kind="snapshot")
    for seed in range(3):
        rows = snapshots("normal", seed, 80)
        rows.loc[[3, 9, 12, 20, 25], "EGT"] = -999
        rows.loc[70:] = rows.loc[69].to_numpy() if seed == 0 else rows.loc[70:] + np.array([30, 0, 0])
        rows.to_csv(plant.path(f"E-{seed}/log.csv"), index=False)
    plant.update()
    return plant


def test_a_sentinel_that_nobody_configured_does_not_blind_its_sensor(engines):
    assert engines.units()["E-1"].verdict == "unknown"


def test_a_frozen_logger_is_bad_data_and_status_says_why(engines):
    assert engines.units()["E-0"].verdict == "bad data"
    assert "frozen" in engines.invoke("status").stdout


def test_a_verdict_without_the_units_baseline_says_so(engines):
    model, row = pumpflow.load_model(engines.folder), snapshots("normal", 9).iloc[0]
    assert "no baseline" in model.diagnose(row)[0].evidence
    assert "no baseline" not in model.diagnose(row, unit="E-1")[0].evidence
    for data, mistake in ((row, {"unit": "E1"}), (row, {"sample_rate_hz": 0}), (["a.csv", "b.csv"], {})):
        with pytest.raises(PumpflowError):
            model.diagnose(data, **mistake)


def test_labels_with_no_normal_are_reported(plant):
    plant.label({"P-1": "healthy", "P 3": "worn"})
    plant.ingest()
    assert "count as faults: healthy, worn" in plant.retrain().training_set.problems[0]


def test_snapshots_are_not_imported_into_a_vibration_fleet(plant):
    export = plant.folder / "export.csv"
    pd.concat(snapshots("normal", seed).assign(engine=f"E-{seed}") for seed in (1, 2)).to_csv(
        export, index=False
    )
    with pytest.raises(PumpflowError, match='kind = "snapshot"'):
        plant.invoke("import", export)
