"""Where a unit stands at the end of its history: what `pumpflow status` and the reports say of it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from pumpflow.health import thresholds
from pumpflow.health.actions import action
from pumpflow.health.history import History
from pumpflow.health.judge import LEVELS, Level, ranked
from pumpflow.health.readings import Stretch, as_times, events_at
from pumpflow.health.symptoms import Severity, Symptom
from pumpflow.readers.events import Event
from pumpflow.settings.base import BAD_DATA, LEARNING, NORMAL, STOPPED
from pumpflow.settings.project import Fleet


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")


class Quarantined(_Frozen):
    file: str
    reason: str


class Margin(_Frozen):
    """How far a measure is from its limit, and when its trend will get there."""

    point: str
    channel: str
    measure: str
    limit: float
    margin: float
    """Negative once the limit is passed."""
    days: float | None = None
    days_low: float | None = None
    days_high: float | None = None


class Standing(_Frozen):
    """A unit's level and its grounds. The fields from `verdict` to `row` describe one and the same reading."""

    fleet: str
    unit: str
    level: str = str(Level.NO_DATA)
    reason: str = ""
    """What is wrong with the unit's data, if anything."""
    action: str = ""
    symptoms: tuple[Symptom, ...] = ()
    verdict: str | None = None
    confidence: float | None = None
    health_index: float | None = None
    evidence: str = ""
    nearest: str = ""
    point: str = ""
    file: str | None = None
    """File of the latest reading that bears the level out."""
    row: int | None = None
    since: datetime | None = None
    """When the unit's present state began. It is None if the readings are undated."""
    agreeing: int = 0
    """How many of the point's latest `readings` have the unit's verdict."""
    abnormal: int = 0
    readings: int = 0
    latest: str | None = None
    """The verdict of the point's very last reading."""
    points: dict[str, str] = {}
    """The level of each point."""
    last_seen: datetime | None = None
    silent_from: datetime | None = None
    """When the point that was heard from longest ago will count as silent."""
    silent: bool = False
    remaining_days: float | None = None
    remaining_days_low: float | None = None
    remaining_days_high: float | None = None
    remaining_count: float | None = None
    """The same three in cycles or hours, which `counted` names."""
    remaining_count_low: float | None = None
    remaining_count_high: float | None = None
    counted: str | None = None
    margins: tuple[Margin, ...] = ()
    model: str | None = None
    recordings: int = 0
    archived: int = 0
    quarantined: tuple[Quarantined, ...] = ()

    @property
    def is_warned(self) -> bool:
        return LEVELS[self.level] >= Level.INSPECT

    @property
    def urgency(self) -> tuple[int, float, str]:
        """Sorts the worst unit first."""
        return -LEVELS[self.level], -(self.health_index or 0), self.unit

    def without_data(self, reason: str) -> Self:
        """A lack of data takes `ok` away, and leaves a warning as it is."""
        level = str(max(LEVELS[self.level], Level.NO_DATA))
        return self.model_copy(update={"level": level, "reason": reason})

    def at(self, now: datetime, fleet: Fleet) -> Self:
        """As it reads at a later time, by when the unit may have fallen silent; with what to do about it."""
        silent = self.silent_from is not None and now > self.silent_from
        found = self.without_data(self.reason or self._silence()) if silent else self
        advice = action(
            found.level, next((s.fault for s in found.symptoms if s.fault), None), fleet.settings.actions
        )
        return found.model_copy(update={"silent": silent, "action": advice})

    def _silence(self) -> str:
        if self.latest == STOPPED:
            return "the machine has not run for a long time"
        return "a point has fallen silent" if len(self.points) > 1 else "the unit has fallen silent"


class Rejected(NamedTuple):
    """A file that should have been a reading: it is unreadable, or it repeats another."""

    point: str
    time: datetime
    reason: str
    replaced: bool = False
    """Whether it took the place of a file that could be read."""


def standing(
    history: History, rejected: Sequence[Rejected], events: Sequence[Event], fleet: Fleet, unit: str
) -> Standing:
    """The standing of the unit's worst point, with the symptoms of all its points."""
    latest = {stretch.point: stretch for stretch in history.stretches}
    blank = Standing(fleet=fleet.name, unit=unit)
    points = {point: _of_point(blank, history, stretch) for point, stretch in latest.items()}
    for point in dict.fromkeys([*points, *(file.point for file in rejected)]):
        rows = latest[point].rows if point in latest else np.empty(0, np.intp)
        files = [file for file in rejected if file.point == point]
        if reason := _lacking(history, rows, files, events_at(point, events)):
            points[point] = points.get(point, blank.model_copy(update={"point": point})).without_data(reason)
    if not points:
        return blank.without_data("it has no usable recording")

    worst, *others = sorted(points.values(), key=lambda each: each.urgency)
    reasons = [
        f"{each.point}: {each.reason}" if each.point else each.reason
        for each in (worst, *others)
        if each.reason
    ]
    counted = history.readings.sound & ~history.stopped
    heard = [
        _when(history, rows[-1]) for part in latest.values() if len(rows := part.rows[counted[part.rows]])
    ]
    silent_after = timedelta(days=fleet.settings.silent_after_days)
    return worst.model_copy(
        update={
            "reason": "; ".join(reasons),
            "symptoms": ranked(
                [*worst.symptoms, *(s for each in others if each.is_warned for s in each.symptoms)]
            ),
            "points": {point: each.level for point, each in points.items()},
            "last_seen": _when(history, -1) if len(history.readings) else None,
            "silent_from": min(heard) + silent_after if heard else None,
        }
    )


