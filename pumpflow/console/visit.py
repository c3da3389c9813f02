"""One request to the console: what it names, and how it is answered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from pumpflow.console.updates import Updates
from pumpflow.errors import PumpflowError
from pumpflow.health.alerts import Alert
from pumpflow.health.standing import Standing
from pumpflow.pipeline import alerts
from pumpflow.pipeline.opening import open_store
from pumpflow.pipeline.reports.history import UnitHistory, marks_of
from pumpflow.pipeline.status import fleet_status
from pumpflow.pipeline.survey import Survey
from pumpflow.report.pages import environment
from pumpflow.settings.project import Fleet, Project, read_project
from pumpflow.store.fleet import FleetStore
from pumpflow.store.statements import latest_statement

T = TypeVar("T")


@dataclass(frozen=True)
class Console:
    """What lasts from one request to the next."""

    folder: Path
    dagster_url: str
    updates: Updates
    _kept: dict[tuple[str, str], tuple[object, Any]] = field(default_factory=dict)

    def kept(self, store: FleetStore, what: str, find: Callable[[], T]) -> T:
        """An answer that needs a look at every unit. It is kept until someone enters something or a level moves."""
        survey, slot = Survey(store), (store.fleet.name, what)
        key = (survey.entry_files, survey.entered, latest_statement(store), store.fleet.settings)
        if slot not in self._kept or self._kept[slot][0] != key:
            self._kept[slot] = key, find()
        return self._kept[slot][1]


@dataclass(frozen=True)
class Page(Generic[T]):
    """A part of a long list."""

    items: Sequence[T]
    start: int
    total: int
    previous: str | None
    next: str | None


@dataclass(frozen=True)
class Visit:
    console: Console
    request: Request
    form: dict[str, str] = field(default_factory=dict)

    @cached_property
    def project(self) -> Project:
        """Read for each request, so that a change of the settings shows at once."""
        return read_project(self.console.folder)

    @cached_property
    def stores(self) -> dict[str, FleetStore]:
        """Of the fleets whose settings are sound."""
        return {fleet.name: open_store(fleet) for fleet in self.project.fleets}

    @cached_property
    def listed(self) -> dict[str, FleetStore]:
        """With those of the broken fleets, whose units must not vanish from the plant."""
        return self.stores | {fleet.name: FleetStore(fleet) for fleet in self.project.stand_ins}

    @property
    def store(self) -> FleetStore:
        """Of the fleet that the address names."""
        if (name := self.request.path_params["fleet"]) in self.project.mistakes:
            raise PumpflowError(self.project.mistakes[name])
        if name not in self.stores:
            raise HTTPException(404, f"There is no fleet {name!r}.")
        return self.stores[name]

    @cached_property
    def unit(self) -> Standing:
        """The unit that the address names."""
        name = self.request.path_params["unit"]
        if (found := self.standing(self.store, name)) is None:
            raise HTTPException(404, f"The fleet {self.store.fleet.name} has no unit {name!r}.")
        return found

    @cached_property
    def history(self) -> UnitHistory:
        marks = self.console.kept(self.store, "marks", lambda: marks_of(Survey(self.store)))
        return UnitHistory(self.store, self.unit, marks.get(self.unit.unit, ()))

    @cached_property
    def alert(self) -> Alert:
        """The alert that the address names."""
        id = self.request.path_params["id"]
        if (found := next((each for each in self.alerts if each.id == id.lower()), None)) is None:
            raise HTTPException(404, f"There is no alert {id!r}.")
        return found

    @cached_property
    def alerts(self) -> list[Alert]:
        """Of all fleets, the worst first and the closed ones last."""
        found: list[Alert] = []
        for store in self.stores.values():
            found += self.console.kept(store, "alerts", lambda: alerts.alerts(store, closed=True))  # noqa: B023
        return sorted(found, key=lambda each: each.urgency)

    @cached_property
    def live_alerts(self) -> dict[tuple[str, str], Alert]:
        """Those that are not closed, by fleet and unit."""
        return {(each.fleet, each.unit): each for each in self.alerts if each.state != "closed"}

    def standing(self, store: FleetStore, unit: str) -> Standing | None:
        return next((each for each in fleet_status(store) if each.unit == unit), None)

    def growth(self, unit: Standing) -> str:
        try:
            return UnitHistory(self.listed[unit.fleet], unit).growth()
        except (PumpflowError, OSError):  # the unit's own page says what is wrong with its files
            return ""

    def zone(self, fleet: str) -> ZoneInfo:
        return ZoneInfo(self.listed[fleet].fleet.settings.timezone)

    def asked(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def link(self, path: str = "", /, **changes: object) -> str:
        """This page's query with some changes, after another path if one is given. An empty value drops its key."""
        query = {
            key: value for key, value in self.request.query_params.items() if key not in ("page", "done")
        }
        return f"{path}?{urlencode({key: value for key, value in (query | changes).items() if value})}"

    def part(self, items: Sequence[T], size: int) -> Page[T]:
        last = max((len(items) - 1) // size + 1, 1)
        number = min(max(int(text), 1), last) if (text := self.asked("page")[:9]).isdecimal() else 1
        start = (number - 1) * size
        previous, following = (
            self.link(page=n) if 1 <= n <= last else None for n in (number - 1, number + 1)
        )
        return Page(items[start : start + size], start, len(items), previous, following)

    def show(
        self, template: str, fleet: Fleet | None = None, status: int = 200, **values: Any
    ) -> HTMLResponse:
        """Times are in the zone of `fleet`."""
        page = environment(__package__).get_template(template)
        zone = self.zone(fleet.name) if fleet else UTC
        shared = {"visit": self, "fleet": fleet, "zone": zone, "live": True, "now": datetime.now(UTC)}
        return HTMLResponse(page.render(shared, unit_url=unit_url, **values), status)


def unit_url(fleet: str, unit: str) -> str:
    return f"/fleets/{fleet}/units/{quote(unit, safe='', errors='replace')}"
