"""A fleet's alerts, and what people do about them. Each action adds an entry to the record.

`who` is the person's name, and defaults to the user who runs the program. Times carry a zone.
"""

import secrets
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

from pumpflow.errors import PumpflowError
from pumpflow.health.alerts import (
    Alert,
    Entry,
    EntryKind,
    Finding,
    Happening,
    Mark,
    Span,
    alerts_of,
    in_force,
)
from pumpflow.health.episodes import Past, episode
from pumpflow.health.judge import Level
from pumpflow.pipeline.entered import present_entries
from pumpflow.pipeline.forgetting import current_user
from pumpflow.pipeline.opening import open_store
from pumpflow.pipeline.survey import Survey
from pumpflow.readers.events import EventKind
from pumpflow.readers.matching import Names
from pumpflow.readers.tabular.cells import tidy_label
from pumpflow.settings.base import BAD_DATA, LEARNING, STOPPED, UNKNOWN
from pumpflow.settings.project import Project
from pumpflow.store import alerts as record
from pumpflow.store.fleet import FleetStore
from pumpflow.store.health import read_past

# Without vowels an id spells no word, and with a letter first no spreadsheet takes it for a number.
_LETTERS, _DIGITS = "bcdfghjkmnpqrstvwxz", "23456789"


def alerts(store: FleetStore, closed: bool = False) -> list[Alert]:
    """The alerts that are not closed, the worst first. With `closed`, the closed ones follow."""
    found = alerts_of(present_entries(Survey(store)), store.fleet.name).values()
    return sorted((each for each in found if closed or each.state != "closed"), key=lambda each: each.urgency)


def find(project: Project, id: str) -> tuple[FleetStore, Alert]:
    """An alert by its id alone, with the store of its fleet."""
    store = store_of(project, id)
    return store, _alert(store, id)


def store_of(project: Project, id: str) -> FleetStore:
    """The store that holds the alert, label or event with that id."""
    for store in map(open_store, project.fleets):
        if any(entry.id == _tidy(id) for entry in record.read_entries(store)):
            return store
    unknown = f"nothing has the id {id!r}; `pumpflow alerts --all` lists the alerts"
    raise PumpflowError("\n".join([unknown, *project.mistakes.values()]))


def entries(store: FleetStore, unit: str | None = None) -> list[Entry]:
    """The findings, labels and events that people have entered and that still hold, the oldest first."""
    return [each for each in in_force(present_entries(Survey(store))) if unit in (None, each.unit)]


def acknowledge(store: FleetStore, id: str, *, who: str = "", note: str = "") -> Alert:
    """Say that someone is on it. If the alert escalates, it is open again."""
    with store.lock("alerts"):
        alert = _live(store, id)
        return alert.after(_add(store, "acknowledged", alert.id, alert.unit, who, note))


def shelve(store: FleetStore, id: str, until: datetime, *, who: str = "", note: str = "") -> Alert:
    """Send no message about the alert before `until`. `reopen` takes it off the shelf sooner."""
    if until <= datetime.now(UTC):
        raise PumpflowError(f"an alert cannot be shelved until {until:%Y-%m-%d %H:%M %Z}, which has passed")
    with store.lock("alerts"):
        alert = _live(store, id)
        return alert.after(
            _add(store, "shelved", alert.id, alert.unit, who, note, until=until.astimezone(UTC))
        )


def close(
    store: FleetStore,
    id: str,
    found: str | None = None,
    *,
    overhauled: bool = False,
    at: datetime | None = None,
    point: str | None = None,
    who: str = "",
    note: str = "",
) -> Alert:
    """Say what was found: a fault, `normal`, or nothing but an overhaul. A second closing replaces the first.

    `at` is when the overhaul was done, and defaults to now. `point` is where the fault was, and defaults to
    the alert's own.
    """
    label = _label(found) if found else None
    if at and not overhauled:
        raise PumpflowError("a time is only needed for an overhaul")
    if at and at > datetime.now(UTC):
        raise PumpflowError("the overhaul is in the future; shelve the alert until then, and close it after")
    with store.lock("alerts"):
        alert = _alert(store, id)
        if not label and not overhauled and alert.level != str(Level.NO_DATA):
            raise PumpflowError("say what was found: a fault, `normal`, or that the unit was overhauled")
        past = read_past(store.unit(alert.unit))
        if not len(past.level) and alert.level != str(Level.NO_DATA) and alert.unit in Survey(store).units:
            raise PumpflowError(
                f"the readings of {alert.unit} are not judged at present; `pumpflow run` first"
            )
        finding = replace(
            alert.finding or _observed(alert, past),
            found=label,
            overhauled=(at or alert.overhauled or datetime.now(UTC)).astimezone(UTC) if overhauled else None,
        )
        if point is not None:
            finding = replace(finding, point=_point(past, point, alert.unit))
        return alert.after(_add(store, "closed", alert.id, alert.unit, who, note, finding=finding))


def reopen(store: FleetStore, id: str, *, who: str = "", note: str = "") -> Alert:
    """Make an alert open again. That takes back its finding and its overhaul, or ends its time on the shelf."""
    with store.lock("alerts"):
        alert = _alert(store, id)
        for other in alerts(store):
            if other.unit == alert.unit and other.id != alert.id:
                raise PumpflowError(
                    f"{alert.unit} has the newer alert {other.id}; to correct {alert.id}, close it again"
                )
        return alert.after(_add(store, "reopened", alert.id, alert.unit, who, note))


