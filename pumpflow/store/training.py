"""The schemas of a training set, and of what a model version records about it."""

from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pumpflow.learn.dataset import Dataset
from pumpflow.settings.spec import Spec
from pumpflow.signal.rows import feature_names
from pumpflow.store.manifest import TIME
from pumpflow.store.tables import to_numpy, with_features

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


def write_readings(file: IO[bytes], spec: Spec, units: Iterable[Dataset]) -> None:
    schema = with_features(ROWS, spec)
    with pq.ParquetWriter(file, schema, use_dictionary=ROWS.names) as writer:
        for readings in units:
            writer.write_table(
                pa.table(
                    [*(getattr(readings, name) for name in ROWS.names), *readings.values.T], schema=schema
                )
            )


def read_readings(table: pq.ParquetFile, spec: Spec) -> Dataset:
    index = {name: to_numpy(table.read([name])[0].combine_chunks()) for name in ROWS.names}
    columns = list(table.schema_arrow)[len(ROWS) :]
    values = np.empty((table.metadata.num_rows, len(columns)), columns[0].type.to_pandas_dtype())
    start = 0
    for batch in table.iter_batches(columns=[column.name for column in columns], use_threads=False):
        values[start : start + len(batch)] = batch.to_tensor()
        start += len(batch)
    return Dataset(spec.kind, feature_names(spec), values, **index)
