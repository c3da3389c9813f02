"""A unit's ingest in three steps, one for each asset: read what changed, decompose it, and commit.

Each step holds the unit's lock, starts from what the store holds and may be repeated. Two runs on one unit, or
a run after a killed one, therefore end as a single undisturbed run would.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow.compute as pc

from pumpflow.digest import sha256_of
from pumpflow.errors import PumpflowError, cause_of
from pumpflow.health import thresholds
from pumpflow.pipeline.ingest import archiving, tasks
from pumpflow.pipeline.ingest.changes import inputs_of, is_log
from pumpflow.pipeline.ingest.committing import Committing
from pumpflow.pipeline.ingest.drafting import Drafting, Mapper, recent
from pumpflow.pipeline.ingest.tasks import Decomposed, Span
from pumpflow.pipeline.specs import settle_layout, wanted_specs
from pumpflow.signal.rows import Measures
from pumpflow.store import journal, tables
from pumpflow.store.files import (
    GONE,
    DamagedError,
    is_whole,
    move_files,
    names_in,
    read_note,
    read_table,
    remove,
)
from pumpflow.store.fleet import FleetStore, UnitFiles
from pumpflow.store.imfs import read_imfs
from pumpflow.store.listing import await_next_second, list_top, list_unit
from pumpflow.store.manifest import Entry, Summary, read_entries
from pumpflow.store.notices import post
from pumpflow.store.stamps import File, size_in


@dataclass(frozen=True)
class Ingest:
    store: FleetStore
    name: str
    compute: Mapper

    @property
    def unit(self) -> UnitFiles:
        return self.store.unit(self.name)

    def read(self, span: Span, settle_s: float = 0) -> list[Entry]:
        """Draft the unit's manifest, and stage the measures and windows of what is new."""
        with self._working():
            entries = self._drafting().draft(span, settle_s)
            summary = read_note(self.unit.draft, Summary)
            post(self.store.flawed, self.name, flaws(summary) if summary else "")
            return entries

    def decompose(self) -> list[Decomposed]:
        """Turn the staged windows into IMFs and features. With nothing staged, make the missing IMFs again."""
        with self._working():
            if not self.unit.draft.exists():
                self._discard_damaged_imfs()
            return self._decompose(self._draft(rebuild_imfs=True))

    def check_stored_imfs(self) -> list[Decomposed]:
        """Where nothing was decomposed: whether the last stored IMFs still add up to their windows' RMS."""
        unit, spec, stored = self.unit, wanted_specs(self.store)[0], set(names_in(self.unit.imfs))
        with suppress(*GONE):
            columns = ["imfs", *(f"{channel}__rms" for channel in spec.layout.channels)]
            table = read_table(unit.features(spec), columns=columns)
            for name in [name for name in table["imfs"].to_pylist() if name in stored][-1:]:
                rms = np.array(table.filter(pc.field("imfs") == name).columns[1:]).T
                summed = read_imfs(unit.imfs / name)[1].sum(axis=2, dtype=np.float64)
                gap = np.abs(summed.std(axis=2) - rms[: len(summed)]) / np.abs(summed).max(axis=2)
                return [Decomposed(len(summed), len(summed), float(gap.max()))]
        return []

    def commit(self) -> Summary:
        """Rewrite the unit's measures and features, and then its manifest. What is missing is made again."""
        with self._working():
            while True:
                self._decompose(draft := self._draft(rebuild_imfs=False))
                try:
                    summary = Committing(
                        self.store.fleet, self.unit, wanted_specs(self.store), draft
                    ).commit()
                except DamagedError as error:
                    if error.path.parent != self.unit.folder:
                        raise
                    remove(error.path)
                else:
                    post(self.store.flawed, self.name, flaws(summary))
                    post(self.store.failed, self.name, "")
                    return summary

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Holds the unit's lock. A failure is noted, so that the unit is not shown as ok on old data."""
        unit = self.unit
        try:
            settle_layout(self.store)
            with self.store.lock("unit", unit.name):
                yield
        except Exception as error:
            with suppress(PumpflowError):
                post(
                    self.store.failed,
                    unit.name,
                    f"its ingest failed: {cause_of(error) or type(error).__name__}",
                )
            raise

    def _drafting(self, rebuild_imfs: bool = True) -> Drafting:
        fleet, unit = self.store.fleet, self.unit
        files = list_unit(fleet, self.name)
        await_next_second(fleet.recordings, files)
        is_known = unit.manifest.exists() or unit.journal.exists()
        if not files and self.name not in list_top(fleet).units and not is_known:
            raise PumpflowError(f"there is no unit {self.name!r} in {fleet.recordings}")
        if files and not ((summary := read_note(unit.manifest, Summary)) and summary.recordings):
            self._adopt(files)
        return Drafting(fleet, unit, wanted_specs(self.store), self.compute, files, rebuild_imfs)

    def _draft(self, *, rebuild_imfs: bool) -> Summary:
        """The draft that `read` left, unless something has changed since. Failing that, a new one."""
        unit, draft = self.unit, read_note(self.unit.draft, Summary)
        if not draft or draft.inputs != inputs_of(unit, self.store.fleet, wanted_specs(self.store)):
            only_known = not draft and read_note(unit.manifest, Summary) is not None
            self._drafting(rebuild_imfs).draft(Span(), only_known=only_known)
            draft = read_note(unit.draft, Summary)
        assert draft
        return draft

    def _decompose(self, draft: Summary) -> list[Decomposed]:
        unit, done = self.unit, []
        for spec in wanted_specs(self.store):
            packs = [
                pack for pack in draft.packs if pack.endswith(spec.key) and not tasks.is_described(unit, pack)
            ]
            if packs:
                keep = recent(read_entries(unit.draft), self.store.fleet.settings.keep_imfs)
                done += self.compute.map(partial(tasks.decompose_pack, unit, spec, keep), packs)
        return done

    def _discard_damaged_imfs(self) -> None:
        for name in names_in(self.unit.imfs):
            if not is_whole(self.unit.imfs / name):
                remove(self.unit.imfs / name)

    def _adopt(self, files: Sequence[File]) -> None:
        """If a new unit holds the recordings of one whose folder has gone, it is that unit under a new name."""
        store, present = self.store, set(list_top(self.store.fleet).units)
        absent = [unit for unit in store.units() if unit.name not in present]
        hashes = set(filter(None, (self._hash(file) for file in files))) if absent else set()
        for former in absent:
            known = [entry for entry in read_entries(former.manifest) if entry.status == "accepted"]
            known = known or [entry for entry, _ in journal.read_journal(former).archived.values()]
            known = [entry for entry in known if entry.set_aside < entry.rows]  # dead sensors write alike
            logs = {file.name: file for file in files if is_log(file, store.fleet)}
            shared = sum(
                entry.sha256 in hashes or (entry.file in logs and self._begins_as(logs[entry.file], entry))
                for entry in known
            )
            if shared and shared >= min(2, len(known), len(hashes)):
                return self._take_over(former)
        return None

    def _hash(self, file: File) -> str:
        try:
            return sha256_of(self.store.fleet.recordings / self.name / file.name)
        except OSError:
            return ""

    def _begins_as(self, log: File, earlier: Entry) -> bool:
        with (
            suppress(OSError, ValueError),
            (self.store.fleet.recordings / self.name / log.name).open("rb") as file,
        ):
            return hashlib.sha256(file.read(size_in(earlier.stamp))).hexdigest() == earlier.sha256
        return False

    def _take_over(self, former: UnitFiles) -> None:
        old = Ingest(self.store, former.name, self.compute)
        old.read(Span())
        old.commit()
        with self.store.lock("unit", former.name):
            record = journal.read_journal(former)
            archiving.archive(
                former,
                self.unit,
                [entry for entry in read_entries(former.manifest) if entry.status == "accepted"],
                tables.read_rows(former.measures, Measures),
                renamed_from=(*record.former_names, former.name),
                forgotten=tuple(record.forgotten),
            )
            move_files(former.imfs, self.unit.imfs)
            journal.append(former, renamed_to=self.name)
            remove(former.folder)
        old.commit()


def flaws(summary: Summary) -> str:
    """What is wrong with a unit's files, or ""."""
    if summary.quarantined:
        return f"{summary.quarantined:,} of its files are quarantined"
    share = summary.set_aside / max(summary.rows, 1)
    return f"{share:.0%} of its data is set aside" if share > thresholds.MOST_SET_ASIDE else ""
