"""How much a snapshot must show before its verdict names a fault."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats


@dataclass(frozen=True)
class Proof:
    """The best match is only the likeliest class. A verdict sends a mechanic, and so needs more."""

    margin: float
    """The lead over "normal", in log-likelihood, that a fault needs. Few held-out healthy rows reached it."""
    alone: NDArray[np.bool_]
    """For each input, whether some fault often showed in that sensor alone in training."""


def lead(scores: Floats, normal: int) -> Floats:
    """How far each row's best class is ahead of the class `normal`."""
    return scores.max(axis=1) - scores[:, normal]
