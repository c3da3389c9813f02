"""WAV files, through soundfile, which scales every kind of integer sample to ±1."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import soundfile

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.tabular.table import Block, Table, block_rows
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    try:
        sound = soundfile.SoundFile(file)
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
    return Table(
        [f"channel {i + 1}" for i in range(sound.channels)],
        blocks(),
        sample_rate_hz=float(sound.samplerate),
        only_channels=True,
        findings=["it is truncated: the header promises more samples than follow"] if cut_off else [],
    )
