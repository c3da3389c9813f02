import shutil
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest

import pumpflow
from pumpflow.assets.model_results import describe_evaluation, describe_kpca
from pumpflow.assets.results import describe_imfs
from pumpflow.pipeline.ingest.steps import Ingest
from pumpflow.pipeline.ingest.tasks import Span
from pumpflow.pipeline.reports import writing
from pumpflow.pipeline.reports.places import places
from pumpflow.pipeline.reports.writing import write_evaluation_report, write_health_report
from pumpflow.pipeline.retrain.steps import retraining
from pumpflow.report import evaluation
from pumpflow.resources.compute import Compute
from pumpflow.store import models
from tests.plant import UNITS, ago, snapshots
from tests.report.markup import AWKWARD, Page, data


def read(plant, name):
    return Page((plant.store.fleet.reports / f"{name}.html").read_text("utf-8"))


def test_both_reports_hold_every_part_and_no_script(undisturbed):
    health, review = read(undisturbed, "health"), read(undisturbed, "evaluation")
    for part in ("Health index", "RMS", "IMF 8", "Spectrum", "Envelope spectrum", "Nearest labelled case"):
        assert health.text.count(part) >= 2
    assert max(map(health.text.index, ["P 3", "泵-4"])) < min(map(health.text.index, ["P-1", "007"]))
    parts = [
        "macro-F1",
        "held out",
        "Promoted",
        "Confusion matrix",
        "Calibration",
        "Comparisons",
        "held-out recall",
    ]
    parts += ["Features used", "numpy", "Decomposition: normal", "The KPCA components", "KPCA space"]
    parts += ["Accuracy over c and g", "sigmoid", "RBF network"]
    assert sorted(parts, key=review.text.index) == parts
    assert "script" not in health.tags + review.tags


def test_only_a_unit_that_changed_and_needs_attention_is_drawn_again(trained, monkeypatch):
    drawn, detail = [], writing.unit_detail
    monkeypatch.setattr(
        writing, "unit_detail", lambda history: drawn.append(history.standing.unit) or detail(history)
    )
    trained.record("P 3/2026-01-05.wav", "worn")
    trained.record("P-1/2026-01-05.wav")
    trained.ingest()
    trained.diagnose()
    assert drawn == ["P 3"]
    assert "The signals are those of 2026-01-05.wav" in read(trained, "health").text


def test_the_file_and_the_stored_imfs_stand_in_for_each_other(trained, tmp_path):
    def drawn():
        charts = pumpflow.unit_charts(trained.folder, "P 3")
        return [
            [row["y"] for row in data(charts[key], "line")[0]]
            for key in ("Spectrum", "Intrinsic mode functions")
        ]

    both = drawn()
    hidden = trained.path("P 3").rename(tmp_path / "hidden")
    np.testing.assert_allclose(drawn()[0], both[0], atol=1e-6)
    hidden.rename(trained.path("P 3"))
    shutil.rmtree(trained.store.unit("P 3").imfs)
    np.testing.assert_allclose(drawn()[1], both[1], atol=1e-4)


@pytest.mark.parametrize(("content", "cause"), [(None, "it cannot be opened"), (b"other", "it has changed")])
def test_a_recording_that_is_gone_is_named_and_drawn_once_it_is_back(trained, content, cause):
    shutil.rmtree(trained.store.unit("P 3").imfs)
    trained.store.unit("P 3").drawn.unlink()
    path = trained.path("P 3/2026-01-04.wav")
    original = path.read_bytes()
    path.write_bytes(content) if content else path.unlink()
    write_health_report(trained.store)
    assert f"The signals of 2026-01-04.wav are not drawn: {cause}" in read(trained, "health").text
    path.write_bytes(original)
    write_health_report(trained.store)
    assert "not drawn" not in read(trained, "health").text


def test_after_a_rollback_the_page_says_which_version_serves(trained, monkeypatch):
    monkeypatch.setattr(writing, "MOST_CHANGES", 3)
    trained.label(UNITS | {"P 3": AWKWARD, "泵-4": AWKWARD})
    trained.update()
    assert "Promoted v2 gives the verdicts" in read(trained, "evaluation").text
    trained.invoke("promote", "--rollback")
    trained.update()
    page = read(trained, "evaluation")
    for words in ("Not serving v1 is pinned", "v2 passed", "8 readings; the latest 3", f"worn {AWKWARD}"):
        assert words in page.text
    assert page.tags.count("b") == 5  # those of the tiles, and none from the label


