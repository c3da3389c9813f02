"""Atomic writes and tolerant reads, on a local disk or an object store."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict

from pumpflow.errors import PumpflowError, cause_of


class Record(BaseModel):
    """A small piece of state, stored as a JSON file or as the note in a parquet file's footer."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class DamagedError(PumpflowError):
    """A stored file that cannot be parsed."""


GONE = (FileNotFoundError, NotADirectoryError, DamagedError)
"""A damaged file that can be made again counts as missing, and so is made again."""

R = TypeVar("R", bound=Record)
_NOTE = b"pumpflow"


def is_local(path: Path) -> bool:
    return not getattr(path, "protocol", "")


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
    temporary = path.with_name(f".{uuid.uuid4().hex if scratch else path.name}.tmp")
    with writing(path):
        try:
            if is_local(path):
                path.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("wb") as file:
                yield file
                if is_local(path) and not scratch:
                    file.flush()
                    os.fsync(file.fileno())
            (temporary.replace if is_local(path) else temporary.rename)(path)
        except BaseException:
            with suppress(OSError):
                temporary.unlink()
            raise


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as file:
        file.write(data)


def write_record(path: Path, record: Record) -> None:
    write_bytes(path, record.model_dump_json(indent=2).encode())


def read_record(path: Path, kind: type[R], *, precious: bool = False) -> R | None:
    """None if there is no such file. A damaged one is an error only if it is `precious`: it cannot be remade."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        if precious:
            raise DamagedError(f"{path} is damaged; restore it from a backup") from error
        return None


def write_table(path: Path, table: pa.Table, note: Record | None = None) -> None:
    """Write parquet. The note is committed with the rows that it describes."""
    with atomic(path) as file:
        pq.write_table(table.replace_schema_metadata(note and {_NOTE: note.model_dump_json()}), file)


@contextmanager
def open_table(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as file:
        try:
            table = pq.ParquetFile(file, pre_buffer=False)
        except pa.ArrowInvalid as error:
            raise DamagedError(f"{path} is damaged; delete it and run again") from error
        yield table


def read_table(path: Path, **options: Any) -> pa.Table:
    with open_table(path) as table:
        return table.read(use_threads=False, **options)


def read_note(path: Path, kind: type[R]) -> R | None:
    """A parquet file's note, without reading its rows; None if there is no such file."""
    try:
        with open_table(path) as table:
            return kind.model_validate_json(table.metadata.metadata[_NOTE])
    except GONE:
        return None


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder) if is_local(folder) else (p.name for p in folder.iterdir()))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    with writing(path), suppress(FileNotFoundError):
        if not is_local(path):
            path.fs.rm(path.path, recursive=True)  # type: ignore[attr-defined]
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def sweep(folder: Path, keep: Collection[str]) -> None:
    for name in set(names_in(folder)).difference(keep):
        remove(folder / name)
