"""Where a unit stands at the end of its history: what `pumpflow status` and the reports say of it."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict

from pumpflow.health.actions import action
from pumpflow.health.judge import LEVELS, Level
from pumpflow.health.symptoms import Symptom
from pumpflow.settings.base import STOPPED
from pumpflow.settings.project import Fleet


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")


class Quarantined(_Frozen):
    file: str
    reason: str


class Margin(_Frozen):
    """How far a measure is from its limit, and when its trend will get there."""

    point: str
    channel: str
    measure: str
    limit: float
    margin: float
    """Negative once the limit is passed."""
    days: float | None = None
    days_low: float | None = None
    days_high: float | None = None


class Standing(_Frozen):
    """A unit's level and its grounds. The fields from `verdict` to `row` describe one and the same reading."""

    fleet: str
    unit: str
    level: str = str(Level.NO_DATA)
    reason: str = ""
    """What is wrong with the unit's data, if anything."""
    action: str = ""
    symptoms: tuple[Symptom, ...] = ()
    verdict: str | None = None
    confidence: float | None = None
    health_index: float | None = None
    evidence: str = ""
    nearest: str = ""
    point: str = ""
    file: str | None = None
    """File of the latest reading that bears the level out."""
    row: int | None = None
    since: datetime | None = None
    """When the unit's present state began. It is None if the readings are undated."""
    agreeing: int = 0
    """How many of the point's latest `readings` have the unit's verdict."""
    abnormal: int = 0
    readings: int = 0
    latest: str | None = None
    """The verdict of the point's very last reading."""
    points: dict[str, str] = {}
    """The level of each point."""
    last_seen: datetime | None = None
    silent_from: datetime | None = None
    """When the point that was heard from longest ago will count as silent."""
    silent: bool = False
    remaining_days: float | None = None
    remaining_days_low: float | None = None
    remaining_days_high: float | None = None
    remaining_count: float | None = None
    """The same three in cycles or hours, which `counted` names."""
    remaining_count_low: float | None = None
    remaining_count_high: float | None = None
    counted: str | None = None
    margins: tuple[Margin, ...] = ()
    model: str | None = None
    recordings: int = 0
    archived: int = 0
    quarantined: tuple[Quarantined, ...] = ()

    @property
    def is_warned(self) -> bool:
        return LEVELS[self.level] >= Level.INSPECT

    @property
    def urgency(self) -> tuple[int, float, str]:
        """Sorts the worst unit first."""
        return -LEVELS[self.level], -(self.health_index or 0), self.unit

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    def without_data(self, reason: str) -> Self:
        """A lack of data takes `ok` away, and leaves a warning as it is."""
        level = str(max(LEVELS[self.level], Level.NO_DATA))
        return self.changed(level=level, reason=reason)

    def at(self, now: datetime, fleet: Fleet) -> Self:
        """As it reads at a later time, by when the unit may have fallen silent; with what to do about it."""
        silent = self.silent_from is not None and now > self.silent_from
        found = self.without_data(self.reason or self._silence()) if silent else self
        advice = action(found.level, [each.fault for each in found.symptoms], fleet.settings.actions)
        return found.changed(silent=silent, action=advice)

    def _silence(self) -> str:
        if self.latest == STOPPED:
            return "the machine has not run for a long time"
        return "a point has fallen silent" if len(self.points) > 1 else "the unit has fallen silent"
