"""What can be said of a unit without a model: each point against its baseline, its machine and its limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Flags, Floats, Integers
from pumpflow.health import limits, signature
from pumpflow.health.readings import Readings, Stretch, as_times, events_at, stretches
from pumpflow.health.symptoms import SENSOR, Severity, Testimony
from pumpflow.health.trend.series import Series, Trend
from pumpflow.health.trend.witness import follow
from pumpflow.readers.events import Event
from pumpflow.settings.project import Fleet
from pumpflow.signal import levels
from pumpflow.signal.measures import examinations, split_name


@dataclass(frozen=True)
class Watched:
    """An entry for each of a unit's readings. No label of a fault has any effect on it."""

    trend: Testimony
    signature: Testimony
    limit: Testimony
    in_baseline: Flags
    """Whether the reading is among the first of its point's baseline."""
    in_force: Flags
    """Whether it is part of the baseline that its point has now."""
    departed: Flags
    """Whether it lies in a departure, and so must not be learnt as healthy unless someone vouches for it."""
    stopped: Flags
    deviation_names: tuple[str, ...]
    deviations: Floats
    """Each sensor's or channel's distance from its baseline, as `Trend` gives it."""


def watch(readings: Readings, events: Sequence[Event], fleet: Fleet, unit: str) -> Watched:
    count = len(readings)
    trends = [
        part for stretch in stretches(readings, events) for part in _trends(readings, stretch, events, fleet)
    ]
    names = tuple(dict.fromkeys(name for _, trend in trends for name in trend.deviation_names))
    in_baseline, in_force, departed, stopped = np.zeros((4, count), bool)
    deviations = np.full((count, len(names)), np.nan, np.float32)
    for rows, trend in trends:
        in_baseline[rows[trend.in_baseline & ~trend.departed][: fleet.baseline_readings]] = True
        in_force[readings.point == readings.point[rows[0]]] = False
        in_force[rows] = trend.in_baseline & ~trend.departed
        departed[rows], stopped[rows] = trend.departed, trend.stopped
        for name, column in zip(trend.deviation_names, trend.deviations.T, strict=True):
            deviations[rows, names.index(name)] = column
    signatures, exceeded = on_their_own(readings, np.flatnonzero(readings.usable & ~stopped), fleet, unit)
    accused = np.maximum(signatures.severity, exceeded.severity) >= Severity.INSPECT
    return Watched(
        trend=Testimony.spread([(rows, trend.testimony) for rows, trend in trends], count),
        signature=signatures,
        limit=exceeded,
        in_baseline=in_baseline & ~accused,
        in_force=in_force,
        departed=departed | accused,
        stopped=stopped,
        deviation_names=names,
        deviations=deviations,
    )


def on_their_own(readings: Readings, rows: Integers, fleet: Fleet, unit: str) -> tuple[Testimony, Testimony]:
    """The signatures and the limits of those readings, which need no earlier reading."""
    described = fleet.described(unit)
    examined = rows[readings.examination[rows] != ""]
    parsed = {text: examinations().validate_json(text) for text in set(readings.examination[examined])}
    signatures = signature.testify([parsed[text] for text in readings.examination[examined]])
    channels, measures = columns_of(readings.names, fleet)
    exceeded = limits.testify(
        readings.values[rows], measures, channels, described.limits, described.machine.severity_class
    )
    count = len(readings)
    return Testimony.spread([(examined, signatures)], count), Testimony.spread([(rows, exceeded)], count)


def columns_of(names: Sequence[str], fleet: Fleet) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The channel of each column, and what each measures."""
    pairs = [split_name(name, fleet.traits.has_waveforms) for name in names]
    return tuple(channel for channel, _ in pairs), tuple(measure for _, measure in pairs)


def trend_of(readings: Readings, rows: Integers, fleet: Fleet) -> Trend:
    """Follow those usable readings of one point, with the first of them as its baseline."""
    channels, measures = columns_of(readings.names, fleet)
    values, untrusted = readings.values[rows], ~readings.trusted[rows]
    if fleet.traits.has_waveforms:
        followed, conditions = np.isin(measures, levels.NAMES), readings.rpm[rows, None]
    else:
        followed = ~np.isin(
            np.char.lower(measures), [name.strip().lower() for name in fleet.recipe.conditions]
        )
        conditions = values[:, ~followed & ~np.isnan(values).all(axis=0)]
    columns = np.flatnonzero(followed & ~np.isnan(values).all(axis=0))
    series = Series(
        kind=fleet.kind,
        time=readings.moment[rows],
        values=values if len(columns) == values.shape[1] else values[:, columns],
        measures=tuple(measures[column] for column in columns),
        channels=tuple(channels[column] for column in columns),
        conditions=conditions,
        rate_hz=readings.rate_hz[rows] if fleet.traits.has_waveforms else None,
        vouched=readings.vouched[rows],
        questioned=readings.entered[rows],
        # A point whose clock was never right still needs a baseline, or nothing could ever accuse it.
        doubtful=untrusted & np.logical_or.accumulate(~untrusted | readings.muted[rows]),
    )
    return follow(series, fleet.baseline_readings)


def _trends(
    readings: Readings, stretch: Stretch, events: Sequence[Event], fleet: Fleet
) -> Iterator[tuple[Integers, Trend]]:
    """A trend for each sensor that the point has had, and the positions of its readings.

    A new sensor starts a new baseline, unless the machine itself stands accused. The new baseline would then
    learn the fault, and call it healthy.
    """
    rows = stretch.rows[readings.usable[stretch.rows]]
    changes = [event.time for event in events_at(stretch.point, events) if event.event == "sensor change"]
    start = 0
    for stop in sorted(
        {*np.searchsorted(readings.moment[rows], as_times(changes)).tolist(), len(rows)} - {0}
    ):
        trend = trend_of(readings, rows[start:stop], fleet)
        if stop == len(rows) or not _accuses_the_machine(trend.testimony):
            yield rows[start:stop], trend
            start = stop


def _accuses_the_machine(testimony: Testimony) -> bool:
    spoke = np.flatnonzero(testimony.severity != Severity.ABSTAINS)
    if not len(spoke) or testimony.severity[spoke[-1]] < Severity.INSPECT:
        return False
    return any(symptom.fault != SENSOR for symptom in testimony.symptoms[int(spoke[-1])][:1])
