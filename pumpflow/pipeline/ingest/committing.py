"""The last step of an ingest: archive what has gone, rewrite the unit's tables, and then its manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pumpflow.pipeline.ingest import archiving
from pumpflow.pipeline.ingest.changes import inputs_of
from pumpflow.pipeline.ingest.drafting import journal_if_needed, recent
from pumpflow.pipeline.ingest.overwriting import overwritten
from pumpflow.pipeline.ingest.tasks import MEASURES
from pumpflow.settings.project import Fleet
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.extraction import feature_names
from pumpflow.signal.rows import Features, Measures
from pumpflow.store import tables
from pumpflow.store.files import names_in, read_note, remove, sweep
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.journal import Journal, append
from pumpflow.store.manifest import Entry, Summary, read_entries, summarise, write_entries

LOST = "its file is gone, and the store had lost its measures before they could be archived"


@dataclass
class Committing:
    """A draft whose packs are all decomposed. The caller holds the unit's lock."""

    fleet: Fleet
    unit: UnitFiles
    specs: Sequence[Spec]
    draft: Summary

    def commit(self) -> Summary:
        unit, journal = self.unit, self._journal
        entries = self._write_measures(read_entries(unit.draft), journal)
        listed = {entry.sha256 for entry in entries if entry.status == "accepted"}
        for spec in self.specs if self.fleet.traits.has_waveforms else ():
            rows = self._features(spec, listed, journal)
            tables.write_rows(unit.features(spec), Features, feature_names(spec), np.float32, rows)
        inputs = inputs_of(unit, self.fleet, self.specs)
        for name in names_in(unit.folder):
            if name.startswith("features-") and name not in inputs.tables:
                remove(unit.folder / name)

        more = self.draft.model_dump(include={"former_names", "forgets", "unread"})
        dropped = self.draft.dropped and not listed
        summary = summarise(entries, inputs, imf_files=self._prune_imfs(entries), dropped=dropped, **more)
        write_entries(unit.manifest, entries, summary)
        remove(unit.draft)
        remove(unit.pending)
        return summary

    @cached_property
    def _journal(self) -> Journal | None:
        return journal_if_needed(self.unit, self._before, self.draft.inputs)

    @cached_property
    def _before(self) -> Summary | None:
        return read_note(self.unit.manifest, Summary)

    def _packs(self, table: str) -> list[str]:
        return [pack for pack in dict.fromkeys(self.draft.packs) if pack.endswith(f".{table}")]

    def _write_measures(self, entries: list[Entry], journal: Journal | None) -> list[Entry]:
        """Also archives the recordings that are leaving, and returns the entries that remain."""
        unit = self.unit
        new = [tables.read_pack(unit.pending / pack, Measures) for pack in self._packs(MEASURES)]
        old = (
            tables.read_rows(unit.measures, Measures) if unit.measures.exists() else tables.no_rows(Measures)
        )
        listed = {entry.sha256 for entry in entries if entry.status == "accepted"}
        leaving, stays = set(self.draft.leaving), listed - archiving.hashes_in(new)
        if journal and (not self._before or self._before.inputs.settings != self.draft.inputs.settings):
            stays -= ({e.sha256 for e in entries if e.archived} & journal.archived.keys()) - leaving
        parts = [old.of(stays), *(rows.of(listed) for rows in new)]
        if journal:
            restored = archiving.restored(
                journal, unit.measures.name, Measures, listed - archiving.hashes_in(parts)
            )
            parts += [archiving.named_as_today(rows, self.specs[0]) for rows in restored]
        measures = Measures.join([rows for rows in parts if len(rows)] or parts[:1])

        stored = archiving.hashes_in([measures])
        measures, entries = self._corrected(measures, entries, stored)
        if gone := [entry for entry in entries if entry.archived and entry.sha256 in leaving & stored]:
            archiving.archive(unit, unit, gone, measures.of({entry.sha256 for entry in gone}))
        # A column that only a forgotten file had goes with it.
        tables.write_whole(unit.measures, measures.without_empty_columns())
        return [
            entry._replace(status="quarantined", reason=LOST, sha256="", stamp=entry.stamp * entry.archived)
            if entry.status == "accepted" and entry.sha256 not in stored
            else entry
            for entry in entries
        ]

    def _corrected(
        self, measures: Measures, entries: list[Entry], stored: set[str]
    ) -> tuple[Measures, list[Entry]]:
        """Without the rows, and the whole recordings, that a file's new content has taken the place of."""
        successors = {entry.file: entry for entry in entries if not entry.archived and entry.sha256 in stored}
        leaving = stored.intersection(self.draft.leaving)
        kept, time, superseded, grown = np.ones(len(measures), bool), measures.time.copy(), set(), []
        for was in (e for e in entries if e.archived and e.sha256 in leaving and e.file in successors):
            now = successors[was.file]
            old, new = measures.among({was.sha256}), measures.among({now.sha256})
            kept[old], time[old], time[new] = overwritten(measures.take(old), was, measures.take(new), now)
            superseded |= set() if kept[old].any() else {was.sha256}
            grown += [now.file] * (now.grown and not was.grown)
        if grown:
            append(self.unit, grown=tuple(grown))
        measures = replace(measures, time=time)
        entries = [entry for entry in entries if not (entry.archived and entry.sha256 in superseded)]
        return measures if kept.all() else measures.take(kept), entries

    def _features(self, spec: Spec, listed: set[str], journal: Journal | None) -> Iterator[Features]:
        """The new rows, the stored ones that still count, and those that only the record has."""
        path, done = self.unit.features(spec), set[str]()
        for pack in self._packs(spec.key):
            yield (rows := tables.read_pack(self.unit.pending / pack, Features).of(listed))
            done |= archiving.hashes_in([rows])
        wanted = listed - done
        for rows in tables.stream_rows(path, Features) if path.exists() else ():
            yield (rows := rows.of(wanted))
            done |= archiving.hashes_in([rows])
        if journal:
            yield from archiving.restored(journal, path.name, Features, listed - done)

    def _prune_imfs(self, entries: Sequence[Entry]) -> int:
        """Keep the IMFs that the unit's features came from, as far as `keep_imfs` wants them; and count them."""
        latest = recent(entries, self.fleet.settings.keep_imfs)
        keep = {
            name
            for spec in self.specs
            for sha256, name in tables.distinct(self.unit.features(spec), "recording", "imfs")
            if latest is None or sha256 in latest
        }
        return sweep(self.unit.imfs, keep)
