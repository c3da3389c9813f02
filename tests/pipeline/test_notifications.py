import json
import threading
from datetime import UTC, datetime, timedelta

import pytest

from pumpflow.health.alerts import Entry, Grounds
from pumpflow.pipeline import alerts, notifications, sending
from pumpflow.pipeline.notifications import Failure, notify, receivers
from pumpflow.store import alerts as record
from pumpflow.store.files import remove
from tests.automation.test_sensors import Daemon
from tests.plant import snapshots
from tests.receivers import mail_server, webhook


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


@pytest.fixture
def titles(monkeypatch):
    """The titles of the messages, which are not really sent."""
    sent = []
    monkeypatch.setattr(notifications, "send", lambda url, title, *_: sent.append(title) or "")
    return sent


def listen(plant, *urls):
    top = f'notify = {json.dumps(urls)}\nconsole_url = "https://console.example/"'
    return plant.configure("limits.EGT.high = 615", top, "snapshot")


def enter(plant, units, kind="opened", level="inspect", **more):
    store = plant.store
    grounds = Grounds(
        level, "DE", "outer race", "3.58 × shaft speed", "Replace it.", None, 30, 20, 45, **more
    )
    time = record.next_time(store)
    entries = [Entry(kind, u.lower()[:5], u, time, "pumpflow", grounds=grounds) for u in units]
    record.append(store, entries)


def test_a_mail_says_it_all_and_a_name_stays_text(engines, hook):
    unit = "P<b>1</b> [x](y) @everyone\r\nBcc: eve@plant.example"
    with mail_server() as mailbox:
        enter(
            listen(engines, mailbox.url, f"{mailbox.url}&format=html", f"{hook.url}?format=markdown"), [unit]
        )
        assert notify(engines.store) == []
    (mail, rich), (posted,) = sorted(mailbox.mails, key=lambda each: each.is_multipart()), hook.messages
    assert (mailbox.recipients, mail["Bcc"]) == (["ana@plant.example"] * 2, None)
    assert mail["Subject"].endswith("inspect, outer race at DE")
    text, html = mail.get_content(), rich.get_body(["html"]).get_content()
    assert mail.get_content_type() == "text/plain"
    for fact in ("Point: DE", "3.58 × shaft speed", "Action: Replace it.", "30 days (20 to 45)"):
        assert fact in text
    assert "https://console.example/fleets/pumps/units/P%3Cb%3E1" in text
    assert "P&lt;b&gt;1" in html
    assert "P<b>1" not in html
    assert r"\[x\]" in posted["message"]
    assert "@everyone" not in posted["message"] + posted["title"]


def test_a_run_and_a_tick_send_once_to_each_and_keep_the_secrets(engines, hook, monkeypatch):
    monkeypatch.setenv("TOKEN", "from-env")
    with webhook() as down:
        down.status = 503
        listen(engines, hook.url, down.url.replace("//", "//ana:typed-in@") + "/${TOKEN}")
        engines.log("E-1/a.csv", snapshots("worn", 0, 10), 12)
        result = engines.invoke("run")
        assert "receiver 2 (json) was not notified: it answered with the status 503" in result.stderr
        assert (result.exit_code, len(hook.messages), down.paths) == (0, 1, ["/from-env"])
        down.status = 200
        assert Daemon(engines).tick() == []
        remove(engines.store.derived)
        engines.update()
        assert notify(engines.store) == []
        assert hook.titles == down.titles == ["E-1 (pumps): inspect"]
    kept = [path.read_bytes() for path in (engines.folder / "store").rglob("*") if path.is_file()]
    everything = b"".join([*kept, result.output.encode(), repr(engines.store).encode()])
    assert b"not notified" in everything
    assert b"typed-in" not in everything
    assert b"from-env" not in everything


