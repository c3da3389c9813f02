"""The schemas of features and IMFs, and their passage to and from NumPy."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pumpflow.settings.spec import Spec
from pumpflow.signal.rows import Rows, feature_names
from pumpflow.store.files import atomic, open_table, read_table
from pumpflow.store.manifest import TIME

INDEX = pa.schema(
    [
        ("recording", pa.string()),
        ("row", pa.int64()),
        ("time", TIME),
        ("label", pa.string()),
        ("problem", pa.string()),
        ("caveat", pa.string()),
        ("imfs", pa.string()),
    ]
)
BATCH_VALUES = 2**22  # bounds the memory of everything that streams through a unit's features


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
    """The values in one text column of a features file, which need not exist."""
    return set(read_table(path, columns=[column])[0].unique().to_pylist()) if path.exists() else set()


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


def imfs_schema(n_imfs: int) -> pa.Schema:
    """A row a window and channel; each mode is a list of samples in the channel's unit."""
    modes = [*(f"imf_{number + 1}" for number in range(n_imfs)), "residue"]
    return pa.schema(
        [("window", pa.int64()), ("channel", pa.string()), *((m, pa.list_(pa.float32())) for m in modes)]
    )


def write_imfs(
    path: Path, imfs: NDArray[np.floating], windows: NDArray[np.int64], channels: Sequence[str]
) -> None:
    modes = np.ascontiguousarray(np.moveaxis(imfs, 2, 0), np.float32).reshape(imfs.shape[2], -1)
    offsets = pa.array(np.arange(0, modes.shape[1] + 1, imfs.shape[3], dtype=np.int32))
    columns = [np.repeat(windows, len(channels)), list(channels) * len(windows)]
    columns += [pa.ListArray.from_arrays(offsets, mode) for mode in modes]
    table = pa.table(columns, schema=imfs_schema(len(modes) - 1))
    with atomic(path, scratch=True) as file:  # noise does not compress, so no time is spent trying
        pq.write_table(table, file, compression="none", use_dictionary=False, write_statistics=False)


def read_imfs(path: Path) -> tuple[NDArray[np.int64], NDArray[np.floating]]:
    """The windows' numbers, and their IMFs as (windows, channels, n_imfs + 1, samples)."""
    table = read_table(path)
    windows = np.unique(table["window"].to_numpy())
    modes = [column.combine_chunks().flatten().to_numpy() for column in table.columns[2:]]
    shape = (len(windows), len(table) // len(windows), -1)
    return windows, np.stack([mode.reshape(shape) for mode in modes], axis=2)
