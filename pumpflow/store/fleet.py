"""Where each of a fleet's files lives, and the locks that guard them."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pumpflow.digest import digest
from pumpflow.errors import PumpflowError
from pumpflow.settings.project import Fleet
from pumpflow.settings.spec import Spec
from pumpflow.store.files import Document, names_in, read_document, write_document
from pumpflow.store.locks import held, store_lock
from pumpflow.versions import STORE_FORMAT


class Format(Document):
    format: int


@dataclass(frozen=True)
class FleetStore:
    """One fleet's part of the store. `pipeline.opening.open_store` is the way to get one."""

    fleet: Fleet

    @cached_property
    def record(self) -> Path:
        """What cannot be made again."""
        return self._store / "record" / self.fleet.name

    @cached_property
    def derived(self) -> Path:
        """What can be made again from the recordings and the record."""
        return self._store / "derived" / self.fleet.name

    @property
    def format_1(self) -> Path:
        """Where release 0.1.0 kept all of the fleet's files."""
        return self._store / "fleets" / self.fleet.name

    @property
    def models(self) -> Path:
        return self.record / "models"

    @property
    def promotions(self) -> Path:
        """A file for each time that another model began to serve."""
        return self.record / "promotions"

    @property
    def statements(self) -> Path:
        """What `status` has said, and when."""
        return self.record / "statements"

    @property
    def entered(self) -> Path:
        """A copy of each state of labels.csv and events.csv."""
        return self.record / "entered"

    @property
    def alerts(self) -> Path:
        """The entries of the alerts, and the labels and events that people have entered."""
        return self.record / "alerts"

    @property
    def sent(self) -> Path:
        """Which messages each receiver has been sent."""
        return self.record / "sent"

    @property
    def layout(self) -> Path:
        return self.derived / "layout.json"

    @property
    def summaries(self) -> Path:
        """On an object store, a copy of the notes of all the units' manifests."""
        return self.derived / "summaries.json"

    @property
    def training(self) -> Path:
        """The training set, and the steps of the model that is being made from it."""
        return self.derived / "training"

    @property
    def training_set(self) -> Path:
        return self.training / "training_set.json"

    @property
    def life(self) -> Path:
        """The model of remaining life."""
        return self.derived / "life"

    @property
    def reported(self) -> Path:
        """What each report was last drawn from."""
        return self.derived / "reported"

    @property
    def failed(self) -> Path:
        """A file for each unit whose latest ingest failed, which holds the reason."""
        return self.derived / "failed"

    @property
    def flawed(self) -> Path:
        """A file for each unit that has quarantined files, or much that was set aside."""
        return self.derived / "flawed"

    @property
    def unit_folders(self) -> Path:
        return self.derived / "units"

    @property
    def journals(self) -> Path:
        return self.record / "units"

    @property
    def imfs(self) -> Path:
        return self.derived / "imfs"

    def units(self) -> list["UnitFiles"]:
        """Every unit of which anything is stored."""
        return list(map(self.unit, sorted({*names_in(self.unit_folders), *self.recorded_units()})))

    def recorded_units(self) -> list[str]:
        return names_in(self.journals)

    def unit(self, name: str) -> "UnitFiles":
        # Dagster accepts any text as a partition key, and ours become paths.
        if name in ("", ".", "..") or Path(name).name != name:
            raise PumpflowError(f"{name!r} is not the name of a unit's folder")
        return UnitFiles(name, self.derived, self.record)

    def lock(self, *what: str) -> AbstractContextManager[None]:
        """Wait for the sole right to write `what`. The lock of a process that dies is freed."""
        self._state_format()
        return self._held(f"{self.fleet.name}-{digest(*what)}")

    def _held(self, name: str) -> AbstractContextManager[None]:
        return held(store_lock(self.fleet.project, name), self._store)

    @cached_property
    def _store(self) -> Path:
        store = self.fleet.project.store
        if (found := max(self._formats())) > STORE_FORMAT:
            raise PumpflowError(f"{store} was written by a later pumpflow (format {found}); upgrade")
        return store

    @property
    def _markers(self) -> tuple[Path, Path]:
        """The record has a marker of its own, since it is backed up and restored alone."""
        store = self.fleet.project.store
        return store / "format.json", store / "record" / "format.json"

    def _formats(self) -> list[int]:
        markers = (read_document(path, Format) for path in self._markers)
        return [marker.format if marker else 0 for marker in markers]

    def _state_format(self) -> None:
        if self._store and min(self._formats()) < STORE_FORMAT:
            with self._held("format"):
                for path in self._markers:
                    write_document(path, Format(format=STORE_FORMAT))


@dataclass(frozen=True)
class UnitFiles:
    """Where one unit's files are. It holds only locations, so Dask tasks can take it."""

    name: str
    _derived: Path
    _record: Path

    @cached_property
    def folder(self) -> Path:
        return self._derived / "units" / self.name

    @property
    def journal(self) -> Path:
        """The unit's part of the record: what was archived, forgotten or renamed."""
        return self._record / "units" / self.name

    @property
    def archive(self) -> Path:
        """The rows of its archived recordings. They lie apart from the journal, which every plan lists."""
        return self._record / "archive" / self.name

    @property
    def imfs(self) -> Path:
        return self._derived / "imfs" / self.name

    @property
    def manifest(self) -> Path:
        return self.folder / "recordings.parquet"

    @property
    def measures(self) -> Path:
        return self.folder / "measures.parquet"

    def features(self, spec: Spec) -> Path:
        return self.folder / f"features-{spec.key}.parquet"

    @property
    def baselines(self) -> Path:
        return self.folder / "baselines.parquet"

    @property
    def diagnoses(self) -> Path:
        return self.folder / "diagnoses.parquet"

    @property
    def drawn(self) -> Path:
        return self.folder / "drawn.json"

    @property
    def pending(self) -> Path:
        """Work in progress, which a killed run leaves for the next one."""
        return self.folder / "pending"

    @property
    def draft(self) -> Path:
        """The manifest that will be committed once its recordings have features."""
        return self.pending / "draft.parquet"
