"""What a missing sensor would most likely have read, given the other sensors of its row."""

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats
from pumpflow.learn.estimators.kernels import chunks


def complete(residuals: Floats, holes: NDArray[np.bool_], precision: Floats) -> Floats:
    """The residuals with each hole set to its conditional mean under a zero-mean Gaussian.

    `residuals` has the shape (rows, candidates, sensors), so that one call can try several means for a row.
    `holes` has the shape (rows, sensors), and `precision` is the inverse of the covariance.
    """
    filled = np.where(holes[:, None], 0.0, residuals)
    counts = holes.sum(axis=1)
    # Rows with equally many holes have systems of one size, which NumPy solves in one call.
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for part in chunks(len(alike), count * len(precision)):
            rows = alike[part]
            missing = np.nonzero(holes[rows])[1].reshape(-1, count)
            pull = precision[missing] @ filled[rows].swapaxes(1, 2)
            system = precision[missing[:, :, None], missing[:, None]]
            filled[rows[:, None], :, missing] = -np.linalg.solve(system, pull)
    return filled
