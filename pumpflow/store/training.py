"""The schemas of a training set, and of what a model version records about it."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from pumpflow.learn.readings import Readings
from pumpflow.settings.base import Kind
from pumpflow.settings.spec import Spec
from pumpflow.store.files import open_table, write_table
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


def write_readings(path: Path, spec: Spec, readings: Readings) -> None:
    columns = [*(getattr(readings, name) for name in ROWS.names), *readings.values.T]
    write_table(path, pa.table(columns, schema=with_features(ROWS, spec)))


def read_readings(path: Path, kind: Kind, names: tuple[str, ...]) -> Readings:
    with open_table(path) as table:
        index = {name: to_numpy(table.read([name])[0].combine_chunks()) for name in ROWS.names}
        batches = table.iter_batches(columns=table.schema_arrow.names[len(ROWS) :])
        values = np.concatenate([np.asarray(batch.to_tensor()) for batch in batches])
    return Readings(kind, names, values, **index)
