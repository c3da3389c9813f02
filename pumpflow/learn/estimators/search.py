"""The cross-validated search for LS-SVM's c and g.

Nothing is factorised. With s the square roots of the rows' weights, S = diag(s), and P the projection that
removes s, a machine's system (see `lssvm`) becomes

    (P S K S P + I / c) u = P S y,    α = S u.

A row that a fold holds out, or that a machine of the cascade never sees, just has no weight. So all folds and
machines share one kernel matrix, and take their Lanczos steps in one matrix product. c only shifts the
matrix, so one Lanczos basis serves every c. And each product K S v already covers the held-out rows, so their
outputs cost nothing more.
"""

from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import differential_evolution
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.estimators.fitted import Machines, cascade_scores
from pumpflow.learn.estimators.fitting import EXACT_ROWS, Classifier, ClassWeight, compiled, sample_by_class
from pumpflow.learn.estimators.kernels import Kernel, chunks
from pumpflow.learn.estimators.lssvm import LEAST_RIDGE, class_targets, fit_machines
from pumpflow.settings.steps import KernelName, LSSVMOptions, Multiclass, Search

C_GRID = 2 ** np.arange(-2, 4.5, 0.5)
G_GRID = 2 ** np.arange(-4, 4.5, 0.5)

_TOLERANCE = 1e-2
"""The residual, against the targets, at which a system counts as solved."""
_MOST_STEPS = 1000
_BLOCK = 8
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
    cv : a number of folds, each a run of every class's rows; a list of (train, test) rows; or a splitter.
    kernel, multiclass, class_weight, random_state : as for `LSSVM`. Class weights also weigh the accuracy.

    Attributes
    ----------
    c_, g_, accuracy_ : the choice, and its accuracy over all held-out rows.
    cs_, gs_ : the grid, in rising order.
    accuracies_ : shape (len(cs_), len(gs_)).
    classes_, fitted_ : as for `LSSVM`.
    """

    fitted_: Machines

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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Search on `X`, shape (rows, features), and its labels; then fit the best machine."""
        self.cs_, self.gs_ = _axis(self.c, C_GRID), _axis(self.g, G_GRID)
        for end in (0, -1):
            c, g = self.cs_[end], self.gs_[end]
            LSSVMOptions(c=c, g=g, kernel=self.kernel, multiclass=self.multiclass, search=self.search)
        rows, codes, weights = self._training_set(X, y)
        rng = check_random_state(self.random_state)
        folds = _Folds(rows, codes, weights, _splits(self.cv, rows, codes), self.kernel, self.multiclass, rng)

        self.accuracies_ = np.empty((len(self.cs_), len(self.gs_)))
        distinct = self.gs_[:1] if self.kernel == "linear" else self.gs_  # the linear kernel has no g
        self.accuracies_[:] = np.column_stack([folds.accuracies(self.cs_, g) for g in distinct])
        tied_cs, tied_gs = np.nonzero(self.accuracies_ == self.accuracies_.max())
        # At either end of a run of equally good g, accuracy is about to fall.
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
    return np.unique(np.asarray(default if given is None else given, np.float64))


def _splits(cv: Any, X: Floats, codes: Integers) -> Iterable[tuple[Any, Any]]:
    if not isinstance(cv, int | np.integer):
        return check_cv(cv).split(X, codes)
    if cv < 2:
        raise ValueError(f"cv must be 2 folds or more, not {cv}")
    # Unshuffled, as neighbouring rows are near copies. Unlike StratifiedKFold, this allows any tiny class.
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
        # Rows that the same machines leave out lie together, where `_multiply` skips them.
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


