"""Reading: a large plain CSV file against pyarrow, and what one small file costs."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
import soundfile

from benchmarks.figures import Figure, best_of
from pumpflow.readers.files import read
from pumpflow.settings.reading import ReadOptions
from pumpflow.signal.layout import common_layout
from pumpflow.signal.windows import cut

RATE_HZ = 25_600
SMALL_READS = 300


def write_csv(path: Path, rows: int, rate_hz: int) -> None:
    noise = np.random.default_rng(0).normal(size=(3, rows)).round(6)
    columns = {"time": (np.arange(rows) / rate_hz).round(8), **dict(zip("xyz", noise, strict=True))}
    pyarrow.csv.write_csv(pa.table(columns), path)


def small_file(path: Path) -> Figure:
    options = ReadOptions()
    layout = common_layout([read(path, "vibration", options)], "vibration", None)
    seconds = best_of(
        lambda: [list(cut(read(path, "vibration", options), layout, 0.5)) for _ in range(SMALL_READS)]
    )
    what = f"read and cut a {path.suffix[1:].upper()} file of 500 samples on three channels"
    return Figure(what, 1000 * seconds / SMALL_READS, "ms")


def run() -> list[Figure]:
    with TemporaryDirectory() as folder:
        large, small, sound = (Path(folder, name) for name in ("large.csv", "small.csv", "small.wav"))
        write_csv(large, 180 * RATE_HZ, RATE_HZ)
        write_csv(small, 500, 1000)
        soundfile.write(sound, np.random.default_rng(0).normal(size=(500, 3)), 1000, "FLOAT")
        peer = best_of(lambda: pyarrow.csv.read_csv(large))
        own = best_of(lambda: read(large, "vibration", ReadOptions()))
        detail = f"{large.stat().st_size / 1e6:.0f} MB in {own:.2f} s, against {peer:.2f} s"
        ratio = Figure(
            "a large plain CSV against pyarrow",
            own / peer,
            "times",
            must=1.5,
            detail=detail,
        )
        return [ratio, small_file(small), small_file(sound)]
