"""The forms. Each adds to the record, has the results brought up to date, and sends the browser on."""

from datetime import datetime
from typing import cast

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from pumpflow.console.visit import Visit, unit_url
from pumpflow.errors import PumpflowError
from pumpflow.pipeline import alerts
from pumpflow.readers.events import EventKind
from pumpflow.readers.time.times import parse_time, parse_until
from pumpflow.settings.base import NORMAL
from pumpflow.store import models
from pumpflow.store.fleet import FleetStore


def on_alert(visit: Visit) -> Response:
    alert, action = visit.alert, visit.request.path_params["action"]
    store, form, who, note = visit.stores[alert.fleet], visit.form, _who(visit), visit.form.get("note", "")
    match action:
        case "acknowledge":
            alerts.acknowledge(store, alert.id, who=who, note=note)
        case "shelve":
            until = parse_time(_needed(visit, "until"), store.fleet.read_options)
            alerts.shelve(store, alert.id, until, who=who, note=note)
        case "close":
            found = _needed(visit, "fault") if form.get("found") == "fault" else None
            overhauled = "overhauled" in form
            alerts.close(
                store,
                alert.id,
                NORMAL if form.get("found") == NORMAL else found,
                overhauled=overhauled,
                at=_time(visit, store, "at") if overhauled else None,
                point=form.get("point"),
                who=who,
                note=note,
            )
        case "reopen":
            alerts.reopen(store, alert.id, who=who, note=note)
        case _:
            raise HTTPException(404, f"An alert has no action {action!r}.")
    return _done(visit, store if action in ("close", "reopen") else None, f"/alerts/{alert.id}")


def label(visit: Visit) -> Response:
    store, unit, form = visit.store, visit.unit, visit.form
    since = parse_time(_needed(visit, "from"), store.fleet.read_options)
    until = parse_until(_needed(visit, "until"), store.fleet.read_options)
    if len(form["until"]) == len(
        "2026-01-01T12:00"
    ):  # a browser's picker gives a minute, and all of it is meant
        until = until.replace(second=59, microsecond=999_999)
    point, text, note = form.get("point", ""), _needed(visit, "label"), form.get("note", "")
    alerts.label_span(store, unit.unit, point, since, until, text, who=_who(visit), note=note)
    return _done(visit, store, unit_url(unit.fleet, unit.unit))


def event(visit: Visit) -> Response:
    store, unit, form = visit.store, visit.unit, visit.form
    kind, time = cast(EventKind, _needed(visit, "event")), _time(visit, store, "time")
    point, note = form.get("point", ""), form.get("note", "")
    alerts.record_event(store, unit.unit, kind, time, point=point, who=_who(visit), note=note)
    return _done(visit, store, unit_url(unit.fleet, unit.unit))


def withdraw(visit: Visit) -> Response:
    entry = alerts.withdraw(visit.store, visit.request.path_params["id"], who=_who(visit))
    return _done(visit, visit.store, unit_url(visit.store.fleet.name, entry.unit))


def promote(visit: Visit) -> Response:
    """With no version, the newest that passed serves again."""
    version = visit.form.get("version") or None
    models.serve(visit.store, pin=version, unpin=version is None)
    return _done(visit, visit.store, "/models")


def update(visit: Visit) -> Response:
    for name in visit.stores:
        visit.console.updates.request(name)
    return RedirectResponse("/", 303)


def _done(visit: Visit, changed: FleetStore | None, page: str) -> Response:
    if changed:
        visit.console.updates.request(changed.fleet.name)
    return RedirectResponse(f"{page}?done=1", 303)


def _who(visit: Visit) -> str:
    return visit.request.user or visit.form.get("who", "")


def _needed(visit: Visit, name: str) -> str:
    if not (text := visit.form.get(name)):
        raise PumpflowError(f"the field {name!r} is empty")
    return text


def _time(visit: Visit, store: FleetStore, name: str) -> datetime | None:
    return parse_time(text, store.fleet.read_options) if (text := visit.form.get(name)) else None
