"""Keeping recordings in the record once their files are gone, and fetching them back from it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from pumpflow.errors import RecordingError
from pumpflow.readers.tabular.columns import choose, matches
from pumpflow.settings.spec import Spec
from pumpflow.signal.layout import positions
from pumpflow.signal.measures import split_name
from pumpflow.signal.rows import Features, Measures, Rows
from pumpflow.store import journal, tables
from pumpflow.store.files import GONE, names_in, read_table, write_table
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.journal import Journal, irreplaceable
from pumpflow.store.manifest import Entry, write_entries
from pumpflow.store.tables import R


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


def named_as_today(rows: Measures, spec: Spec) -> Measures:
    """Archived rows with the channels that today's settings would read from their files, under today's names."""
    options, rows = spec.read_options, rows.without_empty_columns()
    owners = {name: split_name(name, spec.traits.has_waveforms)[0] for name in rows.names}
    channels = [
        channel
        for channel in dict.fromkeys(filter(None, owners.values()))
        if not any(matches(channel, pattern) for pattern in options.ignore)
    ]
    today = dict(zip(channels, channels, strict=True))
    with suppress(RecordingError):
        today = {channels[place]: name for place, name in choose(channels, options).items()}
    found, then = positions(list(today.values()), spec.layout.channels), list(today)
    today |= {then[at]: name for at, name in zip(found, spec.layout.channels, strict=True) if at is not None}
    today[""] = ""
    names = {name: name.replace(own, today[own], 1) for name, own in owners.items() if own in today}
    return replace(rows.with_names(tuple(names)), names=tuple(names.values()))


def archived_diagnoses(unit: UnitFiles) -> list[pa.Table]:
    """What had been said of the unit's recordings when they were archived."""
    folders = sorted({folder for _, folder in journal.read_journal(unit).archived.values()})
    with irreplaceable():
        return [read_table(path) for folder in folders if (path := folder / unit.diagnoses.name).exists()]


def hashes_in(parts: Sequence[Rows]) -> set[str]:
    return {sha256 for rows in parts for sha256 in rows.recording[rows.starts()]}
