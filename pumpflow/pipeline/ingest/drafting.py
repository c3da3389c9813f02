"""The first step of an ingest: find what is new, gone or stale, read it, and draft the next manifest."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, Protocol, TypeVar

from pumpflow.digest import digest
from pumpflow.errors import RecordingError
from pumpflow.pipeline.ingest import tasks
from pumpflow.pipeline.ingest.changes import compare, inputs_of, is_log, measuring
from pumpflow.pipeline.ingest.entries import arranged, moved, updated
from pumpflow.pipeline.ingest.tasks import Job, Span
from pumpflow.readers.names import time_in_name
from pumpflow.readers.points import find_points
from pumpflow.settings.project import Fleet
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.extraction import made_with
from pumpflow.signal.machine.speed import rpm_in_name
from pumpflow.store import tables
from pumpflow.store.files import names_in, read_note
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.journal import Journal, read_journal
from pumpflow.store.listing import list_top
from pumpflow.store.manifest import Entry, Inputs, Summary, read_entries, summarise, write_entries
from pumpflow.store.stamps import File

BATCH_BYTES = 2**21
BATCH_FILES = 256
T = TypeVar("T")


class Mapper(Protocol):
    def map(self, function: Callable[[Any], T], items: Sequence[Any]) -> list[T]: ...


def recent(entries: Sequence[Entry], count: int | None) -> frozenset[str] | None:
    """The hashes of a unit's latest recordings. None stands for all."""
    if count is None:
        return None
    accepted = sorted((entry.order, entry.sha256) for entry in entries if entry.status == "accepted")
    return frozenset(sha256 for *_, sha256 in accepted[::-1][:count])


def journal_if_needed(unit: UnitFiles, summary: Summary | None, inputs: Inputs) -> Journal | None:
    """The unit's journal, unless its manifest and tables already hold all that the journal says."""
    return None if summary and summary.inputs.hold(inputs) and not summary.forgets else read_journal(unit)


