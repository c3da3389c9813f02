"""A unit's readings in the order in which they are judged, and which of them can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self

import numpy as np

from pumpflow.arrays import Flags, Floats, Integers, Texts, Times
from pumpflow.health import thresholds
from pumpflow.readers.events import Event
from pumpflow.readers.matching import fold
from pumpflow.signal.quality import FROZEN, frozen
from pumpflow.signal.rows import Measures, hash_rows, texts

_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Readings(Measures):
    """One unit's readings, each once. `time` is never NaT here: an undated reading has its file's time."""

    file: Texts
    point: Texts
    dated: Flags
    """Whether `time` is when the reading was taken, and not just when its file was written."""
    moment: Times
    """What the readings are ordered by. It is `time`, unless the logger's clock is wrong."""
    vouched: Flags
    """Whether a person has said that this very reading is healthy."""
    entered: Flags
    """Whether its label comes from a person's entry in the record, and not from a file."""
    muted: Flags
    """Whether a sound reading is nevertheless no evidence of health."""

    @classmethod
    def alone(cls, measures: Measures, file: str) -> Self:
        """One recording's readings, of which nothing else is known."""
        count, nowhere = len(measures), np.zeros(len(measures), bool)
        place: dict[str, Any] = {
            "file": texts(file, count),
            "point": texts("", count),
            "moment": measures.time,
        }
        return cls(**vars(measures), **place, dated=nowhere, vouched=nowhere, entered=nowhere, muted=nowhere)

    @property
    def sound(self) -> Flags:
        return self.usable & (self.doubt == "")

    @property
    def trusted(self) -> Flags:
        """The readings that may lower a level, or join a baseline."""
        return self.sound & ~self.muted

    def points(self) -> dict[str, Integers]:
        """The positions of each point's readings."""
        return {point: np.flatnonzero(self.point == point) for point in sorted(set(self.point))}


@dataclass(frozen=True)
class Stretch:
    """One point's readings from one overhaul to the next. There may be none."""

    point: str
    rows: Integers
    began: datetime | None
    """The time of the overhaul before them."""


def stretches(readings: Readings, events: Sequence[Event]) -> list[Stretch]:
    """Each point's stretches, the points by name and each one's stretches in time order."""
    found = []
    for point, rows in readings.points().items():
        overhauls = [event.time for event in events_at(point, events) if event.event == "overhaul"]
        parts = np.split(rows, np.searchsorted(readings.moment[rows], as_times(overhauls)))
        found += [Stretch(point, part, began) for part, began in zip(parts, [None, *overhauls], strict=True)]
    return found


def events_at(point: str, events: Sequence[Event]) -> list[Event]:
    """The events that concern a point, in time order."""
    here = (event for event in events if not event.point or fold(event.point) == fold(point))
    return sorted(here, key=lambda event: event.time)


def as_times(times: Sequence[datetime | None]) -> Times:
    """Times in UTC as an array, with NaT for None."""
    return np.array([time and time.replace(tzinfo=None) for time in times], "M8[us]")


def misdated(time: Times, arrived: Times, row: Integers) -> tuple[Times, Texts]:
    """When each of a unit's readings is taken to have been made, and what is wrong with its clock, if anything.

    A reading with a wrong clock is placed at its file's arrival, so that it neither outranks later readings
    nor becomes the baseline of earlier ones.
    """
    latest = arrived + np.timedelta64(thresholds.CLOCK_AHEAD)
    ahead = time > latest
    behind = np.zeros(len(time), bool)
    times = np.sort(time[~ahead])
    if len(gaps := np.flatnonzero(np.diff(times) > np.timedelta64(thresholds.CLOCK_RESET))):
        early = time <= times[gaps[-1]]
        order = np.lexsort([time, row, arrived])
        behind[order] = early[order] & np.logical_or.accumulate((~early & ~ahead)[order])
    reasons = np.array(
        ["", "dated in the future", "dated years before the readings that arrived earlier"], object
    )
    return np.select([ahead, behind], [latest, arrived], time), reasons[ahead + 2 * behind]


def screened(readings: Readings, events: Sequence[Event], has_waveforms: bool) -> Readings:
    """The readings, with what only a point's history shows: repeats, channels that died, and days of work."""
    problem, doubt, muted = readings.problem.copy(), readings.doubt.copy(), readings.muted.copy()
    levels = [
        column for column, name in enumerate(readings.names) if name.endswith("__rms") or not has_waveforms
    ]
    for point, rows in readings.points().items():
        work = [event for event in events_at(point, events) if event.event != "failure"]
        for start in as_times([event.time for event in work if event.whole_day]):
            # On the day itself, nobody knows whether a reading was taken before the work or after it.
            muted[rows] |= (readings.moment[rows] >= start) & (readings.moment[rows] < start + _DAY)
        if has_waveforms:
            rows = rows[readings.usable[rows]]
            problem[rows[_repeated(readings.values[rows])]] = "repeats an earlier recording"
        else:
            repeats, stuck = frozen(readings.values[rows])
            muted[rows] |= repeats
            problem[rows[stuck & readings.usable[rows]]] = FROZEN
        for part in np.split(rows, np.searchsorted(readings.moment[rows], as_times([e.time for e in work]))):
            known = ~np.isnan(readings.values[part][:, levels] if has_waveforms else readings.values[part])
            gone = np.logical_or.accumulate(known) & ~known if has_waveforms else _mostly_gone(known)
            for row in np.flatnonzero(gone.any(axis=1) & (doubt[part] == "")):
                channel = readings.names[levels[gone[row].argmax()]].removesuffix("__rms")
                doubt[part[row]] = f"{channel} is gone; if that is meant, record a sensor change"
    return replace(readings, problem=problem, doubt=doubt, muted=muted)


def _mostly_gone(known: Flags) -> Flags:
    """The sensors that have stopped reporting, in the rows where those are half of the first ones, or more."""
    if known.all():
        return ~known
    rows, first = np.arange(len(known), dtype=np.int32)[:, None], known[: thresholds.GONE_ROWS].any(axis=0)
    last = np.maximum.accumulate(known * rows)
    usual_gap = last / np.maximum(known.cumsum(axis=0, dtype=np.int32), 1)
    gone = first & (rows - last > thresholds.GONE_ROWS * np.maximum(usual_gap, 1))
    return gone & (2 * gone.sum(axis=1, keepdims=True) >= first.sum())


def _repeated(values: Floats) -> Flags:
    """No two recordings of a real machine have exactly the same measures."""
    repeated = np.ones(len(values), bool)
    repeated[np.unique(hash_rows(values), return_index=True)[1]] = False
    return repeated
