"""Keeping recordings in the record once their files are gone, and fetching them back from it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pumpflow.arrays import Flags
from pumpflow.health import thresholds
from pumpflow.health.readings import as_times
from pumpflow.signal.rows import Features, Measures, Rows, hash_rows
from pumpflow.store import journal, tables
from pumpflow.store.files import GONE, names_in, read_table, write_table
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.journal import Journal, irreplaceable
from pumpflow.store.manifest import Entry, write_entries
from pumpflow.store.tables import R


def outlasting(old: Measures, was: Entry, new: Measures, now: Entry) -> Flags:
    """Which rows of a file's old content still count, now that the file has been overwritten.

    New content corrects the old for the time that it covers. The rest is history, as when a logger always
    writes to the same name, or an export holds only the latest week.
    """
    old_time, new_time = _times(old, was), _times(new, now)
    again = np.isin(hash_rows(old.values), hash_rows(new.with_names(old.names).values))
    if not was.is_dated and again.any():  # an undated log has grown, or was edited
        return np.zeros(len(old), bool)
    outside = (old_time < new_time.min()) | (old_time > new_time.max())
    arrived = np.datetime64(round(was.arrived_s), "s") + np.timedelta64(thresholds.CLOCK_AHEAD)
    return outside & ~again & (old_time <= arrived)


def _times(rows: Measures, entry: Entry) -> np.ndarray:
    return np.where(np.isnat(rows.time), as_times([entry.time]), rows.time)


def archive(
    source: UnitFiles, target: UnitFiles, entries: Sequence[Entry], measures: Measures, **change: object
) -> None:
    """Add recordings of one unit to the journal of the same or another, with their features and verdicts."""
    hashes = {entry.sha256 for entry in entries}

    def fill(folder: Path) -> int:
        write_entries(folder / source.manifest.name, [entry._replace(archived=True) for entry in entries])
        tables.write_whole(folder / source.measures.name, measures)
        for name in (name for name in names_in(source.folder) if name.startswith("features-")):
            if parts := [
                part
                for rows in tables.stream_rows(source.folder / name, Features)
                if len(part := rows.of(hashes))
            ]:
                tables.write_whole(folder / name, Features.join(parts))
        with suppress(*GONE):
            judged = read_table(source.diagnoses)
            judged = judged.filter(pc.is_in(judged["identity"], pa.array(measures.identity)))
            write_table(folder / source.diagnoses.name, judged.replace_schema_metadata())
        return len(entries)

    journal.append(target, fill, **change)


def restored(record: Journal, table: str, kind: type[R], hashes: Collection[str]) -> Iterator[R]:
    """Those recordings' rows of the table with that file name, as far as the record has them."""
    folders: dict[Path, set[str]] = {}
    for sha256 in record.archived.keys() & hashes:
        folders.setdefault(record.archived[sha256][1], set()).add(sha256)
    for folder, wanted in sorted(folders.items()):
        # Features exist only for the settings of their day, but there are always measures.
        with irreplaceable(), suppress(*([FileNotFoundError] if kind is Features else [])):
            yield from (rows.of(wanted) for rows in tables.stream_rows(folder / table, kind))


def archived_diagnoses(unit: UnitFiles) -> list[pa.Table]:
    """What had been said of the unit's recordings when they were archived."""
    folders = sorted({folder for _, folder in journal.read_journal(unit).archived.values()})
    with irreplaceable():
        return [read_table(path) for folder in folders if (path := folder / unit.diagnoses.name).exists()]


def hashes_in(parts: Sequence[Rows]) -> set[str]:
    return {sha256 for rows in parts for sha256 in rows.recording[rows.starts()]}
