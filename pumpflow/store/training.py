"""The schemas of a training set, and of what a model version records about it."""

from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pumpflow.learn.dataset import Dataset
from pumpflow.settings.base import Kind
from pumpflow.store.manifest import TIME
from pumpflow.store.tables import names_of, to_numpy, with_values

_UNIT, _FILE, _ROW, _LABEL = (
    ("unit", pa.string()),
    ("file", pa.string()),
    ("row", pa.int64()),
    ("label", pa.string()),
)

TRAINED_ON = pa.schema([_UNIT, _FILE, ("recording", pa.string()), _ROW, ("identity", pa.int64()), _LABEL])
"""A row a reading."""
ROWS = pa.schema([("reading", pa.int64()), _UNIT, _FILE, _ROW, _LABEL])
"""A row a window or snapshot, followed by its features. `reading` counts the rows of `TRAINED_ON`."""
CHANGES = pa.schema([_UNIT, _FILE, _ROW, ("time", TIME), ("before", pa.string()), ("after", pa.string())])


def write_dataset(file: IO[bytes], units: Iterator[Dataset]) -> None:
    """Write the units' rows, which all have the same columns. There must be one unit or more."""
    first = next(units)
    schema = with_values(ROWS, first.names, first.values.dtype)
    with pq.ParquetWriter(file, schema, use_dictionary=ROWS.names, write_page_checksum=True) as writer:
        for rows in chain([first], units):
            writer.write_table(
                pa.table([*(getattr(rows, name) for name in ROWS.names), *rows.values.T], schema=schema)
            )


def read_dataset(table: pq.ParquetFile, kind: Kind) -> Dataset:
    index = {name: to_numpy(table.read([name])[0].combine_chunks()) for name in ROWS.names}
    columns = list(table.schema_arrow)[len(ROWS) :]
    values = np.empty((table.metadata.num_rows, len(columns)), columns[0].type.to_pandas_dtype())
    start = 0
    for batch in table.iter_batches(columns=[column.name for column in columns], use_threads=False):
        values[start : start + len(batch)] = batch.to_tensor()
        start += len(batch)
    return Dataset(kind, names_of(table.schema_arrow), values, **index)
