"""A trained model and its verdicts. It needs only NumPy, so that a verdict loads no learning library."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from pumpflow.arrays import Floats, Integers, Texts
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.evidence import explain
from pumpflow.learn.ensemble.inputs import Inputs
from pumpflow.learn.ensemble.ranges import Ranges
from pumpflow.learn.estimators.fitted import Machines, Projection, Prototypes
from pumpflow.learn.estimators.kernels import chunks, squared_distances
from pumpflow.settings.base import NORMAL, UNKNOWN

_CHUNK_VALUES = 2**20
_NO_BASELINE = "; judged against the whole fleet, with no baseline of its own unit"
_BURST, _BURST_SHARE = 2, 0.05
"""A waveform is not healthy if this share of its windows lies that many times as far out as the edge."""
_DISTINCT = 0.8
"""A match is distinct when its class is at most this share of the next nearest class's distance away."""

Classifier = Literal["means", "lvq", "lssvm"]
"""The first is a prototype at each class's mean: where LVQ with one prototype starts."""


@dataclass(frozen=True)
class Verdicts:
    """An entry for each reading, in order."""

    verdict: Texts
    """`best_match`, or "unknown" for a reading outside the range of that class."""
    best_match: Texts
    confidence: Floats
    """The chance that `best_match` is right, as calibrated on held-out readings; less outside its range."""
    health_index: Floats
    """The distance from healthy readings: 1 at the edge of their range, 2 twice as far from its middle.

    A healthy reading has about 0.5. NaN where the model knows no healthy reading.
    """
    evidence: Texts
    """The features behind the verdict, in words."""
    nearest: Texts
    """The nearest labelled recording, and its label."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One after another."""
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class HealthyRange:
    """Where 99 % of healthy values lie, for each feature or sensor, in its own unit."""

    names: tuple[str, ...]
    low: Floats
    high: Floats


@dataclass(frozen=True)
class View:
    """Some of the inputs, scaled and projected by KPCA."""

    name: str
    columns: Integers
    centre: Floats
    scaling: Floats
    """Shape (columns, coordinates)."""
    kpca: Projection
    contributions: Floats
    """Each kept component's share of the kernel's whole spectrum."""
    classifier: Classifier
    """What is to be fitted on the components."""
    penalty: float

    def __call__(self, x: Floats) -> Floats:
        return self.kpca.transform((x[:, self.columns] - self.centre) @ self.scaling)


@dataclass(frozen=True)
class Member:
    """A classifier on a view, which may be cut down to what it needs. A model adds up its members' scores."""

    view: View
    classifier: Prototypes | Machines
    weight: float

    def __call__(self, x: Floats) -> Floats:
        return self.weight * self.classifier.scores(self.view(x))


@dataclass(frozen=True)
class Baselines:
    """Each unit's own healthy range, in a fleet that has no labelled fault."""

    ranges: Ranges
    low: Floats
    """Shape (units, features), as is `high`."""
    high: Floats


