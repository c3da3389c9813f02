"""What lies in a folder, and above all in a fleet's recordings folder. Files are listed here, never opened."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from pumpflow.errors import PumpflowError, cause_of
from pumpflow.readers.names import is_clutter
from pumpflow.settings.project import Fleet
from pumpflow.store.files import is_local, is_object, names_in, url_of
from pumpflow.store.stamps import BROKEN_LINK, File, local_file, remote_file

LABELS, EVENTS = "labels.csv", "events.csv"
_REQUESTS_AT_ONCE = 16

T = TypeVar("T")


class Top(NamedTuple):
    """The top level of a recordings folder."""

    units: list[str]
    entered: dict[str, File]
    """Those of `LABELS` and `EVENTS` that are there, in whatever letter case."""
    strays: list[str]
    """Files that lie in no unit's folder."""


def list_top(fleet: Fleet) -> Top:
    """The fleet's units. A folder that is missing or has no recordings is an error: it may be unmounted."""
    hint = f"Is it mounted? Recordings go in a folder a unit, such as {fleet.recordings / 'P-101'}"
    try:
        found = dict(_children(fleet.recordings))
    except OSError as error:
        raise PumpflowError(f"cannot list {fleet.recordings}: {cause_of(error)}. {hint}") from error
    # A broken link is a unit whose share is away, so that its results are not taken for removed.
    files = [
        file
        for file in found.values()
        if file and (file.stamp != BROKEN_LINK or file.name.lower() in (LABELS, EVENTS))
    ]
    units = sorted(found.keys() - {file.name for file in files})
    if not any(_has_files(fleet.recordings / unit) for unit in units):
        raise PumpflowError(f"{fleet.recordings} holds no recordings. {hint}")
    entered = {file.name.lower(): file for file in files if file.name.lower() in (LABELS, EVENTS)}
    return Top(units, entered, sorted(file.name for file in files if file not in entered.values()))


def list_unit(fleet: Fleet, unit: str) -> list[File]:
    """A unit's files at any depth, in name order. A unit whose folder has been removed has none."""
    folder = fleet.recordings / unit
    try:
        return sorted(_objects(folder) if is_object(folder) else _walk(folder))
    except OSError as error:
        if unit in list_top(fleet).units:
            raise PumpflowError(f"cannot list {folder}: {cause_of(error)}") from error
        return []


def await_next_second(folder: Path, files: Sequence[File]) -> None:
    """Before files are read from a server that tells time in whole seconds, as FTP and SFTP do.

    Otherwise a file could be written over after it was read, within the same second, and keep its stamp.
    """
    if not is_local(folder) and not is_object(folder):
        now = time.time()
        time.sleep(1 - now % 1 if any(file.modified == int(now) for file in files) else 0)


@dataclass(frozen=True)
class Subfolders:
    """A folder that has a subfolder for each unit, for asking about all of them.

    On an object store the whole folder is listed once, which costs a request for each thousand files.
    """

    folder: Path

    def files(self, name: str) -> list[File]:
        """The files directly in a subfolder."""
        if is_object(self.folder):
            return [file for file in self._listed.get(name, ()) if "/" not in file.name]
        try:
            return [file for _, file in _children(self.folder / name) if file]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def names(self, name: str) -> list[str]:
        """The names directly in a subfolder, in order."""
        if is_object(self.folder):
            return sorted({file.name.partition("/")[0] for file in self._listed.get(name, ())})
        return names_in(self.folder / name)

    def stamps(self, name: str) -> dict[str, str]:
        """As `stamps_in` gives them."""
        if is_object(self.folder):
            return dict.fromkeys(self.names(name), "") | {file.name: file.stamp for file in self.files(name)}
        return stamps_in(self.folder / name)

    def recordings(self, fleet: Fleet, unit: str) -> list[File]:
        """As `list_unit` gives them, if this is the fleet's recordings folder."""
        return self._listed.get(unit, []) if is_object(self.folder) else list_unit(fleet, unit)

    @cached_property
    def _listed(self) -> dict[str, list[File]]:
        listed: dict[str, list[File]] = {}
        for file in sorted(_objects(self.folder)):
            subfolder, _, name = file.name.partition("/")
            if name:
                listed.setdefault(subfolder, []).append(File(name, *file[1:]))
        return listed


def side_by_side(place: Path, ask: Callable[[str], T], names: Sequence[str]) -> dict[str, T]:
    """The answer for each name. If they come from an object store, several requests are under way at once."""
    if not is_object(place):
        return {name: ask(name) for name in names}
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return dict(zip(names, pool.map(ask, names), strict=True))


def stamps_in(folder: Path) -> dict[str, str]:
    """The stamp of each file directly in a folder, and "" for each folder in it."""
    try:
        return {name: file.stamp if file else "" for name, file in _children(folder)}
    except (FileNotFoundError, NotADirectoryError):
        return {}


def _objects(folder: Path) -> Iterator[File]:
    for name, info in url_of(folder).objects().items():
        if not is_clutter(name):
            yield remote_file(name, info)


def _has_files(folder: Path) -> bool:
    try:
        return any(True for _ in _walk(folder))
    except OSError:
        return False


def _walk(folder: Path, prefix: str = "") -> Iterator[File]:
    for name, file in _children(folder, prefix):
        if file:
            yield file
        elif not _loops(inner := folder / name):
            yield from _walk(inner, f"{prefix}{name}/")


def _loops(folder: Path) -> bool:
    return (
        is_local(folder) and folder.is_symlink() and folder.resolve() in (p.resolve() for p in folder.parents)
    )


def _children(folder: Path, prefix: str = "") -> Iterator[tuple[str, File | None]]:
    """Each name in a folder, with None for a subfolder."""
    if is_local(folder):
        with os.scandir(folder) as entries:
            for entry in entries:
                if not is_clutter(entry.name):
                    # Parquet and Dagster hold only valid text; such a file is then quarantined as not found.
                    name = entry.name.encode(errors="backslashreplace").decode()
                    yield name, None if entry.is_dir() else local_file(prefix + name, entry)
        return
    for name, info in url_of(folder).children().items():
        if not is_clutter(name):
            yield name, None if info["type"] == "directory" else remote_file(prefix + name, info)
