"""The entries of a fleet's alerts, labels and events in the record: JSON Lines, a file for each addition.

A file is named by its time and by the kind of its first entry, so a listing tells whether there is anything to learn.
Beside them, each receiver has a folder with a file for each message that it was sent.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from pumpflow.health.alerts import Entry
from pumpflow.store.files import (
    RESTORE,
    DamagedError,
    Document,
    entries_in,
    finished,
    moment_name,
    next_moment,
    read_document,
    write_bytes,
    write_document,
)
from pumpflow.store.fleet import FleetStore
from pumpflow.store.listing import stamps_in

_ENDING = ".jsonl"


class Sent(Document):
    """A message that a receiver has taken."""

    time: datetime
    alerts: dict[str, datetime]
    """By each alert's id, the time of the change that the message told of."""


def entry_files(store: FleetStore) -> dict[str, str]:
    """Each file's stamp, the oldest file first. A stamp changes only if the file is damaged or restored."""
    stamps = stamps_in(store.alerts)
    return {name: stamps[name] for name in finished(sorted(stamps), _ENDING)}


def of_kinds(files: Mapping[str, str], *kinds: str) -> list[tuple[str, str]]:
    return [file for file in files.items() if file[0].removesuffix(_ENDING).rpartition("-")[2] in kinds]


def read_entries(store: FleetStore, errors: list[str] | None = None) -> list[Entry]:
    """All entries, the oldest first. A damaged file must not silence the fleet, so it is only noted in `errors`."""
    entries: list[Entry] = []
    for name, stamp in entry_files(store).items():
        try:
            entries += _read(store.alerts / name, stamp)
        except DamagedError as error:
            if errors is not None:
                errors.append(str(error))
    return entries


def next_time(store: FleetStore) -> datetime:
    """The time for the next entries. The caller holds the lock of the alerts until it has appended them."""
    return next_moment(list(entry_files(store)))


def append(store: FleetStore, entries: Sequence[Entry]) -> None:
    if entries:
        lines = b"".join(_adapter().dump_json(entry, exclude_defaults=True) + b"\n" for entry in entries)
        write_bytes(store.alerts / f"{moment_name(entries[0].time)}-{entries[0].kind}{_ENDING}", lines)


def read_sent(store: FleetStore, receiver: str) -> list[Sent]:
    folder = store.sent / receiver
    return list(filter(None, (_read_sent(folder / name) for name in entries_in(folder, ".json"))))


def mark_sent(store: FleetStore, receiver: str, alerts: Mapping[str, datetime]) -> None:
    time = next_moment(entries_in(store.sent / receiver, ".json"))
    write_document(store.sent / receiver / f"{moment_name(time)}.json", Sent(time=time, alerts=alerts))


@lru_cache(maxsize=100_000)
def _read_sent(path: Path) -> Sent | None:
    return read_document(path, Sent)  # a damaged mark costs one message more, and stops nothing


@lru_cache(maxsize=100_000)  # on an object store each read is a request
def _read(path: Path, stamp: str) -> tuple[Entry, ...]:
    try:
        return tuple(map(_adapter().validate_json, path.read_bytes().rstrip().split(b"\n")))
    except ValueError as error:
        raise DamagedError(path, RESTORE) from error


@cache
def _adapter() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)
