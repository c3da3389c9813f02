"""What goes into a forecast of remaining life, and what comes out."""

from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.errors import PumpflowError

TAIL = 0.05
"""The chance that the truth lies below an interval, and likewise above it."""


@dataclass(frozen=True)
class Life:
    """One point's readings since its last overhaul, in time order."""

    unit: str
    days: Floats
    """Each reading's time since the life began."""
    values: Floats
    """Shape (readings, measures): sensors and conditions, or levels in dB. NaN is a missing value."""
    ended_day: float | None = None
    """The day of the recorded failure; None for an unfinished life."""
    counter: Floats | None = None
    """Each reading's cycles or hours, if the log counts them. It need not start at 0."""

    def __post_init__(self) -> None:
        counted = len(self.days if self.counter is None else self.counter)
        if self.values.ndim != 2 or not len(self.days) == len(self.values) == counted:
            raise PumpflowError(f"the life of {self.unit} needs one day, row and count for each reading")
        if not np.isfinite(self.days).all() or (np.diff(self.days) < 0).any():
            raise PumpflowError(f"the life of {self.unit} needs readings that are dated and in time order")

    def usage(self) -> Floats | None:
        """The count since the first reading, with gaps and resets bridged. None if nothing was counted."""
        if self.counter is None or (known := np.isfinite(self.counter)).sum() < 2:
            return None
        count = np.interp(np.arange(len(known)), np.flatnonzero(known), self.counter[known])
        usage = np.cumsum(np.maximum(np.diff(count, prepend=count[0]), 0))
        return usage if usage[-1] > 0 and self.days[-1] > self.days[0] else None


@dataclass(frozen=True)
class Remaining:
    """The time from the last reading to the end, with a 90 % interval."""

    days: float
    low: float
    high: float
    counter: float | None = None
    """The same three in cycles or hours, where the log counts them."""
    counter_low: float | None = None
    counter_high: float | None = None
