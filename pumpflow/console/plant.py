"""The pages that span all fleets: the plant, its alerts, and the readings to label."""

from collections import Counter

from starlette.responses import Response

from pumpflow.console.visit import Visit
from pumpflow.health.actions import ACTIONS
from pumpflow.health.judge import LEVELS
from pumpflow.health.standing import Standing
from pumpflow.pipeline.status import fleet_status
from pumpflow.pipeline.teaching import worth_labelling
from pumpflow.report import words
from pumpflow.settings.base import NORMAL
from pumpflow.store import models
from pumpflow.store.fleet import FleetStore

_ROWS = 50


def plant(visit: Visit) -> Response:
    stores = [store for name, store in visit.listed.items() if visit.asked("fleet") in ("", name)]
    units = sorted((unit for store in stores for unit in fleet_status(store)), key=lambda unit: unit.urgency)
    sought = visit.asked("q").casefold().split()
    matching = [unit for unit in units if all(word in _searched(unit) for word in sought)]
    listed = [unit for unit in matching if visit.asked("level") in ("", unit.level)]
    return visit.show(
        "plant.html",
        counts=Counter(unit.level for unit in matching),
        part=visit.part(listed, _ROWS),
        has_units=bool(units),
        notes={store.fleet.settings.note: None for store in stores if store.fleet.settings.note},
    )


def _searched(unit: Standing) -> str:
    said = [unit.fleet, unit.unit, words.trouble(unit), unit.reason, *unit.points]
    return " ".join([*said, *(f"{each.channel or ''} {each.text}" for each in unit.symptoms)]).casefold()


def alert_list(visit: Visit) -> Response:
    if visit.asked("state") == "closed":
        closed = (each for each in visit.alerts if each.closed)
        listed = sorted(closed, key=lambda each: each.closed or each.opened, reverse=True)
    else:
        listed = list(visit.live_alerts.values())
    return visit.show("alerts.html", part=visit.part(listed, _ROWS))


def alert(visit: Visit) -> Response:
    found = visit.alert
    store = visit.stores[found.fleet]
    unit = visit.standing(store, found.unit)
    growth = visit.growth(unit) if unit else ""
    return visit.show(
        "alert.html", store.fleet, alert=found, unit=unit, growth=growth, labels=known_labels(store)
    )


def queue(visit: Visit) -> Response:
    return visit.show(
        "queue.html", questions={name: worth_labelling(store) for name, store in visit.stores.items()}
    )


def known_labels(store: FleetStore) -> list[str]:
    """What a form suggests, so that one fault does not get two spellings."""
    card = models.latest_card(store)
    faults = [name for name in ACTIONS if name not in LEVELS] if store.fleet.traits.has_waveforms else []
    return list(dict.fromkeys([NORMAL, *(card.training_set.readings if card else ()), *faults]))
