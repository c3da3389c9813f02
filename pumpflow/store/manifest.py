"""A unit's manifest: what became of each of its files. It is committed last, and only what it lists counts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

from pumpflow.digest import digest
from pumpflow.store.files import GONE, Document, read_table, write_table

TIME = pa.timestamp("us", "UTC")
SCHEMA = pa.schema(
    [
        ("file", pa.string()),
        ("stamp", pa.string()),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("sha256", pa.string()),
        ("time", TIME),
        ("time_source", pa.string()),
        ("sample_rate_hz", pa.float64()),
        ("rows", pa.int64()),
        ("set_aside", pa.int64()),
        ("arrived_s", pa.float64()),
        ("point", pa.string()),
        ("archived", pa.bool_()),
        ("grown", pa.bool_()),
        ("last_time", TIME),
    ]
)


class Entry(NamedTuple):
    """One file. It is a tuple, since a unit may have a hundred thousand."""

    file: str
    stamp: str
    """Changes whenever the file does. It is empty if the file is to be tried again regardless."""
    status: Literal["accepted", "duplicate", "quarantined", "forgotten"]
    reason: str = ""
    """Why it is quarantined, or what is wrong with the part of it that was set aside."""
    sha256: str = ""
    time: datetime | None = None
    time_source: Literal["", "content", "name", "file system"] = ""
    sample_rate_hz: float | None = None
    rows: int = 0
    """Its windows or snapshots."""
    set_aside: int = 0
    arrived_s: float = 0
    """When this content reached the recordings' folder, as Unix time. No logger's clock affects it."""
    point: str = ""
    archived: bool = False
    """Whether the file is gone or overwritten, so that only the record holds this recording."""
    grown: bool = False
    """Whether it is a log that has been seen to grow."""
    last_time: datetime | None = None
    """The time of a dated log's latest row."""

    @property
    def order(self) -> tuple[datetime | None, str]:
        return self.time, natural(self.file)

    @property
    def is_dated(self) -> bool:
        """Whether its time is that of the recording, and not just that of the file."""
        return self.time_source in ("content", "name")


def natural(name: str) -> str:
    """A key that sorts run9 before run10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


class Inputs(Document):
    """What an ingest started from, besides the unit's files. If any of it changes, another ingest is due."""

    settings: str
    journal: str
    """A digest of the names in the unit's part of the record."""
    tables: dict[str, str]
    """The stamps of the unit's measures and features, by file name. A missing one has ""."""

    def hold(self, now: "Inputs") -> bool:
        """Whether nothing has changed. A table that is no longer wanted does not matter."""
        same_tables = all(stamp and stamp == self.tables.get(name) for name, stamp in now.tables.items())
        return (self.settings, self.journal) == (now.settings, now.journal) and same_tables


class Summary(Document):
    """A manifest's note."""

    inputs: Inputs
    listing: str
    """A digest of the names and stamps of the files that are present."""
    content: str
    """A digest of all that later steps depend on."""
    recordings: int
    archived: int
    quarantined: int
    rows: int
    set_aside: int
    imf_files: int = 0
    unread: int = 0
    """The files that a backfill with an end has left for later."""
    former_names: tuple[str, ...] = ()
    forgets: bool = False
    """Whether any recording was ever forgotten."""
    dropped: bool = False
    """Whether the unit was forgotten or renamed, and has had no recording since."""
    packs: tuple[str, ...] = ()
    """In a draft, the pending files that hold its new rows."""
    leaving: tuple[str, ...] = ()
    """In a draft, the hashes of the recordings that are yet to be archived."""


def listing_digest(files: Sequence[tuple]) -> str:
    """For files or entries, in name order. Both start with the name and the stamp."""
    return digest("\n".join([f"{file[0]}\t{file[1]}" for file in files]))


def summarise(entries: Sequence[Entry], inputs: Inputs, **more: object) -> Summary:
    accepted = [entry for entry in entries if entry.status == "accepted"]
    content = [
        (e.file, e.status, e.reason, e.sha256, e.time and e.time.timestamp(), e.point, e.archived)
        for e in entries
    ]
    return Summary(
        inputs=inputs,
        listing=listing_digest([entry for entry in entries if not entry.archived]),
        content=digest(content, inputs.settings, more.get("unread")),
        recordings=len(accepted),
        archived=sum(entry.archived for entry in accepted),
        quarantined=sum(entry.status == "quarantined" for entry in entries),
        rows=sum(entry.rows for entry in accepted),
        set_aside=sum(entry.set_aside for entry in accepted),
        **more,
    )


def read_entries(path: Path) -> list[Entry]:
    """A manifest's entries. A missing or damaged one has none."""
    with suppress(*GONE):
        return entries_of(read_table(path))
    return []


def entries_of(table: pa.Table) -> list[Entry]:
    return list(map(Entry, *table.to_pydict().values()))


def write_entries(path: Path, entries: Sequence[Entry], summary: Summary | None = None) -> None:
    columns = list(zip(*entries, strict=True)) or [()] * len(SCHEMA)
    write_table(path, pa.table(columns, schema=SCHEMA), summary)
