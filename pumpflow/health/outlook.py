"""How long a unit has left: by the model of remaining life, or else by the trend of a measure towards its limit.

None of this raises a level.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pumpflow.arrays import Flags, Floats, Integers
from pumpflow.health import limits, thresholds
from pumpflow.health.baselines import Watched, columns_of
from pumpflow.health.readings import Readings, as_times, events_at
from pumpflow.health.standing import Margin
from pumpflow.learn.life.extrapolation import extrapolate
from pumpflow.learn.life.lives import Life, Remaining
from pumpflow.learn.life.model import LifeModel
from pumpflow.readers.events import Event
from pumpflow.settings.project import Fleet

_DAY = np.timedelta64(1, "D")


class Span(NamedTuple):
    """The readings of one life of one point."""

    point: str
    rows: Integers
    days: Floats
    ended_day: float | None
    is_current: bool


def spans(readings: Readings, stopped: Flags, events: Sequence[Event]) -> Iterator[Span]:
    """A life runs from an overhaul, a failure or the first reading to the next overhaul or failure."""
    # A clock that runs ahead still measures intervals rightly. One that was reset does not.
    timed = readings.usable & ~stopped & readings.dated & (readings.time >= readings.moment)
    for point, rows in readings.points().items():
        rows = rows[timed[rows]]
        ends = [event for event in events_at(point, events) if event.event != "sensor change"]
        # The readings of the day of a failure, or of its very moment, belong to the life that failed.
        slack = [(_DAY if e.whole_day else np.timedelta64(1, "us")) * (e.event == "failure") for e in ends]
        cuts = np.array(
            [time + more for time, more in zip(as_times([e.time for e in ends]), slack, strict=True)],
            "M8[us]",
        )
        parts = np.split(rows, np.maximum.accumulate(np.searchsorted(readings.time[rows], cuts)))
        for part, end in zip(parts, [*ends, None], strict=True):
            if len(part):
                days = (readings.time[part] - readings.time[part[0]]) / _DAY
                ended_day = None
                if end and end.event == "failure":
                    ended_day = max(
                        float((as_times([end.time])[0] - readings.time[part[0]]) / _DAY), days[-1]
                    )
                yield Span(point, part, days, ended_day, is_current=end is None)


def life_of(readings: Readings, span: Span, names: tuple[str, ...], fleet: Fleet, unit: str) -> Life:
    values = readings.take(span.rows).with_names(names).values.astype(np.float64)
    if fleet.traits.has_waveforms:
        values = 20 * np.log10(np.where(values > 0, values, np.nan))
    counter = readings.counter[span.rows]
    return Life(unit, span.days, values, span.ended_day, None if np.isnan(counter).all() else counter)


def outlook(
    readings: Readings,
    watched: Watched,
    events: Sequence[Event],
    model: LifeModel | None,
    fleet: Fleet,
    unit: str,
) -> dict[str, Any]:
    """The fields of a unit's standing that look ahead. The point with the least time left speaks for the unit."""
    forecasts: list[tuple[Remaining, Span]] = []
    margins: list[Margin] = []
    for span in (span for span in spans(readings, watched.stopped, events) if span.is_current):
        own = list(_margins(readings, watched, span, fleet, unit))
        margins += [margin for margin, _ in own]
        if model:
            found = [model.predict(life_of(readings, span, model.names, fleet, unit))]
        else:
            found = [remaining for _, remaining in own]
        forecasts += [(remaining, span) for remaining in found if remaining]
    fields: dict[str, Any] = {"margins": tuple(margins)}
    if forecasts:
        left, span = min(forecasts, key=lambda pair: pair[0].days)
        fields |= {
            "remaining_days": left.days,
            "remaining_days_low": left.low,
            "remaining_days_high": left.high,
        }
        counts = [left.counter, left.counter_low, left.counter_high]
        if left.counter is None and (pace := _pace(readings.counter[span.rows], span.days)):
            counts = [days * pace for days in (left.days, left.low, left.high)]
        if counts[0] is not None:
            fields |= dict(
                zip(("remaining_count", "remaining_count_low", "remaining_count_high"), counts, strict=True)
            )
            fields["counted"] = next(filter(None, readings.counted[span.rows[::-1]]), None)
    return fields


def _pace(counter: Floats, days: Floats) -> float:
    """Cycles or hours a day, or 0 if they are not counted."""
    steps = np.diff(counter[~np.isnan(counter)])
    return float(steps[steps > 0].sum() / days[-1]) if len(steps) and days[-1] else 0


def _margins(
    readings: Readings, watched: Watched, span: Span, fleet: Fleet, unit: str
) -> Iterator[tuple[Margin, Remaining | None]]:
    """For each column that has a limit, its margin and the time until that is used up."""
    described, (channels, measures) = fleet.described(unit), columns_of(readings.names, fleet)
    for column, (channel, measure) in enumerate(zip(channels, measures, strict=True)):
        bounds = limits.bounds(measure, channel, described.limits, described.machine.severity_class)
        if not bounds:
            continue
        values = readings.values[span.rows, column].astype(np.float64)
        if fleet.recipe.conditions and channel in watched.deviation_names:
            deviation = watched.deviations[span.rows, watched.deviation_names.index(channel)]
            values = _at_hardest_conditions(values, deviation, side=bounds[0][1])
        if len(known := values[~np.isnan(values)]):
            limit, margin = _next_limit(float(np.median(known[-thresholds.LATEST :])), bounds)
            left = extrapolate(span.days, values, limit) if margin > 0 else None
            when = {"days": left.days, "days_low": left.low, "days_high": left.high} if left else {}
            yield (
                Margin(
                    point=span.point, channel=channel, measure=measure, limit=limit, margin=margin, **when
                ),
                left,
            )


def _at_hardest_conditions(values: Floats, deviation: Floats, side: int) -> Floats:
    """What a sensor would read in the conditions that bring it nearest to its limit."""
    if np.isnan(healthy := values - deviation).all():
        return values
    return deviation + side * np.nanquantile(side * healthy, thresholds.HARDEST_CONDITIONS)


def _next_limit(value: float, bounds: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """The nearest limit that is not passed yet, and the margin to it. Once one is passed, only its side counts."""
    margins = [(side * (limit - value), limit, side) for limit, side in bounds]
    worst = min(margins)
    ahead = [each for each in margins if each[0] > 0 and (worst[0] > 0 or each[2] == worst[2])]
    margin, limit, _ = min(ahead, default=worst)
    return limit, margin
