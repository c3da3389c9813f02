"""A project's `pumpflow.toml`, and the places that it names."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from pydantic import (
    TypeAdapter,
    ValidationError,
)

from pumpflow.errors import PumpflowError
from pumpflow.settings.base import TRAITS, Kind, Traits
from pumpflow.settings.keys import FleetName, FleetSettings, ProjectSettings, UnitSettings
from pumpflow.settings.learning import Recipe
from pumpflow.settings.reading import ReadOptions
from pumpflow.urls import checked_url

FILE_NAME = "pumpflow.toml"


@dataclass(frozen=True)
class Fleet:
    """Machines of one type, which share a model."""

    name: str
    settings: FleetSettings
    project: "Project"
    mistake: str = ""
    """Only a stand-in has one. It has the sound keys of a broken fleet, and serves just to show where that stood."""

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

    def place_of(self, path: Path) -> tuple[str, str]:
        """The unit in whose folder a file lies, and its path there. For any other file, "" and its name."""
        for spell in (os.path.abspath, os.path.realpath):  # either may be reached through a link
            file, folder = (Path(spell(str(each))) for each in (path, self.recordings))
            if file.parent.is_relative_to(folder) and file.parent != folder:
                unit, *inside = file.relative_to(folder).parts
                return unit, "/".join(inside)
        return "", path.name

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
    """Without the broken fleets."""
    mistakes: Mapping[str, str] = field(default_factory=dict)
    """What is wrong with the settings of each broken fleet."""
    stand_ins: tuple[Fleet, ...] = ()

    @property
    def fleets(self) -> list[Fleet]:
        """Those whose settings are sound."""
        return [Fleet(name, settings, self) for name, settings in self.settings.fleets.items()]

    @property
    def store(self) -> Path:
        return self.locate(self.settings.store)

    def locate(self, location: str) -> Path:
        return locate(location, self.folder)

    def fleet(self, name: str | None = None) -> Fleet:
        """The named fleet, or the only one."""
        if name is None and len(self._names) > 1:
            raise PumpflowError(f"choose a fleet with --fleet: {', '.join(self._names)}")
        return self.select(self._names[0] if name is None else name)[0]

    def select(self, name: str | None) -> list[Fleet]:
        """The named fleet, or all whose settings are sound."""
        if name is not None and name not in self.settings.fleets:
            raise PumpflowError(
                self.mistakes.get(name)
                or f"there is no fleet {name!r}; the fleets are {', '.join(self._names)}"
            )
        return [fleet for fleet in self.fleets if name in (None, fleet.name)]

    def divide(self, name: str | None) -> tuple[list[Fleet], dict[str, str]]:
        """Of the named fleet or of all: the sound ones, and the mistakes of the others."""
        broken = {each: mistake for each, mistake in self.mistakes.items() if name in (None, each)}
        return [] if name in broken else self.select(name), broken

    @property
    def _names(self) -> list[str]:
        return [*self.settings.fleets, *self.mistakes]


def locate(location: str, base: Path = Path()) -> Path:
    """A path from `base`, or an fsspec URL behind the same interface."""
    location = location.replace("file://localhost/", "/").removeprefix("file://")
    if "://" not in location:
        return base / Path(os.path.expanduser(location))  # noqa: PTH111 - pathlib's fails on an unknown user
    try:
        return cast(Path, checked_url(location))
    except ValueError as error:
        raise PumpflowError(str(error)) from error


def load_project(folder: str | os.PathLike[str]) -> Project:
    """As `read_project`, but it is an error if all of the fleets are broken."""
    project = read_project(folder)
    if not project.fleets:
        raise PumpflowError("\n".join(project.mistakes.values()))
    return project


def read_project(folder: str | os.PathLike[str]) -> Project:
    """Read and check a project's settings. A mistake within a fleet's table breaks only that fleet."""
    folder = Path(folder).resolve()
    folder = folder.parent if folder.name == FILE_NAME else folder
    file = folder / FILE_NAME
    try:
        top = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        tables = top.get("fleets")
        bare = Project(folder, ProjectSettings(**(top | {"fleets": {}} if isinstance(tables, dict) else top)))
    except (FileNotFoundError, NotADirectoryError):
        raise PumpflowError(f"{file} does not exist; `pumpflow init {folder}` writes one") from None
    except ValidationError as error:
        raise PumpflowError(_explain(error, file)) from None
    except ValueError as error:
        raise PumpflowError(f"{file}: {error}") from None
    if not tables:
        raise PumpflowError(f"{file}: fleets: there must be at least one")
    for key in ("store", "reports"):
        _check_place(bare, key, getattr(bare.settings, key))

    sound, mistakes, stand_ins = {}, {}, []
    for number, (name, table) in enumerate(tables.items()):
        try:
            _check_name(name, list(tables)[:number], file)
        except PumpflowError as error:
            mistakes[name] = str(error)
            continue
        try:
            sound[name] = _checked(bare, name, table)
        except PumpflowError as error:
            mistakes[name] = str(error)
            with suppress(PumpflowError):  # its reports would lie among its recordings
                stand_ins.append(Fleet(name, _sound_part(bare, name, table), bare, str(error)))
    settings = bare.settings.model_copy(update={"fleets": sound})
    return replace(bare, settings=settings, mistakes=mistakes, stand_ins=tuple(stand_ins))


def _explain(error: ValidationError, file: Path, *table: str) -> str:
    return "\n".join(
        f"{file}: {'.'.join(map(str, (*table, *problem['loc']))) or 'top level'}: "
        + problem["msg"].removeprefix("Value error, ")
        for problem in error.errors()
    )


def _check_name(name: str, earlier: list[str], file: Path) -> None:
    try:
        TypeAdapter(FleetName).validate_python(name)
    except ValidationError as error:
        raise PumpflowError(_explain(error, file, "fleets", name)) from None
    if name.replace("-", "_").lower() in (other.replace("-", "_").lower() for other in earlier):
        raise PumpflowError(
            f"{file}: fleets.{name}: fleets' names must differ by more than letter case, - and _"
        )


def _check_place(project: Project, key: str, location: str) -> None:
    try:
        project.locate(location)
    except PumpflowError as error:
        raise PumpflowError(f"{project.folder / FILE_NAME}: {key}: {error}") from None


def _checked(project: Project, name: str, table: Any) -> FleetSettings:
    file = project.folder / FILE_NAME
    try:
        settings = FleetSettings.model_validate(table)
    except ValidationError as error:
        raise PumpflowError(_explain(error, file, "fleets", name)) from None
    if settings.kind == "vibration" and settings.conditions:
        raise PumpflowError(f"{file}: fleets.{name}.conditions is for snapshot fleets only")
    _check_place(project, f"fleets.{name}.recordings", settings.recordings or name)
    _check_overlap(Fleet(name, settings, project))
    return settings


def _check_overlap(fleet: Fleet) -> None:
    recordings = os.path.normpath(str(fleet.recordings))
    for derived in (fleet.project.store / "derived", fleet.project.store / "record", fleet.reports):
        paths = [Path(recordings), Path(os.path.normpath(str(derived)))]
        if paths[0].is_relative_to(paths[1]) or paths[1].is_relative_to(paths[0]):
            raise PumpflowError(
                f"{fleet.project.folder / FILE_NAME}: {derived} overlaps the recordings of {fleet.name}, which "
                "are never written to; set `recordings`, `store` or `reports` to another place"
            )


def _sound_part(project: Project, name: str, table: Any) -> FleetSettings:
    """The keys of a broken fleet's table that are sound on their own."""
    kept = {"kind": "snapshot"}
    for key, value in table.items() if isinstance(table, dict) else ():
        with suppress(ValidationError, PumpflowError):
            project.locate(FleetSettings.model_validate(kept | {key: value}).recordings or name)
            kept[key] = value
    settings = FleetSettings.model_validate(kept)
    _check_overlap(Fleet(name, settings, project))
    return settings
