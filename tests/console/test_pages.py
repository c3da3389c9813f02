from urllib.parse import quote

import pytest

from pumpflow.console import plant as plant_pages
from tests.plant import ago
from tests.report.markup import Page, data

UNIT = "/fleets/pumps/units/P%203"


def page(client, path):
    return Page(client.get(path).raise_for_status().text)


def listed(client, query=""):
    return [link.rpartition("/")[2] for link in page(client, f"/{query}").links if "/units/" in link]


def test_the_plant_is_worst_first_and_says_what_to_do(watched, visit):
    client, units = visit(watched), watched.units()
    assert listed(client) == [quote(name, safe="") for name in units]
    assert units["P 3"].is_warned
    assert (
        f"{units['P 3'].since:%Y-%m-%d %H:%M} no clear trend {units['P 3'].action}" in page(client, "/").text
    )


def test_search_filters_and_pages(watched, visit, monkeypatch):
    client = visit(watched)
    assert listed(client, "?q=MOTOR+p") == ["P%203"]
    assert listed(client, "?level=no+data&fleet=pumps") == ["P-0"]
    assert listed(client, "?q=<script>") == []
    everything = listed(client)
    monkeypatch.setattr(plant_pages, "_ROWS", 3)
    assert [unit for number in ("x", 2, 99) for unit in listed(client, f"?page={number}")] == everything


@pytest.mark.parametrize("name", ["<b>", "a?b#c", "P[12]", "50%", "泵-4"])
def test_a_units_name_stays_text_and_leads_to_it(watched, visit, name):
    client = visit(watched)
    unit = page(client, f"/fleets/pumps/units/{quote(name, safe='')}")
    assert f"pumps {name} " in unit.text
    assert "<b></bdi>" not in client.get("/").text
    assert client.get(unit.charts[0]).json()["spec"]
    (evidence,) = (link for link in unit.links if link.endswith("evidence"))
    assert "Label this reading" in page(client, evidence).text


def test_every_page_and_chart_that_is_linked_answers(watched, visit):
    client, links = visit(watched), set()
    for path in (
        UNIT,
        f"{UNIT}/readings/evidence",
        "/fleets/pumps/units/P-0",
        "/alerts",
        "/queue",
        "/models",
    ):
        found = page(client, path)
        links |= {link for link in found.links if link.startswith("/")}
        assert all(client.get(chart).json()["spec"] for chart in found.charts)
    assert "/fleets/pumps/models/v1" in links
    assert [link for link in links if client.get(link).status_code != 200] == []


def test_a_point_of_the_history_opens_its_reading_with_the_baseline_behind(watched, visit):
    client = visit(watched)
    history = client.get(f"{UNIT}/chart?chart=health").json()["spec"]
    assert [mark["tip"].split()[0] for mark in data(history, "rule")[0]] == ["alert"]
    worst = max(data(history, "circle")[-1], key=lambda row: row["y"])
    reading = f"{UNIT}/readings/{worst['link']}"
    assert "Grey is pump/" in page(client, reading).text
    for axis, shaft in (("", 30), ("orders", 1)):
        spectrum = client.get(f"{reading}/chart?chart=spectrum&axis={axis}").json()["spec"]
        peaks = [
            max(data(spectrum, mark)[0], key=lambda row: row["y"])["x"] / shaft for mark in ("line", "area")
        ]
        assert peaks == pytest.approx([170 / 30, 1], rel=0.08)


def test_a_span_of_time_narrows_the_charts_and_the_list(watched, visit):
    client, span = visit(watched), f"from={ago(4)[:10]}&until={ago(3)[:10]}"
    assert page(client, f"{UNIT}?{span}").text.count(".wav") == 4
    assert len(data(client.get(f"{UNIT}/chart?chart=health&{span}").json()["spec"], "line")[0]) == 4
    assert "has no reading in that time" in page(client, f"{UNIT}?until=2001-01-01").text


def test_the_work_order_stands_alone(watched, visit):
    answer = visit(watched).get(f"{UNIT}/order")
    order = Page(answer.text)
    assert (order.links, order.tags.count("svg"), order.tags.count("script")) == (["data:,"], 5, 0)
    for words in ("work order for P 3", "at pump", watched.units()["P 3"].action, "What was found"):
        assert words in order.text


def test_data_problems_the_queue_and_the_lineage(watched, visit):
    client = visit(watched)
    assert "broken.wav: it is empty" in page(client, "/data").text
    assert f"{UNIT}/readings/evidence" in page(client, "/queue").links
    assert (
        "http://127.0.0.1:3000/assets/pumps/energy_features?view=lineage&partition=P+3"
        in page(client, UNIT).links
    )


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nothing", 404, "no such page"),
        ("/fleets/fans/units/P-0", 404, "no fleet 'fans'"),
        ("/fleets/pumps/units/P-9", 404, "no unit 'P-9'"),
        ("/fleets/pumps/models/v9", 404, "no model 'v9'"),
        ("/alerts/zzzzz", 404, "no alert 'zzzzz'"),
        ("/static/app.py", 404, "no such page"),
        (f"{UNIT}/readings/x", 404, "no such reading"),
        (f"{UNIT}/readings/{10**30}", 404, "no such reading"),
        (f"{UNIT}?from=soon", 400, "soon"),
    ],
)
def test_a_wrong_address_gets_a_plain_answer(watched, visit, path, status, words):
    answer = visit(watched).get(path)
    assert answer.status_code == status
    assert words in Page(answer.text).text


def test_a_project_that_was_never_run_and_one_whose_derived_files_are_damaged(pumps, changed, visit):
    assert "No unit is judged yet" in page(visit(pumps), "/").text
    for path in ("/alerts", "/queue", "/models", "/data"):
        page(visit(pumps), path)
    changed.store.unit("P 3").diagnoses.write_bytes(b"damaged")
    assert "P%203" in listed(visit(changed))
    assert "is damaged" in page(visit(changed), UNIT).text


def test_a_mistake_in_the_settings_hides_no_unit_and_shows_none_as_ok(changed, visit):
    client = visit(changed.configure("window_s = -1"))
    assert len(listed(client)) == 7
    for words in ("pumps is not being watched", "0 ✓ ok"):
        assert words in page(client, "/").text
    assert "window_s" in client.get(UNIT).text
    (changed.folder / "pumpflow.toml").write_text("[fleets")
    assert "pumpflow.toml" in client.get("/").text
