"""What the estimators learn, and all prediction from it.

These hold only arrays, numbers and text, and need only NumPy: a stored model gives its verdict without
loading scikit-learn or numba. Working memory does not grow with the number of rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats
from pumpflow.learn.estimators.kernels import Kernel, chunks, squared_distances

_LEAST_CHANCE = 1e-2


@dataclass(frozen=True)
class Projection:
    """x ↦ Σᵢ weightsᵢ k(x, landmarkᵢ) + offset, the form of both KPCA's components and LS-SVM's machines."""

    kernel: Kernel
    landmarks: Floats
    """Shape (landmarks, features)."""
    weights: Floats
    """Shape (landmarks, outputs)."""
    offset: Floats
    """Shape (outputs,)."""

    def transform(self, X: Floats) -> Floats:
        """Shape (rows, outputs); float32 for float32 rows, though always computed in float64."""
        result = np.empty((len(X), len(self.offset)), np.result_type(X, np.float32))
        for rows in chunks(len(X), max(self.landmarks.shape)):
            result[rows] = self.kernel(X[rows], self.landmarks) @ self.weights + self.offset
        return result


@dataclass(frozen=True)
class Prototypes:
    """LVQ's prototypes."""

    points: Floats
    """Shape (prototypes, features)."""
    owners: NDArray[np.integer]
    """Each prototype's class, in rising order. Every class has one or more."""

    def scores(self, X: Floats) -> Floats:
        """Shape (rows, classes): minus the squared distance to each class's nearest prototype."""
        _, firsts = np.unique(self.owners, return_index=True)
        result = np.empty((len(X), len(firsts)))
        for rows in chunks(len(X), max(self.points.shape)):
            result[rows] = -np.minimum.reduceat(squared_distances(X[rows], self.points), firsts, axis=1)
        return result


@dataclass(frozen=True)
class Machines:
    """LS-SVM's two-class machines. Machine k answers near +1 for class k, and near −1 for its rivals."""

    outputs: Projection
    cascade: bool
    """Whether a machine's rivals are only the later classes, so that the last class needs no machine."""

    def scores(self, X: Floats) -> Floats:
        """Shape (rows, classes); the largest in a row is the prediction."""
        outputs = self.outputs.transform(X)
        return cascade_scores(outputs) if self.cascade else outputs


@dataclass(frozen=True)
class Gaussians:
    """A Gaussian for each class, with its own scatter (quadratic discriminant analysis)."""

    centres: Floats
    """Shape (classes, features)."""
    whitenings: Floats
    """Shape (classes, features, features). Each maps its class's scatter to the identity."""
    log_densities: Floats
    """Each class's at its centre."""

    def scores(self, X: Floats) -> Floats:
        """Shape (rows, classes): the logarithm of each class's chance, bounded below.

        Real tails are heavier than a Gaussian's, so without the bound this would outvote any other member.
        """
        result = np.empty((len(X), len(self.centres)))
        for rows in chunks(len(X), self.centres.size):
            white = (X[rows] - self.centres[:, None]) @ self.whitenings
            result[rows] = self.log_densities - np.vecdot(white, white).T / 2
        return np.log(softmax(result) + _LEAST_CHANCE)


def softmax(scores: Floats) -> Floats:
    """Each row's log-likelihoods as probabilities. SciPy has this too, but a verdict must not load SciPy."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def cascade_scores(outputs: Floats) -> Floats:
    """Each class's margin, (..., classes), from the machines' outputs, (..., classes − 1).

    A class wins when every earlier machine refuses the row and its own accepts it. Its score is the
    narrowest of those margins, so the winner's alone is positive.
    """
    refused = np.minimum.accumulate(-outputs, axis=-1)
    between = np.minimum(outputs[..., 1:], refused[..., :-1])
    return np.concatenate([outputs[..., :1], between, refused[..., -1:]], axis=-1)
