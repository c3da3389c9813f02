"""Fitted objects as bytes: a zip of one JSON document and the `.npy` arrays that it refers to.

Nothing in a file is run or imported. The caller names the class, and that class's annotations say how each
field is read.

The names in a file are a format. A class or field that is renamed keeps its stored name through `STORED_AS`. A
new field needs a default, and a stored field that no class has any more is passed over. `tests/stored` holds
every release to that.
"""

import io
import json
import zipfile
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from pumpflow.errors import PumpflowError

FORMAT = 1
_DOCUMENT = "document.json"
STORED_AS: dict[str, str] = {}
"""The stored name of each `Class` or `Class.field` that is now called something else in the code."""

T = TypeVar("T")


def dumps(obj: Any) -> bytes:
    """A dataclass of arrays, tuples, scalars and other such dataclasses. Equal objects give equal bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        document = json.dumps({"format": FORMAT, "value": _encode(obj, archive)})
        _write(archive, _DOCUMENT, document.encode())
    return buffer.getvalue()


def loads(data: bytes, cls: type[T]) -> T:
    """The object of class `cls` that `dumps` wrote."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise PumpflowError(f"a later pumpflow wrote this {cls.__name__.lower()}: upgrade to open it")
            return _decode_class(document["value"], (cls,), archive)
    except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
        raise PumpflowError(f"not a stored {cls.__name__.lower()}, or a damaged one: {error}") from error


def read_archive(path: Path, cls: type[T]) -> T:
    """The object in a file. An error names the file."""
    try:
        return loads(path.read_bytes(), cls)
    except PumpflowError as error:
        raise PumpflowError(f"{path}: {error}") from error


def _write(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    # A bare ZipInfo is dated 1980, which keeps the clock out of the bytes.
    archive.writestr(zipfile.ZipInfo(name), content)


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    if is_dataclass(value):
        cls = type(value)
        content = {stored: _encode(getattr(value, name), archive) for stored, name in _fields(cls).items()}
        return {"class": _stored_name(cls), "fields": content}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"texts": value.tolist()}
        name, buffer = f"{len(archive.filelist)}.npy", io.BytesIO()
        np.save(buffer, np.asarray(value, order="C"), allow_pickle=False)
        _write(archive, name, buffer.getvalue())
        return {"array": name}
    if isinstance(value, tuple):
        return [_encode(item, archive) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, hint: Any, archive: zipfile.ZipFile) -> Any:
    if not isinstance(value, dict | list):
        return value
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    if isinstance(value, list):
        items = {get_origin(option): get_args(option) for option in options}[tuple]
        items = items[:1] * len(value) if items[-1] is ... else items
        return tuple(_decode(item, kind, archive) for item, kind in zip(value, items, strict=True))
    if "array" in value:
        return np.load(io.BytesIO(archive.read(value["array"])), allow_pickle=False)
    if "texts" in value:
        return np.array(value["texts"], dtype=object)
    return _decode_class(value, options, archive)


def _decode_class(value: Any, options: tuple[Any, ...], archive: zipfile.ZipFile) -> Any:
    cls: Any = {_stored_name(each): each for each in options if is_dataclass(each)}[value["class"]]
    names, hints = _fields(cls), _hints(cls)
    found = {names[stored]: item for stored, item in value["fields"].items() if stored in names}
    return cls(**{name: _decode(item, hints[name], archive) for name, item in found.items()})


def _stored_name(cls: Any) -> str:
    return STORED_AS.get(cls.__name__, cls.__name__)


def _fields(cls: Any) -> dict[str, str]:
    """The name of each of a class's fields, by its stored name."""
    return {STORED_AS.get(f"{cls.__name__}.{field.name}", field.name): field.name for field in fields(cls)}


_hints = cache(get_type_hints)
