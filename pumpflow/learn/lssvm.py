"""The least-squares support vector machine (LS-SVM).

A machine minimises ½|w|² + ½ c Σᵢ vᵢ (yᵢ − w·φ(xᵢ) − b)² for targets y = ±1 and row weights v. That is the
engine paper's equation 10, as yᵢ² = 1. Its optimality conditions are one linear system,

    (K + diag(1 / cv)) α + b = y,    Σ α = 0,

and the machine is f(x) = Σᵢ αᵢ k(x, xᵢ) + b.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from pumpflow.learn.fitted import Machines, Projection
from pumpflow.learn.fitting import (
    EXACT_ROWS,
    LANDMARKS,
    Classifier,
    ClassWeight,
    Indices,
    Nystroem,
    check_parameters,
    sample_by_class,
)
from pumpflow.learn.kernels import Floats, Kernel
from pumpflow.settings.steps import KernelName, LSSVMOptions, Multiclass

_LEAST_RIDGE = 1e-13
"""Against the matrix's largest entry. Less would round away, and leave duplicate rows singular."""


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
        check_parameters(self, LSSVMOptions)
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
    codes: Indices,
    penalties: Floats,
    kernel: Kernel,
    multiclass: Multiclass,
    rng: np.random.RandomState,
) -> Machines:
    """The machines for rows of the classes `codes`, with each class's penalty on errors."""
    targets = class_targets(len(penalties), multiclass)
    cascade = len(targets) < len(penalties)
    # Machines that see the same rows share one factorisation.
    groups = np.split(targets, len(targets) if cascade else 1)
    if len(X) <= EXACT_ROWS:
        landmarks = X.astype(np.float64)
        gram = kernel(landmarks, landmarks)
        solved = [_exact(gram, group[:, codes], penalties[codes]) for group in groups]
    else:
        landmarks = X[sample_by_class(codes, LANDMARKS, rng)].astype(np.float64)
        solved = _on_landmarks(Nystroem.on(kernel, landmarks), X, codes, groups, penalties)
    solution = np.hstack(solved)
    return Machines(Projection(kernel, landmarks, solution[:-1], solution[-1]), cascade)


def _exact(gram: Floats, targets: Floats, penalties: Floats) -> Floats:
    """α above b, shape (rows + 1, machines), for targets of shape (machines, rows)."""
    seen = np.flatnonzero(targets[0] * penalties)
    system = np.pad(gram[np.ix_(seen, seen)], (0, 1), constant_values=1)
    ridge = np.maximum(1 / penalties[seen], _LEAST_RIDGE * np.abs(gram.diagonal()).max())
    system[np.diag_indices_from(system)] += np.append(ridge, -1)
    solution = np.zeros((len(gram) + 1, len(targets)))
    solution[np.append(seen, -1)] = np.linalg.solve(system, np.pad(targets.T[seen], ((0, 1), (0, 0))))
    return solution


def _on_landmarks(
    features: Nystroem, X: Floats, codes: Indices, groups: list[Floats], penalties: Floats
) -> list[Floats]:
    """As `_exact` for each group of machines, by ridge regression on the landmarks' features."""
    counts = np.zeros(len(penalties))
    firsts = np.zeros((len(penalties), len(features.centre)))
    second = np.zeros((len(features.centre),) * 2)
    solved = []
    # Read backwards, each machine of a cascade adds a class to the last one's, so each row is summed once.
    for targets in reversed(groups):
        for code in np.flatnonzero((targets[0] != 0) & (counts == 0)):
            rows = np.flatnonzero(codes == code)
            sums = features.sums(X, rows)
            counts[code], firsts[code] = penalties[code] * len(rows), penalties[code] * sums[0]
            second += penalties[code] * sums[1]
        count, first = counts.sum(), firsts.sum(axis=0)
        mean_target = targets @ counts / count
        system = features.scatter(count, first, second)
        system[np.diag_indices_from(system)] += max(1, _LEAST_RIDGE * system.max(initial=0))
        covariance = features.basis.T @ (firsts.T @ (targets.T - mean_target))
        weights = features.basis @ np.linalg.solve(system, covariance)
        solved.append(np.vstack([weights, mean_target - (features.centre + first / count) @ weights]))
    return solved[::-1]
