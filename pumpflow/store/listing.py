"""What lies in a folder, and above all in a fleet's recordings folder. Files are listed here, never opened."""

import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from pumpflow.errors import PumpflowError, cause_of
from pumpflow.readers.names import is_clutter
from pumpflow.settings.project import Fleet
from pumpflow.store.files import is_local

LABELS, EVENTS = "labels.csv", "events.csv"
_BROKEN = "broken link"


class File(NamedTuple):
    name: str
    """Its posix path within the folder that was listed."""
    stamp: str
    """Changes whenever the content does, even if the modification time is put back."""
    size: int = 0
    modified: float = 0
    changed: float = 0
    """When it was last written or moved here: unlike `modified`, a copy does not carry this over."""

    def holds_still(self, seconds: float) -> bool:
        now = time.time()
        return min(abs(now - self.modified), abs(now - self.changed)) >= seconds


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
        if file and (file.stamp != _BROKEN or file.name.lower() in (LABELS, EVENTS))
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
        return sorted(_walk(folder))
    except OSError as error:
        if unit in list_top(fleet).units:
            raise PumpflowError(f"cannot list {folder}: {cause_of(error)}") from error
        return []


def stamps_in(folder: Path) -> dict[str, str]:
    """The stamp of each file directly in a folder, and "" for each folder in it."""
    try:
        return {name: file.stamp if file else "" for name, file in _children(folder)}
    except (FileNotFoundError, NotADirectoryError):
        return {}


def describe(path: Path) -> File:
    return _local("", path) if is_local(path) else _remote("", path.fs.info(path.path))  # type: ignore[attr-defined]


def stamp_of(path: Path) -> str:
    return describe(path).stamp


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
                    yield name, None if entry.is_dir() else _local(prefix + name, entry)
        return
    for info in folder.fs.ls(folder.path, detail=True):  # type: ignore[attr-defined]
        name = info["name"].rpartition("/")[2]
        if name and not is_clutter(name):
            yield name, None if info["type"] == "directory" else _remote(prefix + name, info)


def _local(name: str, entry: os.DirEntry[str] | Path) -> File:
    try:
        s = entry.stat()
    except OSError:  # reading it will say why
        return File(name, _BROKEN)
    return File(name, f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}", s.st_size, s.st_mtime, s.st_ctime)


def _remote(name: str, info: dict[str, Any]) -> File:
    when = info.get("LastModified") or info.get("mtime") or 0
    modified = when.timestamp() if isinstance(when, datetime) else float(when)
    return File(name, f"{info['size']}:{info.get('ETag', modified)}", info["size"], modified, modified)
