"""Gathering from the store what the health report draws for a unit."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pumpflow.diagnoser import Diagnoser
from pumpflow.errors import PumpflowError, RecordingError
from pumpflow.pipeline.waveforms import Source, channel_names, fetch_waveform, pooled
from pumpflow.report.health import Detail, Reading, Vibration
from pumpflow.report.standing import LATEST
from pumpflow.report.unit_charts import History, Sensors, Waveform
from pumpflow.settings.base import BAD_DATA, NORMAL
from pumpflow.settings.spec import Spec
from pumpflow.store import models, tables
from pumpflow.store.files import read_table
from pumpflow.store.fleet import FleetStore

_HEALTHY_RECORDINGS = 3
_SNAPSHOTS = 2000


@dataclass(frozen=True)
class Details:
    """The units that one model version has judged. What they share is fetched once."""

    store: FleetStore
    version: str

    def of(self, unit: str) -> Detail:
        table = read_table(self.store.diagnoses(unit))
        latest = table.select([field.name for field in fields(Reading)])[-LATEST:].to_pylist()
        history, readings = self._history(table), [Reading(**row) for row in latest[::-1]]
        usable = table.select([*Source._fields, "row", "verdict"]).filter(pc.field("verdict") != BAD_DATA)
        if not len(usable):
            return Detail(history, readings, None)
        try:
            signals = self._vibration(usable) if self._spec.kind == "vibration" else self._sensors(usable)
        except (PumpflowError, OSError) as error:
            missing = f"The signals of {usable['file'][-1].as_py()} are not drawn: {error}."
            return Detail(history, readings, None, missing)
        return Detail(history, readings, signals)

    @cached_property
    def _spec(self) -> Spec:
        return models.read_card(self.store, self.version).spec

    @cached_property
    def _diagnoser(self) -> Diagnoser:
        return Diagnoser.load(self.store, self.version)

    def _history(self, table: pa.Table) -> History:
        channels = channel_names(self._spec) if self._spec.kind == "vibration" else ()
        rms = np.full((len(table), len(channels)), np.nan)
        if channels:
            measured = table["rms"].is_valid().to_numpy()
            rms[measured] = pc.list_flatten(table["rms"]).to_numpy().reshape(-1, len(channels))
        return History(
            time_s=table["time"].cast(pa.int64()).to_numpy() / 1e6,
            verdict=tables.to_numpy(table["verdict"].combine_chunks()),
            health_index=table["health_index"].to_numpy(),
            rms=dict(zip(channels, rms.T, strict=True)),
        )

    def _vibration(self, usable: pa.Table) -> Vibration:
        (source,) = _sources(usable[-1:])
        latest = fetch_waveform(self.store, self._spec, source)
        labelled = self._labelled_healthy.filter(pc.field("unit") == source.unit)
        # The earliest, because a unit that is slowly wearing is called normal for a while yet.
        for own in (labelled, usable.filter(pc.field("verdict") == NORMAL)):
            first = _sources(own.filter(pc.field("recording") != source.recording)[:_HEALTHY_RECORDINGS])
            healthy, found = pooled(self.store, self._spec, first)
            if healthy:
                return Vibration(source.file, latest, healthy, f"its own healthy {_listed(found)}")
        return Vibration(source.file, latest, *self._fleet_healthy)

    @cached_property
    def _labelled_healthy(self) -> pa.Table:
        trained_on = read_table(self.store.models / self.version / models.TRAINED_ON)
        return trained_on.filter(pc.field("label") == NORMAL)

    @cached_property
    def _fleet_healthy(self) -> tuple[Waveform | None, str]:
        count = len(self._labelled_healthy)
        spread = np.linspace(0, count - 1, min(count, 2 * _HEALTHY_RECORDINGS)).astype(np.intp)
        healthy, found = pooled(self.store, self._spec, _sources(self._labelled_healthy.take(spread)))
        units = ", ".join(dict.fromkeys(source.unit for source in found))
        return healthy, f"the fleet's healthy recordings, from {units}"

    def _sensors(self, usable: pa.Table) -> Sensors:
        unit, latest = usable["unit"][0].as_py(), usable[-_SNAPSHOTS:]
        keys = zip(latest["recording"].to_pylist(), latest["row"].to_pylist(), strict=True)
        places = {key: place for place, key in enumerate(keys)}
        recordings, names = {recording for recording, _ in places}, channel_names(self._spec)
        values = np.full((len(places), len(names)), np.nan)
        for rows in tables.stream_features(self.store.unit(unit, self._spec).features):
            rows = rows.of(recordings)
            place = np.array(
                [places.get(key, -1) for key in zip(rows.recording, rows.row.tolist(), strict=True)], int
            )
            values[place[place >= 0]] = rows.values[place >= 0]
        if np.isnan(values[-1]).any():
            raise RecordingError("it has changed since it was judged")
        healthy, none = self._diagnoser.model.healthy_range(unit), np.full(len(names), np.nan)
        return Sensors(names, values, *((healthy.low, healthy.high) if healthy else (none, none)))


def _sources(readings: pa.Table) -> list[Source]:
    return [Source(**row) for row in readings.select(Source._fields).to_pylist()]


def _listed(sources: list[Source]) -> str:
    return f"recording {sources[0].file}" if len(sources) == 1 else f"recordings from {sources[0].file} on"
