"""Which charts a unit's history has, and what each is drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from pumpflow.arrays import Floats, Integers
from pumpflow.errors import PumpflowError
from pumpflow.health import limits
from pumpflow.health.judge import Level
from pumpflow.pipeline.reports.history import UnitHistory
from pumpflow.report import words
from pumpflow.report.charts import COLOURS, Chart, number
from pumpflow.report.unit_charts import Limit, Line, Timeline, health_chart, trend_chart
from pumpflow.signal.measures import split_name
from pumpflow.store import tables

_ALWAYS_DRAWN = ("rms", limits.VELOCITY)


class Offer(NamedTuple):
    """A chart that is made only if it is wanted. `make` takes the number of points that a line may have."""

    title: str
    make: Callable[[int], Chart]


@dataclass(frozen=True)
class Trends:
    history: UnitHistory
    since: datetime | None = None
    until: datetime | None = None
    by_counter: bool = False
    """Whether the x axis is the log's cycles or hours, if it counts any."""

    def offers(self) -> dict[str, Offer]:
        """By a key that holds from one run to the next. The most telling come first."""
        offers = {"health": Offer("Health index", self._health)}
        history, has_waveforms = self.history, self.history.store.fleet.traits.has_waveforms
        measured: dict[str, dict[str, str]] = {}
        for name, column in history.value_columns(history.files.measures).items():
            channel, measure = split_name(name, has_waveforms)
            if self._bounds(channel, measure) or (has_waveforms and measure in _ALWAYS_DRAWN):
                measured.setdefault(measure, {})[channel] = column
        deviations = history.value_columns(history.files.baselines)
        if has_waveforms:
            # A channel whose unit is not one of motion has no velocity, and so no margin to the zones.
            if not any(margin.measure == limits.VELOCITY for margin in history.standing.margins):
                measured.pop(limits.VELOCITY, None)
            for measure in sorted(measured, key=lambda measure: measure == "rms"):
                title = {"rms": "RMS", limits.VELOCITY: "Velocity, mm/s"}.get(measure, measure)
                offers[f"measured {measure}"] = Offer(
                    title, partial(self._measured, title, measure, measured[measure])
                )
            if deviations:
                offers["level"] = Offer("Level against the baseline, dB", partial(self._level, deviations))
            return offers
        for sensor in sorted(
            deviations | measured, key=lambda name: (self._rank(name), name not in measured)
        ):
            if sensor in deviations:
                title = f"{sensor}, corrected deviation"
                offers[f"deviation {sensor}"] = Offer(
                    title, partial(self._deviation, title, sensor, deviations[sensor])
                )
            if sensor in measured:
                title = f"{sensor}, as measured"
                offers[f"measured {sensor}"] = Offer(
                    title, partial(self._measured, title, sensor, measured[sensor])
                )
        return offers

    @cached_property
    def counted(self) -> str:
        """The name of the log's counter, or "" if it has none."""
        if np.isnan(self._counter).all():
            return ""
        names = self.history.beside(self.history.files.measures, ["counted"])["counted"]
        return next(filter(None, pc.unique(names).to_pylist()[::-1]), "")

    @cached_property
    def shown(self) -> Integers:
        """The readings in the chosen time. By the counter, only those since it last started again."""
        shown = self.history.between(self.since, self.until)
        if self._is_counted:
            shown = shown[~np.isnan(self._counter[shown])]
            count = self._counter[shown]
            shown = shown[np.r_[0, np.flatnonzero(count[1:] < count[:-1] / 2) + 1][-1] :]
        if not len(shown):
            raise PumpflowError(f"{self.history.standing.unit} has no reading in that time")
        return shown

    @cached_property
    def _is_counted(self) -> bool:
        return self.by_counter and bool(self.counted)

    @cached_property
    def _counter(self) -> Floats:
        return self.history.beside(self.history.files.baselines, ["counter"])["counter"].to_numpy()

    @cached_property
    def _timeline(self) -> Timeline:
        """A file's date says nothing of when a fault began, so undated readings are numbered instead."""
        history, shown = self.history, self.shown
        time_s, count, counted = history.time_s[shown], None, ""
        if self._is_counted:
            count, counted = self._counter[shown], self.counted
        elif not history.is_dated or 2 * len(history.points) * (np.count_nonzero(np.diff(time_s)) + 1) < len(
            shown
        ):
            count, counted = shown + 1.0, "reading"
        start = time_s[0] if shown[0] else -np.inf
        end = self.until.timestamp() if self.until else np.inf
        marks = [mark for mark in history.marks if start <= mark.time.timestamp() <= end]
        return Timeline(time_s, history.identity[shown], history.zone, count, counted, marks)

    def _health(self, points: int) -> Chart:
        lines = self._lines({"": self.history.health_index})
        return health_chart(self._timeline, lines, self.history.levels[self.shown], points)

    def _level(self, columns: dict[str, str], points: int) -> Chart:
        lines = self._lines(self._read(self.history.files.baselines, columns))
        caption = "Each channel's overall level. 0 is the baseline at the same speed."
        return trend_chart("Level against the baseline, dB", self._timeline, lines, points, caption=caption)

    def _measured(self, title: str, measure: str, columns: dict[str, str], points: int) -> Chart:
        lines = self._lines(self._read(self.history.files.measures, columns))
        bounds = {limit for channel in columns for limit, _ in self._bounds(channel, measure)}
        margins = [each for each in self.history.standing.margins if each.measure == measure]
        least = min(margins, key=lambda each: each.margin, default=None)
        return trend_chart(
            title,
            self._timeline,
            lines,
            points,
            limits=[Limit(limit, f"limit {limit:g}") for limit in sorted(bounds)],
            caption=f"Now: {words.margin(least)}." if least else "",
        )

    def _deviation(self, title: str, sensor: str, column: str, points: int) -> Chart:
        history = self.history
        table = history.beside(history.files.baselines, [column, "departed"])
        values, departed = table[column].to_numpy(), tables.to_numpy(table["departed"].fill_null(True))
        calm = values[(history.levels == Level.OK) & ~departed & ~np.isnan(values)]
        caption, lines = "Smoothed; 0 is its baseline in the same conditions.", []
        if len(calm):
            caption += " Grey is its range while the unit was ok."
        for margin in history.standing.margins:
            own = values[history.points.get(margin.point, slice(0))]
            side = dict(self._bounds(sensor, sensor)).get(margin.limit) if margin.measure == sensor else None
            if side and len(own := own[~np.isnan(own)]):
                # The limit is on the measured value. On this scale it lies one margin from the last deviation.
                text = f"limit {margin.limit:g}, margin {number(margin.margin)}"
                lines.append(Limit(float(own[-1]) + side * margin.margin, text))
                caption += f" Now: {words.margin(margin)}."
        healthy = (calm.min(), calm.max()) if len(calm) else None
        return trend_chart(
            title,
            self._timeline,
            self._lines({"": values}),
            points,
            healthy=healthy,
            limits=lines,
            caption=caption,
        )

    def _read(self, path: Path, columns: dict[str, str]) -> dict[str, Floats]:
        table = self.history.beside(path, list(columns.values()))
        return {name: table[columns[name]].to_numpy() for name in sorted(columns, key=self._rank)}

    def _lines(self, channels: dict[str, Floats]) -> Sequence[Line]:
        """A line for each point and channel, as far as there are colours. The accused come first."""
        lines = [
            Line(
                ", ".join(filter(None, [point, channel])),
                np.where(here, values, np.nan)[self.shown],
                here[self.shown],
            )
            for point, here in self.history.points.items()
            for channel, values in channels.items()
        ]
        return [line for line in lines if not np.isnan(line.values).all()][: len(COLOURS)] or lines[:1]

    def _rank(self, channel: str) -> int:
        accused = [symptom.channel for symptom in self.history.standing.symptoms]
        return accused.index(channel) if channel in accused else len(accused)

    def _bounds(self, channel: str, measure: str) -> list[tuple[float, int]]:
        described = self.history.store.fleet.described(self.history.standing.unit)
        return limits.bounds(measure, channel, described.limits, described.machine.severity_class)
