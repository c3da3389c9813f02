"""A point that is far louder than the same point on the other units. This needs no baseline of its own."""

from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import median
from typing import NamedTuple

import numpy as np

from pumpflow.arrays import Flags, Integers
from pumpflow.health import thresholds
from pumpflow.health.readings import Readings, as_times
from pumpflow.health.symptoms import Severity, Symptom, Testimony

_RMS = "__rms"


class Loudness(NamedTuple):
    """How loud one channel at one point of a unit was at first, and how loud it has ever been."""

    unit: str
    point: str
    column: str
    first: tuple[tuple[datetime, float], ...]
    loudest: float


def loudness(readings: Readings, running: Flags, unit: str) -> list[Loudness]:
    found, places = [], _places(readings)
    for column, name in enumerate(readings.names):
        for point, rows in places.items() if name.endswith(_RMS) else ():
            rows = rows[running[rows] & (readings.values[rows, column] > 0)]
            rms, times = (
                readings.values[rows, column].tolist(),
                readings.moment[rows[: thresholds.SISTER_READINGS]],
            )
            first = tuple(
                (time.replace(tzinfo=UTC), level) for time, level in zip(times.tolist(), rms, strict=False)
            )
            found += [Loudness(unit, point, name, first, max(rms))] if rms else []
    return found


def _places(readings: Readings) -> dict[str, Integers]:
    """Each point's readings. A unit's only point has no name, but its folder may be a sister's point."""
    points = readings.points()
    if list(points) == [""]:
        points[readings.file[-1].rpartition("/")[0]] = points[""]
    return points


class Sisters:
    """The first readings of all of a fleet's units."""

    def __init__(self, fleet: Sequence[Loudness]) -> None:
        self._alike: dict[tuple[str, str], list[Loudness]] = {}
        for each in fleet:
            self._alike.setdefault((each.point, each.column), []).append(each)
        self._quietest = {
            place: min(level for each in alike for _, level in each.first)
            for place, alike in self._alike.items()
        }

    def of(self, own: Sequence[Loudness]) -> list[Loudness]:
        """The sisters that a unit might be far louder than. For most units there are none."""
        return [
            sister
            for each in own
            if each.loudest > thresholds.LOUDER_THAN_SISTERS * self._quietest[each.point, each.column]
            for sister in self._alike[each.point, each.column]
            if sister.unit != each.unit
        ]

    def outdone_by(self, own: Loudness) -> bool:
        """Whether a point was far louder than its sisters from the start, so that its baseline shows no health."""
        others = self.of([own])
        usual = [level for sister in others for _, level in sister.first]
        least = min(level for _, level in own.first)
        return len(others) >= thresholds.FEWEST_SISTERS and least > thresholds.LOUDER_THAN_SISTERS * median(
            usual
        )


def testify(readings: Readings, running: Flags, sisters: Sequence[Loudness]) -> Testimony:
    """Each reading against the median of the sisters' first readings, as far as those had been taken by then."""
    times_as_loud, loudest = np.full(len(readings), np.nan), np.zeros(len(readings), np.intp)
    places = _places(readings) if sisters else {}
    for point, name in dict.fromkeys((sister.point, sister.column) for sister in sisters):
        first = sorted(
            (time, level, sister.unit)
            for sister in sisters
            if (sister.point, sister.column) == (point, name)
            for time, level in sister.first
        )
        if point not in places or name not in readings.names:
            continue
        rows, column = places[point][running[places[point]]], readings.names.index(name)
        rms = readings.values[rows, column]
        known = np.searchsorted(as_times([time for time, *_ in first]), readings.moment[rows], "right")
        usual, accusing = np.full(len(rows), np.nan), np.inf
        for count in np.unique(known):
            if len({unit for *_, unit in first[:count]}) >= thresholds.FEWEST_SISTERS:
                level = usual[known == count] = min(median(level for _, level, _ in first[:count]), accusing)
                # Louder units that join the fleet later are no evidence of this one's health.
                if np.median(rms[known == count]) > thresholds.LOUDER_THAN_SISTERS * level:
                    accusing = level
        vouched = np.fmax.accumulate(np.where(readings.vouched[rows], rms, 0)) * thresholds.VOUCHED_MARGIN
        ratio = np.where(rms <= vouched, 1, rms / usual)
        loudest[rows[~(ratio <= times_as_loud[rows]) & ~np.isnan(ratio)]] = column
        times_as_loud[rows] = np.fmax(times_as_loud[rows], ratio)

    strength = times_as_loud / thresholds.LOUDER_THAN_SISTERS
    severity = np.select(
        [strength > 1, strength <= 1], [Severity.INSPECT, Severity.HEALTHY], Severity.ABSTAINS
    )
    symptoms: dict[int, tuple[Symptom, ...]] = {}
    for row in np.flatnonzero(strength > 1).tolist():
        channel = readings.names[loudest[row]].removesuffix(_RMS)
        text = f"{channel} is {times_as_loud[row]:.1f} times as loud as on the sister units"
        symptoms[row] = (Symptom("trend", None, channel, text, Severity.INSPECT, float(strength[row])),)
    return Testimony(severity.astype(np.int8), strength, symptoms)
