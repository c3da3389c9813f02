"""Where each of a fleet's derived files lives, and the locks that guard them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from pumpflow.digest import digest
from pumpflow.errors import PumpflowError
from pumpflow.settings.project import Fleet, Project
from pumpflow.settings.spec import Spec
from pumpflow.store.files import Record, names_in, read_record, write_record, writing
from pumpflow.versions import STORE_FORMAT


class Format(Record):
    format: int


@dataclass(frozen=True)
class FleetStore:
    """One fleet's part of the store."""

    fleet: Fleet

    @cached_property
    def root(self) -> Path:
        store = self.fleet.project.store
        found = read_record(store / "format.json", Format, precious=True)
        if found and found.format > STORE_FORMAT:
            raise PumpflowError(f"{store} was written by a later pumpflow (format {found.format}); upgrade")
        return store / "fleets" / self.fleet.name

    @property
    def layout(self) -> Path:
        return self.root / "layout.json"

    @property
    def features(self) -> Path:
        return self.root / "features"

    @property
    def training(self) -> Path:
        """The training set, and the steps of the model that is being made from it."""
        return self.root / "training"

    @property
    def training_set(self) -> Path:
        return self.training / "training_set.json"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def serving(self) -> Path:
        return self.models / "serving.json"

    @property
    def reported(self) -> Path:
        """What the health report was last drawn from."""
        return self.root / "reported.json"

    def imfs(self, unit: str) -> Path:
        return self.root / "imfs" / _one_name(unit)

    @property
    def verdicts(self) -> Path:
        """A folder a unit, for its diagnoses and what the health report keeps of it."""
        return self.root / "diagnoses"

    def diagnoses(self, unit: str) -> Path:
        return self.verdicts / _one_name(unit) / "diagnoses.parquet"

    def units(self, spec: Spec) -> list["UnitStore"]:
        return [self.unit(name, spec) for name in names_in(self.features / spec.key)]

    def unit(self, name: str, spec: Spec) -> "UnitStore":
        return UnitStore(name, spec, self.features / spec.key / _one_name(name), self.imfs(name))

    @contextmanager
    def lock(self, *what: str) -> Iterator[None]:
        """Wait for the sole right to write `what`. The system frees the lock of a process that dies."""
        project = self.fleet.project
        marker = project.store / "format.json"
        if not marker.exists():
            with held(project, "format"):
                write_record(marker, Format(format=STORE_FORMAT))
        with held(project, f"{self.fleet.name}-{digest(*what)}"):
            yield


@dataclass(frozen=True)
class UnitStore:
    """One unit's files under one spec. It holds only locations, so Dask tasks can take it."""

    name: str
    spec: Spec
    folder: Path
    imfs: Path

    @property
    def manifest(self) -> Path:
        return self.folder / "recordings.parquet"

    @property
    def features(self) -> Path:
        return self.folder / "features.parquet"

    @property
    def pending(self) -> Path:
        """Work in progress, which a killed run leaves for the next one."""
        return self.folder / "pending"

    @property
    def draft(self) -> Path:
        """The manifest that will be committed once its recordings have features."""
        return self.pending / "draft.parquet"


def lock_file(project: Project, name: str) -> Path:
    return project.local / "locks" / f"{name}.lock"


@contextmanager
def held(project: Project, name: str) -> Iterator[None]:
    path = lock_file(project, name)
    lock = FileLock(path)
    with writing(path):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _one_name(unit: str) -> str:
    """Dagster accepts any text as a partition key, and ours become paths."""
    if unit in ("", ".", "..") or Path(unit).name != unit:
        raise PumpflowError(f"{unit!r} is not the name of a unit's folder")
    return unit