def _of_point(blank: Standing, history: History, stretch: Stretch) -> Standing:
    rows, readings, judged = stretch.rows, history.readings, history.judged
    if not len(rows):
        return blank.model_copy(update={"point": stretch.point, "reason": "no reading since the overhaul"})
    level = Level(judged.point_level[rows[-1]])
    spoken = rows[~np.isin(history.verdict[rows], [BAD_DATA, STOPPED])]
    if level >= Level.WATCH:
        bad_enough = judged.severity[rows] >= min(
            level - Level.WATCH + Severity.WATCH, judged.severity[rows].max()
        )
        shown = rows[bad_enough][-1]
    else:
        shown = rows[-1] if level == Level.NO_DATA or not len(spoken) else spoken[-1]
    verdict, confidence = history.verdict[shown], history.opinions.confidence[shown]
    if level == Level.WATCH and NORMAL in history.verdict[spoken[-thresholds.LATEST :]]:
        verdict = NORMAL  # an odd reading or two do not change the unit's verdict
    if verdict != history.opinions.verdict[shown]:
        confidence = np.nan  # it is the model's, and the verdict is not
    said = history.verdict[spoken if shown in spoken else rows][-thresholds.LATEST :].tolist()

    symptoms = judged.symptoms[rows[-1] if level >= Level.INSPECT else shown] if level >= Level.WATCH else ()
    if level >= Level.INSPECT:
        onset = judged.onset[rows[-1]]
    else:
        other = np.flatnonzero(
            (judged.point_level[rows] >= Level.INSPECT) | (level == Level.WATCH) & (rows < shown)
        )
        onset = rows[min(other[-1] + 1, len(rows) - 1)] if len(other) else rows[0]
    dated = readings.dated[onset] and not readings.doubt[onset].startswith("dated")
    starts = [
        _when(history, onset),
        *(each.since for each in symptoms if each.since and level >= Level.INSPECT),
    ]
    return blank.model_copy(
        update={
            "level": str(level),
            "reason": _trouble(history, rows[-1])
            if level == Level.NO_DATA or not readings.sound[rows[-2:]].any()
            else "",
            "symptoms": tuple(
                replace(s, point=stretch.point, since=s.since if dated else None) for s in symptoms
            ),
            "verdict": NORMAL if verdict == LEARNING else verdict,
            "confidence": _known(confidence),
            "health_index": _known(judged.health_index[shown]),
            "evidence": history.evidence[shown],
            "nearest": history.opinions.nearest[shown] or "",
            "point": stretch.point,
            "file": readings.file[shown],
            "row": int(readings.row[shown]),
            "since": min(starts) if dated and level != Level.NO_DATA else None,
            "agreeing": said.count(verdict),
            "abnormal": sum(each not in (NORMAL, LEARNING, BAD_DATA, STOPPED) for each in said),
            "readings": len(said),
            "latest": history.verdict[rows[-1]],
        }
    )


def _trouble(history: History, row: int) -> str:
    return (
        history.readings.problem[row]
        or history.readings.doubt[row]
        or "the machine has not been seen running"
    )


def _lacking(
    history: History, rows: np.ndarray, rejected: Sequence[Rejected], events: Sequence[Event]
) -> str:
    """What has come after a point's last sound reading, if that leaves it with no data."""
    readings = history.readings
    sound = rows[readings.sound[rows]]
    last = readings.moment[sound[-1]] if len(sound) else np.datetime64("0001-01-01", "us")
    later = [
        file for file, time in zip(rejected, as_times([f.time for f in rejected]), strict=True) if time > last
    ]
    unsound = len(rows) and not readings.sound[rows[-1]]
    if later and (
        len(later) + unsound >= thresholds.BAD_FILES or not len(sound) or any(f.replaced for f in later)
    ):
        return max(later, key=lambda file: file.time).reason
    failures = [event for event in events if event.event == "failure"]
    ends = as_times([event.time + timedelta(days=event.whole_day) for event in failures])
    return "no reading since its failure" if len(sound) and (ends >= last).any() else ""


def _when(history: History, row: int) -> datetime:
    return history.readings.moment[row].item().replace(tzinfo=UTC)


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
