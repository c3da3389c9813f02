"""The schemas of features and IMFs, and their passage to and from NumPy."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pumpflow.settings.spec import Spec
from pumpflow.signal.rows import Rows, feature_names
from pumpflow.store.files import GONE, atomic, open_table, read_table
from pumpflow.store.manifest import TIME

INDEX = pa.schema(
    [
        ("recording", pa.string()),
        ("row", pa.int64()),
        ("identity", pa.int64()),
        ("time", TIME),
        ("label", pa.string()),
        ("problem", pa.string()),
        ("caveat", pa.string()),
        ("imfs", pa.string()),
    ]
)
BATCH_VALUES = 2**22  # bounds the memory of everything that streams through a unit's features
_NOISE = {  # IMFs do not compress, so no time is spent trying
    "compression": "none",
    "use_dictionary": False,
    "write_statistics": False,
    "store_schema": False,
    "write_batch_size": 2**20,
    "column_encoding": {"window": "DELTA_BINARY_PACKED"},
}


def with_features(index: pa.Schema, spec: Spec) -> pa.Schema:
    number = pa.float32() if spec.kind == "vibration" else pa.float64()
    taken = {*INDEX.names, "unit", "file", "reading"}
    names = [f"{name} (sensor)" if name in taken else name for name in feature_names(spec)]
    return pa.schema([*index, *(pa.field(name, number) for name in names)])


def write_features(path: Path, spec: Spec, parts: Iterable[Rows]) -> None:
    schema = with_features(INDEX, spec)
    with atomic(path) as file, pq.ParquetWriter(file, schema, use_dictionary=INDEX.names) as writer:
        for rows in bundles(parts, BATCH_VALUES):
            writer.write_table(pa.table([*_index(rows), *np.ascontiguousarray(rows.values.T)], schema=schema))


def stream_features(path: Path, *, values: bool = True) -> Iterator[Rows]:
    """A features file in batches of whole recordings; without `values`, rows of no features."""
    with open_table(path) as table:
        size = BATCH_VALUES // table.metadata.num_columns
        held: list[Rows] = []
        for batch in table.iter_batches(size, columns=None if values else INDEX.names, use_threads=False):
            columns = [column.to_numpy(zero_copy_only=False) for column in batch.columns[len(INDEX) :]]
            rows = _rows(batch, np.column_stack(columns) if values else np.empty((len(batch), 0)))
            last = rows.starts()[-1]
            if last:
                yield Rows.join([*held, rows.take(slice(last))])
                held = []
            held.append(rows.take(slice(last, None)))
        if held:
            yield Rows.join(held)


def distinct(path: Path, column: str) -> set[str]:
    """The values in one text column of a features file; none if that is missing or damaged."""
    with suppress(*GONE):
        return set(read_table(path, columns=[column])[0].unique().to_pylist())
    return set()


def bundles(parts: Iterable[Rows], values: int) -> Iterator[Rows]:
    """Join consecutive parts until each holds that many values."""
    held: list[Rows] = []
    size = 0
    for rows in filter(len, parts):
        held.append(rows)
        size += rows.values.size
        if size >= values:
            yield Rows.join(held)
            held, size = [], 0
    if held:
        yield Rows.join(held)


def pack(rows: Rows) -> bytes:
    """Rows as Arrow's stream format, which passes between the steps of an ingest at the speed of a copy."""
    flat = pa.array(rows.values.ravel())
    kind = pa.fixed_shape_tensor(flat.type, rows.values.shape[1:])
    tensors = kind.wrap_array(pa.FixedSizeListArray.from_arrays(flat, rows.values[0].size))
    batch = pa.record_batch([*_index(rows), tensors], names=[*INDEX.names, "values"])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return sink.getvalue().to_pybytes()


def read_pack(path: Path) -> Rows:
    batch = pa.ipc.open_stream(path.read_bytes()).read_next_batch()
    return _rows(batch, batch["values"].to_numpy_ndarray())


def _index(rows: Rows) -> list[pa.Array]:
    return [pa.array(getattr(rows, field.name), field.type) for field in INDEX]


def _rows(batch: pa.RecordBatch, values: NDArray[np.floating]) -> Rows:
    return Rows(**{name: to_numpy(batch[name]) for name in INDEX.names}, values=values)


def to_numpy(column: pa.Array) -> NDArray[Any]:
    """Equal texts share one Python object, which keeps a million rows small."""
    if column.type != pa.string():
        return column.to_numpy(zero_copy_only=False)
    coded = column.dictionary_encode()
    return coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()]


@cache
def imfs_schema(n_imfs: int, channels: tuple[str, ...] = ("<channel>",)) -> pa.Schema:
    """A row a sample: its window's number, and each channel's modes in that channel's unit."""
    modes = [*(f"imf_{number + 1}" for number in range(n_imfs)), "residue"]
    columns = [
        pa.field(f"{channel} {mode}", pa.float32(), nullable=False) for channel in channels for mode in modes
    ]
    return pa.schema([pa.field("window", pa.int32(), nullable=False), *columns])


def write_imfs(
    path: Path, imfs: NDArray[np.floating], windows: NDArray[np.int64], channels: tuple[str, ...]
) -> None:
    count, _, modes, samples = imfs.shape
    columns = np.moveaxis(imfs, 0, 2).reshape(-1, count * samples)
    schema = imfs_schema(modes - 1, channels)
    table = pa.Table.from_arrays([np.repeat(windows.astype(np.int32), samples), *columns], schema=schema)
    buffer = pa.BufferOutputStream()  # written to a Python file, each page would wait for the GIL
    pq.write_table(table, buffer, **_NOISE)
    with atomic(path, scratch=True) as file:
        file.write(buffer.getvalue())


def read_imfs(path: Path) -> tuple[NDArray[np.int32], NDArray[np.floating]]:
    """The windows' numbers, and their IMFs as (windows, channels, n_imfs + 1, samples)."""
    table = read_table(path)
    windows = np.unique(table["window"].to_numpy())
    channels = sum(name.endswith(" residue") for name in table.column_names)
    columns = np.stack([column.to_numpy() for column in table.columns[1:]])
    shape = (channels, len(columns) // channels, len(windows), -1)
    return windows, np.ascontiguousarray(np.moveaxis(columns.reshape(shape), 2, 0))
