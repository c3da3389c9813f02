"""From a unit's verdicts to what the morning round needs: where it stands, and how urgent that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from pumpflow.settings.base import BAD_DATA, NORMAL, UNKNOWN

LATEST = 5

Level = Literal["alarm", "inspect", "watch", "no data", "ok"]
"""Worst first: a confirmed fault; a confirmed departure from all that is known; one odd reading; no verdict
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


def settled_verdict(verdicts: Sequence[str]) -> tuple[int, int]:
    """Where a unit's verdict began, and the last reading that has it; `verdicts` are in time order.

    A verdict stands once two of three readings in a row give it, so one odd reading changes nothing. Where
    the last three all differ, or there are fewer, the last one stands, unconfirmed.
    """
    last = len(verdicts) - 1
    if last >= 2 and verdicts[last] != verdicts[last - 1] == verdicts[last - 2]:
        last -= 1
    first = last
    while steps := [step for step in (1, 2) if first >= step and verdicts[first - step] == verdicts[last]]:
        first -= steps[0]
    return first, last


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
        if standing.verdict != NORMAL and standing.agreeing > 1:
            return "inspect" if standing.verdict == UNKNOWN else "alarm"
        if standing.latest not in (NORMAL, BAD_DATA) or standing.verdict != NORMAL:
            return "watch"
        return "no data" if self.silent else "ok"

    @property
    def urgency(self) -> tuple[int, float, str]:
        """Sorts the worst unit first."""
        departure = self.standing and self.standing.health_index
        return LEVELS.index(self.level), -(departure or 0), self.unit
