"""A unit's stored verdicts: a row a reading, in time order, each naming its model and its file's hash."""

import pyarrow as pa

from pumpflow.report.standing import Standing
from pumpflow.store.files import Record
from pumpflow.store.manifest import TIME

SCHEMA = pa.schema(
    [
        ("unit", pa.string()),
        ("file", pa.string()),
        ("row", pa.int64()),
        ("time", TIME),
        ("verdict", pa.string()),
        ("best_match", pa.string()),
        ("confidence", pa.float64()),
        ("health_index", pa.float64()),
        ("evidence", pa.string()),
        ("nearest", pa.string()),
        ("rms", pa.list_(pa.float32())),  # a waveform's, for each of the fleet's channels
        ("model", pa.string()),
        ("recording", pa.string()),
    ]
)


class Diagnosed(Record):
    """The note of a unit's diagnoses."""

    model: str
    content: str
    """That of the manifest which they were made from."""
    standing: Standing | None
