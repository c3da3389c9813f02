"""Gathering from the store what the health report draws for a unit."""

from dataclasses import fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pumpflow.errors import PumpflowError
from pumpflow.health.standing import Standing
from pumpflow.health.thresholds import LATEST
from pumpflow.pipeline.reports.waveforms import Source, fetch_waveform, pooled
from pumpflow.report.health import Detail, ReadingLine, Vibration
from pumpflow.report.unit_charts import History, Sensors
from pumpflow.settings.base import BAD_DATA, NORMAL, STOPPED
from pumpflow.settings.spec import Spec
from pumpflow.signal.rows import Measures
from pumpflow.store import tables
from pumpflow.store.files import read_table
from pumpflow.store.fleet import FleetStore, UnitFiles
from pumpflow.store.health import deviations_of

_HEALTHY_RECORDINGS = 3
_SNAPSHOTS = 2000


def unit_detail(store: FleetStore, unit: UnitFiles, standing: Standing, spec: Spec | None) -> Detail:
    """The history and the signals of the point that sets the unit's level."""
    here = pc.field("point") == standing.point
    table, has_waveforms = read_table(unit.diagnoses).filter(here), store.fleet.traits.has_waveforms
    latest = table.select([field.name for field in fields(ReadingLine)])[-LATEST:].to_pylist()
    history = History(
        time_s=table["time"].cast(pa.int64()).to_numpy() / 1e6,
        verdict=tables.to_numpy(table["verdict"]),
        health_index=table["health_index"].to_numpy(),
        rms=_rms(unit, table) if has_waveforms else {},
    )
    lines = [ReadingLine(**row) for row in latest[::-1]]
    usable = table.select([*Source._fields, "verdict"]).filter(~pc.field("verdict").isin([BAD_DATA, STOPPED]))
    if not len(usable) or not spec:
        return Detail(history, lines, None)
    try:
        baselines = read_table(unit.baselines).filter(here)
        signals = _vibration(store, spec, usable, baselines) if has_waveforms else _sensors(baselines)
    except (PumpflowError, OSError) as error:
        return Detail(
            history, lines, None, f"The signals of {usable['file'][-1].as_py()} are not drawn: {error}."
        )
    return Detail(history, lines, signals)


def _rms(unit: UnitFiles, table: pa.Table) -> dict[str, np.ndarray]:
    measures = tables.read_rows(unit.measures, Measures)
    place = pc.index_in(table["identity"], pa.array(measures.identity)).fill_null(-1).to_numpy()
    columns = {
        name.removesuffix("__rms"): np.where(place < 0, np.nan, measures.values[place, column])
        for column, name in enumerate(measures.names)
        if name.endswith("__rms")
    }
    return {channel: rms for channel, rms in columns.items() if not np.isnan(rms).all()}


def _vibration(store: FleetStore, spec: Spec, usable: pa.Table, baselines: pa.Table) -> Vibration:
    (source,) = (Source(**row) for row in usable.select(Source._fields)[-1:].to_pylist())
    latest = fetch_waveform(store, spec, source)
    baseline = baselines.filter(pc.field("in_force"))["recording"]
    is_healthy = pc.field("recording").isin(baseline) & (pc.field("verdict") == NORMAL)
    first = usable.filter(is_healthy & (pc.field("recording") != source.recording))[:_HEALTHY_RECORDINGS]
    healthy, found = pooled(store, spec, [Source(**row) for row in first.select(Source._fields).to_pylist()])
    if not healthy or healthy.windows.shape[1:] != latest.windows.shape[1:]:
        return Vibration(source.file, latest, None, "")
    return Vibration(source.file, latest, healthy, f"its own baseline, from {found[0].file} on")


def _sensors(baselines: pa.Table) -> Sensors | None:
    """Each sensor's deviation, over the range that it had while the unit was within its baseline."""
    values, healthy = deviations_of(baselines), tables.to_numpy(baselines["trend_severity"]) == 0
    known = ~np.isnan(values[-_SNAPSHOTS:]).all(axis=0)
    if not known.any():
        return None
    names = tuple(np.array(tables.names_of(baselines.schema), object)[known])
    calm = np.vstack([values[healthy][:, known], np.full(len(names), np.nan)])
    return Sensors(names, values[-_SNAPSHOTS:, known], np.fmin.reduce(calm), np.fmax.reduce(calm))
