"""From a unit's verdicts to what the morning round needs: where it stands, and how urgent that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from pumpflow.settings.base import BAD_DATA, NORMAL, UNKNOWN

LATEST = 5

Level = Literal["alarm", "inspect", "watch", "no data", "ok"]
"""Worst first: a confirmed fault; a confirmed departure that has no likely name; one odd reading; no verdict
that is both recent and usable; healthy."""
LEVELS: tuple[Level, ...] = get_args(Level)


@dataclass(frozen=True)
class Standing:
    """A unit's verdict over its latest readings."""

    verdict: str
    confidence: float
    since: datetime
    agreeing: int
    """How many of the latest `readings` have that verdict."""
    readings: int
    latest: str
    """The verdict of the very last reading."""
    last_seen: datetime
    health_index: float | None
    evidence: str
    nearest: str
    file: str
    """With `row`, the most recent reading that has the unit's verdict."""
    row: int
    model: str
    abnormal: int = 0
    """How many of the latest `readings` are a fault or unknown."""


def settled_verdict(verdicts: Sequence[str]) -> tuple[int, int]:
    """Where a unit's verdict began, and the last reading that has it; `verdicts` are in time order.

    A verdict stands from when two of three usable readings in a row give it until another one does, so one odd
    reading neither raises an alarm nor clears one. A unit is not called normal, though, once its last two
    readings say otherwise, be it with two different faults or with bad data.
    """
    usable = [i for i, verdict in enumerate(verdicts) if verdict != BAD_DATA] or list(range(len(verdicts)))
    said = [verdicts[i] for i in usable]
    last = next((i for i in range(len(said) - 1, 0, -1) if said[i] in said[max(i - 2, 0) : i]), len(said) - 1)
    if said[last] == NORMAL and NORMAL not in said[-2:]:
        last = len(said) - 1
    if said[last] == said[-1] == NORMAL and list(verdicts[-2:]) == [BAD_DATA] * 2:
        return usable[-1] + 1, len(verdicts) - 1
    first = last
    while steps := [step for step in (1, 2) if first >= step and said[first - step] == said[last]]:
        first -= steps[0]
    return usable[first], usable[last]


def latest_verdicts(verdicts: Sequence[str], standing: str) -> list[str]:
    """The readings that agreement is counted over. A dead sensor does not wear an alarm down."""
    return [verdict for verdict in verdicts if verdict != BAD_DATA or standing == BAD_DATA][-LATEST:]


@dataclass(frozen=True)
class Quarantined:
    file: str
    reason: str


@dataclass(frozen=True)
class UnitStatus:
    fleet: str
    unit: str
    recordings: int
    quarantined: tuple[Quarantined, ...]
    standing: Standing | None
    """None until a model has judged one of its recordings."""
    silent: bool

    @property
    def level(self) -> Level:
        standing = self.standing
        if standing is None or standing.verdict == BAD_DATA:
            return "no data"
        if standing.verdict not in (NORMAL, UNKNOWN) and standing.agreeing > 1 and standing.confidence >= 0.5:
            return "alarm"
        if standing.verdict != NORMAL and max(standing.agreeing, standing.abnormal) > 1:
            return "inspect"
        if standing.verdict != NORMAL or standing.latest not in (NORMAL, BAD_DATA) or standing.abnormal > 1:
            return "watch"
        return "no data" if self.silent else "ok"

    @property
    def urgency(self) -> tuple[int, float, str]:
        """Sorts the worst unit first."""
        departure = self.standing and self.standing.health_index
        return LEVELS.index(self.level), -(departure or 0), self.unit
