"""The stored results of a fleet's units, as the fronts hand them out."""

import os
from collections.abc import Iterator

import pyarrow as pa

from pumpflow.errors import PumpflowError
from pumpflow.pipeline.opening import open_store
from pumpflow.pipeline.survey import Survey
from pumpflow.readers.matching import Names
from pumpflow.settings.project import load_project
from pumpflow.store.files import read_table
from pumpflow.store.fleet import FleetStore, UnitFiles
from pumpflow.store.health import BASELINES, DIAGNOSES
from pumpflow.store.statements import stated

_HISTORY = [name for name in DIAGNOSES.names if name != "identity" and not name.startswith("model_")]


def stores_with(project: str | os.PathLike[str], fleet: str | None, unit: str | None) -> list[FleetStore]:
    """The stores of the named fleet or of all; with `unit`, only those that know it."""
    loaded = load_project(project)
    stores = [open_store(each) for each in loaded.select(fleet)]
    if unit is None:
        return stores
    stores += map(FleetStore, loaded.stand_ins if fleet is None else ())
    if not (
        found := [s for s in stores if Names({*(each.name for each in s.units()), *stated(s)}).exactly(unit)]
    ):
        raise PumpflowError(f"there is no ingested unit {unit!r}")
    if mistake := next((store.fleet.mistake for store in found if store.fleet.mistake), ""):
        raise PumpflowError(mistake)
    return found


def units_of(store: FleetStore, unit: str | None) -> list[UnitFiles]:
    """The named unit, or all that have been ingested."""
    if unit is None:
        return list(Survey(store).ingested.values())
    found = Names({each.name for each in store.units()}).exactly(str(unit))
    if found is None:
        raise PumpflowError(f"the fleet {store.fleet.name} has no ingested unit {unit!r}")
    return [store.unit(found)]


def histories(store: FleetStore, unit: str | None = None) -> Iterator[pa.Table]:
    """Each unit's readings in time order, with their verdicts and levels. `symptoms` is JSON."""
    for files in units_of(store, unit):
        if files.diagnoses.exists():
            yield read_table(files.diagnoses, columns=_HISTORY).replace_schema_metadata()


def deviations(store: FleetStore, unit: str | None = None) -> Iterator[pa.Table]:
    """Each unit's readings in time order, with their cycles or hours and their deviations from the baseline."""
    for files in units_of(store, unit):
        if files.baselines.exists():
            table = read_table(files.baselines).replace_schema_metadata()
            columns = ["point", "file", "row", "time", "counter", *table.column_names[len(BASELINES) :]]
            yield table.select(columns).add_column(0, "unit", pa.repeat(files.name, len(table)))
