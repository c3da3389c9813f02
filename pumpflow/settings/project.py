"""A project's `pumpflow.toml`, and the places that it names."""

import os
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    field_validator,
)

from pumpflow.errors import PumpflowError
from pumpflow.settings.base import TRAITS, Kind, Settings, Traits
from pumpflow.settings.learning import Recipe
from pumpflow.settings.machine import Limit, Machine
from pumpflow.settings.reading import ReadOptions

FILE_NAME = "pumpflow.toml"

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

    def part(self, group: type[Part]) -> Part:
        """The keys that belong to one of this table's groups."""
        return group(**{key: getattr(self, key) for key in group.model_fields})


class ProjectSettings(Settings):
    """The whole of `pumpflow.toml`."""

    fleets: dict[FleetName, FleetSettings] = Field(min_length=1)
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


@dataclass(frozen=True)
class Fleet:
    """Machines of one type, which share a model."""

    name: str
    settings: FleetSettings
    project: "Project"

    @property
    def kind(self) -> Kind:
        return self.settings.kind

    @cached_property
    def read_options(self) -> ReadOptions:
        return self.settings.part(ReadOptions)

    @cached_property
    def recipe(self) -> Recipe:
        return self.settings.part(Recipe)

    @property
    def traits(self) -> Traits:
        return TRAITS[self.kind]

    @property
    def baseline_readings(self) -> int:
        return self.settings.baseline_readings or self.traits.baseline_readings

    def described(self, unit: str) -> UnitSettings:
        """A unit's machine and limits: the fleet's, with the unit's own keys in their place."""
        fleet, own = self.settings, self.settings.units.get(unit)
        if own is None:
            return self._described
        return UnitSettings(
            machine=fleet.machine.overridden_by(own.machine), limits=fleet.limits | own.limits
        )

    @cached_property
    def _described(self) -> UnitSettings:
        return self.settings.part(UnitSettings)

    @cached_property
    def recordings(self) -> Path:
        return self.project.locate(self.settings.recordings or self.name)

    @property
    def reports(self) -> Path:
        return self.project.locate(self.project.settings.reports) / self.name


@dataclass(frozen=True)
class Project:
    """A folder with a `pumpflow.toml`."""

    folder: Path
    settings: ProjectSettings

    @property
    def fleets(self) -> list[Fleet]:
        return [Fleet(name, settings, self) for name, settings in self.settings.fleets.items()]

    @property
    def store(self) -> Path:
        return self.locate(self.settings.store)

    @property
    def local(self) -> Path:
        """Where locks and Dagster's history go, since neither works on an object store."""
        return self.folder / "store" if "://" in str(self.store) else self.store

    def locate(self, location: str) -> Path:
        return locate(location, self.folder)

    def fleet(self, name: str | None = None) -> Fleet:
        """The named fleet, or the only one."""
        matches = self.select(name)
        if len(matches) > 1:
            raise PumpflowError(f"choose a fleet with --fleet: {', '.join(self.settings.fleets)}")
        return matches[0]

    def select(self, name: str | None) -> list[Fleet]:
        """The named fleet, or all of them."""
        if name is not None and name not in self.settings.fleets:
            raise PumpflowError(
                f"there is no fleet {name!r}; the fleets are {', '.join(self.settings.fleets)}"
            )
        return [fleet for fleet in self.fleets if name in (None, fleet.name)]


def locate(location: str, base: Path = Path()) -> Path:
    """A path from `base`, or an fsspec URL behind the same interface."""
    location = location.removeprefix("file://")
    if "://" not in location:
        return base / Path(location).expanduser()
    from upath import UPath

    try:
        # Other processes write there too, so a remembered listing would be stale.
        remote = UPath(location, use_listings_cache=False)
        remote.fs  # noqa: B018 - a missing driver shows here, not in the middle of a run
    except (ImportError, ValueError) as error:
        raise PumpflowError(f"{location}: {error}") from error
    return cast(Path, remote)


def load_project(folder: str | os.PathLike[str]) -> Project:
    """Read and check a project's settings."""
    folder = Path(folder).resolve()
    folder = folder.parent if folder.name == FILE_NAME else folder
    file = folder / FILE_NAME
    try:
        project = Project(folder, ProjectSettings(**tomllib.loads(file.read_text(encoding="utf-8-sig"))))
    except (FileNotFoundError, NotADirectoryError):
        raise PumpflowError(f"{file} does not exist; `pumpflow init {folder}` writes one") from None
    except ValidationError as error:
        raise PumpflowError("\n".join(f"{file}: {line}" for line in _explain(error))) from None
    except ValueError as error:
        raise PumpflowError(f"{file}: {error}") from None
    if len({name.replace("-", "_").lower() for name in project.settings.fleets}) < len(project.fleets):
        raise PumpflowError(f"{file}: fleets' names must differ by more than letter case, - and _")
    for fleet in project.fleets:
        _check(fleet, file)
    return project


def _explain(error: ValidationError) -> list[str]:
    return [
        f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in error.errors()
    ]


def _check(fleet: Fleet, file: Path) -> None:
    if fleet.kind == "vibration" and fleet.settings.conditions:
        raise PumpflowError(f"{file}: fleets.{fleet.name}.conditions is for snapshot fleets only")
    recordings = os.path.normpath(str(fleet.recordings))
    for derived in (fleet.project.store / "derived", fleet.project.store / "record", fleet.reports):
        paths = [Path(recordings), Path(os.path.normpath(str(derived)))]
        if paths[0].is_relative_to(paths[1]) or paths[1].is_relative_to(paths[0]):
            raise PumpflowError(
                f"{file}: {derived} overlaps the recordings of {fleet.name}, which are never written to; "
                "set `recordings`, `store` or `reports` to another place"
            )
