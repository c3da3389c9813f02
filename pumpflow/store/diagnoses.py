"""A unit's stored verdicts: a row a reading, in time order, each naming its model and its file's hash."""

import pyarrow as pa

from pumpflow.report.standing import Standing
from pumpflow.store.files import Record
from pumpflow.store.manifest import TIME, Summary
from pumpflow.store.models import Card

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
        ("identity", pa.int64()),
    ]
)


class Diagnosed(Record):
    """The note of a unit's diagnoses."""

    model: str
    fingerprint: str
    """That model's, since a version's name is given again if the models are deleted."""
    content: str
    """That of the manifest which they were made from."""
    standing: Standing | None

    def is_current(self, card: Card, summary: Summary) -> bool:
        return (self.model, self.fingerprint, self.content) == (
            card.version,
            card.fingerprint,
            summary.content,
        )
