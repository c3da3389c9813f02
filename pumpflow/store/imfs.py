"""The files that hold windows' intrinsic mode functions."""

from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pumpflow.store.files import atomic, read_table

_NOISE = {  # IMFs do not compress, so no time is spent trying
    "compression": "none",
    "use_dictionary": False,
    "write_statistics": False,
    "store_schema": False,
    "write_batch_size": 2**20,
    "column_encoding": {"window": "DELTA_BINARY_PACKED"},
}


@cache
def imfs_schema(n_imfs: int, channels: tuple[str, ...] = ("<channel>",)) -> pa.Schema:
    """A row a sample: its window's number, and each channel's modes in that channel's unit."""
    modes = [*(f"imf_{number + 1}" for number in range(n_imfs)), "residue"]
    columns = [
        pa.field(f"{channel} {mode}", pa.float32(), nullable=False) for channel in channels for mode in modes
    ]
    return pa.schema([pa.field("window", pa.int32(), nullable=False), *columns])


def write_imfs(
    path: Path, imfs: NDArray[np.floating], windows: NDArray[np.integer], channels: tuple[str, ...]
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
