"""The largest input that is read. Anything larger is refused before it costs time or memory."""

from pumpflow.errors import RecordingError

FILE_BYTES = 16 * 2**30
WHOLE_FILE_BYTES = {"excel": 2**28, "lvm": 2**28, "uff": 2**31, "matlab": 2**32}
"""For the formats whose libraries hold the whole file in memory."""
UNPACKED_BYTES, UNPACKED_WORKBOOK_BYTES = 2**32, 2**30
VALUES = 2**30
"""Channels times samples."""
CELLS = 2**25
"""Of a workbook's sheet."""
COLUMNS = 2048
WAVEFORM_CHANNELS = 64
PREAMBLE_LINES = 1000
LINE_BYTES = 2**17
EXPORT_UNITS = 100_000
LABELS_BYTES = 2**26


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise RecordingError(f"it has {count:,} {what}; the limit is {limit:,}")