def test_a_model_under_the_quality_bar_is_not_plainly_promoted(trained, monkeypatch):
    monkeypatch.setattr(evaluation, "GOOD_SCORE", 1.01)
    html = write_evaluation_report(trained.store, models.latest_card(trained.store)).read_text("utf-8")
    assert '<div class="inspect">\n    <b>Promoted, but weak' in html
    assert "under the quality bar of 1.01" in html


def test_a_log_is_drawn_against_time_and_cycles_with_its_margin(engines):
    engines.configure("limits.EGT = 680", kind="snapshot")
    rows = snapshots("normal", 0, 200).assign(cycle=np.arange(1, 201))
    rows.loc[100:, ["EGT", "N1"]] += np.outer(np.arange(100), [0.5, 5])
    engines.log("E-1/log.csv", rows, 200)
    assert engines.levels() == {"E-1": "alarm"}
    charts = pumpflow.unit_charts(engines.folder, "E-1", by_counter=True)
    deviation, (margin,) = charts["EGT, corrected deviation"], engines.units()["E-1"].margins
    last, ((band,),), (limit,) = (
        data(deviation, "line")[0][-1],
        data(deviation, "rect"),
        data(deviation, "rule")[-1],
    )
    assert (last["x"], last["y"]) == (200, pytest.approx(47, abs=4))
    assert band["y2"] < 10
    assert limit["y"] - last["y"] == pytest.approx(margin.margin)
    assert data(charts["EGT, as measured"], "rule")[-1] == [{"y": 680, "text": "limit 680"}]
    assert data(charts["Health index"], "line")[0][-1]["y"] > 1
    for words in ("log.csv, line 201", "index up", "EGT: margin"):
        assert words in read(engines, "health").text


def test_a_unit_that_was_never_healthy_has_no_healthy_band_and_no_file_dates(engines):
    for seed, (unit, label) in enumerate({"E-1": "normal", "E-2": "hot"}.items()):
        snapshots(label, seed).to_csv(engines.path(f"{unit}/log.csv"), index=False)
    engines.label({"E-1": "normal", "E-2": "hot"})
    assert engines.levels()["E-2"] == "alarm"
    charts = pumpflow.unit_charts(engines.folder, "E-2")
    index = data(charts["Health index"], "line")[0]
    assert [row["x"] for row in index] == list(range(1, 41))
    assert min(row["y"] for row in index) > 1
    assert data(charts["EGT, corrected deviation"], "rect") == []
    assert "Since not known" in read(engines, "health").text


def test_a_snapshots_place_is_its_line_only_while_that_is_certain(engines):
    lines = [
        "Exported by the logger",
        "",
        "time,EGT,sensor 2",
        f"{ago(3)},600,7",
        "",
        f"{ago(1)},601,8",
        f"{ago(2)},602,9",
    ]
    engines.table("E-1/a.csv", *lines)
    snapshots("normal", 0, 3).rename(columns={"N1": "sensor 2"}).to_parquet(engines.path("E-1/b.parquet"))
    engines.ingest()
    asked = [("a.csv", 0), ("a.csv", 1), ("b.parquet", 0)]
    assert places(engines.store, "E-1", asked) == ["a.csv, line 4", "a.csv, line 6", "b.parquet, snapshot 1"]
    features = pumpflow.read_features(engines.folder).set_index(["file", "row"])
    assert features.EGT["a.csv", 1] == 601
    engines.table("E-1/a.csv", *lines[2:])
    assert places(engines.store, "E-1", asked[:1]) == ["a.csv, snapshot 1"]


def test_materialisations_carry_pictures(trained):
    store, card = trained.store, models.latest_card(trained.store)
    trained.record("P-1/2026-01-05.wav")
    ingest = Ingest(store, "P-1", Compute())
    ingest.read(Span())
    with retraining(store) as steps:
        report = write_evaluation_report(store, card)
        pictures = {
            "residue": describe_imfs(ingest, ingest.decompose()).metadata["latest_window"],
            "component 1": describe_kpca(steps, steps.projections()).metadata["scatter"],
            "best match": describe_evaluation(store, card, report).metadata["confusion"],
        }
    for words, picture in pictures.items():
        image = ElementTree.fromstring(b64decode(picture.value.partition("base64,")[2][:-1]))
        assert words in image.itertext()
