import shutil
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest

from pumpflow.assets.model_results import describe_evaluation, describe_kpca
from pumpflow.assets.results import describe_imfs
from pumpflow.pipeline import reporting
from pumpflow.pipeline.details import Details
from pumpflow.pipeline.diagnosis import update_diagnoses
from pumpflow.pipeline.ingest import Ingest
from pumpflow.pipeline.reporting import write_evaluation_report, write_health_report
from pumpflow.pipeline.retraining import retraining
from pumpflow.pipeline.survey import Survey
from pumpflow.pipeline.tasks import Span
from pumpflow.resources.compute import Compute
from pumpflow.store import models
from tests.plant import UNITS, Plant, snapshots
from tests.report.markup import AWKWARD, Page


def read(plant, name):
    return Page((plant.store.fleet.reports / f"{name}.html").read_text("utf-8"))


def redraw(plant):
    plant.ingest()
    update_diagnoses(plant.store)
    write_health_report(plant.store)
    return read(plant, "health")


@pytest.fixture
def drawings(monkeypatch):
    """The details that were drawn."""
    drawn, draw = [], reporting.draw_unit
    monkeypatch.setattr(
        reporting, "draw_unit", lambda detail, *rest: drawn.append(detail) or draw(detail, *rest)
    )
    return drawn


def test_both_reports_hold_every_part(trained):
    trained.configure('note = "Simulated pumps."').report()
    health, evaluation = read(trained, "health").text, read(trained, "evaluation").text
    for part in ("Health index", "RMS", "IMF 8", "Spectrum", "Envelope spectrum", "Nearest labelled case"):
        assert health.count(part) >= len(UNITS)
    assert max(health.index("P 3"), health.index("泵-4")) < min(health.index("P-1"), health.index("007"))
    parts = [
        *(
            "Simulated pumps.",
            "macro-F1",
            "held out",
            "Promoted",
            "Confusion matrix",
            "Calibration",
            "Comparisons",
        ),
        *("held-out recall", "Features used", "numpy", "Decomposition: normal", "The KPCA components"),
        *("KPCA space", "Accuracy over c and g", "sigmoid", "RBF network"),
    ]
    assert sorted(parts, key=evaluation.index) == parts
    assert Survey(trained.store).to_diagnose is None


def test_only_a_unit_that_changed_is_drawn_again(trained, drawings):
    redraw(trained)
    drawings.clear()
    trained.record("P-1/2026-01-05.wav", "worn")
    assert "Last reading: worn" in redraw(trained).text
    assert [detail.signals.file for detail in drawings] == ["2026-01-05.wav"]

    trained.configure('timezone = "Asia/Tokyo"')
    write_health_report(trained.store)
    assert len(drawings) == 1 + len(UNITS)


def test_the_baseline_is_the_units_own_else_the_fleets(undisturbed):
    details = Details(undisturbed.store, "v1")
    own, other = details.of("P-1").signals, details.of("P 3").signals
    assert own.healthy_source.startswith("its own")
    assert other.healthy_source == "the fleet's healthy recordings, from 007, P-1"
    peaks = [
        2 * np.abs(np.fft.rfft(each.windows)).mean(axis=(0, 1)).argmax()
        for each in (other.latest, other.healthy)
    ]
    assert peaks == [170, 30]


def test_imfs_that_were_not_kept_are_made_again(trained):
    kept = Details(trained.store, "v1").of("P 3").signals.latest
    shutil.rmtree(trained.store.imfs("P 3"))
    again = Details(trained.store, "v1").of("P 3").signals.latest
    np.testing.assert_allclose(again.imfs, kept.imfs, atol=1e-6)
    np.testing.assert_allclose(again.windows, kept.windows, atol=1e-6)


@pytest.mark.parametrize(("content", "cause"), [(None, "it cannot be opened"), (b"other", "it has changed")])
def test_a_recording_that_is_gone_is_named_and_drawn_once_it_is_back(trained, content, cause):
    shutil.rmtree(trained.store.imfs("P 3"))
    path = trained.path("P 3/2026-01-04.wav")
    original = path.read_bytes()
    path.write_bytes(content) if content else path.unlink()
    write_health_report(trained.store)
    assert f"The signals of 2026-01-04.wav are not drawn: {cause}" in read(trained, "health").text
    path.write_bytes(original)
    write_health_report(trained.store)
    assert "not drawn" not in read(trained, "health").text


def test_a_fleet_without_a_model_is_listed(plant):
    plant.path("P-1/empty.wav").touch()
    text = redraw(plant).text
    assert "There is no model yet" in text
    assert "P-1 empty.wav it is empty" in text
    assert text.count("no verdict: 4 recordings") == len(UNITS)


def test_a_unit_with_only_bad_data_says_what_is_wrong(trained):
    trained.record("P-5/2026-01-01.wav", seconds=0.1)
    assert "P-5 ○ no data bad data to the list Evidence too short" in redraw(trained).text


def test_a_pinned_version_and_the_changed_verdicts_are_reported(trained, monkeypatch):
    monkeypatch.setattr(reporting, "MOST_CHANGES", 3)
    models.serve(trained.store, pin="v1")
    trained.label(UNITS | {"P 3": AWKWARD, "泵-4": AWKWARD})
    trained.report()
    page = read(trained, "evaluation")
    for words in ("Not promoted v1 is pinned", "v2 passed", "8 readings; the latest 3", f"worn {AWKWARD}"):
        assert words in page.text
    assert page.tags.count("b") == 5  # those of the tiles, and none from the label


@pytest.mark.parametrize(
    ("labels", "health", "evaluation"),
    [
        ({"E-1": "normal", "E-2": "hot"}, "Under each is its healthy range", "Columns used EGT, N1, V1"),
        ({"E-1": "cold", "E-2": "hot"}, "no health index", "– false alarms"),
        ({}, "Under each is its healthy range", "No score"),
    ],
)
def test_snapshots_with_and_without_healthy_labels(tmp_path, labels, health, evaluation):
    plant = Plant(tmp_path).configure(kind="snapshot")
    for seed, (unit, label) in enumerate({"E-1": "normal", "E-2": "hot"}.items()):
        snapshots(label, seed).to_csv(plant.path(f"{unit}/log.csv"), index=False)
    if labels:
        plant.label(labels)
    plant.update()
    plant.report()
    assert health in read(plant, "health").text
    assert evaluation in read(plant, "evaluation").text
    sensors = Details(plant.store, "v1").of("E-2").signals
    np.testing.assert_allclose(sensors.values, snapshots("hot", 1))


def test_materialisations_carry_pictures(trained):
    store, card = trained.store, models.latest_card(trained.store)
    trained.record("P-1/2026-01-05.wav")
    ingest = Ingest(store, "P-1", Compute())
    ingest.read(Span())
    with retraining(store) as steps:
        pictures = {
            "IMF 1": describe_imfs(store, "P-1", ingest.decompose()).metadata["latest_window"],
            "component 1": describe_kpca(steps, steps.projections()).metadata["scatter"],
            "recall": describe_evaluation(store, card, write_evaluation_report(store, card)).metadata[
                "confusion"
            ],
        }
    for words, picture in pictures.items():
        image = ElementTree.fromstring(b64decode(picture.value.partition("base64,")[2][:-1]))
        assert words in image.itertext()
