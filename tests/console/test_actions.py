import threading

import pytest

from pumpflow.console.updates import Updates
from pumpflow.pipeline import alerts
from pumpflow.store import models
from tests.plant import UNITS, ago
from tests.report.markup import AWKWARD, Page

UNIT = "/fleets/pumps/units/P%203"


def alert_of(plant):
    return next(each for each in alerts.alerts(plant.store, closed=True) if each.unit == "P 3")


def post(client, path, **form):
    return Page(client.post(path, data=form).raise_for_status().text).text


def test_an_alert_is_acknowledged_shelved_closed_and_reopened(changed, visit):
    client, path = visit(changed), f"/alerts/{alert_of(changed).id}"
    assert f"Acknowledged {AWKWARD}" in post(client, f"{path}/acknowledge", who="night shift", note=AWKWARD)
    assert alert_of(changed).entries[-1].who == "night shift"
    assert f"shelved until {ago(-7)[:10]}" in post(client, f"{path}/shelve", until=ago(-7)[:10])
    assert client.updated == []

    closed = post(client, f"{path}/close", found="fault", fault="Worn", point="pump", overhauled="on", at="")
    assert "found worn at pump, overhauled" in closed
    assert "found worn" in client.get("/alerts?state=closed").text
    assert "nothing wrong" in post(client, f"{path}/close", found="normal", fault="worn", at=ago(1))
    assert (alert_of(changed).found, alert_of(changed).overhauled) == ("normal", None)
    post(client, f"{path}/reopen")
    assert (alert_of(changed).state, client.updated) == ("open", ["pumps"] * 3)


def test_a_label_takes_the_reading_off_the_queue_and_can_be_withdrawn(changed, visit):
    client, minute = visit(changed), lambda days: ago(days)[:16].replace(" ", "T")
    said = post(
        client, f"{UNIT}/labels", **{"from": minute(6), "until": minute(1), "label": "worn", "point": "pump"}
    )
    assert f"Labelled worn from {ago(6)[:16]} until {ago(1)[:16]} at pump" in said
    changed.update()
    assert models.latest_card(changed.store).training_set.readings["worn"] == 6
    assert f"{UNIT}/readings" not in client.get("/queue").text
    assert "Labelled" not in post(
        client, f"/fleets/pumps/entries/{alerts.entries(changed.store)[0].id}/withdraw"
    )


def test_an_event_is_marked_at_once(changed, visit):
    client = visit(changed)
    assert "sensor change" not in client.get(f"{UNIT}/chart?chart=health").text
    assert "Sensor change on" in post(
        client, f"{UNIT}/events", event="sensor change", time=ago(3), point="motor"
    )
    assert "sensor change" in client.get(f"{UNIT}/chart?chart=health").text


@pytest.mark.parametrize(
    ("path", "form", "words"),
    [
        ("/alerts/{}/close", {"found": "fault", "fault": " "}, "'fault' is empty"),
        ("/alerts/{}/close", {"found": ""}, "Say what was found"),
        ("/alerts/{}/shelve", {"until": "2001-01-01"}, "which has passed"),
        (f"{UNIT}/labels", {"from": "then", "until": "now", "label": "worn"}, "then"),
        (f"{UNIT}/events", {"event": "party"}, "is not an event"),
        ("/fleets/pumps/serving", {"version": "v9"}, "no model 'v9'"),
    ],
)
def test_a_bad_form_saves_nothing_and_says_why(watched, visit, path, form, words):
    client, before = visit(watched), watched.stored_files()
    answer = client.post(path.format(alert_of(watched).id), data=form)
    assert (answer.status_code, client.updated, watched.stored_files()) == (400, [], before)
    assert words in Page(answer.text).text


def test_rollback_and_unpinning(trained, visit):
    trained.label(UNITS | {"P 3": "cracked", "泵-4": "cracked"})
    trained.update()
    client = visit(trained)
    assert "Roll back to v1" in client.get("/models").text
    assert "v1 is pinned" in post(client, "/fleets/pumps/serving", version="v1")
    assert "Not serving v1 is pinned" in Page(client.get("/fleets/pumps/models/v2").text).text
    assert "Promoted v1 is pinned" in Page(client.get("/fleets/pumps/models/v1").text).text
    assert "v2 serves" in post(client, "/fleets/pumps/serving")


def test_entries_during_an_update_share_one_more_and_a_failure_is_shown(watched, visit, monkeypatch):
    client, runs, started, released = visit(watched), [], threading.Event(), threading.Event()
    updates = client.app.state.console.updates

    def run(fleet):
        runs.append(threading.current_thread())
        started.set()
        released.wait()
        return "the disk is full"

    monkeypatch.setattr(updates, "run", run)
    for _ in range(3):
        Updates.request(updates, "pumps")
        started.wait()
    assert "pumps are being brought up to date" in client.get("/").text
    released.set()
    runs[0].join()
    assert (len(runs), client.get("/updating").json()) == (2, None)
    assert "failed: the disk is full" in client.get("/").text


def test_an_update_passes_on_the_commands_error(pumps):
    assert "there is no fleet 'fans'" in Updates(pumps.folder).run("fans")
