"""A trained model and its verdicts. It needs only NumPy, so that a verdict loads no learning library."""

from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers, Texts
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.evidence import explain, nearest, with_missing
from pumpflow.learn.ensemble.inputs import Inputs
from pumpflow.learn.ensemble.proof import Proof, lead
from pumpflow.learn.ensemble.ranges import Ranges
from pumpflow.learn.ensemble.speeds import are_familiar
from pumpflow.learn.ensemble.verdicts import Verdicts
from pumpflow.learn.ensemble.views import Member
from pumpflow.learn.estimators.fitted import softmax
from pumpflow.learn.estimators.kernels import chunks
from pumpflow.learn.threads import in_threads
from pumpflow.settings.base import NORMAL, UNKNOWN
from pumpflow.signal.features.groups import RPM, in_orders

_CHUNK_VALUES = 2**17
_BURST, _BURST_SHARE = 2, 0.05
"""A waveform is not healthy if 5 % of its windows lie twice as far out as the edge of the healthy range."""
_UNLIKELY = 1e-3
_MOST_DISSENT = 0.1
"""A verdict is withheld if a missing sensor has more than this chance of changing the best match."""
_DISTINCT = 0.8
"""A match is distinct if the distance to its class is at most this share of the distance to any other."""


@dataclass(frozen=True)
class HealthyRange:
    """Where 99 % of healthy values lie, for each feature or sensor, in its own unit."""

    names: tuple[str, ...]
    low: Floats
    high: Floats


@dataclass(frozen=True)
class InOrders:
    """The parts of a model that judge readings whose speed is known. See `speeds`."""

    speeds: tuple[Floats, ...]
    """For each class, the speeds of training."""
    at_those_speeds: "Model"
    at_other_speeds: "Model"

    @property
    def names(self) -> tuple[str, ...]:
        """The features in orders that they read, and the speed."""
        return tuple(filter(in_orders, self.at_those_speeds.names))

    def shares(self, readings: Dataset) -> list[tuple["Model", NDArray[np.bool_]]]:
        """Each part, and the readings that it judges. Neither takes a reading that lacks one of its features."""
        heads = readings.take(readings.starts()).with_names(self.at_those_speeds.names)
        whole = np.isfinite(heads.values).all(axis=1)
        familiar = are_familiar(heads.values[:, heads.names.index(RPM)], self.speeds)
        return [(self.at_those_speeds, whole & familiar), (self.at_other_speeds, whole & ~familiar)]


