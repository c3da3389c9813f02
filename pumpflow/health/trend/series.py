"""What the trend witness is given, and what it gives back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats
from pumpflow.health.symptoms import Testimony

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Series:
    """One point's n usable readings since its last overhaul, in time order."""

    kind: Literal["vibration", "snapshot"]
    time: NDArray[np.datetime64]
    """In UTC. Readings may share a time."""
    values: Floats
    """(n, m), with NaN where a sensor or a channel is missing."""
    measures: tuple[str, ...]
    """What each column measures: one of `signal.levels.NAMES`, or a snapshot sensor's name."""
    channels: tuple[str, ...]
    """Each column's channel, or a snapshot sensor's name again."""
    conditions: Floats
    """(n, k): a snapshot fleet's conditions. Vibration has one column, the speed in r/min, which is NaN
    where it is unknown and 0 where the file says that the machine stands."""
    rate_hz: Floats | None
    """Each waveform's sample rate. Snapshots need none."""
    vouched: Flags
    """A person says that the reading is healthy, so the baseline learns it and the evidence starts anew."""
    doubtful: Flags
    """The reading is clipped or misdated. It may accuse, but it is never learnt and it clears nothing."""
    questioned: Flags | None = None
    """The reading was vouched for in answer to a warning, which may have come from another witness."""


@dataclass(frozen=True)
class Trend:
    """What the witness makes of a series. Only `departed` depends on later readings."""

    testimony: Testimony
    in_baseline: Flags
    """The reading is taken for healthy, and may stand in for a `normal` label."""
    departed: Flags
    """The reading lies inside a departure, counted back to its onset, or before the machine's first start."""
    stopped: Flags
    deviations: NDArray[np.float32]
    """(n, d): each sensor's smoothed deviation from healthy in its own unit, corrected for the conditions,
    or each channel's overall level in dB against the baseline. NaN where it is not known."""
    deviation_names: tuple[str, ...]
    """The d sensors or channels."""
