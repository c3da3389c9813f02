"""WAV files, through soundfile, which scales every kind of integer sample to ±1."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import soundfile

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.tabular.table import Block, Table, block_rows
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_MOST_CHUNKS = 100
_CHUNK = re.compile(rb"\0?[\w ]{4}(.{4})", re.DOTALL)


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    mended = _finalised(file)
    file.seek(0)
    try:
        sound = soundfile.SoundFile(mended or file)
    except soundfile.LibsndfileError as error:
        raise RecordingError(f"it is damaged, or not a WAV file ({error.error_string})") from None
    limits.check(sound.frames * sound.channels, limits.VALUES, "values")

    def blocks() -> Iterator[Block]:
        dtype = "float64" if sound.subtype == "DOUBLE" else "float32"
        with sound:
            for _ in range(0, sound.frames, rows := block_rows(sound.channels)):
                yield list(np.transpose(sound.read(rows, dtype, always_2d=True)))

    # libsndfile reads what is there, and only logs that the header promised more.
    cut_off = any(line.startswith("data") and "should be" in line for line in sound.extra_info.splitlines())
    findings = ["it is truncated: the header promises more samples than follow"] if cut_off else []
    if mended:
        findings = ["its header was never finalised, so the samples are read up to the end of the file"]
    return Table(
        [f"channel {i + 1}" for i in range(sound.channels)],
        blocks(),
        sample_rate_hz=float(sound.samplerate),
        only_channels=True,
        findings=findings,
    )


def _finalised(file: BinaryIO) -> BinaryIO | None:
    """A copy with the right sizes, if a recorder stopped before it wrote how many samples there are."""
    size, at = file.seek(0, 2), 12
    file.seek(0)
    if file.read(4) != b"RIFF":
        return None
    for _ in range(_MOST_CHUNKS):
        file.seek(at)
        name, length = file.read(4), int.from_bytes(file.read(4), "little")
        samples_at, at = at + 8, at + 8 + length + length % 2
        if name == b"data" or at >= size:
            break
    if name != b"data" or size - at < 16 or size >= 2**32:
        return None
    file.seek(at - length % 2)  # not every writer pads a chunk to an even length
    after = file.read(4096)
    chunk = _CHUNK.match(after)
    is_chunk = chunk and int.from_bytes(chunk[1], "little") <= size - at
    if is_chunk or after.lstrip(b"\0").startswith((b"ID3", b"TAG")) or (length and not any(after)):
        return None
    file.seek(0)
    copy = io.BytesIO(file.read())
    for place, right in ((4, size - 8), (samples_at - 4, size - samples_at)):
        copy.seek(place)
        copy.write(right.to_bytes(4, "little"))
    copy.seek(0)
    return copy
