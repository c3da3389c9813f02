"""A unit's part of the record: the recordings that were archived or forgotten, and the unit's former names.

Each change is a small JSON file, named by its time. Archived recordings have a folder of the same name in the
unit's archive, with their rows of the unit's tables. The JSON file is written last, and makes that folder count.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pumpflow.digest import digest
from pumpflow.store.files import (
    RESTORE,
    DamagedError,
    Document,
    entries_in,
    finished,
    moment_name,
    next_moment,
    read_document,
    read_table,
    write_document,
)
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.manifest import Entry, entries_of


class Change(Document):
    time: datetime
    archived: int = 0
    """The number of recordings in the archive's folder of this name."""
    forgotten: tuple[str, ...] = ()
    """The hashes of recordings that are to count no longer."""
    unit_forgotten: bool = False
    who: str = ""
    grown: tuple[str, ...] = ()
    """The logs that were seen to grow for the first time."""
    renamed_from: tuple[str, ...] = ()
    renamed_to: str = ""
    """If this is set, what came before now belongs to that unit."""


@dataclass
class Journal:
    """What a unit's changes add up to."""

    archived: dict[str, tuple[Entry, Path]] = field(default_factory=dict)
    """By hash, each archived recording and the folder that holds its rows."""
    forgotten: set[str] = field(default_factory=set)
    former_names: tuple[str, ...] = ()
    dropped: bool = False
    renamed_to: str = ""
    grown: set[str] = field(default_factory=set)


def journal_digest(listed: Sequence[str]) -> str:
    """For the names in a unit's journal."""
    names = finished(listed, ".json")
    return digest(names) if names else ""


def read_journal(unit: UnitFiles) -> Journal:
    journal = Journal()
    for name in entries_in(unit.journal, ".json"):
        change = read_document(unit.journal / name, Change, precious=True)
        assert change
        if change.renamed_to:
            journal = Journal(dropped=True, renamed_to=change.renamed_to)
        if change.archived:
            folder = unit.archive / name.removesuffix(".json")
            with irreplaceable():
                entries = entries_of(read_table(folder / unit.manifest.name))
            journal.archived |= {entry.sha256: (entry, folder) for entry in entries}
        journal.forgotten.update(change.forgotten)
        journal.grown.update(change.grown)
        journal.former_names += change.renamed_from
        journal.dropped = (journal.dropped and not change.archived) or change.unit_forgotten
    return journal


def append(unit: UnitFiles, fill: Callable[[Path], int] | None = None, **change: object) -> None:
    """Add a change. `fill` writes archived rows into the folder that it is given, and counts their recordings."""
    time = next_moment(entries_in(unit.journal, ".json"))
    name = moment_name(time)
    archived = fill(unit.archive / name) if fill else 0
    write_document(unit.journal / f"{name}.json", Change(time=time, archived=archived, **change))


@contextmanager
def irreplaceable() -> Iterator[None]:
    """Around the reading of a table of the record, which no run can make again."""
    try:
        yield
    except DamagedError as error:
        raise DamagedError(error.path, RESTORE) from error
