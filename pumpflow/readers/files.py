"""The way in: a file of any known format, read into a recording."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.access import opened
from pumpflow.readers.names import READERS, ending
from pumpflow.readers.recording import Recording
from pumpflow.readers.tabular.assemble import assemble
from pumpflow.readers.tabular.table import Table
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions


def read(path: Path, kind: Kind, options: ReadOptions) -> Recording:
    """Read a file, which may be a UPath.

    A fault in its content raises RecordingError; one in the file system, OSError.
    """
    with open_table(path, kind, options) as table:
        return assemble(table, kind, options)


@contextmanager
def open_table(path: Path, kind: Kind, options: ReadOptions) -> Iterator[Table]:
    """A file's table, whose blocks can be read until the context ends."""
    suffix = ending(path.name)
    with opened(path) as file:
        if suffix not in READERS:
            raise RecordingError(f"its ending is not one of {', '.join(READERS)}")
        size = file.seek(0, 2)
        if not size:
            raise RecordingError("it is empty")
        limits.check(size, limits.WHOLE_FILE_BYTES.get(READERS[suffix], limits.FILE_BYTES), "bytes")
        file.seek(0)
        reader = import_module(f"pumpflow.readers.formats.{READERS[suffix]}")
        try:
            with np.errstate(all="ignore"):
                yield reader.read(file, kind, options)
        except (RecordingError, ImportError):
            raise
        except BaseException as error:  # a panic in a Rust library is no Exception
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            # Format libraries answer damage with every kind of exception, among them OSError with no
            # number, and EINVAL from seeking to where a damaged header points.
            if isinstance(error, OSError) and (
                type(error) is not OSError or error.errno not in (None, errno.EINVAL)
            ):
                raise
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise RecordingError(f"it is damaged, or not a .{suffix} file ({cause})") from error
