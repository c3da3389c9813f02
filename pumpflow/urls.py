"""Places behind an fsspec URL, with the part of `pathlib`'s interface that pumpflow uses.

fsspec and UPath read parts of a name as a pattern or as another URL, share one FTP connection among threads, and
pass on each driver's own errors. Here a name is only ever a name, and every failure is an `OSError`.
"""

import errno
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO, Any, Self
from urllib.parse import urlsplit

OBJECT_STORES = frozenset({"s3", "s3a", "gs", "gcs", "az", "abfs", "abfss"})
"""These have no real folders. They write an object whole or not at all, and list any depth in one request."""

Info = dict[str, Any]
"""What fsspec says of a file. Only the keys `name`, `size` and `type` are the same everywhere."""
TIME_KEYS = ("LastModified", "last_modified", "mtime", "modify", "updated", "modified", "created")


@dataclass(frozen=True, order=True, repr=False)
class Url:
    root: str
    """The URL as the user gave it, which may hold a password."""
    inner: str = ""
    """The path from there."""

    def __str__(self) -> str:
        shown = re.sub(r"(://[^/:]*):[^/]*@", r"\1@", self.root)
        return posixpath.join(shown, self.inner) if self.inner else shown.rstrip("/")

    __repr__ = __str__

    def __truediv__(self, name: str) -> Self:
        return replace(self, inner=posixpath.join(self.inner, name.strip("/")))

    @property
    def name(self) -> str:
        return (self.inner or self.root.rstrip("/")).rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> Self:
        if self.inner:
            return replace(self, inner=posixpath.dirname(self.inner))
        return replace(self, root=self.root.rstrip("/").rpartition("/")[0])

    def with_name(self, name: str) -> Self:
        return self.parent / name

    def as_posix(self) -> str:
        return str(self)

    @property
    def protocol(self) -> str:
        return self.root.partition(":")[0]

    @property
    def is_object(self) -> bool:
        return self.protocol in OBJECT_STORES

    @contextmanager
    def driver(self) -> Iterator[tuple[Any, str]]:
        """This thread's connection to the file system, and the name by which that knows this place."""
        from fsspec.core import url_to_fs

        fs = None
        try:
            # Other processes write there too, so a remembered listing would be stale.
            fs, root = url_to_fs(self.root, use_listings_cache=False)
            yield fs, posixpath.join(root, self.inner) if self.inner else root.rstrip("/") or root
        except (FileNotFoundError, FileExistsError, NotADirectoryError, NotImplementedError):
            raise
        except Exception as error:
            if fs is not None and not self.is_object:
                fs.clear_instance_cache()  # the connection may be broken, so the next call makes a new one
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise OSError(getattr(error, "errno", None) or errno.EIO, cause, str(self)) from error

    def _ask(self, method: str, *arguments: object, **options: object) -> Any:
        """A call that can be repeated. Servers drop idle connections, and only object stores' drivers retry."""
        if not self.is_object:
            with suppress(OSError), self.driver() as (fs, path):
                return getattr(fs, method)(path, *arguments, **options)
        with self.driver() as (fs, path):
            return getattr(fs, method)(path, *arguments, **options)

    def _ask_of_file(self, method: str, *arguments: object) -> None:
        try:
            self._ask(method, *arguments)
        except OSError:
            if not self.is_object:
                self.info()  # FTP has one error for a missing file and a forbidden one
            raise

    def info(self) -> Info:
        return self._ask("info")

    def children(self) -> dict[str, Info]:
        """The files and folders directly in this folder, by name."""
        found = {info["name"].rpartition("/")[2]: info for info in self._ask("ls", detail=True)}
        return {name: info for name, info in found.items() if name}

    def objects(self) -> dict[str, Info]:
        """On an object store, the files at any depth by their paths from here. A request lists a thousand."""
        with self.driver() as (fs, path):
            found, start = fs.find(path, detail=True), f"{path}/"
        return {
            name.removeprefix(start): info
            for name, info in found.items()
            if name.startswith(start) and not name.endswith("/")
        }

    def exists(self) -> bool:
        """Unlike fsspec's own, this does not take a failure for a no."""
        try:
            self.info()
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def read_bytes(self) -> bytes:
        if self.is_object:
            return self._ask("cat_file")
        with self.open("rb") as file:
            return file.read()

    def last_bytes(self, count: int) -> bytes:
        return self._ask("cat_file", start=-count) if self.is_object else self.read_bytes()[-count:]

    @contextmanager
    def open(self, mode: str) -> Iterator[IO[bytes]]:
        """A local copy. So a reader sees one state of the file, and a writer that fails sends nothing."""
        with NamedTemporaryFile(mode, prefix="pumpflow-") as copy:
            if mode == "rb":
                self._ask_of_file("get_file", copy.name)
            yield copy.file
            if mode == "wb":
                copy.flush()
                self.upload(copy.name)

    def upload(self, source: str, **conditions: str) -> None:
        with self.driver() as (fs, path):
            fs.put_file(source, path, **conditions)

    def mkdir(self, *, parents: bool, exist_ok: bool) -> None:
        if not self.is_object:
            self._ask("makedirs", exist_ok=exist_ok)

    def rename(self, target: Self) -> None:
        with target.driver() as (_, new), self.driver() as (fs, old):
            try:
                fs.cp_file(old, new)
            except NotImplementedError:  # FTP and SFTP cannot copy, and their `mv` takes names as they are
                fs.mv(old, new)
            else:
                fs.rm_file(old)

    def unlink(self, missing_ok: bool = False) -> None:
        with suppress(*[FileNotFoundError] * missing_ok):
            self._ask_of_file("rm_file")

    def remove(self) -> None:
        """Delete this file, or this folder with all that is in it."""
        if self.info()["type"] != "directory":
            self.unlink()
        elif self.is_object:
            for name in self.objects():
                (self / name).unlink(missing_ok=True)
        else:
            for name in self.children():
                (self / name).remove()
            self._ask("rmdir")


def modified_s(info: Info) -> float:
    """When a file was last written, as Unix time. It is 0 if the file system does not say so in a known form."""
    when = next((info[key] for key in TIME_KEYS if info.get(key)), 0)
    if isinstance(when, str):
        with suppress(ValueError):  # FTP writes 20270104192100
            when = datetime.fromisoformat(f"{when[:8]}T{when[8:]}" if when[:14].isdigit() else when)
    if isinstance(when, datetime):
        return (when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp()
    return when if isinstance(when, int | float) else 0


def checked_url(location: str) -> Url:
    """A ValueError says what is wrong with the URL. No server is asked, so one that is down is no mistake."""
    from fsspec import get_filesystem_class

    url = Url(location)
    try:
        get_filesystem_class(url.protocol)
        urlsplit(location).port  # noqa: B018 - one that is no number raises the error
        if url.is_object and not urlsplit(location).netloc:
            raise ValueError("it names no bucket")
    except (ImportError, ValueError) as error:
        raise ValueError(f"{url}: {error}") from error
    return url
