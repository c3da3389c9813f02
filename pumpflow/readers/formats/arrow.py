"""Arrow columns as the arrays of a block."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pumpflow.readers.tabular.cells import as_text
from pumpflow.readers.time.moments import local_to_utc
from pumpflow.settings.reading import ReadOptions


def to_numpy(column: pa.Array | pa.ChunkedArray, options: ReadOptions) -> NDArray[Any]:
    """Arrow's own `to_numpy` imports pandas, which takes longer than a whole diagnosis."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)
    kind = column.type
    if pa.types.is_timestamp(kind):
        moments = _view(column, f"M8[{kind.unit}]", np.datetime64("NaT"))
        return moments if kind.tz else local_to_utc(moments, options)
    if pa.types.is_duration(kind):
        return _view(column, f"m8[{kind.unit}]", np.timedelta64("NaT"))
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
        return _view(column, f"{letter}{kind.byte_width}", np.nan)
    if pa.types.is_nested(kind):
        return np.full(len(column), "a list", dtype=object)
    plain = pa.types.is_string(kind) and not column.null_count
    return np.array(list(map(str.strip if plain else as_text, column.to_pylist())), dtype=object)


def _view(column: pa.Array, dtype: str, missing: Any) -> NDArray[Any]:
    validity, data = column.buffers()
    rows = slice(column.offset, column.offset + len(column))
    values = np.frombuffer(data, dtype, rows.stop)[rows]
    if not column.null_count:
        return values
    return np.where(
        np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows], values, missing
    )
