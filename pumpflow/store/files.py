"""Atomic writes and tolerant reads, on a local disk or an object store."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, TypeVar, cast

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict

from pumpflow.errors import PumpflowError, cause_of
from pumpflow.store.leases import confirm_leases, upload_fenced
from pumpflow.urls import Url


class Document(BaseModel):
    """A small piece of state, stored as a JSON file or as the note in a parquet file's footer."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class DamagedError(PumpflowError):
    """A stored file that cannot be parsed."""

    def __init__(self, path: Path, remedy: str = "`pumpflow run` makes it again") -> None:
        super().__init__(path, remedy)
        self.path = path

    def __str__(self) -> str:
        return "{} is damaged; {}".format(*self.args)


RESTORE = "restore it from a backup"


GONE = (FileNotFoundError, NotADirectoryError, DamagedError)
"""A damaged file that can be made again counts as missing, and so is made again."""

R = TypeVar("R", bound=Document)
_NOTE = b"pumpflow"
_FOOTER_BYTES = 2**16


def is_local(path: Path) -> bool:
    return not isinstance(path, Url)


def is_object(path: Path) -> bool:
    """Whether the place is on an object store, where each question costs a request."""
    return isinstance(path, Url) and path.is_object


def url_of(path: Path) -> Url:
    """A place that is not local. It passes for a `Path` everywhere else."""
    return cast(Url, path)


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Turn a failure to write into a message that says what to do."""
    try:
        yield
    except OSError as error:
        raise PumpflowError(
            f"cannot write {place}: {cause_of(error)}. Nothing is lost; mend that and run again"
        ) from error


@contextmanager
def atomic(path: Path, *, scratch: bool = False) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all.

    The caller holds the lock of `path`, so one temporary name serves and a killed run's leftover is reused.
    A `scratch` file can be made again and is written by Dask tasks, which hold no lock and may run twice: it
    gets a name of its own, is not synced, and lies in a folder that is swept.
    """
    if is_object(path):  # an object appears whole anyway, so no temporary one can be left behind
        with writing(path), NamedTemporaryFile(prefix="pumpflow-") as copy:
            yield copy.file
            copy.flush()
            upload_fenced(copy.name, url_of(path))
        return
    temporary = path.with_name(f".{uuid.uuid4().hex if scratch else path.name}.tmp")
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("wb") as file:
                yield file
                if is_local(path) and not scratch:
                    file.flush()
                    os.fsync(file.fileno())
            move(temporary, path)
        except BaseException:
            with suppress(PumpflowError):
                remove(temporary)
            raise


def move(source: Path, target: Path) -> None:
    confirm_leases()
    if is_local(source):
        source.replace(target)
    else:
        source.rename(target)


def move_files(source: Path, target: Path) -> None:
    """Move every file of a folder into another. After a kill it can be called again."""
    with writing(target):
        if names := names_in(source):
            target.mkdir(parents=True, exist_ok=True)
        for name in names:
            move(source / name, target / name)


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as file:
        file.write(data)


def write_document(path: Path, document: Document) -> None:
    write_bytes(path, document.model_dump_json(indent=2).encode())


def read_document(path: Path, kind: type[R], *, precious: bool = False) -> R | None:
    """None if there is no such file. A damaged one is an error only if it is `precious`: it cannot be remade."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        if precious:
            raise DamagedError(path, RESTORE) from error
        return None


def write_table(path: Path, table: pa.Table, note: Document | None = None) -> None:
    """Write parquet. The note is committed with the rows that it describes."""
    with atomic(path) as file:
        metadata = (table.schema.metadata or {}) | ({_NOTE: note.model_dump_json()} if note else {})
        pq.write_table(table.replace_schema_metadata(metadata), file, write_page_checksum=True)


@contextmanager
def open_table(path: Path) -> Iterator[pq.ParquetFile]:
    """A parquet file. Damage that shows while it is being read raises an error that names it."""
    with path.open("rb") as file:
        try:
            yield pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if isinstance(error, OSError) and (type(error) is not OSError or error.errno):
                raise  # the file system has failed, not the file
            raise DamagedError(path) from error


def read_table(path: Path, **options: Any) -> pa.Table:
    with open_table(path) as table:
        return table.read(use_threads=False, **options)


def is_whole(path: Path) -> bool:
    """Whether a parquet file is there, and all of its pages match their checksums."""
    try:
        with open_table(path) as table:
            table.scan_contents()
    except GONE:
        return False
    return True


def read_note(path: Path, kind: type[R]) -> R | None:
    """A parquet file's note, without reading its rows; None if there is no such file."""
    try:
        return kind.model_validate_json(_footer(path).metadata[_NOTE])
    except (*GONE, KeyError, ValueError):
        return None


def _footer(path: Path) -> pq.FileMetaData:
    if is_object(path):
        end = url_of(path).last_bytes(_FOOTER_BYTES)
        with suppress(pa.ArrowException, OSError):  # the footer is longer than that, or damaged
            return pq.read_metadata(pa.BufferReader(end))
    with open_table(path) as table:
        return table.metadata


def moment_name(time: datetime) -> str:
    """A UTC time as a file's name. Such names sort in the order of time."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H%M%S.%fZ}"


def entries_in(folder: Path, ending: str) -> list[str]:
    """The finished files with that ending in a folder of the record, oldest first."""
    return finished(names_in(folder), ending)


def finished(names: Sequence[str], ending: str) -> list[str]:
    return [name for name in names if name.endswith(ending) and not name.startswith(".")]


def next_moment(names: Sequence[str]) -> datetime:
    """Now, for a name that follows `names`. If the clock was set back, it is just after the last of them."""
    now = datetime.now(UTC)
    if not names:
        return now
    last = datetime.strptime(names[-1].partition("Z")[0], "%Y-%m-%dT%H%M%S.%f").replace(tzinfo=UTC)
    return max(now, last + timedelta(microseconds=1))


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder) if is_local(folder) else url_of(folder).children())  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    with writing(path), suppress(FileNotFoundError):
        confirm_leases()
        if not is_local(path):
            url_of(path).remove()
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def sweep(folder: Path, keep: Collection[str]) -> int:
    """Delete all else in a folder, and count what is left."""
    names = set(names_in(folder))
    for name in names.difference(keep):
        remove(folder / name)
    return len(names.intersection(keep))
