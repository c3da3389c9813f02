"""A unit's pages: its history, each of its readings, and its work order."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, JSONResponse, Response

from pumpflow.console.plant import known_labels
from pumpflow.console.visit import Visit
from pumpflow.errors import PumpflowError
from pumpflow.pipeline import alerts
from pumpflow.pipeline.reports.details import unit_detail
from pumpflow.pipeline.reports.reading import Reading
from pumpflow.pipeline.reports.trends import Offer, Trends
from pumpflow.readers.time.times import parse_time, parse_until
from pumpflow.report.health import Detail, work_order
from pumpflow.report.pages import POLICY

_POINTS, _SIGNAL_POINTS = 1200, 3000
_READINGS = 10


def unit(visit: Visit) -> Response:
    store, standing, trends = visit.store, visit.unit, _trends(visit)
    entries = visit.console.kept(store, "entries", lambda: alerts.entries(store))
    found: dict[str, Any]
    try:
        part = visit.part(range(trends.shown[-1], trends.shown[0] - 1, -1), _READINGS)
        found = {"offers": trends.offers(), "counted": trends.counted, "growth": visit.history.growth()}
        found |= {"part": part, "readings": visit.history.lines(part.items), "problem": ""}
    except (PumpflowError, FileNotFoundError) as error:
        problem = str(error) if isinstance(error, PumpflowError) else "its history is being made again"
        found = {"offers": {}, "counted": "", "growth": "", "problem": problem}
    assets = f"{visit.console.dagster_url}/assets/{store.fleet.name}/{store.fleet.traits.features_asset}"
    return visit.show(
        "unit.html",
        store.fleet,
        unit=standing,
        alerts=[each for each in visit.alerts if (each.fleet, each.unit) == (standing.fleet, standing.unit)],
        entries=[each for each in entries[::-1] if each.unit == standing.unit and each.kind != "closed"],
        labels=known_labels(store),
        lineage=f"{assets}?{urlencode({'view': 'lineage', 'partition': standing.unit})}",
        **found,
    )


def unit_chart(visit: Visit) -> Response:
    return _chart(visit, lambda: _trends(visit).offers(), _POINTS)


def reading(visit: Visit) -> Response:
    found = _reading(visit)
    return visit.show(
        "reading.html", visit.store.fleet, unit=visit.unit, reading=found, labels=known_labels(visit.store)
    )


def reading_chart(visit: Visit) -> Response:
    return _chart(visit, lambda: _reading(visit).offers(), _SIGNAL_POINTS)


def order(visit: Visit) -> Response:
    standing, history = visit.unit, visit.history
    try:
        detail = unit_detail(history)
    except (PumpflowError, FileNotFoundError) as error:
        detail = Detail((), (), f"It has no charts: {error}.")
    alert = visit.live_alerts.get((standing.fleet, standing.unit))
    note, growth = visit.store.fleet.settings.note, visit.growth(standing)
    page = work_order(
        standing, growth, detail, alert.id if alert else None, note, history.zone, datetime.now(UTC)
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})


def _trends(visit: Visit) -> Trends:
    options, since, until = visit.store.fleet.read_options, visit.asked("from"), visit.asked("until")
    span = (parse_time(since, options) if since else None, parse_until(until, options) if until else None)
    return Trends(visit.history, *span, by_counter=visit.asked("axis") == "counter")


def _reading(visit: Visit) -> Reading:
    """`evidence` in place of an identity names the reading behind the unit's level."""
    history, named = visit.history, visit.request.path_params["reading"]
    try:
        position = history.position(None if named == "evidence" else int(named))
    except (PumpflowError, ValueError):
        raise HTTPException(404, f"{visit.unit.unit} has no such reading.") from None
    return Reading(history, position, visit.asked("channel") or None, visit.asked("axis") == "orders")


def _chart(visit: Visit, offers: Callable[[], Mapping[str, Offer]], points: int) -> Response:
    try:
        if (offer := offers().get(visit.asked("chart"))) is None:
            raise HTTPException(404, "There is no such chart.")
        chart = offer.make(points)
    except PumpflowError as error:
        return JSONResponse({"spec": None, "caption": f"It is not drawn: {error}."})
    return JSONResponse({"spec": chart.vega_lite(live=True), "caption": chart.caption})
