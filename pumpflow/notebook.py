"""A unit's charts, for notebooks."""

import os

from pumpflow.errors import PumpflowError
from pumpflow.pipeline.opening import open_store
from pumpflow.pipeline.reports.history import UnitHistory, marks_of
from pumpflow.pipeline.reports.reading import Reading
from pumpflow.pipeline.reports.trends import Trends
from pumpflow.pipeline.results import units_of
from pumpflow.pipeline.status import fleet_status
from pumpflow.pipeline.survey import Survey
from pumpflow.report.charts import Chart
from pumpflow.settings.project import load_project

_POINTS = 1200


def unit_charts(
    project: str | os.PathLike[str],
    unit: str,
    fleet: str | None = None,
    *,
    by_counter: bool = False,
    in_orders: bool = False,
) -> dict[str, Chart]:
    """The console's charts by title: the unit's history, and the signals of the reading behind its level.

    `by_counter` puts a log's cycles or hours on the x axis, and `in_orders` puts spectra in orders of the speed.
    """
    store = open_store(load_project(project).fleet(fleet))
    (files,) = units_of(store, unit)
    standing = next((each for each in fleet_status(store) if each.unit == files.name), None)
    if standing is None:
        raise PumpflowError(f"{unit} has no verdicts yet; `pumpflow run` makes them")
    history = UnitHistory(store, standing, marks_of(Survey(store)).get(files.name, ()))
    offers = Trends(history, by_counter=by_counter).offers()
    offers |= Reading(history, history.position(), wants_orders=in_orders).offers()
    return {offer.title: offer.make(_POINTS) for offer in offers.values()}
