import csv
import io
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from pumpflow.health.standing import Quarantined, Standing
from pumpflow.health.symptoms import Severity, Symptom
from pumpflow.report.health import MOST_DRAWN, Drawn, Health, health_csv, health_page
from tests.report.markup import AWKWARD, Page

NOW = datetime(2026, 3, 1, 22, tzinfo=UTC)
LEFT = {"remaining_days": 12.2, "remaining_days_low": 6.0, "remaining_days_high": 30.0}


def worn(unit, text="worn", **changes):
    symptoms = (Symptom("model", text, "x", f"{text} and loud", Severity.ALARM, 3, point="DE"),)
    said = {
        "level": "alarm",
        "verdict": text,
        "confidence": 0.875,
        "since": NOW,
        "action": "Go.",
        "nearest": text,
    }
    return Standing(fleet="pumps", unit=unit, symptoms=symptoms, **said | changes)


def fleet(*units):
    return Health("pumps", "Simulated.", ZoneInfo("Asia/Shanghai"), NOW, "v1", True, units)


def page(health):
    return Page(health_page(health, lambda unit, with_charts: Drawn("fast", "<svg></svg>" * with_charts)))


def rows(health):
    return list(csv.DictReader(io.StringIO(health_csv(health).decode("utf-8-sig"))))


def test_a_row_says_what_where_since_when_how_fast_how_long_and_what_to_do():
    text = page(fleet(worn("P-1", **LEFT))).text
    assert "▲ alarm P-1 worn at DE, x worn and loud 2026-03-02 06:00 fast 12 days (6 to 30) Go." in text
    assert "Simulated." in text


def test_no_word_or_date_disagrees_with_the_level():
    silent = Standing(fleet="pumps", unit="P-2", verdict="normal", since=NOW, reason="its file is empty")
    text = page(fleet(worn("P-1", verdict="normal", since=None, confidence=None), silent)).text
    listed = text[text.index("What to do") : text.index("Only units")]
    assert (
        listed
        == "What to do ▲ alarm P-1 worn at DE, x worn and loud undated fast Go. ○ no data P-2 its file is empty "
    )


def test_quarantined_files_are_listed():
    broken = tuple(Quarantined(file=f"{i}.wav", reason="it is empty") for i in range(25))
    found = page(fleet(worn("P-1", quarantined=broken)))
    for words in ("25 files quarantined", "P-1 3.wav it is empty", "5 more"):
        assert words in found.text
    assert {link[1:] for link in found.links if link.startswith("#")} <= set(found.ids)


def test_users_text_stays_text():
    found, plain = (
        page(replace(fleet(worn(text, text, quarantined=(Quarantined(file=text, reason=text),))), note=text))
        for text in (AWKWARD, "ax")
    )
    assert found.tags == plain.tags
    assert found.text.count(AWKWARD) == 12


def test_only_the_worst_units_that_need_attention_have_charts_and_the_page_says_so():
    healthy = Standing(fleet="pumps", unit="fine", level="ok")
    found = page(fleet(*(worn(f"P-{i}") for i in range(MOST_DRAWN + 3)), healthy))
    assert found.tags.count("svg") == MOST_DRAWN
    for words in (f"P-{MOST_DRAWN + 2} worn", "fine healthy", "3 more units went without"):
        assert words in found.text


def test_the_csv_is_the_same_list():
    empty = Standing(
        fleet="pumps", unit="P-2", quarantined=(Quarantined(file="a.wav", reason="it is empty"),)
    )
    health = fleet(worn("泵-1"), empty)
    first, second = rows(health)
    assert health_csv(health).startswith(b"\xef\xbb\xbfunit,level,verdict,")
    assert list(first.values())[:5] == ["泵-1", "alarm", "worn", "0.875", "2026-03-02 06:00:00+08:00"]
    assert first["health_index"] == second["verdict"] == ""
    assert second["quarantined"] == "a.wav: it is empty"


@pytest.mark.parametrize(
    ("name", "cell"), [("=1+1", "'=1+1"), ("\t@a", "'\t@a"), ("-2", "'-2"), ("a;+b", "a;'+b"), ("P-1", "P-1")]
)
def test_the_csv_holds_no_formula(name, cell):
    assert rows(fleet(worn(name)))[0]["unit"] == cell
