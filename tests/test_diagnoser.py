"""Verdicts on single recordings, from Python."""

import numpy as np
import pandas as pd
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from tests.plant import snapshots, waveform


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


def test_a_verdict_without_the_units_baseline_says_so(engines):
    for seed in range(3):
        engines.log(f"E-{seed}/log.csv", snapshots("normal", seed, 80), 90)
    engines.update()
    model, row = pumpflow.load_model(engines.folder), snapshots("normal", 9).iloc[0]
    assert "no baseline" in model.diagnose(row)[0].evidence
    assert "no baseline" not in model.diagnose(row, unit="E-1")[0].evidence
    for data, mistake in ((row, {"unit": "E1"}), (row, {"sample_rate_hz": 0}), (["a.csv", "b.csv"], {})):
        with pytest.raises(PumpflowError):
            model.diagnose(data, **mistake)


def test_snapshots_are_not_imported_into_a_vibration_fleet(plant):
    export = plant.folder / "export.csv"
    pd.concat(snapshots("normal", seed).assign(engine=f"E-{seed}") for seed in (1, 2)).to_csv(
        export, index=False
    )
    with pytest.raises(PumpflowError, match='kind = "snapshot"'):
        plant.invoke("import", export)


def test_a_fleet_with_no_recordings_and_no_model_names_a_bearing_fault(pumps):
    pumps.configure("machine.bearings = [{ bpfo = 3.2, bpfi = 4.8, bsf = 2.1 }]")
    time, rng = np.arange(24_000) / 12_000, np.random.default_rng(0)
    since_knock = time % (1 / (3.2 * 25))
    noise, knocks = rng.normal(0, 0.05, len(time)), np.exp(-600 * since_knock) * np.sin(20_000 * since_knock)
    model = pumpflow.load_model(pumps.folder)
    (damaged,), (sound,) = (
        model.diagnose(x, sample_rate_hz=12_000, rpm=1500) for x in (noise + knocks, noise)
    )
    assert (damaged.verdict, damaged.symptoms[0].witness, damaged.best_match) == (
        "outer race",
        "signature",
        None,
    )
    assert damaged.rpm == pytest.approx(1500, rel=0.01)
    assert (sound.verdict, sound.symptoms) == ("learning", ())
    assert "\n" not in repr(model)


def test_each_point_lends_its_own_baseline(pumps):
    pumps.daily("P-1/motor", range(1, 13))
    pumps.daily("P-1/pump", range(1, 13), gain=3)
    pumps.update()
    model, samples = pumpflow.load_model(pumps.folder), 3 * waveform("normal", 0)
    verdicts = [model.diagnose(samples, unit="P-1", point=point)[0].verdict for point in ("motor", "pump")]
    assert verdicts == ["unknown", "normal"]
    assert model.diagnose(pumps.daily("P-1/motor", [0], gain=3)[0])[0].verdict == "unknown"


def test_a_model_that_was_not_promoted_gives_its_best_match_and_no_verdict(pumps):
    pumps.record("P-1/a.wav", seconds=5)
    pumps.record("P-2/a.wav", "worn", seconds=5)
    pumps.label({"P-1": "normal", "P-2": "worn"})
    pumps.update()
    (found,) = pumpflow.load_model(pumps.folder).diagnose(waveform("worn", 0))
    assert (found.verdict, found.best_match) == ("unknown", "worn")
    assert "not promoted" in found.evidence
