"""What the estimators share while they fit: a classifier's interface, sampling, k-means and landmarks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, get_args

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.estimators.fitted import Machines, Prototypes
from pumpflow.learn.estimators.kernels import Kernel, chunks

ClassWeight = Literal["balanced"] | dict[Any, float] | None

Constraints = dict[str, list[Any]]
POSITIVE = Interval(Real, 0, None, closed="neither")
COUNT = Interval(Integral, 1, None, closed="left")

FLOATS = (np.float64, np.float32)
EXACT_ROWS = 2000
"""The most rows whose whole kernel matrix is used."""
LANDMARKS = 1000
"""The rows that stand in for a larger training set."""

_KMEANS_ROWS = 2000
_LEAST_EIGENVALUE = 1e-9
"""As a share of the largest. The scatter matrix squares the kernel, so smaller ones hold only rounding error."""


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier that predicts through its `fitted_`."""

    _parameter_constraints: ClassVar[Constraints] = {
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "random_state": ["random_state"],
    }
    class_weight: ClassWeight
    fitted_: Machines | Prototypes

    def decision_function(self, X: ArrayLike) -> Floats:
        """Shape (rows, classes); for two classes (rows,), positive for the second."""
        scores = self._scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the largest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.fitted_.scores(validate_data(self, X, dtype=FLOATS, reset=False))

    def _training_set(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Integers, Floats]:
        """The rows, each row's place in `classes_`, and each class's weight."""
        rows, labels = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return rows, codes, compute_class_weight(self.class_weight, classes=self.classes_, y=labels)


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    """The function compiled by numba, and kept on disk if there is anywhere to write."""
    jit = partial(njit, nogil=True, fastmath={"reassoc", "contract"})
    try:
        return jit(cache=True)(function)
    except RuntimeError:
        return jit()(function)


def one_of(literal: Any) -> list[StrOptions]:
    """scikit-learn's constraint for a parameter whose values are those of a `Literal`."""
    return [StrOptions(set(get_args(literal)))]


def sample_by_class(codes: Integers, size: int, rng: np.random.RandomState) -> Integers:
    """At most `size` rows, in order, but one or more of every class. The largest classes give up rows first."""
    members = sorted((np.flatnonzero(codes == code) for code in np.unique(codes)), key=len)
    taken = []
    for done, rows in enumerate(members):
        taken.append(rng.permutation(rows)[: max(size // (len(members) - done), 1)])
        size -= len(taken[-1])
    return np.sort(np.concatenate(taken))


def k_means(X: Floats, among: NDArray[np.bool_], count: int, rng: np.random.RandomState) -> Floats:
    """The centres of a sample of the rows `among`; fewer than `count` if fewer rows are distinct."""
    sample = X[rng.permutation(np.flatnonzero(among))[:_KMEANS_ROWS]].astype(np.float64)
    distinct = np.unique(sample, axis=0)
    if len(distinct) <= count:
        return distinct
    return KMeans(count, n_init=1, random_state=rng).fit(sample).cluster_centers_


@dataclass(frozen=True)
class Nystroem:
    """Features φ(x) = k(x, landmarks) · basis, whose inner products approximate the kernel.

    Of an indefinite kernel they keep the positive part. See Williams and Seeger (2001).
    """

    kernel: Kernel
    landmarks: Floats
    basis: Floats
    centre: Floats
    """The landmarks' mean kernel. Sums are taken about it, so that little cancels in a scatter matrix."""

    @classmethod
    def on(cls, kernel: Kernel, landmarks: Floats) -> "Nystroem":
        """On the given landmarks; for the linear kernel, on the axes, which is exact and quicker."""
        if kernel.name == "linear" and landmarks.shape[1] <= len(landmarks):
            axes = np.eye(landmarks.shape[1])
            return cls(kernel, axes, axes, landmarks.mean(axis=0))
        gram = kernel(landmarks, landmarks)
        values, vectors = np.linalg.eigh(gram)
        kept = values > _LEAST_EIGENVALUE * np.abs(values).max()
        return cls(kernel, landmarks, vectors[:, kept] / np.sqrt(values[kept]), gram.mean(axis=0))

    def sums(self, X: Floats, rows: Integers) -> tuple[Floats, Floats]:
        """Σ d and Σ d dᵀ over the rows, a chunk at a time, where d = k(x, landmarks) − centre."""
        first, second = np.zeros(len(self.centre)), np.zeros((len(self.centre),) * 2)
        for chunk in chunks(len(rows), max(self.landmarks.shape)):
            deviations = self.kernel(X[rows[chunk]], self.landmarks)
            deviations -= self.centre
            first += deviations.sum(axis=0)
            second += deviations.T @ deviations
        return first, second

    def scatter(self, count: float, first: Floats, second: Floats) -> Floats:
        """The scatter matrix of φ about its mean, from the `sums` of `count` rows."""
        return self.basis.T @ (second - np.outer(first, first) / count) @ self.basis
