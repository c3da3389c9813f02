"""Measures and features as parquet files, and as the packs that pass between the steps of an ingest."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import DTypeLike, NDArray

from pumpflow.signal.rows import Features, Measures, Rows
from pumpflow.store.files import GONE, atomic, open_table, read_table
from pumpflow.store.manifest import TIME

R = TypeVar("R", bound=Rows)

_TEXT, _WHOLE, _NUMBER = pa.string(), pa.int64(), pa.float64()
_COMMON = [("recording", _TEXT), ("row", _WHOLE), ("problem", _TEXT), ("made_with", _TEXT)]
INDEX: dict[type[Rows], pa.Schema] = {
    Measures: pa.schema(
        [
            *_COMMON,
            *[("identity", _WHOLE), ("time", TIME), ("label", _TEXT), ("doubt", _TEXT)],
            *[("rate_hz", _NUMBER), ("rpm", _NUMBER), ("counter", _NUMBER), ("counted", _TEXT)],
            ("examination", _TEXT),
        ]
    ),
    Features: pa.schema([*_COMMON, ("channel", _TEXT), ("caveat", _TEXT), ("imfs", _TEXT)]),
}
"""The columns that come before a table's values."""

BATCH_VALUES = 2**22  # bounds the memory of everything that streams through a unit's features
_NAMES = b"names"


def with_values(index: pa.Schema, names: tuple[str, ...], dtype: DTypeLike) -> pa.Schema:
    """The index, and then a column for each name. A sensor may be called as a column of the index is."""
    taken, number = set(index.names), pa.from_numpy_dtype(dtype)
    columns = [pa.field(f"{name} (sensor)" if name in taken else name, number) for name in names]
    return pa.schema([*index, *columns], {_NAMES: json.dumps(names)})


def names_of(schema: pa.Schema) -> tuple[str, ...]:
    return tuple(json.loads(schema.metadata[_NAMES]))


def write_rows(
    path: Path, kind: type[R], names: tuple[str, ...], dtype: DTypeLike, parts: Iterable[R]
) -> None:
    index = INDEX[kind]
    schema = with_values(index, names, dtype)
    options = {"use_dictionary": index.names, "write_statistics": False, "write_page_checksum": True}
    with atomic(path) as file, pq.ParquetWriter(file, schema, **options) as writer:
        for rows in bundles((part.with_names(names) for part in parts), BATCH_VALUES):
            writer.write_table(pa.table([*_index(rows), *np.ascontiguousarray(rows.values.T)], schema=schema))


def write_whole(path: Path, rows: Rows) -> None:
    write_rows(path, type(rows), rows.names, rows.values.dtype, [rows])


def stream_rows(path: Path, kind: type[R], *, values: bool = True) -> Iterator[R]:
    """A table in batches of whole recordings. Without `values`, only the index is read."""
    index = INDEX[kind]
    with open_table(path) as table:
        names = names_of(table.schema_arrow) if values else ()
        size = BATCH_VALUES // table.metadata.num_columns
        held: list[R] = []
        for batch in table.iter_batches(size, columns=None if values else index.names, use_threads=False):
            numbers = batch.select(range(len(index), batch.num_columns))
            matrix = np.asarray(numbers.to_tensor()) if names else np.empty((len(batch), 0), np.float32)
            rows = _rows(kind, batch, names, matrix)
            if last := rows.starts()[-1]:
                yield kind.join([*held, rows.take(slice(last))])
                held = []
            held.append(rows.take(slice(last, None)))
        if held:
            yield kind.join(held)


def read_rows(path: Path, kind: type[R], *, values: bool = True) -> R:
    """A whole table, which may have no rows."""
    return kind.join(list(stream_rows(path, kind, values=values)) or [no_rows(kind)])


def no_rows(kind: type[R]) -> R:
    empty = pa.RecordBatch.from_pylist([], INDEX[kind])
    return _rows(kind, empty, (), np.empty((0, 0), np.float32))


def distinct(path: Path, *columns: str) -> list[tuple[str, ...]]:
    """The combinations of some text columns in a table. A missing or damaged file has none."""
    with suppress(*GONE):
        found = read_table(path, columns=list(columns))
        return list(dict.fromkeys(zip(*(to_numpy(column) for column in found.columns), strict=True)))
    return []


def bundles(parts: Iterable[R], values: int) -> Iterator[R]:
    """Join consecutive parts until each holds that many values."""
    held: list[R] = []
    size = 0
    for rows in filter(len, parts):
        held.append(rows)
        size += rows.values.size
        if size >= values:
            yield type(rows).join(held)
            held, size = [], 0
    if held:
        yield type(held[0]).join(held)


def pack(rows: Rows) -> bytes:
    """Rows in Arrow's stream format, which is written and read at the speed of a copy."""
    flat = pa.array(rows.values.ravel())
    kind = pa.fixed_shape_tensor(flat.type, rows.values.shape[1:])
    tensors = kind.wrap_array(pa.FixedSizeListArray.from_arrays(flat, rows.values[0].size))
    names, metadata = [*INDEX[type(rows)].names, "values"], {_NAMES: json.dumps(rows.names)}
    batch = pa.record_batch([*_index(rows), tensors], names=names, metadata=metadata)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return sink.getvalue().to_pybytes()


def read_pack(path: Path, kind: type[R]) -> R:
    batch = pa.ipc.open_stream(path.read_bytes()).read_next_batch()
    return _rows(kind, batch, names_of(batch.schema), batch["values"].to_numpy_ndarray())


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Equal texts share one Python object, which keeps a million rows small. A null text is None."""
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if column.type != _TEXT:
        return column.to_numpy(zero_copy_only=False)
    coded = column.dictionary_encode(null_encoding="encode")
    return coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()]


def _index(rows: Rows) -> list[pa.Array]:
    return [pa.array(getattr(rows, field.name), field.type) for field in INDEX[type(rows)]]


def _rows(kind: type[R], batch: pa.RecordBatch, names: tuple[str, ...], values: NDArray[np.floating]) -> R:
    return kind(names, values, **{name: to_numpy(batch[name]) for name in INDEX[kind].names})
