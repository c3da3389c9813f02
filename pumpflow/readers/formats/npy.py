"""NumPy's .npy and .npz files. Pickled content is refused."""

import math
import zipfile
from dataclasses import dataclass
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.formats.arrays import table_of_arrays
from pumpflow.readers.tabular.table import Table, Trace, table_of
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_STREAMED_BYTES = 2**26


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    if file.read(2) == b"PK":
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            limits.check(
                sum(member.file_size for member in members), limits.UNPACKED_BYTES, "bytes when unpacked"
            )
            arrays = {m.filename.removesuffix(".npy"): _load(archive.open(m), m.file_size) for m in members}
        return table_of_arrays(arrays, kind, options)
    size = file.seek(0, 2)
    shape, by_column, dtype = _header(file, size)
    if size > _STREAMED_BYTES and kind == "vibration" and len(shape) <= 2 and dtype.kind in "fiu":
        rows, width = max(shape), math.prod(shape) // max(shape)
        limits.check(width, limits.COLUMNS, "columns")
        interleaved = (shape[0] == rows) != by_column
        columns = [_Column(file, file.tell(), dtype, rows, width, i, interleaved) for i in range(width)]
        return table_of([Trace(f"column {i + 1}", column) for i, column in enumerate(columns)], options, [])
    array = _load(file, size)
    if kind == "snapshot" and isinstance(array, np.ndarray):
        array = np.atleast_2d(array)  # a lone vector is one reading of all sensors
    return table_of_arrays({"": array}, kind, options)


def _header(file: IO[bytes], size: int) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    file.seek(0)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if dtype.hasobject:
        raise RecordingError("it holds pickled objects, which are never loaded; save plain arrays")
    limits.check(math.prod(shape), limits.VALUES, "values")
    if size - file.tell() < math.prod(shape) * dtype.itemsize:
        raise RecordingError(f"it is truncated: the header promises {math.prod(shape):,} values")
    return shape, by_column, dtype


def _load(file: IO[bytes], size: int) -> Any:
    _header(file, size)
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return {name: array[name] for name in array.dtype.names} if array.dtype.names else array


@dataclass(frozen=True)
class _Column:
    """A channel of a large array, read when sliced. A memory map would count as memory, and needs a local file."""

    file: BinaryIO
    offset: int
    dtype: np.dtype[Any]
    rows: int
    width: int
    position: int
    interleaved: bool

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, rows: slice) -> np.ndarray:
        stride = self.width if self.interleaved else 1
        first = rows.start * self.width if self.interleaved else self.position * self.rows + rows.start
        self.file.seek(self.offset + first * self.dtype.itemsize)
        values = np.frombuffer(
            self.file.read((rows.stop - rows.start) * stride * self.dtype.itemsize), self.dtype
        )
        return values[self.position :: stride].copy() if self.interleaved else values