def machine_outputs(gram: Floats, weights: Floats, targets: Floats, cs: Floats) -> Floats:
    """The outputs, (machines, cs, rows), of machines whose weights and targets are (machines, rows)."""
    totals = weights.sum(axis=1, keepdims=True)
    shares = weights / np.where(totals, totals, 1)
    mean_target = np.vecdot(shares, targets)[:, None]
    roots, removed, sides = (
        np.ascontiguousarray(part, gram.dtype)
        for part in (np.sqrt(weights), np.sqrt(shares), np.sqrt(weights) * (targets - mean_target))
    )
    # Where all targets are alike, what is left of them is rounding.
    sides[np.abs(mean_target[:, 0]) > 1 - 1e-12] = 0
    ridges = np.maximum(1 / cs, LEAST_RIDGE * (weights @ np.abs(gram.diagonal())).max())
    diagonal, beside, products = _lanczos(gram, roots, removed, sides, ridges)
    mix = _solve_tridiagonal(diagonal[..., None] + ridges, beside[..., None])
    outputs = mix.astype(gram.dtype).transpose(1, 2, 0) @ products.swapaxes(0, 1)
    # Σ α = 0 makes the weighted mean error zero, which gives b.
    outputs += (mean_target - np.matvec(outputs, shares.astype(gram.dtype)))[..., None]
    return outputs


def _lanczos(
    gram: Floats, roots: Floats, removed: Floats, vector: Floats, ridges: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each machine's tridiagonal form of P S K S P from its right side `vector`, and its products K S v.

    All three results begin with the axes (steps, machines).
    """
    steps = min(_MOST_STEPS, len(gram))
    basis, products = np.empty((2, steps + 1, *vector.shape), gram.dtype)
    diagonal, beside = np.empty((2, steps, len(vector)))
    basis[0] = removed  # so that keeping the basis orthogonal also applies P
    length = np.sqrt(np.vecdot(vector, vector))
    # The residual for each c follows from the pivots of the shifted tridiagonal matrix.
    residuals, pivots = np.ones((len(ridges), len(vector))), np.full((len(ridges), 1), np.inf)
    unsolved = length > 0
    for step in range(steps):
        # A solved machine gets zero vectors from here on, which change nothing.
        beside[step] = length * unsolved
        basis[step + 1] = vector / np.where(unsolved, length, np.inf)[:, None]
        _multiply(roots * basis[step + 1], gram, products[step])
        vector = roots * products[step]
        diagonal[step] = np.vecdot(vector, basis[step + 1])
        # The newest two vectors and s hold all the overlap but for rounding, which the second pass removes.
        for known in (basis[sorted({0, step, step + 1})], basis[: step + 2]):
            known = known.swapaxes(0, 1)
            vector -= np.vecmat(np.matvec(known, vector), known)
        length = np.sqrt(np.vecdot(vector, vector))
        pivots = diagonal[step] + ridges[:, None] - beside[step] ** 2 / pivots
        residuals *= length / np.abs(pivots)
        unsolved = residuals.max(axis=0) > _TOLERANCE
        if not unsolved.any():
            break
    return diagonal[: step + 1], beside[: step + 1], products[: step + 1]


@compiled
def _multiply(vectors: Floats, gram: Floats, out: Floats) -> None:
    """`vectors @ gram`, skipping runs of zeros. BLAS takes twice as long on so few vectors."""
    out[:] = 0
    whole = len(gram) - len(gram) % _BLOCK
    for start in range(0, whole, _BLOCK):
        block = gram[start : start + _BLOCK]
        for machine in range(len(vectors)):
            factors, sums = vectors[machine, start : start + _BLOCK], out[machine]
            if factors.any():
                for column in range(len(sums)):
                    total = sums[column]
                    for row in range(_BLOCK):
                        total += factors[row] * block[row, column]
                    sums[column] = total
    for row in range(whole, len(gram)):
        for machine in range(len(vectors)):
            for column in range(len(gram)):
                out[machine, column] += vectors[machine, row] * gram[row, column]


def _solve_tridiagonal(diagonal: Floats, beside: Floats) -> Floats:
    """Solve many symmetric systems along the first axis. `beside[0]` is the right side's only entry."""
    pivots = diagonal.copy()
    for i in range(len(pivots) - 1, 0, -1):
        pivots[i - 1] -= beside[i] ** 2 / pivots[i]
    return -np.cumprod(-beside / pivots, axis=0)