@dataclass(frozen=True)
class Model:
    """Everything between a reading's features and its verdict."""

    names: tuple[str, ...]
    classes: tuple[str, ...]
    inputs: Inputs
    members: tuple[Member, ...]
    """Their weighted scores add up to log-likelihoods. There is none if there is one class."""
    shares: Floats
    """Each class's share of the labelled rows."""
    ranges: Ranges
    healthy: HealthyRange | None
    baselines: Baselines | None
    examples: Floats
    """Labelled readings, whitened by the metric of `ranges`."""
    example_names: Texts

    def diagnose(self, readings: Dataset, *, in_words: bool = True) -> Verdicts:
        """A verdict for each reading. Without `in_words`, `evidence` and `nearest` are left empty."""
        if readings.names != self.names:
            raise PumpflowError("these features are not the ones that the model was trained on")
        first = readings.starts()
        if not len(first):
            texts, numbers = np.empty(0, object), np.empty(0)
            return Verdicts(texts, texts, numbers, numbers, texts, texts)
        cuts = np.unique(
            first[np.searchsorted(first, np.arange(0, first[-1] + 1, _CHUNK_VALUES // len(self.names)))]
        )
        parts = [self._judge(readings.take(slice(*part)), in_words) for part in pairwise([*cuts, None])]
        return Verdicts.joined(parts)

    @property
    def units(self) -> tuple[str, ...]:
        """Those that have a baseline of their own."""
        return self.baselines.ranges.owners if self.baselines else ()

    def healthy_range(self, unit: str = "") -> HealthyRange | None:
        """The unit's own if it has a baseline, else the fleet's; None if no reading was labelled healthy."""
        if self.baselines and unit in self.baselines.ranges.owners:
            own = self.baselines.ranges.owners.index(unit)
            return HealthyRange(self.names, self.baselines.low[own], self.baselines.high[own])
        return self.healthy

    def _judge(self, readings: Dataset, in_words: bool) -> Verdicts:
        x, first = self.inputs(readings.values), readings.starts()
        scores = readings.pool(sum((m(x) for m in self.members), np.zeros((len(x), len(self.classes)))))
        best = scores.argmax(axis=1)
        best_match = np.array(self.classes, object)[best]
        distance, departure = self._locate(readings, x, best)
        if self.inputs.in_decibels:
            # A fault's range allows for loads never seen, but not to a reading that is as like another class.
            ambiguity = readings.pool(self.ranges.ambiguity(x, readings.unpool(best)))
            distance *= np.where(best_match == NORMAL, 1, np.maximum(ambiguity / _DISTINCT, 1))
        health, from_healthy = np.full(len(best), np.nan), None
        if NORMAL in self.classes:
            health, from_healthy = self._locate(readings, x, np.full_like(best, self.classes.index(NORMAL)))
        # In conditions never seen, what looks like a fault may be an error of the model of healthy behaviour.
        unseen = self.inputs.extrapolates(readings.values[first]) & ((best_match != NORMAL) | (distance > 1))
        unknown = unseen | ~(distance <= 1)
        verdict = np.where(unknown, UNKNOWN, best_match)

        # The match is made as if classes were equally common; the chance that it is right is not.
        odds = np.exp(scores - scores.max(axis=1, keepdims=True)) * self.shares
        confidence = odds[np.arange(len(best)), best] / odds.sum(axis=1) / np.maximum(distance, 1) ** 2
        if len(self.classes) == 1:
            confidence = 1 / (1 + distance**4)  # with no rival to weigh, an even chance at the edge
        if not in_words:
            blank = np.full(len(best), "", object)
            return Verdicts(verdict, best_match, confidence, health, blank, blank)

        x, centres = readings.pool(x), self.ranges.centres
        if from_healthy is None:
            origin, against = centres.mean(axis=0), np.where(unknown, best_match, "the classes' mean")
            departure = np.where(unknown[:, None], departure, x - origin)
        else:
            origin, against = centres[self.classes.index(NORMAL)], np.full(len(best), "healthy", object)
            departure = from_healthy
        signature = (centres[best] - origin) * ~unknown[:, None]
        evidence = explain(self.inputs, departure, signature, self.ranges.spread, against, verdict == NORMAL)
        evidence[unseen] = "operating conditions outside those of training; " + evidence[unseen]
        if self.baselines:
            evidence[~np.isin(readings.unit[first], self.units)] += _NO_BASELINE
        return Verdicts(verdict, best_match, confidence, health, evidence, self._nearest(x))

    def _locate(self, readings: Dataset, x: Floats, label: Integers) -> tuple[Floats, Floats]:
        """Each reading's distance from the range of its `label`, or its own baseline; and its departure."""
        distance, typical = self.ranges.locate(x, readings.unpool(label))
        if self.baselines:
            known = {name: i for i, name in enumerate(self.baselines.ranges.owners)}
            own = np.array([known.get(name, -1) for name in readings.unit])
            distance[own >= 0], typical[own >= 0] = self.baselines.ranges.locate(x[own >= 0], own[own >= 0])
        # The mean of the windows' distances, unlike the distance of their mean, has one scale for any length.
        mean, departure = readings.pool(distance), readings.pool(x - typical)
        # A fault that comes and goes must not be averaged into health.
        far = distance > _BURST
        share = readings.pool(far.astype(float))
        bursts = (share >= _BURST_SHARE) & (mean <= 1) & (np.array(self.classes, object)[label] == NORMAL)
        if bursts.any():
            mean[bursts] = readings.pool(distance * far)[bursts] / share[bursts] / _BURST
            departure[bursts] = readings.pool((x - typical) * far[:, None])[bursts] / share[bursts, None]
        return mean, departure

    def _nearest(self, x: Floats) -> Texts:
        white = self.ranges.metric(x)
        parts = chunks(len(x), len(self.examples))
        found = [squared_distances(white[rows], self.examples).argmin(axis=1) for rows in parts]
        return self.example_names[np.concatenate(found)]
