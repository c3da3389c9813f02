"""A trained model and its verdicts. It needs only NumPy, so that a verdict loads no learning library."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress, pairwise
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers, Texts
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.evidence import explain, with_missing
from pumpflow.learn.ensemble.inputs import Inputs
from pumpflow.learn.ensemble.ranges import Ranges, softmax
from pumpflow.learn.estimators.fitted import Machines, Projection, Prototypes
from pumpflow.learn.estimators.kernels import chunks, squared_distances
from pumpflow.settings.base import NORMAL, UNKNOWN

_CHUNK_VALUES = 2**20
_BURST, _BURST_SHARE = 2, 0.05
"""A waveform is not healthy if this share of its windows lies that many times as far out as the edge."""
_UNLIKELY = 1e-3
_MOST_DISSENT = 0.1
"""A verdict is withheld if a missing sensor has more than this chance of changing the best match."""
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
    examples: Floats
    """Labelled readings, whitened by the metric of `ranges`."""
    example_names: Texts

    @property
    def used(self) -> tuple[str, ...]:
        """The features that a verdict reads, operating conditions included."""
        conditions = self.inputs.conditions.columns if self.inputs.conditions else ()
        return tuple(self.names[i] for i in sorted({*self.inputs.columns, *conditions}))

    def diagnose(self, readings: Dataset, *, in_words: bool = True) -> Verdicts:
        """A verdict for each reading. Without `in_words`, `evidence` and `nearest` are left empty.

        Columns are found by name. In a snapshot, NaN or an absent column is a missing sensor.
        """
        first = readings.starts()
        if not len(first):
            texts, numbers = np.empty(0, object), np.empty(0)
            return Verdicts(texts, texts, numbers, numbers, texts, texts)
        cuts = np.unique(
            first[np.searchsorted(first, np.arange(0, first[-1] + 1, _CHUNK_VALUES // len(self.names)))]
        )
        parts = [
            self._judge(self._select(readings.take(slice(*part))), in_words)
            for part in pairwise([*cuts, None])
        ]
        return Verdicts.joined(parts)

    def _select(self, readings: Dataset) -> Dataset:
        """The readings with the model's columns, in the model's order. An absent column is NaN."""
        if readings.names == self.names:
            return readings
        place = {name: i for i, name in enumerate(readings.names)}
        absent = [name for name in self.used if name not in place]
        if absent and (readings.kind != "snapshot" or len(absent) == len(self.used)):
            more = f" and {len(absent) - 3} more" * (len(absent) > 3)
            raise PumpflowError(f"the model needs features that are missing: {', '.join(absent[:3])}{more}")
        columns = np.array([place.get(name, -1) for name in self.names])
        return replace(
            readings, names=self.names, values=np.where(columns < 0, np.nan, readings.values[:, columns])
        )

    def _scores(self, x: Floats) -> Floats:
        """Each class's log-likelihood, up to a constant in each row."""
        return sum((member(x) for member in self.members), np.zeros((len(x), len(self.classes))))

    def _match(self, x: Floats, holes: NDArray[np.bool_]) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """The rows with their holes filled in, their scores, and whether the holes leave the class open.

        A row is filled in once for each class, as that class would have it. The scores are averaged over
        those fillings, each weighted by how well the sensors that are present fit its class.
        """
        gappy, undecided = np.any(holes, axis=1), np.asarray(holes.all(axis=1))
        if not gappy.any():
            return x, self._scores(x), undecided
        scores = np.empty((len(x), len(self.classes)))
        scores[~gappy] = self._scores(x[~gappy])
        for part in chunks(gappy.sum(), len(self.classes) * x.shape[1]):
            rows = np.flatnonzero(gappy)[part]
            fillings, weights = self.ranges.fillings(x[rows], holes[rows])
            chances, likely = np.zeros((*weights.shape, len(self.classes))), weights > _UNLIKELY
            chances[likely] = softmax(self._scores(fillings[likely]))
            scores[rows] = np.log(np.vecmat(weights, chances) + 1e-300)
            best = scores[rows].argmax(axis=1)
            undecided[rows] |= np.vecdot(weights, chances.argmax(axis=2) != best[:, None]) > _MOST_DISSENT
            x[rows] = fillings[np.arange(len(rows)), best]
        return x, scores, undecided

    def _judge(self, readings: Dataset, in_words: bool) -> Verdicts:
        x, first = self.inputs(readings.values), readings.starts()
        holes = ~np.isfinite(x)
        x, scores, undecided = self._match(x, holes)
        scores, undecided, holes = readings.pool(scores), undecided[first], holes[first]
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
        health[holes.all(axis=1)] = np.nan
        unknown = unseen | undecided | ~(distance <= 1)
        verdict = np.where(unknown, UNKNOWN, best_match)

        # The match is made as if classes were equally common; the chance that it is right is not.
        odds = np.exp(scores - scores.max(axis=1, keepdims=True)) * self.shares
        confidence = odds[np.arange(len(best)), best] / odds.sum(axis=1) / np.maximum(distance, 1) ** 2
        if len(self.classes) == 1:
            confidence = 1 / (1 + distance**4)  # with no rival to weigh, an even chance at the edge
        confidence[holes.all(axis=1)] = 0
        if not in_words:
            blank = np.full(len(best), "", object)
            return Verdicts(verdict, best_match, confidence, health, blank, blank)

        x, centres, used = readings.pool(x), self.ranges.centres, set(self.used)
        if from_healthy is None:
            origin, against = centres.mean(axis=0), np.where(unknown, best_match, "the classes' mean")
            departure = np.where(unknown[:, None], departure, x - origin)
        else:
            origin, against = centres[self.classes.index(NORMAL)], np.full(len(best), "healthy", object)
            departure = from_healthy
        signature = (centres[best] - origin) * ~unknown[:, None]
        departure[holes] = 0  # a value that was filled in is no evidence
        evidence = explain(self.inputs, departure, signature, self.ranges.spread, against, verdict == NORMAL)
        evidence[unseen] = "operating conditions outside those of training; " + evidence[unseen]
        for row in np.flatnonzero(holes.any(axis=1)):
            absent = compress(self.names, ~np.isfinite(readings.values[first[row]]))
            said = "" if holes[row].all() else evidence[row]
            evidence[row] = with_missing(said, [name for name in absent if name in used], undecided[row])
        return Verdicts(
            verdict, best_match, confidence, health, evidence, self._nearest(x, readings.take(first))
        )

    def _locate(self, readings: Dataset, x: Floats, label: Integers) -> tuple[Floats, Floats]:
        """Each reading's distance from the range of its `label`, and its departure."""
        distance, typical = self.ranges.locate(x, readings.unpool(label))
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

    def _nearest(self, x: Floats, readings: Dataset) -> Texts:
        """The name of the example that is nearest to each reading, other than the reading itself."""
        white, own = self.ranges.metric(x), places(readings)
        found = np.empty(len(x), object)
        for rows in chunks(len(x), len(self.examples)):
            squares = squared_distances(white[rows], self.examples)
            best = squares.argmin(axis=1)
            itself = np.fromiter(map(str.startswith, self.example_names[best], own[rows]), bool)
            squares[itself, best[itself]] = np.inf
            best[itself] = squares[itself].argmin(axis=1)
            found[rows] = np.where(itself & (len(self.examples) == 1), "", self.example_names[best])
        return found


def places(readings: Dataset) -> list[str]:
    """How the name of each row would begin if it were an example. Its label and a bracket complete it."""
    rows = zip(readings.unit, readings.file, readings.row.tolist(), strict=True)
    if readings.kind == "snapshot":
        return [f"{unit}/{file}, row {row} (" for unit, file, row in rows]
    return [f"{unit}/{file} (" for unit, file, _ in rows]
