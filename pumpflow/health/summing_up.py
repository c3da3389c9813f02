"""From a unit's whole history to its standing."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from pumpflow.arrays import Integers
from pumpflow.health import thresholds
from pumpflow.health.history import History
from pumpflow.health.judge import Level, ranked
from pumpflow.health.readings import Stretch, events_at
from pumpflow.health.standing import Standing
from pumpflow.health.symptoms import Severity, Symptom
from pumpflow.readers.events import Event
from pumpflow.settings.base import BAD_DATA, LEARNING, NORMAL, STOPPED
from pumpflow.settings.project import Fleet

_SEVERITY_OF_LEVEL = {
    Level.WATCH: Severity.WATCH,
    Level.INSPECT: Severity.INSPECT,
    Level.ALARM: Severity.ALARM,
}


class Rejected(NamedTuple):
    """A file that should have been a reading: it is unreadable, or it repeats another."""

    point: str
    time: datetime
    reason: str
    replaced: bool = False
    """Whether it took the place of a file that could be read."""


def sum_up(
    history: History, rejected: Sequence[Rejected], events: Sequence[Event], fleet: Fleet, unit: str
) -> Standing:
    """The standing of the unit's worst point, with the symptoms of every point that is under a warning."""
    blank = Standing(fleet=fleet.name, unit=unit)
    current = {stretch.point: stretch for stretch in history.stretches}
    points = []
    for point in dict.fromkeys([*current, *(file.point for file in rejected)]):
        stretch = current.get(point) or Stretch(point, np.empty(0, np.intp), None)
        found = _of_point(blank, history, stretch)
        files = [file for file in rejected if file.point == point]
        reason = _lack_of_data(history, stretch.rows, files, events_at(point, events))
        points.append(found.without_data(reason) if reason else found)
    if not points:
        return blank.without_data("it has no usable recording")

    worst, *others = sorted(points, key=lambda each: each.urgency)
    reasons = [f"{each.point}: {each.reason}".removeprefix(": ") for each in (worst, *others) if each.reason]
    elsewhere = [symptom for each in others if each.is_warned for symptom in each.symptoms]
    running = history.readings.sound & ~history.stopped
    heard = [
        _when(history, rows[-1]) for part in current.values() if len(rows := part.rows[running[part.rows]])
    ]
    silent_after = timedelta(days=fleet.settings.silent_after_days)
    return worst.changed(
        reason="; ".join(reasons),
        symptoms=ranked([*worst.symptoms, *elsewhere]),
        points={each.point: each.level for each in points},
        last_seen=_when(history, -1) if len(history.readings) else None,
        silent_from=min(heard) + silent_after if heard else None,
    )


def _of_point(blank: Standing, history: History, stretch: Stretch) -> Standing:
    rows, readings, judged = stretch.rows, history.readings, history.judged
    if not len(rows):
        return blank.changed(point=stretch.point, reason="no reading since the overhaul")
    level = Level(judged.point_level[rows[-1]])
    spoken = rows[~np.isin(history.verdict[rows], [BAD_DATA, STOPPED])]
    shown = _bearing_out(history, rows, spoken, level)
    latest = history.verdict[spoken if shown in spoken else rows][-thresholds.LATEST :].tolist()

    verdict = history.verdict[shown]
    if verdict == LEARNING or (level == Level.WATCH and NORMAL in latest):
        verdict = NORMAL  # an odd reading or two do not change the unit's verdict
    is_the_models = verdict == history.opinions.verdict[shown]
    symptoms = judged.symptoms[shown if level == Level.WATCH else rows[-1]] if level >= Level.WATCH else ()
    since = _since(history, rows, level, shown, symptoms)
    has_trouble = level == Level.NO_DATA or not readings.sound[rows[-2:]].any()
    trouble = (
        readings.problem[rows[-1]] or readings.doubt[rows[-1]] or "the machine has not been seen running"
    )
    return blank.changed(
        level=str(level),
        reason=trouble if has_trouble else "",
        symptoms=tuple(replace(each, point=stretch.point, since=since and each.since) for each in symptoms),
        verdict=verdict,
        confidence=_known(history.opinions.confidence[shown]) if is_the_models else None,
        health_index=_known(judged.health_index[shown]),
        evidence=history.evidence[shown],
        nearest=history.opinions.nearest[shown] or "",
        point=stretch.point,
        file=readings.file[shown],
        row=int(readings.row[shown]),
        since=since,
        agreeing=latest.count(verdict),
        abnormal=sum(each not in (NORMAL, LEARNING, BAD_DATA, STOPPED) for each in latest),
        readings=len(latest),
        latest=history.verdict[rows[-1]],
    )


def _bearing_out(history: History, rows: Integers, spoken: Integers, level: Level) -> int:
    """The latest reading that is itself as bad, or as good, as the point's level."""
    if level in _SEVERITY_OF_LEVEL:
        return int(rows[history.judged.severity[rows] >= _SEVERITY_OF_LEVEL[level]][-1])
    return int(spoken[-1] if level != Level.NO_DATA and len(spoken) else rows[-1])


def _since(
    history: History, rows: Integers, level: Level, shown: int, symptoms: Sequence[Symptom]
) -> datetime | None:
    """When the point's present state began, unless all that is known is a file's date or a wrong clock's."""
    readings, judged = history.readings, history.judged
    if level >= Level.INSPECT:
        first = judged.onset[rows[-1]]
    elif level == Level.WATCH:
        first = shown
    else:
        warned = np.flatnonzero(judged.point_level[rows] >= Level.INSPECT)
        first = rows[warned[-1] + 1 if len(warned) else 0]
    if level == Level.NO_DATA or not readings.dated[first] or readings.time[first] != readings.moment[first]:
        return None
    return min([_when(history, first), *(symptom.since for symptom in symptoms if symptom.since)])


def _lack_of_data(
    history: History, rows: Integers, rejected: Sequence[Rejected], events: Sequence[Event]
) -> str:
    """What has come after a point's last sound reading, if that leaves it with no data."""
    is_sound = history.readings.sound[rows]
    if not is_sound.any():
        return max(rejected, key=lambda file: file.time).reason if rejected else ""
    last = _when(history, rows[is_sound][-1])
    later = [file for file in rejected if file.time > last]
    if later and (
        len(later) + (not is_sound[-1]) >= thresholds.BAD_FILES or any(file.replaced for file in later)
    ):
        return max(later, key=lambda file: file.time).reason
    ends = (event.time + timedelta(days=event.whole_day) for event in events if event.event == "failure")
    return "no reading since its failure" if any(end >= last for end in ends) else ""


def _when(history: History, row: int) -> datetime:
    return history.readings.moment[row].item().replace(tzinfo=UTC)


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
