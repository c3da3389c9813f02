"""Kernel principal component analysis that keeps components by their cumulative contribution."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import KernelPCA
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from pumpflow.arrays import Floats
from pumpflow.learn.estimators.fitted import Projection
from pumpflow.learn.estimators.fitting import (
    COUNT,
    EXACT_ROWS,
    FLOATS,
    LANDMARKS,
    POSITIVE,
    Constraints,
    Nystroem,
    one_of,
)
from pumpflow.learn.estimators.kernels import Kernel, chunks
from pumpflow.settings.steps import KernelName

_MOST_VALUES = 2**26
"""Rows times components that `contribution` may ask for: half a gigabyte, or 67 components of a million rows."""
_ROUNDING = 1e-12


class KPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Kernel PCA (Schölkopf, Smola and Müller, 1997): exact up to 2,000 rows, and on landmarks above.

    Parameters
    ----------
    kernel : "rbf", "linear", "poly" or "sigmoid"
    gamma : the kernel's parameter. By default one over the features' summed variances.
    contribution : the share of the whole spectrum that the kept components must reach.
    n_components : how many to keep instead. Rows that span fewer give fewer.
    random_state : seeds the choice of landmarks.

    Attributes
    ----------
    contributions_ : each component's share of the spectrum, kept or not, the largest first.
    n_components_ : how many were kept.
    fitted_ : the `Projection` that transforms.

    Examples
    --------
    >>> KPCA(kernel="linear").fit_transform([[0, 0], [1, 1], [3, 3]]).shape
    (3, 1)
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "kernel": one_of(KernelName),
        "gamma": [POSITIVE, None],
        "contribution": [Interval(Real, 0, 1, closed="right")],
        "n_components": [COUNT, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        kernel: KernelName = "rbf",
        gamma: float | None = None,
        contribution: float = 0.98,
        n_components: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.contribution = contribution
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the components of `X`, shape (rows, features)."""
        self._validate_params()
        rows = validate_data(self, X, dtype=FLOATS)
        kernel = Kernel(self.kernel, float(self.gamma or 1 / (_total_variance(rows) or 1)))
        exact = len(rows) <= EXACT_ROWS
        chosen = (
            slice(None) if exact else check_random_state(self.random_state).permutation(len(rows))[:LANDMARKS]
        )
        landmarks = rows[chosen].astype(np.float64)
        # KernelPCA refuses the sigmoid's negative eigenvalues, which the landmarks' basis leaves out.
        if exact and self.kernel != "sigmoid":
            values, weights, mean = _exact(kernel, landmarks)
        else:
            features = Nystroem.on(kernel, landmarks)
            values, weights, mean = _on_landmarks(features, rows)
            landmarks = features.landmarks

        if len(values):
            self.contributions_ = values / values.sum()
        else:  # All rows are alike: one component, always zero, keeps later steps working.
            self.contributions_, weights = np.ones(1), np.zeros((len(landmarks), 1))
        enough = int(np.searchsorted(self.contributions_.cumsum(), self.contribution - _ROUNDING)) + 1
        wanted = self.n_components or min(enough, max(_MOST_VALUES // len(rows), 1))
        self.n_components_ = self._n_features_out = min(wanted, len(self.contributions_))
        weights = weights[:, : self.n_components_].copy()
        self.fitted_ = Projection(kernel, landmarks, weights, -mean @ weights)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The rows' components, shape (rows, n_components_)."""
        check_is_fitted(self)
        return self.fitted_.transform(validate_data(self, X, dtype=FLOATS, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _total_variance(X: Floats) -> float:
    # Taken about the first row, so that a constant column's variance is exactly zero.
    mean, square = np.zeros(X.shape[1]), 0.0
    for rows in chunks(*X.shape):
        deviations = X[rows] - X[0].astype(np.float64)
        mean += deviations.sum(axis=0) / len(X)
        square += np.vdot(deviations, deviations) / len(X)
    return float(square - mean @ mean)


def _exact(kernel: Kernel, X: Floats) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues above rounding, the largest first; each one's weights; and the rows' mean kernel."""
    gram = kernel(X, X)
    mean = gram.mean(axis=0)
    # Lifting the spectrum keeps rounding from making an eigenvalue negative, which KernelPCA refuses.
    trace = gram.trace()
    lift = 1e-6 * trace
    gram[np.diag_indices_from(gram)] += lift
    pca = KernelPCA(kernel="precomputed", eigen_solver="dense", copy_X=False).fit(gram)
    real = pca.eigenvalues_ > lift + _ROUNDING * trace
    values = pca.eigenvalues_[real] - lift
    weights = pca.eigenvectors_[:, real] / np.sqrt(values)
    # Weights that sum to zero centre each new row's kernel as they are applied.
    return values, weights - weights.mean(axis=0), mean


def _on_landmarks(features: Nystroem, X: Floats) -> tuple[Floats, Floats, Floats]:
    """As `_exact`, by linear PCA of the landmarks' features."""
    first, second = features.sums(X, np.arange(len(X)))
    values, vectors = np.linalg.eigh(features.scatter(len(X), first, second))
    mean = features.centre + first / len(X)
    total = values.sum() + len(X) * np.sum((mean @ features.basis) ** 2)  # the kernel's trace, as above
    real = np.flatnonzero(values > _ROUNDING * total)[::-1]
    return values[real], features.basis @ vectors[:, real], mean
