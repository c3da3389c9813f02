"""Learning vector quantisation (LVQ): a few prototypes a class, and the nearest one decides."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.estimators.fitted import Prototypes
from pumpflow.learn.estimators.fitting import (
    COUNT,
    Classifier,
    ClassWeight,
    Constraints,
    compiled,
    k_means,
    one_of,
)
from pumpflow.settings.steps import Rule

_RATE = 0.03
_WINDOW = 0.3
"""The relative width of the band around a border in which LVQ2 and LVQ2.1 learn."""
_STEPS = {"lvq1": 200, "lvq2": 200, "lvq2.1": 50}
"""The steps for each prototype. LVQ2.1 drives prototypes apart without end, so it is stopped early."""


class LVQ(Classifier):
    """LVQ (Kohonen, 1995), started from each class's k-means. Training time hardly grows with the rows.

    Parameters
    ----------
    rule : "lvq1", or "lvq2" or "lvq2.1". Those two only refine borders, so they follow a run of LVQ1.
    prototypes : how many a class. A class with fewer distinct rows has one for each.
    class_weight : "balanced" presents every class equally often; or a weight for each class.
    random_state : seeds k-means and the order of the rows.

    Attributes
    ----------
    classes_ : the labels, sorted.
    fitted_ : the `Prototypes` that predict.

    Examples
    --------
    >>> LVQ().fit([[0.0], [0.1], [1.0]], ["low", "low", "top"]).predict([[0.8]]).tolist()
    ['top']
    """

    fitted_: Prototypes

    _parameter_constraints: ClassVar[Constraints] = {
        **Classifier._parameter_constraints,
        "rule": one_of(Rule),
        "prototypes": [COUNT],
    }

    def __init__(
        self,
        rule: Rule = "lvq2",
        prototypes: int = 4,
        class_weight: ClassWeight = None,
        random_state: int | None = 0,
    ) -> None:
        self.rule = rule
        self.prototypes = prototypes
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Place the prototypes among `X`, shape (rows, features), by its labels."""
        self._validate_params()
        rows, codes, weights = self._training_set(X, y)
        rng = check_random_state(self.random_state)
        chances = weights[codes] / weights[codes].sum()
        # A class with very little weight is seldom presented, so it gets fewer prototypes.
        turns = np.bincount(codes, chances) * _STEPS["lvq1"] * self.prototypes * len(weights)
        counts = np.clip(turns, 1, self.prototypes).astype(int)
        starts = [k_means(rows, codes == code, count, rng) for code, count in enumerate(counts)]
        points = np.vstack(starts)
        owners = np.repeat(np.arange(len(starts)), [len(start) for start in starts])
        self.fitted_ = Prototypes(points, owners)
        for rule in dict.fromkeys(["lvq1", self.rule]):
            shown = rng.choice(len(rows), _STEPS[rule] * len(points), p=chances)
            self.fitted_ = _refined(
                self.fitted_, np.ascontiguousarray(rows[shown], np.float64), codes[shown], rule
            )
        return self


def _refined(start: Prototypes, X: Floats, codes: Integers, rule: str) -> Prototypes:
    """The prototypes after a run of the rule, unless that made them worse.

    Where classes overlap, most steps push, and the prototypes run away from the data.
    """
    moved = Prototypes(start.points.copy(), start.owners)
    learn(moved.points, moved.owners, X, codes, np.linspace(_RATE, 0, len(X), endpoint=False), rule)
    return max(moved, start, key=lambda prototypes: (prototypes.scores(X).argmax(axis=1) == codes).sum())


def learn(points: Floats, owners: Integers, X: Floats, codes: Integers, rates: Floats, rule: str) -> None:
    """Move `points` in place, a step for each row of `X` at its own rate."""
    _learn(points, owners, X, codes, rates, rule != "lvq1", rule == "lvq2.1")


@compiled
def _learn(
    points: Floats,
    owners: Integers,
    X: Floats,
    codes: Integers,
    rates: Floats,
    borders: bool,
    when_right: bool,
) -> None:
    least_ratio = ((1 - _WINDOW) / (1 + _WINDOW)) ** 2  # of squared distances
    for step in range(len(X)):
        first = second = 0
        nearest = runner_up = np.inf
        for point in range(len(points)):
            distance = 0.0
            for i in range(X.shape[1]):
                distance += (X[step, i] - points[point, i]) ** 2
            if distance < nearest:
                first, second, nearest, runner_up = point, first, distance, nearest
            elif distance < runner_up:
                second, runner_up = point, distance

        first_right, second_right = owners[first] == codes[step], owners[second] == codes[step]
        on_border = first_right != second_right and nearest > least_ratio * runner_up
        if borders and not (on_border and (second_right or when_right)):
            continue
        pull = rates[step] if first_right else -rates[step]
        for i in range(X.shape[1]):
            points[first, i] += pull * (X[step, i] - points[first, i])
            if borders:
                points[second, i] -= pull * (X[step, i] - points[second, i])
