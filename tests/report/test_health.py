import csv
import io
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from benchmarks.reports import UNITS, large_page
from pumpflow.report import health as report
from pumpflow.report.health import Drawn, Health, health_csv, health_page
from pumpflow.report.standing import Quarantined, Standing, UnitStatus
from tests.report.markup import AWKWARD, Page

NOW = datetime(2026, 3, 1, 22, tzinfo=UTC)
WORN = Standing(
    "worn", 0.875, NOW, 4, 5, "normal", NOW, float("nan"), "loud; hot", "P-9/a.wav", "b.wav", 0, "v1"
)


def status(name, standing=WORN, quarantined=(), silent=False):
    return UnitStatus("pumps", name, 5, quarantined, standing, silent)


def fleet(*units):
    return Health("pumps", "Simulated.", ZoneInfo("Asia/Shanghai"), NOW, "v1", True, units)


def page(health):
    return Page(health_page(health, lambda unit, points: Drawn("", "", "<svg></svg>")))


def rows(health):
    return list(csv.DictReader(io.StringIO(health_csv(health).decode("utf-8-sig"))))


def test_a_row_says_what_the_round_needs_in_local_time():
    text = page(fleet(status("P-1"))).text
    assert (
        "▲ alarm P-1 worn 0.88 4 of 5 2026-03-02 06:00 – 2026-03-02 06:00 Last reading: normal. loud" in text
    )
    assert "Evidence loud hot Nearest labelled case P-9/a.wav" in text
    assert "Simulated." in text


def test_silent_and_unjudged_units_and_quarantined_files_are_shown():
    old = replace(WORN, last_seen=NOW - timedelta(days=30))
    broken = tuple(Quarantined(f"{i}.wav", "it is empty") for i in range(25))
    found = page(fleet(status("P-1", old, silent=True), status("P-2", None, broken)))
    for words in (
        "Silent for 30 days",
        "P-2 no verdict",
        "25 files quarantined",
        "P-2 3.wav it is empty",
        "5 more",
    ):
        assert words in found.text
    assert {link[1:] for link in found.links if link.startswith("#")} <= set(found.ids)


def test_users_text_stays_text():
    standing = replace(
        WORN, verdict=AWKWARD, latest=AWKWARD, evidence=f"{AWKWARD}; {AWKWARD}", nearest=AWKWARD
    )
    plain = replace(standing, verdict="a", latest="a", evidence="a; a", nearest="a")
    found = page(replace(fleet(status(AWKWARD, standing, (Quarantined(AWKWARD, AWKWARD),))), note=AWKWARD))
    assert found.tags == page(fleet(status("a", plain, (Quarantined("a", "a"),)))).tags
    assert found.text.count(AWKWARD) == 12


def test_the_csv_is_the_same_list():
    health = fleet(status("泵-1"), status("P-2", None, (Quarantined("a.wav", "it is empty"),)))
    first, second = rows(health)
    assert health_csv(health).startswith(b"\xef\xbb\xbfunit,level,verdict,")
    assert list(first.values())[:7] == [
        "泵-1",
        "alarm",
        "worn",
        "0.875",
        "2026-03-02 06:00:00+08:00",
        "4",
        "5",
    ]
    assert first["health_index"] == second["verdict"] == ""
    assert second["quarantined"] == "a.wav: it is empty"


@pytest.mark.parametrize(
    ("name", "cell"), [("=1+1", "'=1+1"), ("\t@a", "'\t@a"), ("-2", "'-2"), ("a;+b", "a;'+b"), ("P-1", "P-1")]
)
def test_the_csv_holds_no_formula(name, cell):
    assert rows(fleet(status(name)))[0]["unit"] == cell


def test_past_its_size_the_page_lists_every_unit_and_says_which_lack_charts(monkeypatch):
    monkeypatch.setattr(report, "CHART_BYTES", 15)
    found = page(fleet(*(status(f"P-{i}") for i in range(5))))
    assert found.tags.count("section") == 2
    assert "P-4 worn" in found.text
    assert "No charts for the last 3 units" in found.text


@pytest.mark.parametrize("kind", ["vibration", "snapshot"])
def test_a_thousand_units_all_have_charts_within_20_mb(kind):
    html = large_page(kind)
    assert html.count(b"<section") == UNITS
    assert len(html) < 20e6
