"""An alert is what its entries add up to. Nothing here reads a file or a clock.

pumpflow opens an alert and escalates it. A person acknowledges it, shelves it, closes it and may reopen it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, Self

from pumpflow.health.judge import LEVELS
from pumpflow.health.standing import Standing
from pumpflow.readers.events import EventKind
from pumpflow.settings.base import NORMAL

State = Literal["open", "acknowledged", "closed"]
EntryKind = Literal[
    "opened",
    "escalated",
    "named",
    "acknowledged",
    "shelved",
    "closed",
    "reopened",
    "labelled",
    "event",
    "withdrawn",
]


@dataclass(frozen=True)
class Grounds:
    """What was wrong with a unit when its alert was raised."""

    level: str
    point: str
    fault: str | None
    evidence: str
    action: str
    since: datetime | None = None
    remaining_days: float | None = None
    remaining_days_low: float | None = None
    remaining_days_high: float | None = None
    backfilled: bool = False
    """Whether it comes from a unit's first judgement or from old readings, and so is no news of today."""

    @classmethod
    def of(cls, unit: Standing) -> Self:
        first = unit.symptoms[0] if unit.symptoms else None
        seen = [
            f"{each.channel}: {each}" if each.channel and each.channel not in each.text else each.text
            for each in unit.symptoms[:3]
        ]
        return cls(
            level=unit.level,
            point=first.point if first else unit.point,
            fault=first.fault if first else None,
            evidence="; ".join(filter(None, [*seen, unit.reason])),
            action=unit.action,
            since=unit.since,
            remaining_days=unit.remaining_days,
            remaining_days_low=unit.remaining_days_low,
            remaining_days_high=unit.remaining_days_high,
        )


@dataclass(frozen=True)
class Mark:
    """A place among a point's readings. The rows of an undated log share one time, so it names the reading too."""

    point: str
    time: datetime
    identity: int | None = None


@dataclass(frozen=True)
class Span:
    """A run of one point's readings, with both ends included."""

    first: Mark
    last: Mark
    label: str = ""

    @property
    def point(self) -> str:
        return self.first.point


@dataclass(frozen=True)
class Happening:
    """An event that a person entered."""

    event: EventKind
    time: datetime
    point: str = ""


@dataclass(frozen=True)
class Finding:
    """What a person found, and which readings that speaks of."""

    found: str | None
    point: str
    episode: tuple[Span, ...] = ()
    """The abnormal readings of each point."""
    seen: tuple[Mark, ...] = ()
    """Each point's latest reading when the alert was closed."""
    overhauled: datetime | None = None

    @property
    def spans(self) -> list[Span]:
        """`normal` holds for every point, and a fault only for its own. Neither holds beyond the overhaul."""
        end = self.overhauled and Mark(self.point, self.overhauled - timedelta(microseconds=1))
        return [
            Span(span.first, end if end and end.time < span.last.time else span.last, self.found)
            for span in self.episode
            if self.found and (self.found == NORMAL or span.point == self.point)
            if not end or span.first.time <= end.time
        ]


@dataclass(frozen=True)
class Entry:
    """One thing that pumpflow or a person did. It is never changed; a later entry corrects it."""

    kind: EntryKind
    id: str
    """Of the alert, the label or the event that it is about."""
    unit: str
    time: datetime
    who: str
    note: str = ""
    grounds: Grounds | None = None
    until: datetime | None = None
    finding: Finding | None = None
    span: Span | None = None
    event: Happening | None = None


@dataclass(frozen=True, kw_only=True)
class Alert(Grounds):
    """One episode on a unit. Its level is the highest that the episode has reached."""

    id: str
    fleet: str
    unit: str
    opened: datetime
    state: State = "open"
    shelved_until: datetime | None = None
    closed: datetime | None = None
    finding: Finding | None = None
    entries: tuple[Entry, ...] = ()
    """All that was done about it, the oldest first."""

    @property
    def found(self) -> str | None:
        return self.finding.found if self.finding else None

    @property
    def overhauled(self) -> datetime | None:
        return self.finding.overhauled if self.finding else None

    @property
    def urgency(self) -> tuple[bool, int, datetime, str]:
        """Sorts the worst first, and those that are closed last."""
        return self.state == "closed", -LEVELS[self.level], self.opened, self.unit

    def is_shelved(self, now: datetime) -> bool:
        return self.shelved_until is not None and now < self.shelved_until

    def after(self, entry: Entry) -> Self:
        alert = replace(self, entries=(*self.entries, entry))
        match entry.kind:
            case "escalated" | "named" if entry.grounds:
                # Whoever acknowledged the lower level has not seen the higher one.
                state = "open" if (entry.kind, self.state) == ("escalated", "acknowledged") else self.state
                since = min(filter(None, [self.since, entry.grounds.since]), default=None)
                return replace(alert, **vars(replace(entry.grounds, since=since)), state=state)
            case "acknowledged":
                return replace(alert, state="acknowledged")
            case "shelved":
                return replace(alert, shelved_until=entry.until)
            case "closed":
                return replace(
                    alert, state="closed", closed=entry.time, finding=entry.finding, shelved_until=None
                )
            case "reopened":
                return replace(alert, state="open", closed=None, finding=None, shelved_until=None)
        return alert

    def change(self, now: Grounds) -> EntryKind | None:
        """The entry that today's grounds call for, if any. A level never falls while its alert is open."""
        if LEVELS[now.level] > LEVELS[self.level]:
            return "escalated"
        return "named" if now.level == self.level and now.fault and not self.fault else None

    def news(self, now: datetime) -> datetime | None:
        """When the alert last became worth a message: it opened, escalated, or came off the shelf."""
        if self.state == "closed" or self.is_shelved(now):
            return None
        raised = [entry.time for entry in self.entries if entry.kind in ("opened", "escalated")]
        return max(filter(None, [*raised, self.shelved_until]))


def alerts_of(entries: Iterable[Entry], fleet: str) -> dict[str, Alert]:
    """The alerts by id, the oldest first."""
    alerts: dict[str, Alert] = {}
    for entry in entries:
        if entry.kind == "opened" and entry.grounds:
            alerts[entry.id] = Alert(
                **vars(entry.grounds), id=entry.id, fleet=fleet, unit=entry.unit, opened=entry.time
            )
        if entry.id in alerts:
            alerts[entry.id] = alerts[entry.id].after(entry)
    return alerts


def in_force(entries: Iterable[Entry]) -> list[Entry]:
    """The findings, labels and events that no later entry has replaced or taken back, the oldest first."""
    kept: dict[str, Entry] = {}
    for entry in entries:
        if entry.kind in ("closed", "reopened", "withdrawn"):
            kept.pop(entry.id, None)
        if entry.kind in ("closed", "labelled", "event"):
            kept[entry.id] = entry
    return list(kept.values())
