"""One reading: its evidence, and its signals against the baseline."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.errors import PumpflowError, RecordingError
from pumpflow.health.judge import Level
from pumpflow.health.symptoms import Symptom
from pumpflow.pipeline.reports.history import UnitHistory
from pumpflow.pipeline.reports.trends import Offer
from pumpflow.pipeline.reports.waveforms import Source, fetch_waveform
from pumpflow.pipeline.specs import current_spec
from pumpflow.report import signal_charts
from pumpflow.report.charts import Chart
from pumpflow.report.health import ReadingLine
from pumpflow.report.signal_charts import Cursor, Spectra, Waveform
from pumpflow.signal.machine.examination import expected_frequencies
from pumpflow.signal.measures import split_name
from pumpflow.store import tables
from pumpflow.store.health import symptoms_of

_WATERFALL = 16
_BASELINES_TRIED = 3


class SensorLine(NamedTuple):
    name: str
    value: float | None
    deviation: float | None


@dataclass(frozen=True)
class Reading:
    history: UnitHistory
    position: int
    chosen_channel: str | None = None
    wants_orders: bool = False

    @cached_property
    def line(self) -> ReadingLine:
        return self.history.lines([self.position])[0]

    @cached_property
    def stored(self) -> dict[str, Any]:
        """What the diagnoses and the baselines hold besides its line."""
        history = self.history
        (row,) = history.rows(
            history.files.diagnoses, [self.position], ["time", "evidence", "symptoms", "nearest", "model"]
        )
        return row | {
            "label": history.beside(history.files.baselines, ["label"])["label"][self.position].as_py()
        }

    @cached_property
    def symptoms(self) -> tuple[Symptom, ...]:
        return symptoms_of(self.stored["symptoms"])

    @cached_property
    def of_point(self) -> Integers:
        """The positions of all the readings of its point."""
        return next(np.flatnonzero(here) for here in self.history.points.values() if here[self.position])

    def neighbour(self, step: int) -> int | None:
        """The identity of its point's next or previous reading."""
        place = int(np.searchsorted(self.of_point, self.position)) + step
        return int(self.history.identity[self.of_point[place]]) if 0 <= place < len(self.of_point) else None

    def sensors(self) -> list[SensorLine]:
        """Of a snapshot."""
        values, deviations = (
            self.history.values(self.history.files.measures, self.position),
            self.history.values(self.history.files.baselines, self.position),
        )
        return [SensorLine(name, value, deviations.get(name)) for name, value in values.items()]

    @cached_property
    def channels(self) -> list[str]:
        """Of a waveform, those that have a usable window."""
        names = [
            (split_name(name, True), value)
            for name, value in self.history.values(self.history.files.measures, self.position).items()
        ]
        return [
            channel
            for (channel, measure), value in names
            if measure == "rms" and np.isfinite(value or np.nan)
        ]

    @cached_property
    def channel(self) -> str | None:
        """The chosen one, or else the one that the leading symptom names."""
        wanted = [self.chosen_channel, *(symptom.channel for symptom in self.symptoms), *self.channels]
        return next((channel for channel in wanted if channel in self.channels), None)

    @property
    def rpm(self) -> float:
        return float(self._speeds[self.position])

    @property
    def in_orders(self) -> bool:
        return self.wants_orders and self.rpm > 0

    def offers(self) -> dict[str, Offer]:
        """Its charts, the most telling first. Making one raises RecordingError if the samples cannot be had."""
        if not self.history.store.fleet.traits.has_waveforms or not self.channel:
            return {}
        orders = Offer(
            "Spectrum, low orders", lambda points: signal_charts.orders_chart(self._spectra, points)
        )
        return {
            "envelope": Offer(
                "Envelope spectrum", lambda points: signal_charts.envelope_chart(self._spectra, points)
            ),
            "spectrum": Offer("Spectrum", lambda points: signal_charts.spectrum_chart(self._spectra, points)),
            **({"orders": orders} if self.rpm > 0 else {}),
            "waveform": Offer("Waveform", lambda points: signal_charts.waveform_chart(self._latest, points)),
            "imfs": Offer("Intrinsic mode functions", self._imfs),
            "waterfall": Offer("Waterfall", partial(self._waterfall, False)),
            "envelope waterfall": Offer("Waterfall of envelope spectra", partial(self._waterfall, True)),
        }

    @cached_property
    def baseline(self) -> tuple[str, Waveform] | None:
        """A file of the baseline that it was compared with, at the most similar speed, and that file's samples."""
        history, count = self.history, self.history.store.fleet.baseline_readings
        learnt = tables.to_numpy(history.beside(history.files.baselines, ["in_baseline"])["in_baseline"]) == 1
        earlier = self.of_point[self.of_point < self.position]
        healthy = earlier[learnt[earlier] & (history.levels[earlier] <= Level.LEARNING)][-count:]
        if self.in_orders:
            healthy = healthy[self._speeds[healthy] > 0]
        for position in healthy[np.argsort(np.abs(self._speeds[healthy] - self.rpm), kind="stable")][
            :_BASELINES_TRIED
        ]:
            with suppress(RecordingError):
                return self._sources[position].file, self._fetch(position)
        return None

    @cached_property
    def _latest(self) -> Waveform:
        return self._fetch(self.position)

    @cached_property
    def _spectra(self) -> Spectra:
        machine = self.history.store.fleet.described(self.history.standing.unit).machine
        accused = {symptom.fault for symptom in self.symptoms}
        cursors = [
            Cursor(" ".join(filter(None, [each.part, each.fault])), each.order, each.fault in accused)
            for each in (expected_frequencies(machine, self.rpm) if self.rpm > 0 else ())
        ]
        return Spectra(self._latest, self.baseline[1] if self.baseline else None, cursors, self.in_orders)

    def _imfs(self, points: int) -> Chart:
        return signal_charts.imf_chart(self._fetch(self.position, decomposed=True), min(points, 1500))

    def _waterfall(self, envelope: bool, points: int) -> Chart:
        history, recordings = self.history, []
        earlier = self.of_point[self.of_point <= self.position]
        if self.in_orders:
            earlier = earlier[self._speeds[earlier] > 0]
        for position in earlier[
            np.unique(np.linspace(0, len(earlier) - 1, _WATERFALL).round().astype(np.intp))
        ]:
            time = datetime.fromtimestamp(history.time_s[position], history.zone)
            with suppress(RecordingError):
                name = f"{time:%Y-%m-%d %H:%M}" if history.is_dated else f"reading {position + 1}"
                recordings.append((name, self._fetch(position)))
        return signal_charts.waterfall(recordings, self._spectra, envelope, points // 4)

    @cached_property
    def _speeds(self) -> Floats:
        return self.history.beside(self.history.files.measures, ["rpm"])["rpm"].to_numpy()

    @cached_property
    def _sources(self) -> list[Source]:
        table = self.history.beside(self.history.files.diagnoses, Source._fields).select(Source._fields)
        return list(map(Source, *table.to_pydict().values()))

    def _fetch(self, position: int, *, decomposed: bool = False) -> Waveform:
        store = self.history.store
        if (spec := current_spec(store)) is None:
            raise PumpflowError(
                "the fleet's settings have changed; `pumpflow run` reads its recordings again"
            )
        waveform = fetch_waveform(store, spec, self._sources[position], self.channel, decomposed=decomposed)
        return replace(waveform, rpm=float(self._speeds[position]))
