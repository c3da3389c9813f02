"""The least-squares support vector machine (LS-SVM).

A machine minimises ½|w|² + ½ c Σᵢ vᵢ (yᵢ − w·φ(xᵢ) − b)² for targets y = ±1 and row weights v. That is the
engine paper's equation 10, as yᵢ² = 1. Its optimality conditions are one linear system,

    (K + diag(1 / cv)) α + b = y,    Σ α = 0,

and the machine is f(x) = Σᵢ αᵢ k(x, xᵢ) + b.
"""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cholesky, solve_triangular
from sklearn.utils import check_random_state

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.estimators.fitted import Machines, Projection
from pumpflow.learn.estimators.fitting import (
    EXACT_ROWS,
    LANDMARKS,
    POSITIVE,
    Classifier,
    ClassWeight,
    Constraints,
    Nystroem,
    one_of,
    sample_by_class,
)
from pumpflow.learn.estimators.kernels import Kernel
from pumpflow.settings.steps import KernelName, Multiclass

LEAST_RIDGE = 1e-14
"""As a share of the matrix's trace. A smaller ridge would round away, and duplicate rows would be singular."""


class LSSVM(Classifier):
    """LS-SVM (Suykens and Vandewalle, 1999): exact up to 2,000 rows, and on landmarks above.

    Parameters
    ----------
    c : the penalty on errors.
    g : the kernel's parameter. The defaults of both are the engine paper's, for features in [0, 1].
    kernel : "rbf", "linear", "poly" or "sigmoid"
    multiclass : "cascade" splits off one class after another, in the order of `classes_`;
        "ovr" sets each class against all the rest.
    class_weight : "balanced" makes every class count alike; or a weight for each class.
    random_state : seeds the choice of landmarks.

    Attributes
    ----------
    classes_ : the labels, sorted.
    fitted_ : the `Machines` that predict.

    Examples
    --------
    >>> LSSVM().fit([[0.0], [0.5], [1.0]], ["low", "mid", "top"]).predict([[0.1]]).tolist()
    ['low']
    """

    fitted_: Machines

    _parameter_constraints: ClassVar[Constraints] = {
        **Classifier._parameter_constraints,
        "c": [POSITIVE],
        "g": [POSITIVE],
        "kernel": one_of(KernelName),
        "multiclass": one_of(Multiclass),
    }

    def __init__(
        self,
        c: float = 2.0,
        g: float = 1.0,
        kernel: KernelName = "rbf",
        multiclass: Multiclass = "cascade",
        class_weight: ClassWeight = None,
        random_state: int | None = 0,
    ) -> None:
        self.c = c
        self.g = g
        self.kernel = kernel
        self.multiclass = multiclass
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve for the machines of `X`, shape (rows, features), and its labels."""
        self._validate_params()
        rows, codes, weights = self._training_set(X, y)
        kernel, rng = Kernel(self.kernel, float(self.g)), check_random_state(self.random_state)
        self.fitted_ = fit_machines(rows, codes, self.c * weights, kernel, self.multiclass, rng)
        return self


def class_targets(classes: int, multiclass: Multiclass) -> Floats:
    """Shape (machines, classes): +1 for a machine's own class, −1 for a rival, 0 for a class it never sees."""
    targets = 2 * np.eye(classes) - 1
    return np.triu(targets)[:-1] if multiclass == "cascade" and classes > 1 else targets


def fit_machines(
    X: Floats,
    codes: Integers,
    penalties: Floats,
    kernel: Kernel,
    multiclass: Multiclass,
    rng: np.random.RandomState,
) -> Machines:
    """The machines for rows of the classes `codes`, with each class's penalty on errors."""
    targets = class_targets(len(penalties), multiclass)
    by_axes = kernel.name == "linear" and X.shape[1] <= min(len(X), LANDMARKS) // 2
    if len(X) <= EXACT_ROWS and not by_axes:
        # With the last class first, the rows that a machine of the cascade sees are a leading block.
        order = np.argsort(-codes, kind="stable")
        outputs = _exact(
            kernel, X[order].astype(np.float64), targets[:, codes[order]], penalties[codes[order]]
        )
    else:
        landmarks = X[sample_by_class(codes, LANDMARKS, rng)].astype(np.float64)
        outputs = _on_landmarks(Nystroem.on(kernel, landmarks), X, codes, targets, penalties)
    return Machines(outputs, cascade=len(targets) < len(penalties))


def _exact(kernel: Kernel, X: Floats, targets: Floats, penalties: Floats) -> Projection:
    """The machines for targets of shape (machines, rows), whose zeros all come last."""
    system = kernel(X, X).T  # symmetric, and now in LAPACK's order
    least = LEAST_RIDGE * len(X) * np.abs(system.diagonal()).max()
    system[np.diag_indices_from(system)] += np.maximum(1 / np.maximum(penalties, 1e-100), least)
    sides = np.vstack([targets, np.abs(targets)]).T
    if kernel.name == "sigmoid":  # indefinite, so it has no Cholesky factor
        solved, sizes = np.zeros_like(sides), np.count_nonzero(sides, axis=0)
        for size in np.unique(sizes):
            solved[:size, sizes == size] = np.linalg.solve(system[:size, :size], sides[:size, sizes == size])
    else:
        # A leading block's factor is the factor's leading block, so one factor serves every machine.
        factor = cholesky(system, lower=True, overwrite_a=True)
        halfway = solve_triangular(factor, sides, lower=True, check_finite=False) * (sides != 0)
        solved = solve_triangular(factor, halfway, lower=True, trans="T", check_finite=False)
    for_targets, for_ones = np.hsplit(solved, 2)
    bias = for_targets.sum(axis=0) / for_ones.sum(axis=0)
    return Projection(kernel, X, for_targets - bias * for_ones, bias)


def _on_landmarks(
    features: Nystroem, X: Floats, codes: Integers, targets: Floats, penalties: Floats
) -> Projection:
    """The machines for targets of shape (machines, classes), by ridge regression on the landmarks' features."""
    counts = np.zeros(len(penalties))
    firsts = np.zeros((len(penalties), len(features.centre)))
    second = np.zeros((len(features.centre),) * 2)
    weights, bias = np.empty((len(features.centre), len(targets))), np.empty(len(targets))
    # Read backwards, each machine of a cascade adds a class to the last one's, so each row is summed once.
    sizes, summed = np.count_nonzero(targets, axis=1), 0
    for size in np.unique(sizes):
        for code in range(len(penalties) - size, len(penalties) - summed):
            rows = np.flatnonzero(codes == code)
            sums = features.sums(X, rows)
            counts[code], firsts[code] = penalties[code] * len(rows), penalties[code] * sums[0]
            second += penalties[code] * sums[1]
        machines, summed = sizes == size, size
        count, first = counts.sum(), firsts.sum(axis=0)
        mean_target = targets[machines] @ counts / count
        system = features.scatter(count, first, second)
        system[np.diag_indices_from(system)] += max(1, LEAST_RIDGE * system.trace())
        covariance = features.basis.T @ (firsts.T @ (targets[machines].T - mean_target))
        weights[:, machines] = features.basis @ np.linalg.solve(system, covariance)
        bias[machines] = mean_target - (features.centre + first / count) @ weights[:, machines]
    return Projection(features.kernel, features.landmarks, weights, bias)
