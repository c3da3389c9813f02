"""Many LS-SVMs on one kernel matrix, solved for every c at once.

Nothing is factorised. With s the square roots of the rows' weights, S = diag(s), and P the projection that
removes s, a machine's system (see `lssvm`) becomes

    (P S K S P + I / c) u = P S y,    α = S u.

A row that a fold holds out, or that a machine of the cascade never sees, just has no weight. So all folds and
machines share one kernel matrix, and take their Lanczos steps in one matrix product. c only shifts the
matrix, so one Lanczos basis serves every c. And each product K S v already covers the held-out rows, so their
outputs cost nothing more.
"""

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.learn.estimators.fitting import compiled
from pumpflow.learn.estimators.lssvm import LEAST_RIDGE

_TOLERANCE = 1e-2
"""The residual, against the targets, at which a system counts as solved."""
_MOST_STEPS = 1000
_BLOCK = 8


def machine_outputs(gram: Floats, weights: Floats, targets: Floats, cs: Floats) -> Floats:
    """The outputs, (machines, cs, rows), of machines whose weights and targets are (machines, rows)."""
    totals = weights.sum(axis=1, keepdims=True)
    shares = weights / np.where(totals, totals, 1)
    mean_target = np.vecdot(shares, targets)[:, None]
    roots, removed, sides = (
        np.ascontiguousarray(part, gram.dtype)
        for part in (np.sqrt(weights), np.sqrt(shares), np.sqrt(weights) * (targets - mean_target))
    )
    # If a machine's targets are all equal, removing their mean leaves only rounding error.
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
        # In exact arithmetic only s and the newest two vectors overlap. The second pass removes rounding.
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
    """`vectors @ gram`, skipping runs of zeros. With BLAS, a search takes up to 75 % longer."""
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
