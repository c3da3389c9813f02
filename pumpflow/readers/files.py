"""The way in: a file of any known format, read into a recording."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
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

IMPORTED = "# Written by pumpflow import"
OF_THE_EXPORT = {"header_line": None, "column_names": (), "decimal": None}
"""Settings that describe an export, and so do not apply to files that begin with the line `IMPORTED`."""

_SIGNATURES = {
    "wav": re.compile(rb"(?:RIFF|RIFX|RF64)....WAVE", re.DOTALL),
    "matlab": re.compile(rb"MATLAB \d\.\d MAT-file"),
    "tdms": re.compile(rb"TDSm"),
    "parquet": re.compile(rb"PAR1\x15"),
    "npy": re.compile(rb"\x93NUMPY|PK\x03\x04.*\.npy", re.DOTALL),
    "excel": re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "lvm": re.compile(rb".{0,3}LabVIEW Measurement"),
    "uff": re.compile(rb" *-1 *\r?\n +(?:58b?|151|164)\b"),
}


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
        if suffix and suffix not in READERS:
            raise RecordingError(f"its ending is not one of {', '.join(READERS)}")
        size = file.seek(0, 2)
        if not size:
            raise RecordingError("it is empty")
        file.seek(0)
        start = file.read(256)
        form = _format(start, suffix)
        limits.check(size, limits.WHOLE_FILE_BYTES.get(form, limits.FILE_BYTES), "bytes")
        if start.startswith(f"\ufeff{IMPORTED}".encode()):
            options = options.model_copy(update=OF_THE_EXPORT)
        file.seek(0)
        reader = import_module(f"pumpflow.readers.formats.{form}")
        try:
            with np.errstate(all="ignore"):
                yield _renamed(reader.read(file, kind, options), options.column_names)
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
            raise RecordingError(f"it is damaged, or not a .{suffix or form} file ({cause})") from error


def _format(start: bytes, suffix: str) -> str:
    """The format that a file's first bytes show or, failing that, its ending."""
    shown = next((form for form, signature in _SIGNATURES.items() if signature.match(start)), None)
    # Programs also save plain text under these two endings.
    return shown or ("text" if suffix in ("", "xls", "lvm") else READERS[suffix])


def _renamed(table: Table, names: tuple[str, ...]) -> Table:
    if names and len(names) != len(table.headings):
        raise RecordingError(f"column_names has {len(names)} names, but it has {len(table.headings)} columns")
    return replace(table, headings=names) if names else table
