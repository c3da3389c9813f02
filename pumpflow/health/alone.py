"""Verdicts on readings that are not part of a unit's history. Each stands for itself, and none gets a level."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pumpflow.arrays import Floats, Texts
from pumpflow.health import opinions as model
from pumpflow.health.baselines import on_their_own, trend_of
from pumpflow.health.history import verdicts
from pumpflow.health.judge import ranked
from pumpflow.health.opinions import Opinions
from pumpflow.health.readings import Readings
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
        own = {
            row - start: tuple(replace(s, since=None) for s in said)
            for row, said in found.testimony.symptoms.items()
            if row >= start
        }
        trend = Testimony.spread(
            [(rows, Testimony(found.testimony.severity[start:], found.testimony.strength[start:], own))],
            count,
        )
        stopped[rows] |= found.stopped[start:]
    running = readings.usable & ~stopped
    vouching = [model.testify(opinions, recall, running), *filter(None, [trend])]
    others = on_their_own(readings, np.flatnonzero(running), fleet, unit)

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
