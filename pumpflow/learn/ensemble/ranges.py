"""The region that each class is known to occupy, and how far outside a row lies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.ensemble.metric import Metric
from pumpflow.learn.estimators.kernels import squared_distances
from pumpflow.learn.holes import complete


@dataclass(frozen=True)
class Ranges:
    """A few typical points for each class (its owner), and how far from them its readings reach."""

    owners: tuple[str, ...]
    points: Floats
    """Shape (points, inputs), by owner."""
    starts: Integers
    """Each owner's first point, and one past the last."""
    metric: Metric
    spread: Floats
    """Each input's standard deviation about the points."""
    peak: float
    """A departure in one input alone counts as that of all inputs by this many times less."""
    limits: Floats
    """For each owner, the distance at the edge of its range."""

    @property
    def centres(self) -> Floats:
        """The mean of each owner's points."""
        return np.add.reduceat(self.points, self.starts[:-1]) / np.diff(self.starts)[:, None]

    def locate(self, x: Floats, owner: Integers) -> tuple[Floats, Floats]:
        """Each row's distance from its owner's nearest point, 1 at the edge of the range; and that point."""
        nearest, white = np.empty_like(x), self.metric(x)
        for one in np.unique(owner):
            rows, points = owner == one, self.points[self.starts[one] : self.starts[one + 1]]
            nearest[rows] = points[squared_distances(white[rows], self.metric(points)).argmin(axis=1)]
        departure = np.abs(self.metric(x - nearest))
        distance = np.maximum(np.sqrt(np.mean(departure**2, axis=1)), departure.max(axis=1) / self.peak)
        return distance / self.limits[owner], nearest

    def fillings(self, x: Floats, holes: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Each row as each class would fill its holes, (rows, classes, inputs), and the chance of each class.

        The chances come from the inputs that are present, with all classes taken as equally common.
        """
        whitening = self.metric(np.eye(x.shape[1]))
        residuals = complete(x[:, None] - self.centres, holes, whitening @ whitening.T)
        return residuals + self.centres, softmax(-0.5 * np.sum((residuals @ whitening) ** 2, axis=2))

    def ambiguity(self, x: Floats, owner: Integers) -> Floats:
        """Each row's distance from its owner over that from the nearest other owner."""
        squares = squared_distances(self.metric(x), self.metric(self.points))
        squares = np.maximum(np.minimum.reduceat(squares, self.starts[:-1], axis=1), 1e-12)
        own = np.arange(len(self.owners)) == owner[:, None]
        return np.sqrt(squares[own] / squares.min(axis=1, where=~own, initial=np.inf))


def softmax(scores: Floats) -> Floats:
    """Each row's log-likelihoods as probabilities. SciPy has this too, but a verdict must not load SciPy."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
