"""Which of a unit's readings make up an episode, and whether later ones make a new one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from pumpflow.arrays import Flags, Integers, Texts, Times
from pumpflow.health import thresholds
from pumpflow.health.alerts import Finding, Mark, Span
from pumpflow.health.excuses import clearly_worse
from pumpflow.health.judge import SEEN_EARLIER, Level
from pumpflow.health.readings import as_times, events_at
from pumpflow.health.symptoms import Severity, Symptom
from pumpflow.health.trend.findings import JUST_ABOVE_ONE
from pumpflow.readers.events import Event
from pumpflow.settings.base import Kind


@dataclass(frozen=True)
class Places:
    """A unit's readings in the order of judgement, as far as a mark needs them."""

    point: Texts
    time: Times
    identity: Integers

    def rows_at(self, point: str) -> Integers:
        return np.flatnonzero(self.point == point)

    def mark(self, row: int) -> Mark:
        return Mark(self.point[row], self.time[row].item().replace(tzinfo=UTC), int(self.identity[row]))

    def latest(self) -> tuple[Mark, ...]:
        return tuple(self.mark(self.rows_at(point)[-1]) for point in sorted(set(self.point)))

    def within(self, span: Span) -> Flags:
        first, last = self._row(span.first), self._row(span.last)
        rows, (since, until) = np.arange(len(self.time)), as_times([span.first.time, span.last.time])
        # A change of the settings may give a point another name, but its readings stay the same.
        point = span.point if first is None else self.point[first]
        return (
            (self.point == point)
            & (self.time >= since if first is None else rows >= first)
            & (self.time <= until if last is None else rows <= last)
        )

    def after(self, marks: Sequence[Mark]) -> Flags:
        """The readings that follow their point's mark, or whose point has none."""
        later = np.ones(len(self.time), bool)
        for mark in marks:
            if (row := self._row(mark)) is None:
                later[(self.point == mark.point) & (self.time <= as_times([mark.time])[0])] = False
            else:
                later[: row + 1] &= self.point[: row + 1] != self.point[row]
        return later

    def _row(self, mark: Mark) -> int | None:
        rows = np.flatnonzero(self.identity == mark.identity)
        return int(rows[0]) if len(rows) else None


@dataclass(frozen=True)
class Past(Places):
    """Today's opinion of each of a unit's readings."""

    level: Integers
    """The unit's level after the reading."""
    has_symptoms: Flags
    symptoms: Callable[[int], tuple[Symptom, ...]]

    def evident(self, row: int) -> list[Symptom]:
        """The symptoms that the reading itself shows, without those that are merely held from earlier ones."""
        return [
            each
            for each in self.symptoms(row)
            if (each.limit or each.strength > JUST_ABOVE_ONE) and not each.text.startswith(SEEN_EARLIER)
        ]


def episode(past: Past, since: datetime | None) -> tuple[Span, ...]:
    """Each point's abnormal readings in the warnings that lasted until `since` or later; else in the latest."""
    warnings = _runs(np.flatnonzero(past.level >= Level.INSPECT))
    chosen = [rows for rows in warnings if since and past.time[rows[-1]] >= as_times([since])[0]]
    wanted = np.zeros(len(past.level), bool)
    for rows in chosen or ([] if since else warnings[-1:]):
        wanted[rows] = True
    spans = []
    for point in sorted(set(past.point[wanted])):
        own = past.rows_at(point)
        for run in _runs(np.flatnonzero(wanted[own] | past.has_symptoms[own])):
            rows = own[run]
            evident = [row for row in rows[past.has_symptoms[rows]].tolist() if past.evident(row)]
            if wanted[rows].any() and any(_warnings(past, row) for row in evident):
                spans.append(Span(past.mark(evident[0]), past.mark(evident[-1])))
    return tuple(spans)


def passed_warning(past: Past, after: datetime) -> int | None:
    """The first reading at the height of the latest warning, if that began after the given time."""
    warnings = _runs(np.flatnonzero(past.level >= Level.INSPECT))
    if not warnings or past.time[(rows := warnings[-1])[0]] <= as_times([after])[0]:
        return None
    row = int(rows[past.level[rows].argmax()])
    return row if past.has_symptoms[row] else None


def is_new(past: Past, finding: Finding, events: Sequence[Event], kind: Kind) -> bool:
    """Whether a unit's present warning is more than the one that was closed with this finding.

    It is, if readings that came later show a fault after a recovery or an overhaul, at another point, of another
    kind, or clearly worse. They are compared with today's opinion of the earlier readings, so a model that has
    merely learnt to name the fault raises nothing.
    """
    later = past.after(finding.seen)
    for point in set(past.point[later]):
        rows = _since_recovery(past, point, events)
        before, since = rows[~later[rows]], rows[later[rows]]
        shown = [] if finding.overhauled else before[past.has_symptoms[before]].tolist()
        known = [each for row in shown for each in past.evident(row)]
        is_warned = any(each.severity >= Severity.INSPECT for each in known)
        latest = since[-thresholds.WORSE_READINGS[1] :].tolist()
        worse = [
            any(_exceeds(each, known, finding.found, kind) for each in _warnings(past, row)) for row in latest
        ]
        # The judge has already waited for a warning that is the point's first, or that raises the unit's level.
        is_confirmed = not is_warned or past.level[-1] > past.level[before].max()
        if sum(worse) >= (1 if is_confirmed else thresholds.WORSE_READINGS[0]):
            return True
    return False


def _since_recovery(past: Past, point: str, events: Sequence[Event]) -> Integers:
    """A point's readings since it was last overhauled or well."""
    rows = past.rows_at(point)
    well = past.level[rows] < Level.WATCH
    for run in _runs(np.flatnonzero(~past.has_symptoms[rows])):
        well[run] |= len(run) >= thresholds.RECOVERY_READINGS  # another point may keep the unit's level up
    for event in events_at(point, events):
        well |= (event.event == "overhaul") & (past.time[rows] < as_times([event.time])[0])
    return rows[np.flatnonzero(well)[-1] + 1 :] if well.any() else rows


def _warnings(past: Past, row: int) -> list[Symptom]:
    return [each for each in past.evident(row) if each.severity >= Severity.INSPECT]


def _exceeds(symptom: Symptom, known: Sequence[Symptom], found: str | None, kind: Kind) -> bool:
    is_expected = symptom.fault in (None, found)
    alike = [
        each
        for each in known
        if (each.witness, each.limit) == (symptom.witness, symptom.limit)
        and (is_expected or each.fault == symptom.fault)
    ]
    # The trend lists only its strongest symptoms, so a channel that a full list left out may have departed too.
    channels = {each.channel for each in alike}
    if (
        symptom.witness == "trend"
        and symptom.channel not in channels
        and len(channels) < thresholds.MOST_SYMPTOMS
    ):
        return not alike or symptom.strength > thresholds.CLEARLY_WORSE
    is_stronger = bool(alike) and symptom.strength > max(clearly_worse(each, kind) for each in alike)
    if symptom.witness == "model" and is_expected and known:
        return is_stronger  # it grows surer with labels, however the machine fares
    return is_stronger or symptom.severity > max((each.severity for each in alike), default=Severity.HEALTHY)


def _runs(positions: Integers) -> list[Integers]:
    return np.split(positions, np.flatnonzero(np.diff(positions) > 1) + 1) if len(positions) else []