@dataclass
class Drafting:
    """One look at a unit. The caller holds its lock."""

    fleet: Fleet
    unit: UnitFiles
    specs: Sequence[Spec]
    """Today's comes first."""
    compute: Mapper
    files: Sequence[File]
    rebuild_imfs: bool = True

    def draft(self, span: Span, settle_s: float = 0, *, only_known: bool = False) -> list[Entry]:
        """Write the draft. With `only_known`, the folder's changes are left for another run."""
        summary, inputs = read_note(self.unit.manifest, Summary), inputs_of(self.unit, self.fleet, self.specs)
        journal = journal_if_needed(self.unit, summary, inputs)
        before = self._known(journal)
        if summary and summary.inputs.settings != inputs.settings:  # they may be readable now
            before = [entry for entry in before if entry.status != "quarantined"]
        kept, fresh, _ = compare(self.files, before, self.fleet, settle_s)
        if only_known:
            kept, fresh = [entry for entry in before if not entry.archived], []
        present, packs = self._take(before, kept, fresh, span, journal.forgotten if journal else set())
        if journal and journal.grown:
            present = [e._replace(grown=True) if e.file in journal.grown else e for e in present]

        holders: dict[str, list[Entry]] = {}
        for entry in present:
            holders.setdefault(entry.sha256, []).append(entry)
        absent = [
            old
            for old in before
            if old.status == "accepted" and not any(moved(old, new) for new in holders.get(old.sha256, ()))
        ]
        leaving = tuple(old.sha256 for old in absent if not old.archived)
        entries = arranged(
            [*present, *(old._replace(archived=True) for old in absent)], self.fleet.settings.points
        )
        if any(not entry.stamp for entry in present):
            list_top(self.fleet)  # if the whole folder has gone, that is no fault of the files
        if journal:
            more = {
                "former_names": journal.former_names,
                "forgets": bool(journal.forgotten),
                "dropped": journal.dropped,
            }
        else:
            more = summary.model_dump(include={"former_names", "forgets", "dropped"}) if summary else {}
        more["unread"] = len(self.files) - len(present) if span.until else 0
        write_entries(
            self.unit.draft, entries, summarise(entries, inputs, packs=packs, leaving=leaving, **more)
        )
        return entries

    def _known(self, journal: Journal | None) -> list[Entry]:
        """The manifest's entries, with what the journal adds and takes away."""
        entries = read_entries(self.unit.manifest)
        if journal is None:
            return entries
        # What was forgotten is looked at afresh, so that taking the journal's line away brings it back.
        entries = [e for e in entries if e.status != "forgotten" and e.sha256 not in journal.forgotten]
        listed = {entry.sha256 for entry in entries} | journal.forgotten
        return entries + [entry for sha256, (entry, _) in journal.archived.items() if sha256 not in listed]

    def _take(
        self, before: list[Entry], kept: list[Entry], fresh: list[File], span: Span, forgotten: set[str]
    ) -> tuple[list[Entry], tuple[str, ...]]:
        """The entries of the files that are present, and the packs that hold what had to be read."""
        spec, folder = self.specs[0], self.fleet.recordings / self.unit.name
        known = {entry.sha256: entry for entry in before if entry.status == "accepted"}
        earlier = {entry.file: entry for entry in sorted(before, key=lambda entry: not entry.archived)}
        hashed = self.compute.map(
            partial(tasks.hash_files, folder, spec.read_options), _batches(fresh, fresh)
        )
        hashes = {entry.file: entry for batch in hashed for entry in batch} | {e.file: e for e in kept}
        listed = {file.name: file for file in self.files}

        keep = recent(before, self.fleet.settings.keep_imfs)
        jobs: dict[str, Job] = {}
        for name, entry in sorted(hashes.items(), key=lambda pair: pair[1].status != "accepted"):
            file, sha256 = listed.get(name), entry.sha256
            if (
                file
                and file.stamp == entry.stamp
                and sha256
                and sha256 not in forgotten
                and sha256 not in jobs
            ):
                jobs[sha256] = self._job(file, sha256, known.get(sha256), keep is None or sha256 in keep)
        due = sorted((job for job in jobs.values() if self._is_due(job)), key=lambda job: job.file)
        staged = self.compute.map(
            partial(tasks.stage, self.unit, folder, spec, span), _batches(due, [job.file for job in due])
        )
        outcomes = {entry.file: entry for batch in staged for entry in batch.entries}
        read = {job.sha256: outcomes[job.file.name] for job in due if job.file.name in outcomes}

        present, is_fresh = [], {file.name for file in fresh}
        for name, entry in hashes.items():
            content, previous = read.get(entry.sha256) or known.get(entry.sha256), earlier.get(name)
            if entry.sha256 in forgotten:
                present.append(entry._replace(status="forgotten"))
            elif not entry.sha256 or (name not in is_fresh and entry.sha256 not in read):
                present.append(entry)
            elif content and name in listed and listed[name].stamp == entry.stamp:
                present.append(updated(listed[name], content, previous, spec))
            elif previous and not previous.archived:  # it is outside the span, or still being written
                present.append(previous)
        return present, tuple(pack for batch in staged for pack in batch.packs)

    def _job(self, file: File, sha256: str, known: Entry | None, keeps_imfs: bool) -> Job:
        machine, stamp = self._machine_at(self._points.get(file.name, ""))
        specs = [
            spec
            for spec, (described, without_imfs) in zip(self.specs, self._described, strict=False)
            if sha256 not in described or (keeps_imfs and sha256 in without_imfs)
        ]
        rpm = rpm_in_name(known.file if known and known.file in self._points else file.name)
        return Job(
            file, sha256, machine, f"{stamp} {rpm or ''}".strip(), specs, is_log(file, self.fleet), known
        )

    def _is_due(self, job: Job) -> bool:
        # An archived log may have kept only the rows that its next export lacked.
        is_back = job.known and job.known.archived and job.known.file == job.file.name
        return bool(job.specs or not job.known or is_back or self._measured.get(job.sha256) != job.made_with)

    @cached_property
    def _measured(self) -> dict[str, str]:
        return dict(tables.distinct(self.unit.measures, "recording", "made_with"))  # type: ignore[arg-type]

    @cached_property
    def _described(self) -> list[tuple[set[str], set[str]]]:
        """For each spec, the recordings that have today's features, and those whose IMFs are missing."""
        if not self.fleet.traits.has_waveforms:
            return []
        stored, found = {"", *names_in(self.unit.imfs)}, []
        for spec in self.specs:
            rows, today = (
                tables.distinct(self.unit.features(spec), "recording", "made_with", "imfs"),
                made_with(spec),
            )
            described = {sha256 for sha256, groups, _ in rows if groups == today}
            found.append(
                (described, {sha256 for sha256, _, name in rows if self.rebuild_imfs and name not in stored})
            )
        return found

    @cached_property
    def _machine_at(self) -> Callable[[str], Any]:
        """For a point: its machine, and a digest of all that the point's measures depend on."""
        machine, settings = self.fleet.described(self.unit.name).machine, measuring(self.specs[0])

        @cache
        def at(point: str) -> tuple[Any, str]:
            here = machine.at(point)
            return here, digest(settings, here.model_dump_json(exclude_defaults=True))

        return at

    @cached_property
    def _points(self) -> dict[str, str]:
        """Each file's point by its name alone. It is needed before reading only if some bearing names a point."""
        names = [file.name for file in self.files]
        if not any(bearing.point for bearing in self.fleet.described(self.unit.name).machine.bearings):
            return dict.fromkeys(names, "")
        times = dict.fromkeys(names)
        for name in names:
            with suppress(RecordingError):
                times[name] = time_in_name(name, self.fleet.read_options)
        return dict(zip(names, find_points(list(times.items()), self.fleet.settings.points), strict=True))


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
