"""Opening files, here or on an object store, so that a failing store never looks like a damaged file."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file, for reading. If a remote read fails, that is raised whatever a library made of it."""
    with path.open("rb") as file:
        if is_local(file):
            yield file
            return
        remote = _Remote(file)
        try:
            yield io.BufferedReader(remote)
        finally:
            if remote.failure:
                raise OSError(f"cannot read {path}: {remote.failure}") from remote.failure


class _Remote(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        try:
            data = b"" if self.failure else self.file.read(len(buffer))
        except Exception as error:  # each driver has its own, and libsndfile would swallow them
            self.failure, data = error, b""
        buffer[: len(data)] = data
        return len(data)


def is_local(file: BinaryIO) -> bool:
    return isinstance(file, io.BufferedReader) and isinstance(file.raw, io.FileIO)


@contextmanager
def local_path(file: BinaryIO) -> Iterator[str]:
    """For libraries that open files only by name: the name of the file, or of a temporary copy."""
    if is_local(file):
        yield file.name
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "recording")
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        yield str(path)
