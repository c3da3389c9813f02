"""The cross-validated search for LS-SVM's c and g. The module `lanczos` solves its many systems together."""

from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import differential_evolution
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import InvalidParameterError

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.estimators.fitted import Machines, cascade_scores
from pumpflow.learn.estimators.fitting import (
    EXACT_ROWS,
    POSITIVE,
    Classifier,
    ClassWeight,
    Constraints,
    one_of,
    sample_by_class,
)
from pumpflow.learn.estimators.kernels import Kernel, chunks
from pumpflow.learn.estimators.lanczos import machine_outputs
from pumpflow.learn.estimators.lssvm import LSSVM, class_targets, fit_machines
from pumpflow.settings.steps import KernelName, Multiclass, Search

C_GRID = 2 ** np.arange(-2, 4.5, 0.5)
G_GRID = 2 ** np.arange(-4, 4.5, 0.5)

_FLOAT32_CONDITION = 1e6
_POPULATION, _GENERATIONS = 10, 8


class LSSVMCV(Classifier):
    """An `LSSVM` whose c and g have the best cross-validated accuracy; on ties, the smallest c and the middle g.

    Above 2,000 rows the search runs on a sample by class, and the chosen machine is fitted on all rows.

    Parameters
    ----------
    c, g : the values to try, or one value. By default the engine paper's grid, for features in [0, 1]:
        c = 2⁻²…2⁴ and g = 2⁻⁴…2⁴ in half powers.
    search : "grid"; or "genetic", which goes on between the grid's points by differential evolution.
    cv : a number of folds, a list of (train, test) rows, or a splitter. Without `groups`, each of a number of
        folds is a consecutive run of every class's rows.
    kernel, multiclass, class_weight, random_state : as for `LSSVM`. Class weights also weigh the accuracy.

    Attributes
    ----------
    c_, g_, accuracy_ : the choice, and its accuracy over all held-out rows.
    cs_, gs_ : the grid, in rising order.
    accuracies_ : shape (len(cs_), len(gs_)).
    classes_, fitted_ : as for `LSSVM`.
    """

    fitted_: Machines

    _parameter_constraints: ClassVar[Constraints] = {
        **LSSVM._parameter_constraints,
        "c": [POSITIVE, "array-like", None],
        "g": [POSITIVE, "array-like", None],
        "search": one_of(Search),
        "cv": ["cv_object"],
    }

    def __init__(
        self,
        c: float | Sequence[float] | None = None,
        g: float | Sequence[float] | None = None,
        kernel: KernelName = "rbf",
        multiclass: Multiclass = "cascade",
        class_weight: ClassWeight = None,
        search: Search = "grid",
        cv: int | Iterable[tuple[Any, Any]] = 3,
        random_state: int | None = 0,
    ) -> None:
        self.c = c
        self.g = g
        self.kernel = kernel
        self.multiclass = multiclass
        self.class_weight = class_weight
        self.search = search
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search on `X`, shape (rows, features), and its labels; then fit the best machine.

        Rows with the same entry in `groups`, such as those of one unit, are held out together.
        """
        self._validate_params()
        self.cs_, self.gs_ = _axis(self.c, C_GRID), _axis(self.g, G_GRID)
        for end in (0, -1):
            LSSVM(c=self.cs_[end], g=self.gs_[end])._validate_params()
        rows, codes, weights = self._training_set(X, y)
        rng = check_random_state(self.random_state)
        folds = _Folds(
            rows, codes, weights, _splits(self.cv, rows, codes, groups), self.kernel, self.multiclass, rng
        )

        self.accuracies_ = np.empty((len(self.cs_), len(self.gs_)))
        distinct = self.gs_[:1] if self.kernel == "linear" else self.gs_  # the linear kernel has no g
        self.accuracies_[:] = np.column_stack([folds.accuracies(self.cs_, g) for g in distinct])
        tied_cs, tied_gs = np.nonzero(self.accuracies_ == self.accuracies_.max())
        # The middle of the tied values of g is safest, since accuracy falls just beyond either end.
        i, j = tied_cs[0], median_low(tied_gs[tied_cs == tied_cs[0]])
        c, g, accuracy = self.cs_[i], self.gs_[j], self.accuracies_[i, j]
        if self.search == "genetic":
            c, g, accuracy = self._evolve(folds, c, g, rng)
        self.c_, self.g_, self.accuracy_ = float(c), float(g), float(accuracy)
        kernel = Kernel(self.kernel, self.g_)
        self.fitted_ = fit_machines(rows, codes, self.c_ * weights, kernel, self.multiclass, rng)
        return self

    def _evolve(
        self, folds: "_Folds", c: float, g: float, rng: np.random.RandomState
    ) -> tuple[float, float, float]:
        """A new c, g and their accuracy. The first generation holds the given pair, so none is worse."""

        def accuracy(exponents: Floats) -> float:
            return folds.accuracies(2 ** exponents[:1], 2 ** exponents[1])[0]

        bounds = np.log2([self.cs_[[0, -1]], self.gs_[[0, -1]]])
        population = rng.uniform(bounds[:, 0], bounds[:, 1], size=(_POPULATION, 2))
        population[0] = np.log2([c, g])
        best = differential_evolution(
            lambda exponents: 1e-9 * exponents[0] - accuracy(exponents),  # the smaller c wins a tie
            bounds,
            init=population,
            maxiter=_GENERATIONS,
            tol=0,
            polish=False,
            rng=rng.randint(2**31),
        ).x
        return 2 ** best[0], 2 ** best[1], accuracy(best)


def _axis(given: float | Sequence[float] | None, default: Floats) -> Floats:
    if given is not None and not np.size(given):
        raise InvalidParameterError("The 'c' and 'g' parameters of LSSVMCV must not be empty.")
    return np.unique(np.asarray(default if given is None else given, np.float64))


def _splits(cv: Any, X: Floats, codes: Integers, groups: ArrayLike | None) -> Iterable[tuple[Any, Any]]:
    if not isinstance(cv, int | np.integer):
        return check_cv(cv).split(X, codes, groups)
    if groups is not None:
        return StratifiedGroupKFold(cv).split(X, codes, groups)
    # Rows are not shuffled, because neighbours are near copies. StratifiedKFold would refuse tiny classes.
    fold = np.empty(len(codes), np.intp)
    for code, count in enumerate(np.bincount(codes)):
        fold[codes == code] = np.arange(count) * cv // count if count > 1 else -1
    return ((fold != k, fold == k) for k in range(cv))


class _Folds:
    """Every machine of every fold, on a sample of the rows, ready to be solved for any c and g."""

    def __init__(
        self,
        X: Floats,
        codes: Integers,
        weights: Floats,
        splits: Iterable[tuple[Any, Any]],
        kernel: str,
        multiclass: Multiclass,
        rng: np.random.RandomState,
    ) -> None:
        sample = sample_by_class(codes, EXACT_ROWS, rng)
        masks = np.array([[_mask(rows, len(X))[sample] for rows in split] for split in splits])
        # Rows that the same machines leave out lie together, so that the matrix product can skip them.
        order = np.lexsort([*masks[:, 0], codes[sample]])
        sample, masks = sample[order], masks[..., order]
        self.codes = codes[sample]
        # Each class keeps the share of the weight that it has in all the rows.
        weights = (weights * np.bincount(codes) / np.bincount(self.codes) * len(sample) / len(X))[self.codes]
        targets = class_targets(codes.max() + 1, multiclass)
        self.cascade = len(targets) <= codes.max()
        self.targets = targets[:, self.codes]
        self.train, self.test = masks[:, 0] * weights, masks[:, 1] * weights
        self.kernel = kernel
        self.pairs = Kernel(kernel, 1).pairs(X[sample], X[sample])
        if kernel == "rbf":
            self.pairs = self.pairs.astype(np.float32)
        self.gram = np.empty_like(self.pairs)

    def accuracies(self, cs: Floats, g: float) -> Floats:
        """The weighted share of the held-out rows that come out right, for each of `cs`."""
        machines, rows = self.targets.shape
        if cs.max() * self.train.sum(axis=1).max() > _FLOAT32_CONDITION and self.gram.dtype == np.float32:
            self.gram = np.empty(self.pairs.shape)
        for block in chunks(rows, 16 * rows):  # small enough to stay in the cache from pass to pass
            Kernel(self.kernel, float(g)).of_pairs(self.pairs[block], out=self.gram[block])
        right = np.zeros(len(cs))
        for folds in chunks(len(self.train), 16 * machines * rows):
            weights = self.train[folds, None] * np.abs(self.targets)
            targets = np.broadcast_to(self.targets, weights.shape)
            outputs = machine_outputs(self.gram, weights.reshape(-1, rows), targets.reshape(-1, rows), cs)
            fold, row = np.nonzero(self.test[folds])
            held_out = outputs.reshape(-1, machines, len(cs), rows)[fold, :, :, row].swapaxes(1, 2)
            predicted = (cascade_scores(held_out) if self.cascade else held_out).argmax(axis=-1)
            right += self.test[folds][fold, row] @ (predicted == self.codes[row, None])
        # Rounded, so that the order of a sum cannot break a tie.
        return np.round(right / (self.test.sum() or 1), 12)


def _mask(rows: Any, size: int) -> NDArray[np.bool_]:
    mask = np.zeros(size, bool)
    mask[rows] = True
    return mask
