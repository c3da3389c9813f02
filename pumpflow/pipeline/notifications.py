"""Telling each receiver of each alert once.

1. An alert is in the record before anything is sent.
2. Each receiver is served on its own, so one that is down holds up no other.
3. A message is marked in the record only after it was sent. What is not marked is tried again.
"""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from pumpflow.digest import digest
from pumpflow.health.alerts import Alert, alerts_of
from pumpflow.health.judge import Level
from pumpflow.pipeline.entered import present_entries
from pumpflow.pipeline.sending import send
from pumpflow.pipeline.survey import Survey
from pumpflow.report.messages import Message, message, trial_message
from pumpflow.settings.project import Project
from pumpflow.store import alerts as record
from pumpflow.store.files import Document, read_document, remove, write_document
from pumpflow.store.fleet import FleetStore

MOST_MESSAGES = 5
"""More alerts than this at once go into one digest."""
BURST = timedelta(hours=1)
"""A backfill judges a fleet bit by bit. Once a receiver has heard of many alerts in this time, the rest wait."""
LONGEST_PAUSE = timedelta(minutes=15)
_BUDGET_S = 20  # with one more message's timeout, this stays within the minute that a sensor's tick has

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PASSWORD = re.compile(r"(?i)(://[^:/@]*):[^/?]*(?=@)|([?&]pass(?:word)?=)[^&]*")


@dataclass(frozen=True)
class Receiver:
    name: str
    """Safe to show: its place in `notify`, and its kind of service."""
    key: str
    """What the record knows it by. A new password does not change it."""
    url: str = field(repr=False)
    problem: str = ""

    def send(self, message: Message) -> str:
        return self.problem or send(self.url, message.title, message.body, message.type)


class Failure(Document):
    """A receiver that has messages waiting."""

    receiver: str
    reason: str
    first: datetime
    last: datetime

    def __str__(self) -> str:
        return f"{self.receiver} was not notified: {self.reason}"

    def has_rested(self) -> bool:
        """The pauses double, so that a wrong password does not lock the account."""
        return datetime.now(UTC) - self.last >= min(self.last - self.first, LONGEST_PAUSE)


def receivers(project: Project) -> list[Receiver]:
    """The receivers in `notify`. A variable may hold several URLs."""
    found, copies = [], Counter[str]()
    for number, template in enumerate(
        dict.fromkeys(u.get_secret_value() for u in project.settings.notify), 1
    ):
        unset = [name for name in _VARIABLE.findall(template) if not os.environ.get(name)]
        problem = f"the environment has no variable {unset[0]}" if unset else ""
        urls = _VARIABLE.sub(lambda match: os.environ.get(match[1], ""), template).strip()
        for url in re.split(r"[\s,]+(?=\w+://)", urls):
            service = re.match(r"([a-z0-9]{2,16})://", url)
            name = f"receiver {number}" + (f" ({service[1]})" if service else "")
            copies[public := _PASSWORD.sub(r"\1\2", template)] += 1
            found.append(Receiver(name, digest(public, copies[public])[:10], url, problem))
    return found


def try_receivers(project: Project) -> list[tuple[str, str]]:
    """Send each receiver a test message. Returns each one's name, and why it failed or ""."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda each: (each.name, each.send(trial_message(project))), receivers(project)))


def notify(store: FleetStore, retries: Callable[[Failure], bool] = lambda _: True) -> list[Failure]:
    """Send what is due, and return the receivers that still lack something. `retries` says which to try again."""
    if not (everyone := receivers(store.fleet.project)):
        return []
    alerts = sorted(
        alerts_of(present_entries(Survey(store)), store.fleet.name).values(), key=lambda a: a.urgency
    )
    with ThreadPoolExecutor(len(everyone)) as pool:
        return list(filter(None, pool.map(lambda each: _serve(store, each, alerts, retries), everyone)))


def batches(unsent: Sequence[Alert], lately: int) -> list[Sequence[Alert]]:
    """The alerts of each message that goes out now, to a receiver that has `lately` heard of so many."""
    if lately >= MOST_MESSAGES and all(alert.backfilled for alert in unsent):
        return []
    if len(unsent) > MOST_MESSAGES:
        return [unsent]
    silent = [alert for alert in unsent if alert.backfilled and alert.level == str(Level.NO_DATA)]
    return [*([alert] for alert in unsent if alert not in silent), *filter(None, [silent])]


def _serve(
    store: FleetStore, receiver: Receiver, alerts: Sequence[Alert], retries: Callable[[Failure], bool]
) -> Failure | None:
    note, now = store.reported / f"receiver-{receiver.key}.json", datetime.now(UTC)
    failure, deadline = read_document(note, Failure), time.monotonic() + _BUDGET_S
    if _due(store, receiver, alerts, now):  # most ticks end here, and take no lock
        if failure and not retries(failure):
            return failure
        with store.lock("receiver", receiver.key):
            for batch in _due(store, receiver, alerts, now):
                is_late = time.monotonic() > deadline
                if reason := "it is slow" if is_late else receiver.send(message(batch, store.fleet)):
                    first = failure.first if failure else now
                    failure = Failure(receiver=receiver.name, reason=reason, first=first, last=now)
                    write_document(note, failure)
                    return failure
                news = {alert.id: moment for alert in batch if (moment := alert.news(now))}
                record.mark_sent(store, receiver.key, news)
    if failure:
        remove(note)
    return None


def _due(
    store: FleetStore, receiver: Receiver, alerts: Sequence[Alert], now: datetime
) -> list[Sequence[Alert]]:
    worth_telling = [alert for alert in alerts if alert.news(now)]
    sent = record.read_sent(store, receiver.key) if worth_telling else []
    told = {pair for each in sent for pair in each.alerts.items()}
    unsent = [alert for alert in worth_telling if (alert.id, alert.news(now)) not in told]
    return batches(unsent, sum(len(each.alerts) for each in sent if now - each.time < BURST))
