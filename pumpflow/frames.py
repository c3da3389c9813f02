"""A project's results as flat DataFrames."""

import os
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from pumpflow.arrays import Integers
from pumpflow.errors import PumpflowError
from pumpflow.pipeline import flat
from pumpflow.pipeline.alerts import alerts
from pumpflow.pipeline.classifier import stored_features, windows_of
from pumpflow.pipeline.entered import Entered
from pumpflow.pipeline.opening import open_store, open_stores
from pumpflow.pipeline.readings import load_readings
from pumpflow.pipeline.results import deviations, histories, stores_with, units_of
from pumpflow.pipeline.specs import current_spec
from pumpflow.pipeline.status import fleet_status
from pumpflow.settings.project import load_project
from pumpflow.settings.spec import Spec
from pumpflow.signal.rows import Rows
from pumpflow.store.fleet import FleetStore, UnitFiles

Place = str | os.PathLike[str]


def read_status(project: Place, fleet: str | None = None) -> pd.DataFrame:
    """A row a unit, each fleet's worst first: its level, what is wrong, what to do and how long is left."""
    return _frame(flat.STATUS, (flat.status_table(fleet_status(s)) for s in _with_broken(project, fleet)))


def read_history(project: Place, fleet: str | None = None, unit: str | None = None) -> pd.DataFrame:
    """A row a reading, by unit and time: its verdict and symptoms, and the unit's level after it."""
    stores = stores_with(project, fleet, unit)
    return _frame(flat.HISTORY, (table for store in stores for table in flat.history_tables(store, unit)))


def read_symptoms(project: Place, fleet: str | None = None, unit: str | None = None) -> pd.DataFrame:
    """A row for each symptom of each reading."""
    stores = stores_with(project, fleet, unit)
    return _frame(flat.SYMPTOMS, (table for store in stores for table in flat.symptom_tables(store, unit)))


def read_alerts(project: Place, fleet: str | None = None, closed: bool = False) -> pd.DataFrame:
    """A row for each alert that is not closed, each fleet's worst first. With `closed`, the others too."""
    return _frame(flat.ALERTS, (flat.alerts_table(alerts(s, closed)) for s in _with_broken(project, fleet)))


def _frame(schema: pa.Schema, tables: Iterable[pa.Table]) -> pd.DataFrame:
    return pa.concat_tables([schema.empty_table(), *tables]).to_pandas()


def read_features(project: Place, fleet: str | None = None, unit: str | None = None) -> pd.DataFrame:
    """A row a window or snapshot, by unit and time. Where `problem` is not empty, the row was set aside."""
    store = open_store(load_project(project).fleet(fleet))
    spec = current_spec(store)
    frames = [frame for files in units_of(store, unit) if spec for frame in _features(store, files, spec)]
    if not frames:
        raise PumpflowError(f"{unit or store.fleet.name} has no features yet; `pumpflow run` makes them")
    return pd.concat(frames, ignore_index=True)


def _features(store: FleetStore, unit: UnitFiles, spec: Spec) -> Iterator[pd.DataFrame]:
    readings = load_readings(unit, store.fleet, Entered()).readings
    everything = np.ones(len(readings), bool)
    parts: list[tuple[Rows, Integers]]
    if spec.traits.has_waveforms:
        parts = list(windows_of(readings, everything, stored_features(unit, spec)))
    else:
        parts = [(readings, np.flatnonzero(everything))]
    frames = []
    for rows, reading in parts:
        index = {"unit": unit.name, "point": readings.point[reading], "file": readings.file[reading]}
        index |= {
            "recording": rows.recording,
            "row": rows.row,
            "time": pd.to_datetime(readings.time[reading], utc=True),
        }
        index |= {"problem": rows.problem, "caveat": getattr(rows, "caveat", "")}
        names = [f"{name} (sensor)" if name in index else name for name in rows.names]
        frames.append(
            pd.concat([pd.DataFrame(index), pd.DataFrame(rows.values, columns=names)], axis=1).set_axis(
                reading
            )
        )
    if frames and len(readings):
        yield pd.concat(frames).sort_index(kind="stable")


def read_diagnoses(project: Place, fleet: str | None = None, unit: str | None = None) -> pd.DataFrame:
    """A row a reading, by unit and time: its verdict, the unit's level after it, its model and its file's hash."""
    store = open_store(load_project(project).fleet(fleet))
    if not (tables := list(histories(store, unit))):
        raise PumpflowError(f"{unit or store.fleet.name} has no verdicts yet; `pumpflow run` makes them")
    return pa.concat_tables(tables).drop_columns("symptoms").to_pandas()


def read_trends(project: Place, fleet: str | None = None, unit: str | None = None) -> pd.DataFrame:
    """A row a reading, with each sensor's deviation from its baseline, or each channel's in dB."""
    store = open_store(load_project(project).fleet(fleet))
    if not (tables := list(deviations(store, unit))):
        raise PumpflowError(f"{unit or store.fleet.name} has no baselines yet; `pumpflow run` makes them")
    return pa.concat_tables(tables, promote_options="default").to_pandas()


def _with_broken(project: str | os.PathLike[str], fleet: str | None) -> list[FleetStore]:
    """A mistake in a fleet's settings must not hide its warnings."""
    loaded = load_project(project)
    loaded.select(fleet)  # a broken fleet that is asked for by name is an error
    return open_stores(loaded, fleet)[0]
