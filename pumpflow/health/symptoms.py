"""What a witness says of a point's readings."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats

Witness = Literal["signature", "limit", "trend", "model"]


class Severity(IntEnum):
    """How bad one witness finds one reading."""

    ABSTAINS = -1
    """It cannot tell. That neither raises a level nor lowers one."""
    HEALTHY = 0
    WATCH = 1
    INSPECT = 2
    ALARM = 3


@dataclass(frozen=True, slots=True)
class Symptom:
    """One thing that is wrong with a reading."""

    witness: Witness
    fault: str | None
    """A label, a part such as "outer race", or None for a departure that has no name."""
    channel: str | None
    text: str
    """What was seen, in an analyst's words. It holds no date, since only a page knows the time zone."""
    severity: Severity
    strength: float
    """The size of the evidence: 1 at the edge of what is healthy, and larger beyond it."""
    since: datetime | None = None
    """When it began, if the witness knows."""


@dataclass(frozen=True)
class Testimony:
    """What one witness says of each of a point's readings, in time order."""

    severity: NDArray[np.int8]
    strength: Floats
    """At most 1 where the reading is healthy, above 1 where it is not, and NaN where the witness abstains."""
    symptoms: Mapping[int, tuple[Symptom, ...]]
    """By the reading's position, the strongest first. A healthy reading has no entry."""
