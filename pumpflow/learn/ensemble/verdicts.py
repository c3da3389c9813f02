"""What a model says of some readings."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pumpflow.arrays import Floats, Texts


@dataclass(frozen=True)
class Verdicts:
    """An entry for each reading, in order."""

    verdict: Texts
    """`best_match`, or "unknown" for a reading outside the range of that class.

    A snapshot that matches a fault too weakly is "normal" inside the healthy range, and "unknown" outside it.
    """
    best_match: Texts
    confidence: Floats
    """The chance that `best_match` is right, calibrated on held-out readings. It falls outside the range."""
    health_index: Floats
    """The distance from healthy readings: 1 at the edge of their range, 2 twice as far from its middle.

    A healthy reading has about 0.5. NaN where the model knows no healthy reading.
    """
    evidence: Texts
    """The features behind the verdict, in words."""
    nearest: Texts
    """The nearest labelled recording, and its label."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The parts' verdicts, one part after another."""
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)))