def test_a_receiver_that_hangs_holds_up_no_other(engines, hook, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_S", 60)
    with webhook() as slow:
        answered, order = threading.Event(), []
        slow.before_answer = lambda: order.append(answered.wait(30))
        hook.before_answer = answered.set
        enter(listen(engines, f"{slow.url}?rto=40", hook.url), ["P-1"])
        assert notify(engines.store) == []
    assert order == [True]
    monkeypatch.setattr(sending, "TIMEOUT_S", 0.001)
    assert sending.send(hook.url, "a", "b", "info") == "it did not answer in time"


def test_what_a_kill_left_unmarked_is_sent_by_the_next_run(engines, titles, monkeypatch):
    enter(listen(engines, "json://127.0.0.1"), ["P-1", "P-2"])

    def die_at_the_second(url, title, *_):
        if titles:
            raise SystemExit
        return titles.append(title)

    with monkeypatch.context() as patch:
        patch.setattr(notifications, "send", die_at_the_second)
        with pytest.raises(SystemExit):
            notify(engines.store)
    engines.invoke("notify")
    assert [title[:3] for title in titles] == ["P-1", "P-2"]


def test_an_escalation_is_news_but_not_on_the_shelf(engines, titles):
    enter(listen(engines, "json://127.0.0.1"), ["P-1", "P-2"])
    store = engines.store
    notify(store)
    alerts.acknowledge(store, "p-1")
    alerts.shelve(store, "p-2", datetime.now(UTC) + timedelta(days=1))
    enter(engines, ["P-1", "P-2"], "escalated", "alarm")
    notify(store)
    assert titles[2:] == ["P-1 (pumps): alarm, outer race at DE"]
    alerts.reopen(store, "p-2")
    notify(store)
    notify(store)
    assert titles[3:] == ["P-2 (pumps): alarm, outer race at DE"]


def test_a_backfill_sends_a_digest_and_holds_up_no_news(engines, titles, monkeypatch):
    listen(engines, "json://127.0.0.1")
    for first in range(0, 40, 10):
        enter(engines, [f"P-{number}" for number in range(first, first + 10)], backfilled=True)
        notify(engines.store)
    assert titles == ["pumps: 10 alerts (10 inspect)"]
    enter(engines, ["P-0"], "escalated", "alarm")
    notify(engines.store)
    assert titles[1:] == ["pumps: 31 alerts (1 alarm, 30 inspect)"]
    enter(engines, ["Q-1", "Q-2"], level="no data", backfilled=True)
    monkeypatch.setattr(notifications, "BURST", timedelta(0))
    notify(engines.store)
    assert titles[2:] == ["pumps: 2 alerts (2 no data)"]


def test_the_pause_after_a_failure_grows():
    def rested(first, last):
        times = {"first": first, "last": last}
        times = {name: datetime.now(UTC) - timedelta(minutes=age) for name, age in times.items()}
        return Failure(receiver="", reason="", **times).has_rested()

    assert [rested(0, 0), rested(5, 1), rested(9, 5), rested(900, 16)] == [True, False, True, True]


def test_a_receiver_keeps_its_identity_when_its_password_changes(engines, monkeypatch):
    monkeypatch.setenv("BOTH", "json://127.0.0.1/a, json://127.0.0.1/b")
    old, *both = receivers(listen(engines, "json://ana:old@127.0.0.1", "${BOTH}").store.fleet.project)
    (new,) = receivers(listen(engines, "json://ana:new@127.0.0.1").store.fleet.project)
    assert (old.key, [each.url[-1] for each in both]) == (new.key, ["a", "b"])
    assert both[0].key != both[1].key


def test_a_test_message_reports_on_each_receiver(engines, hook, monkeypatch):
    monkeypatch.delenv("UNSET", raising=False)
    result = listen(engines, hook.url, "${UNSET}", "hunter2").invoke("notify", "--test")
    assert (result.exit_code, result.stdout) == (1, "receiver 1 (json): sent\n")
    assert result.stderr.splitlines() == [
        "error: receiver 2: the environment has no variable UNSET",
        "error: receiver 3: Apprise cannot use its URL",
    ]
    assert hook.titles == ["pumpflow: a test message"]
