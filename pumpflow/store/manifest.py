"""A unit's manifest: what became of each of its files. It is committed last, and only what it lists counts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

from pumpflow.digest import digest
from pumpflow.store.files import GONE, Record, read_table, write_table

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
    ]
)


class Entry(NamedTuple):
    """One file. A tuple, since a unit may have a hundred thousand."""

    file: str
    stamp: str
    """Changes whenever the file does; empty if the file is to be tried again regardless."""
    status: Literal["accepted", "duplicate", "quarantined"]
    reason: str = ""
    """Why it is quarantined, or what is wrong with the part of it that was set aside."""
    sha256: str = ""
    time: datetime | None = None
    time_source: Literal["", "content", "name", "file system", "last append"] = ""
    """The last is a log of snapshots that has grown: its time is that of its newest rows alone."""
    sample_rate_hz: float | None = None
    rows: int = 0
    """Its windows or snapshots."""
    set_aside: int = 0

    @property
    def order(self) -> tuple[datetime | None, str]:
        return self.time, natural(self.file)


def natural(name: str) -> str:
    """A key that sorts run9 before run10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


class Summary(Record):
    """A manifest's note."""

    listing: str
    """A digest of the files' names and stamps."""
    content: str
    """A digest of all that later steps depend on."""
    recordings: int
    quarantined: int
    rows: int
    set_aside: int
    keep_imfs: int | None
    packs: tuple[str, ...] = ()
    """In a draft: the pending files that hold its new recordings."""


def listing_digest(files: Sequence[tuple]) -> str:
    """For files or entries, in name order: both start with the name and the stamp."""
    return digest("\n".join([f"{file[0]}\t{file[1]}" for file in files]))


def read_entries(path: Path) -> list[Entry]:
    with suppress(*GONE):
        return list(map(Entry, *read_table(path).to_pydict().values()))
    return []


def write_entries(
    path: Path, entries: Sequence[Entry], keep_imfs: int | None, packs: Sequence[str] = ()
) -> None:
    accepted = [entry for entry in entries if entry.status == "accepted"]
    summary = Summary(
        listing=listing_digest(entries),
        content=digest(
            [(e.file, e.status, e.reason, e.sha256, e.time and e.time.timestamp()) for e in entries]
        ),
        recordings=len(accepted),
        quarantined=sum(entry.status == "quarantined" for entry in entries),
        rows=sum(entry.rows for entry in accepted),
        set_aside=sum(entry.set_aside for entry in accepted),
        keep_imfs=keep_imfs,
        packs=tuple(packs),
    )
    columns = list(zip(*entries, strict=True)) or [()] * len(SCHEMA)
    write_table(path, pa.table(columns, schema=SCHEMA), summary)
