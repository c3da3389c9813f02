"""The keys of `pumpflow.toml`, with their types and defaults."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    field_validator,
)

from pumpflow.settings.base import Kind, Settings
from pumpflow.settings.learning import Recipe
from pumpflow.settings.machine import Limit, Machine
from pumpflow.settings.reading import ReadOptions

FleetName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Part = TypeVar("Part", bound=Settings)


class EEMDOptions(Settings):
    """The arguments of `pumpflow.eemd`."""

    n_imfs: int = Field(8, ge=1, le=20)
    trials: int = Field(100, ge=1, le=10_000)
    noise: float = Field(0.2, ge=0)
    sifts: int = Field(10, ge=1, le=1000)
    seed: NonNegativeInt = 0
    engine: Literal["compiled", "pyemd"] = "compiled"


class UnitSettings(Settings):
    """A `[fleets.NAME.units.UNIT]` table: how one unit differs from its fleet."""

    machine: Machine = Machine()
    limits: dict[str, Limit] = Field(default_factory=dict)


class FleetSettings(ReadOptions, Recipe):
    """A `[fleets.NAME]` table."""

    kind: Kind
    recordings: str | None = None
    fleet_rate_hz: PositiveFloat | None = None
    window_s: PositiveFloat = 0.5
    eemd: EEMDOptions = EEMDOptions()
    keep_imfs: NonNegativeInt | None = None
    baseline_readings: PositiveInt | None = None
    schedule: str = "0 2 * * *"
    silent_after_days: PositiveFloat = 14
    note: str = ""
    points: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    machine: Machine = Machine()
    limits: dict[str, Limit] = Field(default_factory=dict)
    units: dict[str, UnitSettings] = Field(default_factory=dict)
    actions: dict[str, str] = Field(default_factory=dict)

    @field_validator("points", mode="before")
    @classmethod
    def _bare_pattern(cls, points: Any) -> Any:
        if not isinstance(points, dict):
            return points
        return {name: [globs] if isinstance(globs, str) else globs for name, globs in points.items()}

    @field_validator("schedule")
    @classmethod
    def _cron_expression(cls, schedule: str) -> str:
        from croniter import croniter

        # Dagster takes five fields, knows no "nearest weekday", and needs a date that exists whatever the weekday.
        fields = schedule.split()
        forms = [schedule, " ".join([*fields[:4], "*"])] if len(fields) == 5 else fields
        is_known = len(fields) == 1 or (len(fields) == 5 and "w" not in fields[2].lower())
        if not is_known or not all(croniter.is_valid(form, strict=True) for form in forms):
            raise ValueError(f"{schedule!r} is not a cron expression; '0 2 * * *' means 02:00 each day")
        return schedule

    def part(self, group: type[Part]) -> Part:
        """The keys that belong to one of this table's groups."""
        return group(**{key: getattr(self, key) for key in group.model_fields})


class ProjectSettings(Settings):
    """The whole of `pumpflow.toml`."""

    fleets: dict[FleetName, FleetSettings]
    store: str = "store"
    reports: str = "reports"
    dask_scheduler: str | None = None
    workers: PositiveInt | None = None
    settle_s: float = Field(20, ge=0)
    notify: tuple[SecretStr, ...] = ()
    console_url: str = "http://127.0.0.1:8040"

    @field_validator("notify", mode="before")
    @classmethod
    def _bare_url(cls, urls: Any) -> Any:
        return [urls] if isinstance(urls, str) else urls

    @field_validator("console_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s@?#]+", url):
            raise ValueError(
                "it must be an address such as https://pumpflow.example.com, with no login in it"
            )
        return url.rstrip("/")
