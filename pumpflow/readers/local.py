"""For the libraries that open files only by name."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO


@contextmanager
def local_path(file: BinaryIO) -> Iterator[str]:
    """The name of an open file or, if it is not on this machine, of a temporary copy."""
    if isinstance(file, io.BufferedReader) and isinstance(file.raw, io.FileIO):
        yield file.name
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "recording")
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        yield str(path)
