"""A file's stamp: text that changes whenever the file does, from whatever its file system says of it.

A stamp is the size, the time of writing and anything else that tells one state from another, with colons between.
On an object store it is the size and the object's tag, which a copy keeps and the time would not.
"""

import os
import time
from pathlib import Path
from typing import NamedTuple

from pumpflow.digest import digest
from pumpflow.store.files import is_local, url_of
from pumpflow.urls import TIME_KEYS, Info, modified_s

BROKEN_LINK = "broken link"
_TAGS = ("ETag", "etag")
_UNRELATED_TO_CONTENT = (
    "name",
    "time",
    "atime",
    "accessed",
    "accessTime",
    "last_accessed",
    "last_access_time",
)


class File(NamedTuple):
    name: str
    """Its posix path within the folder that was listed."""
    stamp: str
    """Changes whenever the content does. On a disk or an object store, even if the time is put back."""
    size: int = 0
    modified: float = 0
    changed: float = 0
    """When it was last written or moved here: unlike `modified`, a copy does not carry this over."""

    def holds_still(self, seconds: float) -> bool:
        now = time.time()
        return min(abs(now - self.modified), abs(now - self.changed)) >= seconds


def describe(path: Path) -> File:
    return local_file("", path) if is_local(path) else remote_file("", url_of(path).info())


def stamp_of(path: Path) -> str:
    return describe(path).stamp


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def writing_in(stamp: str) -> list[str] | None:
    """The size and the time of writing, which a file keeps when it is moved. None if the stamp has no time."""
    parts = stamp.split(":")
    return parts[:2] if len(parts) == 3 and parts[1] != "0" else None


def local_file(name: str, entry: os.DirEntry[str] | Path) -> File:
    try:
        s = entry.stat()
    except OSError:  # reading it will say why
        return File(name, BROKEN_LINK)
    return File(name, f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}", s.st_size, s.st_mtime, s.st_ctime)


def remote_file(name: str, info: Info) -> File:
    size, modified = info["size"] or 0, modified_s(info)
    if tag := next((info[key] for key in _TAGS if info.get(key)), None):
        return File(name, f"{size}:{tag}", size, modified, modified)
    # A driver may give the same time as a number in one answer and as a date in the next.
    skipped = _UNRELATED_TO_CONTENT + (TIME_KEYS if modified else ())
    rest = digest(sorted((key, str(value)) for key, value in info.items() if key not in skipped))
    return File(name, f"{size}:{round(modified * 1e6)}:{rest}", size, modified, modified)
