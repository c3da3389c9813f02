"""The pages about the fleets' models and about their data."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.responses import Response

from pumpflow.console.visit import Visit
from pumpflow.health.standing import Standing
from pumpflow.pipeline.progress import read_judged
from pumpflow.pipeline.reports.writing import review_of
from pumpflow.pipeline.status import fleet_status
from pumpflow.report.evaluation import is_weak, review_values
from pumpflow.store import models
from pumpflow.store.fleet import FleetStore
from pumpflow.store.notices import notices

_VERSIONS = 30


@dataclass(frozen=True)
class Versions:
    cards: list[models.Card]
    """The newest first."""
    older: int
    """How many are not listed."""
    serving: models.Serving | None
    fallback: str | None
    """What a rollback would pin."""


@dataclass(frozen=True)
class Problems:
    general: list[str]
    """With labels.csv, events.csv or the settings."""
    units: list[tuple[Standing, str]]
    """Each with what its latest ingest had to say."""


def model_list(visit: Visit) -> Response:
    fleets = {name: _versions(store, bool(visit.asked("all"))) for name, store in visit.stores.items()}
    return visit.show("models.html", fleets=fleets, is_weak=is_weak)


def model(visit: Visit) -> Response:
    store, version = visit.store, visit.request.path_params["version"]
    if version not in models.version_names(store):
        raise HTTPException(404, f"The fleet {store.fleet.name} has no model {version!r}.")
    review = review_of(store, models.read_card(store, version), models.read_serving(store))
    return visit.show("model.html", store.fleet, **review_values(review))


def data(visit: Visit) -> Response:
    return visit.show("data.html", fleets={name: _problems(store) for name, store in visit.stores.items()})


def _versions(store: FleetStore, everything: bool) -> Versions:
    names, serving = models.version_names(store)[::-1], models.read_serving(store)
    listed = [
        n for i, n in enumerate(names) if everything or i < _VERSIONS or (serving and n == serving.version)
    ]
    fallback = models.newest_passed(store, before=serving.version) if serving else None
    return Versions(
        [models.read_card(store, name) for name in listed], len(names) - len(listed), serving, fallback
    )


def _problems(store: FleetStore) -> Problems:
    judged, flaws = read_judged(store), notices(store.flawed)
    units = [(unit, flaws.get(unit.unit, "")) for unit in fleet_status(store)]
    return Problems(
        [*judged.errors, *judged.problems] if judged else [],
        [(unit, flaw) for unit, flaw in units if flaw or unit.reason or unit.quarantined],
    )
