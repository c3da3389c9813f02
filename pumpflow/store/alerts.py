"""The entries of a fleet's alerts, labels and events in the record: JSON Lines, a file for each addition.

A file is named by its time and by the kind of its first entry, so a listing tells whether there is anything to learn.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from pumpflow.health.alerts import Entry
from pumpflow.store.files import RESTORE, DamagedError, entries_in, moment_name, next_moment, write_bytes
from pumpflow.store.fleet import FleetStore

_ENDING = ".jsonl"


def entry_files(store: FleetStore) -> list[str]:
    return entries_in(store.alerts, _ENDING)


def of_kinds(names: Sequence[str], *kinds: str) -> list[str]:
    return [name for name in names if name.removesuffix(_ENDING).rpartition("-")[2] in kinds]


def read_entries(store: FleetStore, names: Sequence[str] | None = None) -> list[Entry]:
    """The entries of the named files or of all, the oldest first."""
    names = entry_files(store) if names is None else names
    return [entry for name in names for entry in _read(store.alerts / name)]


def next_time(store: FleetStore) -> datetime:
    """The time for the next entries. The caller holds the lock of the alerts until it has appended them."""
    return next_moment(entry_files(store))


def append(store: FleetStore, entries: Sequence[Entry]) -> None:
    if entries:
        lines = b"".join(_adapter().dump_json(entry, exclude_defaults=True) + b"\n" for entry in entries)
        write_bytes(store.alerts / f"{moment_name(entries[0].time)}-{entries[0].kind}{_ENDING}", lines)


@lru_cache(
    maxsize=100_000
)  # a file of the record never changes, and on an object store each read is a request
def _read(path: Path) -> tuple[Entry, ...]:
    try:
        return tuple(map(_adapter().validate_json, path.read_bytes().rstrip().split(b"\n")))
    except ValueError as error:
        raise DamagedError(path, RESTORE) from error


@cache
def _adapter() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)
