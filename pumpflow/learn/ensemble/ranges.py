"""The region that each class is known to occupy, and how far outside a row lies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.ensemble.metric import Metric
from pumpflow.learn.estimators.fitted import softmax
from pumpflow.learn.estimators.kernels import squared_distances
from pumpflow.learn.holes import complete

_ODD = 2.5
"""A sensor is odd if it lies this many standard deviations from what the other sensors imply."""
_FURTHEST_SHIFT = 5
"""A row that lies more than this many times as far out as its class's limit is never merely shifted."""
_LEAST_GAP = 6
"""A shift is only excused for a class that lies this many standard deviations from every other class."""
_MOST_DRIFT = 0.35
"""The share of the gap to another class by which a shift may move a row, towards it or away from it."""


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
    """The distance is the RMS departure of all inputs, or the largest departure over this, if that is more."""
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
        """Each row as each class might fill its holes, (rows, 2 × classes, inputs), and each filling's chance.

        Every class gives a high filling and then a low one, since a fault may show as scatter in the sensor
        that is missing. The chances come from the other inputs, with all classes taken as equally common.
        """
        precision, centres, counts = self.metric.precision, self.centres, np.diff(self.starts)
        residuals = complete(x[:, None] - centres, holes, precision)
        chances = softmax(-0.5 * np.vecdot(residuals @ precision, residuals))
        unexplained = (self.points - centres.repeat(counts, axis=0)) @ precision / precision.diagonal()
        scatter = holes[:, None] * np.sqrt(
            np.add.reduceat(unexplained**2, self.starts[:-1]) / counts[:, None]
        )
        likeliest = residuals + centres
        return np.hstack([likeliest + scatter, likeliest - scatter]), np.tile(chances / 2, 2)

    def mend(self, x: Floats, owner: int) -> tuple[Integers, Floats]:
        """Each row's oddest input for the class, or -1; and the row with what the others imply in its place."""
        precision, rows = self.metric.precision, np.arange(len(x))
        pull = (x - self.locate(x, np.full(len(x), owner))[1]) @ precision
        oddness = np.abs(pull) / np.sqrt(precision.diagonal())
        oddest, mended = oddness.argmax(axis=1), x.copy()
        mended[rows, oddest] -= pull[rows, oddest] / precision.diagonal()[oddest]
        return np.where(oddness[rows, oddest] > _ODD, oddest, -1), mended

    def shifted(self, departure: Floats, owner: Integers, distance: Floats) -> NDArray[np.bool_]:
        """Which rows have left their class only in directions that do not tell the classes apart."""
        centres = self.metric(self.centres)
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2) ** 2
        np.fill_diagonal(gaps, np.inf)
        along = self.metric(departure) @ (centres - centres[0]).T
        drift = np.abs(along - np.take_along_axis(along, owner[:, None], axis=1)) / np.maximum(
            gaps[owner], 1e-12
        )
        distinct = (gaps.min(axis=1) >= _LEAST_GAP**2)[owner]
        return distinct & (drift.max(axis=1) <= _MOST_DRIFT) & (distance <= _FURTHEST_SHIFT)

    def ambiguity(self, x: Floats, owner: Integers) -> Floats:
        """Each row's distance from its class, divided by its distance from the nearest other class."""
        squares = squared_distances(self.metric(x), self.metric(self.points))
        squares = np.maximum(np.minimum.reduceat(squares, self.starts[:-1], axis=1), 1e-12)
        own = np.arange(len(self.owners)) == owner[:, None]
        return np.sqrt(squares[own] / squares.min(axis=1, where=~own, initial=np.inf))