@dataclass(frozen=True, repr=False)
class Model:
    """Everything between a reading's features and its verdict."""

    names: tuple[str, ...]
    classes: tuple[str, ...]
    inputs: Inputs
    members: tuple[Member, ...]
    """Their weighted scores add up to log-likelihoods. A model of one class has no members."""
    shares: Floats
    """Each class's share of the labelled rows."""
    ranges: Ranges
    healthy: HealthyRange | None
    examples: Floats
    """Labelled readings, whitened by the metric of `ranges`."""
    example_names: Texts
    proof: Proof | None = None
    """What a snapshot must show before it is given a fault's name."""
    in_orders: InOrders | None = None

    def __repr__(self) -> str:
        return f"<pumpflow model of {len(self.used)} features, which knows {', '.join(self.classes)}>"

    @property
    def used(self) -> tuple[str, ...]:
        """The features that every verdict needs, operating conditions included."""
        conditions = self.inputs.conditions.columns if self.inputs.conditions else ()
        return tuple(self.names[i] for i in sorted({*self.inputs.columns, *conditions}))

    def diagnose(self, readings: Dataset, *, in_words: bool = True) -> Verdicts:
        """A verdict for each reading. Without `in_words`, `evidence` and `nearest` are left empty.

        Columns are found by name. In a snapshot, NaN or an absent column is a missing sensor.
        """
        if not self.in_orders:
            return self._diagnose(readings, in_words)
        shares = self.in_orders.shares(readings)
        shares.append((self, ~(shares[0][1] | shares[1][1])))
        found = Verdicts.joined(
            [model._diagnose(readings.take(readings.unpool(own)), in_words) for model, own in shares]
        )
        order = np.argsort(np.concatenate([np.flatnonzero(own) for _, own in shares]))
        return Verdicts(*(column[order] for column in vars(found).values()))

    def _diagnose(self, readings: Dataset, in_words: bool) -> Verdicts:
        first = readings.starts()
        if not len(first):
            texts, numbers = np.empty(0, object), np.empty(0)
            return Verdicts(texts, texts, numbers, numbers, texts, texts)
        cuts = np.unique(
            first[np.searchsorted(first, np.arange(0, first[-1] + 1, _CHUNK_VALUES // len(self.names)))]
        )
        parts = [slice(*part) for part in pairwise([*cuts, None])]
        return Verdicts.joined(
            in_threads(lambda part: self._judge(self._select(readings.take(part)), in_words), parts)
        )

    def lone_sensors(self, x: Floats, margin: float) -> Integers:
        """For each row of inputs, the one sensor without which the row would pass as healthy; or -1."""
        normal = self.classes.index(NORMAL)
        sensor, mended = self.ranges.mend(x, normal)
        rows = np.flatnonzero(sensor >= 0)
        inside = self.ranges.locate(mended[rows], np.full(len(rows), normal))[0] <= 1
        sensor[rows[~inside]] = -1
        rows = rows[inside]
        sensor[rows[lead(self._scores(mended[rows]), normal) > margin]] = -1
        return sensor

    def _select(self, readings: Dataset) -> Dataset:
        """The readings with the model's columns, in the model's order. An absent column is NaN."""
        if readings.names == self.names:
            return readings
        present = set(readings.names)
        absent = [name for name in self.used if name not in present]
        if absent and (readings.kind != "snapshot" or len(absent) == len(self.used)):
            more = f" and {len(absent) - 3} more" * (len(absent) > 3)
            raise PumpflowError(f"the model needs features that are missing: {', '.join(absent[:3])}{more}")
        return readings.with_names(self.names)

    def _scores(self, x: Floats) -> Floats:
        """Each class's log-likelihood, up to a constant in each row."""
        return sum((member(x) for member in self.members), np.zeros((len(x), len(self.classes))))

    def _match(self, x: Floats, holes: NDArray[np.bool_]) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """The rows with their holes filled in, their scores, and whether the holes leave the class open.

        A row is filled in as each class would have it. The scores are averaged over those fillings, each
        weighted by how well the sensors that are present fit its class.
        """
        gappy, undecided = np.any(holes, axis=1), np.asarray(holes.all(axis=1))
        if not gappy.any():
            return x, self._scores(x), undecided
        scores = np.empty((len(x), len(self.classes)))
        scores[~gappy] = self._scores(x[~gappy])
        for part in chunks(gappy.sum(), 2 * len(self.classes) * x.shape[1]):
            rows = np.flatnonzero(gappy)[part]
            fillings, weights = self.ranges.fillings(x[rows], holes[rows])
            chances, likely = np.zeros((*weights.shape, len(self.classes))), weights > _UNLIKELY
            chances[likely] = softmax(self._scores(fillings[likely]))
            scores[rows] = np.log(np.vecmat(weights, chances) + 1e-300)
            best = scores[rows].argmax(axis=1)
            undecided[rows] |= np.vecdot(weights, chances.argmax(axis=2) != best[:, None]) > _MOST_DISSENT
            high, low = fillings[np.arange(len(rows)), [best, best + len(self.classes)]]
            x[rows] = (high + low) / 2
        return x, scores, undecided

    def _judge(self, readings: Dataset, in_words: bool) -> Verdicts:
        x, first = self.inputs(readings.values), readings.starts()
        holes = ~np.isfinite(x)
        x, scores, undecided = self._match(x, holes)
        scores, undecided, holes = readings.pool(scores), undecided[first], holes[first]
        best = scores.argmax(axis=1)
        best_match = np.array(self.classes, object)[best]
        is_fault, blind = best_match != NORMAL, np.asarray(holes.all(axis=1))
        distance, departure = self._locate(readings, x, best)
        health, from_healthy = np.full(len(best), np.nan), None
        if NORMAL in self.classes:
            health, from_healthy = distance.copy(), departure.copy()
            rows = readings.unpool(is_fault)
            normal = np.full(np.count_nonzero(is_fault), self.classes.index(NORMAL))
            health[is_fault], from_healthy[is_fault] = self._locate(readings.take(rows), x[rows], normal)
            health[blind] = np.nan
        if self.inputs.in_decibels:
            # A fault's range is wide, to allow for new loads. It narrows when another class is nearly as close.
            ambiguity = readings.pool(self.ranges.ambiguity(x, readings.unpool(best)))
            distance *= np.where(is_fault, np.maximum(ambiguity / _DISTINCT, 1), 1)

        # In conditions never seen, what looks like a fault may be an error of the model of healthy behaviour.
        unseen = self.inputs.extrapolates(readings.values[first]) & (is_fault | (distance > 1))
        verdict, notes = np.where(distance <= 1, best_match, UNKNOWN), np.full(len(best), "", object)
        if self.proof and from_healthy is not None:
            shifted = is_fault & (distance > 1) & self.ranges.shifted(departure, best, distance)
            verdict[shifted], notes[shifted] = best_match[shifted], "; other sensors are at unfamiliar levels"
            distance[shifted] **= 0.25  # such a shift lowers the confidence only a little
            weak = is_fault & (lead(scores, self.classes.index(NORMAL)) <= self.proof.margin)
            verdict[weak] = np.where(health[weak] <= 1, NORMAL, UNKNOWN)
            notes[weak] = "; too little evidence to name " + best_match[weak]
            rows = np.flatnonzero(is_fault & ~weak)
            sensor = self.lone_sensors(x[rows], self.proof.margin)
            lone = (sensor >= 0) & ~self.proof.alone[sensor]
            verdict[rows[lone]] = UNKNOWN
            notes[rows[lone]] = [f"; healthy but for {self.inputs.names[i]}" for i in sensor[lone]]
        verdict[unseen | undecided] = UNKNOWN

        # The match treats all classes as equally common. The chance that it is right uses their true shares.
        chances = softmax(scores + np.log(self.shares))
        confidence = chances[np.arange(len(best)), best] / np.maximum(distance, 1) ** 2
        if len(self.classes) == 1:
            confidence = 1 / (1 + distance**4)  # with no other class to compare, it is one half at the edge
        confidence[blind] = 0
        blank = np.full(len(best), "", object)
        found = Verdicts(verdict, best_match, confidence, health, blank, blank)
        if not in_words:
            return found

        x, heads, used = readings.pool(x), readings.take(first), np.isin(self.names, self.used)
        evidence = self._evidence(found, x, best, departure, from_healthy, holes) + notes
        evidence[unseen] = "operating conditions outside those of training; " + evidence[unseen]
        for row in np.flatnonzero(holes.any(axis=1)):
            absent = list(compress(self.names, used & ~np.isfinite(heads.values[row])))
            evidence[row] = with_missing("" if blind[row] else evidence[row], absent, undecided[row])
        near = nearest(self.ranges.metric(x), heads, self.examples, self.example_names)
        return replace(found, evidence=evidence, nearest=near)

    def _evidence(
        self,
        found: Verdicts,
        x: Floats,
        best: Integers,
        from_match: Floats,
        from_healthy: Floats | None,
        holes: NDArray[np.bool_],
    ) -> Texts:
        """Each reading's departures in words: from healthy readings, if the model knows any."""
        centres, unknown = self.ranges.centres, found.verdict == UNKNOWN
        if from_healthy is None:
            origin, against = centres.mean(axis=0), np.where(unknown, found.best_match, "the classes' mean")
            departure = np.where(unknown[:, None], from_match, x - origin)
        else:
            origin, against = centres[self.classes.index(NORMAL)], np.full(len(best), "healthy", object)
            departure = from_healthy
        signature = (centres[best] - origin) * (found.verdict == found.best_match)[:, None]
        departure = departure * ~holes  # a value that was filled in is no evidence
        return explain(
            self.inputs, departure, signature, self.ranges.spread, against, found.verdict == NORMAL
        )

    def _locate(self, readings: Dataset, x: Floats, label: Integers) -> tuple[Floats, Floats]:
        """Each reading's distance from the range of its `label`, and its departure."""
        distance, typical = self.ranges.locate(x, readings.unpool(label))
        # Distances are averaged, not windows. Averaged windows would lie closer the longer the recording is.
        mean, departure = readings.pool(distance), readings.pool(x - typical)
        # Averaging must not hide a fault that comes and goes.
        far = distance > _BURST
        share = readings.pool(far.astype(float))
        bursts = (share >= _BURST_SHARE) & (mean <= 1) & (np.array(self.classes, object)[label] == NORMAL)
        if bursts.any():
            mean[bursts] = readings.pool(distance * far)[bursts] / share[bursts] / _BURST
            departure[bursts] = readings.pool((x - typical) * far[:, None])[bursts] / share[bursts, None]
        return mean, departure
