"""Verdicts on readings that are not part of a unit's history. Each stands for itself, and none gets a level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from pumpflow.arrays import Floats, Texts
from pumpflow.health import opinions as model
from pumpflow.health import sisters
from pumpflow.health.baselines import on_their_own, trend_of
from pumpflow.health.history import verdicts
from pumpflow.health.judge import ranked
from pumpflow.health.opinions import Opinions
from pumpflow.health.readings import Readings, as_times
from pumpflow.health.symptoms import Severity, Testimony
from pumpflow.settings.project import Fleet


@dataclass(frozen=True)
class Verdicts:
    verdict: Texts
    evidence: Texts
    health_index: Floats
    symptoms: Texts


def judge_alone(
    readings: Readings,
    baseline: Readings | None,
    sister_units: Sequence[sisters.Loudness],
    opinions: Opinions,
    recall: Mapping[str, float | None],
    fleet: Fleet,
    unit: str,
) -> Verdicts:
    """`baseline` holds the readings that the point's own baseline was learnt from."""
    count, stopped, trend = len(readings), readings.rpm == 0, None
    if baseline and len(rows := np.flatnonzero(readings.usable)):
        after = replace(readings.take(rows), moment=np.full(len(rows), baseline.moment[-1]))
        both = Readings.join([baseline, after])
        found, start = trend_of(both, np.arange(len(both)), fleet), len(baseline)
        trend = Testimony.spread([(rows, _from(start, found.testimony))], count)
        stopped[rows] |= found.stopped[start:]
    running = readings.usable & ~stopped
    vouching = [model.testify(opinions, recall, running), *filter(None, [trend])]
    others = [*on_their_own(readings, np.flatnonzero(running), fleet, unit)]
    if baseline and sister_units:
        now = as_times([datetime.now(UTC)])
        here = replace(readings, point=baseline.point[-1:], file=baseline.file[-1:], moment=now)
        joined = sisters.testify(
            Readings.join([baseline, here]), np.r_[baseline.usable, running], sister_units
        )
        others.append(_from(len(baseline), joined))

    symptoms = np.empty(count, object)
    symptoms.fill(())
    for testimony in (*vouching, *others):
        for row, said in testimony.symptoms.items():
            symptoms[row] = ranked(symptoms[row] + said)
    severity = np.max([testimony.severity for testimony in (*vouching, *others)], axis=0)
    beyond = [np.where(each.strength > 1, each.strength, np.nan) for each in others]
    index = np.fmax.reduce([*(each.strength for each in vouching), *beyond])
    healthy = trend.severity == Severity.HEALTHY if trend else np.zeros(count, bool)
    return Verdicts(*verdicts(readings, stopped, opinions, severity, symptoms, healthy), index, symptoms)


def _from(start: int, testimony: Testimony) -> Testimony:
    """What is said of the readings that follow a baseline's."""
    symptoms = {
        row - start: tuple(replace(symptom, since=None) for symptom in said)
        for row, said in testimony.symptoms.items()
        if row >= start
    }
    return Testimony(testimony.severity[start:], testimony.strength[start:], symptoms)
