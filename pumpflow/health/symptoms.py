"""What a witness says of a point's readings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from enum import IntEnum
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, PlainSerializer

from pumpflow.arrays import Floats, Integers

Witness = Literal["signature", "limit", "trend", "model"]
SENSOR = "sensor"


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
    severity: Annotated[
        Severity,
        PlainSerializer(lambda severity: severity.name.lower()),
        BeforeValidator(lambda name: Severity[name.upper()] if isinstance(name, str) else name),
    ]
    strength: float
    """The size of the evidence: 1 at the edge of what is healthy, and larger beyond it."""
    since: datetime | None = None
    """When it began, if the witness knows."""
    point: str = ""
    limit: str = ""
    """Which limit was passed, such as "rms high"."""
    earlier: bool = False
    """Whether it was seen in an earlier reading, and is repeated because nothing has cleared it."""

    @property
    def rank(self) -> tuple[bool, bool, int, float]:
        """Sorts the symptoms that name a fault first, the machine's before a sensor's, and the strongest first."""
        return self.fault is None, self.fault == SENSOR, -self.severity, -self.strength

    def as_dict(self) -> dict[str, object]:
        return asdict(self) | {"severity": self.severity.name.lower()}

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Testimony:
    """What one witness says of each of a point's readings, in time order."""

    severity: NDArray[np.int8]
    strength: Floats
    """At most 1 where the reading is healthy, above 1 where it is not, and NaN where the witness abstains."""
    symptoms: Mapping[int, tuple[Symptom, ...]]
    """By the reading's position, the strongest first. A healthy reading has no entry."""

    @classmethod
    def spread(cls, parts: Sequence[tuple[Integers, Self]], count: int) -> Self:
        """One testimony on `count` readings, from several on some of them. On the rest it abstains."""
        severity, strength = np.full(count, Severity.ABSTAINS, np.int8), np.full(count, np.nan)
        symptoms: dict[int, tuple[Symptom, ...]] = {}
        for rows, part in parts:
            severity[rows], strength[rows] = part.severity, part.strength
            symptoms.update(zip(rows[list(part.symptoms)].tolist(), part.symptoms.values(), strict=True))
        return cls(severity, strength, symptoms)