def label_span(
    store: FleetStore,
    unit: str,
    point: str,
    since: datetime,
    until: datetime,
    label: str,
    *,
    who: str = "",
    note: str = "",
) -> Entry:
    """Label a point's readings from `since` to `until`, both included. `normal` also vouches for them."""
    unit, label = _unit(store, unit), _label(label)
    past = read_past(store.unit(unit))
    point = _point(past, point, unit)
    span = Span(Mark(point, since.astimezone(UTC)), Mark(point, until.astimezone(UTC)))
    if not len(rows := past.within(span).nonzero()[0]):
        raise PumpflowError(f"{unit} has no reading{f' at {point}' * bool(point)} in that time")
    span = Span(past.mark(rows[0]), past.mark(rows[-1]), label)
    with store.lock("alerts"):
        return _add(store, "labelled", new_id(taken_ids(store)), unit, who, note, span=span)


def record_event(
    store: FleetStore,
    unit: str,
    event: EventKind,
    time: datetime | None = None,
    *,
    point: str = "",
    who: str = "",
    note: str = "",
) -> Entry:
    """Record an overhaul, a sensor change or a failure, as a line of events.csv would. `time` defaults to now."""
    if event not in get_args(EventKind):
        raise PumpflowError(f"{event!r} is not an event; choose overhaul, sensor change or failure")
    unit = _unit(store, unit)
    point = point and _point(read_past(store.unit(unit)), point, unit)
    happening = Happening(event, (time or datetime.now(UTC)).astimezone(UTC), point)
    with store.lock("alerts"):
        return _add(store, "event", new_id(taken_ids(store)), unit, who, note, event=happening)


def withdraw(store: FleetStore, id: str, *, who: str = "", note: str = "") -> Entry:
    """Take back what `label_span` or `record_event` entered."""
    with store.lock("alerts"):
        for entry in entries(store):
            if entry.id == _tidy(id) and entry.kind != "closed":
                return _add(store, "withdrawn", entry.id, entry.unit, who, note)
    raise PumpflowError(f"no label or event with the id {id!r} is in force; an alert is reopened instead")


def labelled_readings(store: FleetStore, alert: Alert) -> int:
    """How many readings the alert's finding labels."""
    past = read_past(store.unit(alert.unit))
    return sum(int(past.within(span).sum()) for span in (alert.finding.spans if alert.finding else ()))


def taken_ids(store: FleetStore) -> set[str]:
    """The ids that are in use anywhere in the project."""
    fleets = [*store.fleet.project.fleets, *store.fleet.project.stand_ins]
    return {each.id for fleet in fleets for each in record.read_entries(FleetStore(fleet))}


def new_id(taken: Collection[str]) -> str:
    while True:
        id = secrets.choice(_LETTERS) + "".join(secrets.choice(_LETTERS + _DIGITS) for _ in range(4))
        if id not in taken:
            return id


def _observed(alert: Alert, past: Past) -> Finding:
    """The readings that a finding will speak of."""
    raised = [entry.grounds.since for entry in alert.entries if entry.grounds]
    spans = (
        episode(past, min(filter(None, raised), default=None)) if alert.level != str(Level.NO_DATA) else ()
    )
    # Until the next run, the readings of an alert that was closed as normal and then reopened look healthy.
    earlier = next((entry.finding.episode for entry in reversed(alert.entries) if entry.finding), ())
    spans = spans or earlier
    points = [span.point for span in spans]
    point = alert.point if alert.point in points or not points else points[-1]
    return Finding(None, point, spans, past.latest())


def _add(store: FleetStore, kind: EntryKind, id: str, unit: str, who: str, note: str, **more: Any) -> Entry:
    who, note = (text.strip().encode(errors="replace").decode() for text in (who or current_user(), note))
    entry = Entry(kind, id, unit, record.next_time(store), who, note, **more)
    record.append(store, [entry])
    return entry


def _tidy(id: str) -> str:
    return id.strip().lower()


def _alert(store: FleetStore, id: str) -> Alert:
    for alert in alerts(store, closed=True):
        if alert.id == _tidy(id):
            return alert
    raise PumpflowError(f"the fleet {store.fleet.name} has no alert {id!r}")


def _live(store: FleetStore, id: str) -> Alert:
    if (alert := _alert(store, id)).state == "closed":
        raise PumpflowError(f"the alert {alert.id} is closed; reopen it first")
    return alert


def _label(text: str) -> str:
    if (label := tidy_label(text)) in ("", UNKNOWN, BAD_DATA, STOPPED, LEARNING) or not label.isprintable():
        raise PumpflowError(f"{text!r} cannot be a label; name the fault, or say `normal`")
    return label


def _unit(store: FleetStore, name: str) -> str:
    if (unit := Names(Survey(store).units).exactly(name)) is None:
        raise PumpflowError(f"the fleet {store.fleet.name} has no unit {name!r}")
    return unit


def _point(past: Past, name: str, unit: str) -> str:
    points = sorted(set(past.point))
    if (point := Names(points).exactly(name)) is None:
        raise PumpflowError(f"{unit} has no point {name!r}; its points are {points}")
    return point
