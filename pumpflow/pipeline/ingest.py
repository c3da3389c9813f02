"""A unit's ingest: read what changed, decompose it, commit.

Each step holds the unit's lock, starts from what the store holds and may be repeated, so two runs on one
unit, or a run after a killed one, end as a single undisturbed run would.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from pumpflow.pipeline import tasks
from pumpflow.pipeline.changes import compare
from pumpflow.pipeline.entries import arranged, updated
from pumpflow.pipeline.housekeeping import drop_unit, prune_imfs, recent
from pumpflow.pipeline.listing import File, list_top, list_unit
from pumpflow.pipeline.specs import settle_layout, wanted_specs
from pumpflow.pipeline.tasks import Decomposed, Span
from pumpflow.signal.rows import Rows
from pumpflow.store import tables
from pumpflow.store.files import read_note, remove
from pumpflow.store.fleet import FleetStore, UnitStore
from pumpflow.store.manifest import Entry, Summary, read_entries, write_entries

BATCH_BYTES = 2**21
BATCH_FILES = 256

T = TypeVar("T")


class Mapper(Protocol):
    def map(self, function: Callable[[Any], T], items: Sequence[Any]) -> list[T]: ...


@dataclass(frozen=True)
class Ingest:
    store: FleetStore
    unit: str
    compute: Mapper

    def read(self, span: Span, settle_s: float = 0) -> list[Entry]:
        """Draft the unit's manifest, and stage the windows of its new recordings."""
        fleet = self.store.fleet
        settle_layout(self.store)
        with self.store.lock("unit", self.unit):
            files = list_unit(fleet, self.unit)
            if not files:
                list_top(fleet)  # refuses a folder that has gone empty as a whole
            if files is None:
                drop_unit(self.store, self.unit)
                return []
            drafts = [self._draft(unit, files, span, settle_s) for unit in self._units()]
            return drafts[0]

    def decompose(self) -> list[Decomposed]:
        """Turn the staged windows into IMFs and features."""
        with self.store.lock("unit", self.unit):
            return [done for unit in self._units() for done in self._decompose(unit)]

    def commit(self) -> UnitStore | None:
        """Rewrite the unit's features, then its manifest. None if the unit has left the fleet."""
        with self.store.lock("unit", self.unit):
            units = self._units()
            for unit in units:
                if draft := read_note(unit.draft, Summary):
                    self._decompose(unit)  # another run may have drafted more since this one decomposed
                    entries = read_entries(unit.draft)
                    tables.write_features(unit.features, unit.spec, _current_rows(unit, entries, draft.packs))
                    write_entries(unit.manifest, entries, draft.keep_imfs)
                    remove(unit.draft)
                remove(unit.pending)
            prune_imfs(self.store, self.unit)
            return units[0] if units and units[0].manifest.exists() else None

    def _units(self) -> list[UnitStore]:
        return [self.store.unit(self.unit, spec) for spec in wanted_specs(self.store)]

    def _draft(self, unit: UnitStore, files: list[File], span: Span, settle_s: float) -> list[Entry]:
        fleet = self.store.fleet
        folder = fleet.recordings / self.unit
        # A commit that was killed between its two writes leaves entries whose rows are already gone.
        present = tables.distinct(unit.features, "recording")
        before = [
            entry for entry in read_entries(unit.manifest) if entry.sha256 in present or not entry.sha256
        ]
        entries, fresh, _ = compare(files, before, settle_s)
        known = {entry.sha256: entry for entry in before if entry.sha256}

        hashed = self.compute.map(partial(tasks.hash_files, folder), _batches(fresh, fresh))
        found = list(zip(fresh, (entry for batch in hashed for entry in batch), strict=True))
        new = {e.sha256: (file, e.sha256) for file, e in found[::-1] if e.sha256 and e.sha256 not in known}
        to_read = sorted(new.values())
        batches = _batches(to_read, [file for file, _ in to_read])
        staged = self.compute.map(partial(tasks.stage, unit, folder, span), batches)
        outcomes = {entry.file: entry for batch in staged for entry in batch.entries}
        known |= {sha256: outcomes[file.name] for file, sha256 in to_read if file.name in outcomes}

        earlier = {entry.file: entry for entry in before}
        changed = (updated(f, e, known.get(e.sha256), earlier.get(f.name), unit.spec) for f, e in found)
        entries = arranged([*entries, *filter(None, changed)])
        if any(not entry.stamp for entry in entries):
            list_top(fleet)  # files that cannot be opened are no fault of theirs if the folder has gone
        packs = [pack for batch in staged for pack in batch.packs]
        write_entries(unit.draft, entries, fleet.settings.keep_imfs, packs)
        return entries

    def _decompose(self, unit: UnitStore) -> list[Decomposed]:
        draft = read_note(unit.draft, Summary)
        packs = [pack for pack in draft.packs if not tasks.is_described(unit, pack)] if draft else []
        if not draft or not packs:
            return []
        keep = recent(unit.draft, draft.keep_imfs)
        return self.compute.map(partial(tasks.decompose_pack, unit, keep), packs)


def _batches(items: Sequence[T], files: Sequence[File]) -> list[list[T]]:
    """The items in runs that are each worth a task, going by the size of their files."""
    batches: list[list[T]] = []
    size = BATCH_BYTES
    for item, file in zip(items, files, strict=True):
        if size >= BATCH_BYTES or len(batches[-1]) == BATCH_FILES:
            batches.append([])
            size = 0
        batches[-1].append(item)
        size += file.size
    return batches


def _current_rows(unit: UnitStore, entries: Sequence[Entry], packs: Sequence[str]) -> Iterator[Rows]:
    """The stored rows that still count, then the new ones."""
    listed = {entry.sha256 for entry in entries}
    staged = {sha256 for pack in packs for sha256 in tables.read_pack(tasks.described(unit, pack)).recording}
    kept = listed - staged
    for rows in tables.stream_features(unit.features) if unit.features.exists() else ():
        yield rows.of(kept)
    for pack in packs:
        yield tables.read_pack(tasks.described(unit, pack)).of(listed)
