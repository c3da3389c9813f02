"""A simulated aero engine in a test cell, read by the engine paper's six sensors.

Each fault is centred on the mean of its printed rows, and readings scatter as those rows do. The normal
state, the differences between engines and the drift of the power setting are assumed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pumpflow.demo.papers import ENGINE_ROWS
from pumpflow.settings.base import NORMAL

CENTRES = {
    # Cooler, thriftier and smoother than any of the faults.
    NORMAL: np.array([620, 0.515, 0.476, 1.94, 7400, 0.45]),
    **{label: np.mean(rows, axis=0) for label, rows in ENGINE_ROWS.items()},
}
DECIMALS = (0, 3, 3, 3, 0, 3)

_SCATTER = np.sqrt(np.var(list(ENGINE_ROWS.values()), axis=1, ddof=1).mean(axis=0))
_POWER_RESPONSE = np.array([0.8, 0.4, 0.3, 0.9, 1.0, 2.0])
"""Each sensor's relative change with that of the rotor's speed. Unbalance grows with its square."""


@dataclass(frozen=True)
class Engine:
    """What sets one engine apart from others of its type."""

    offsets: NDArray[np.float64]
    """Of each sensor, from build tolerances, age and calibration."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """An engine that differs from the fleet by a little less than one reading does from the next."""
        return cls(rng.normal(0, 0.7 * _SCATTER))

    def snapshot(self, label: str, rng: np.random.Generator) -> NDArray[np.float64]:
        """One reading of `papers.ENGINE_SENSORS`, at a power setting held to about 1 %."""
        steady = (CENTRES[label] + self.offsets) * (1 + rng.normal(0, 0.01) * _POWER_RESPONSE)
        return rng.normal(steady, _SCATTER)
