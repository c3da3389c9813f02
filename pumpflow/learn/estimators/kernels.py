"""The engine paper's four kernels, on NumPy alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats

_CHUNK_VALUES = 2**20
_LEAST_EXPONENT = -40.0
"""Below float64's resolution against 1, and far above the subnormal numbers that stall a processor."""


@dataclass(frozen=True)
class Kernel:
    """linear: x·y; poly: (g x·y + 1)³; rbf: exp(−g |x − y|²); sigmoid: tanh(g x·y)."""

    name: str
    g: float

    def __call__(self, X: Floats, Y: Floats) -> Floats:
        """The kernel between each row of `X` and each row of `Y`."""
        pairs = self.pairs(X, Y)
        return self.of_pairs(pairs, out=pairs)

    def pairs(self, X: Floats, Y: Floats) -> Floats:
        """The part that does not depend on g, which a search computes once."""
        return squared_distances(X, Y) if self.name == "rbf" else np.matmul(X, Y.T, dtype=np.float64)

    def of_pairs(self, pairs: Floats, out: Floats) -> Floats:
        """The kernel from `pairs`, written to `out`."""
        np.multiply(pairs, {"linear": 1.0, "rbf": -self.g}.get(self.name, self.g), out=out)
        if self.name == "rbf":
            np.exp(np.clip(out, _LEAST_EXPONENT, 0, out=out), out=out)
        elif self.name == "sigmoid":
            np.tanh(out, out=out)
        elif self.name == "poly":
            out += 1
            out *= out * out
        return out


def squared_distances(X: Floats, Y: Floats) -> Floats:
    """|x − y|² for each row of `X` and each row of `Y`, as one matrix product. Rounding can dip below 0."""
    # From a nearby origin, a large offset does not cancel the digits that tell rows apart.
    origin = Y[0].astype(np.float64)
    X, Y = X - origin, Y - origin
    left = np.column_stack([-2 * X, np.einsum("ij,ij->i", X, X), np.ones(len(X))])
    right = np.column_stack([Y, np.ones(len(Y)), np.einsum("ij,ij->i", Y, Y)])
    return left @ right.T


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that take a few megabytes at `width` values a row."""
    step = max(_CHUNK_VALUES // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))
