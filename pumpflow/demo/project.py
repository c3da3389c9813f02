"""The demo's project folder: two simulated fleets, each unit with a history of its own."""

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from pumpflow.demo.engine import DECIMALS, Engine
from pumpflow.demo.papers import BLADE, ENGINE_SENSORS, OIL_TUBE, PEDESTAL, SLIPPER, VALVE_PLATE
from pumpflow.demo.pump import RATE_HZ, Pump
from pumpflow.errors import PumpflowError
from pumpflow.settings.base import NORMAL
from pumpflow.settings.project import FILE_NAME

PUMPS, ENGINES = "pumps", "engines"

_HEADING = """\
# pumpflow's demo. All of its data is simulated, so its accuracy says nothing of real machines.
# The units' histories end on """
_FLEETS = f"""
[fleets.{PUMPS}]
kind = "vibration"
recipe = "paper"  # EEMD, IMF energies, KPCA, LVQ
note = "All of this data is simulated."

[fleets.{ENGINES}]
kind = "snapshot"
recipe = "paper"  # KPCA, LS-SVM
note = "All of this data is simulated."
"""

History = tuple[tuple[str, int], ...]
"""A unit's spells: a label, and its number of labelled readings. A return to normal is a repair."""

# The papers' counts: 100 records of each of the pump's states, and 80 rows of each of the engine's.
_PUMP_HISTORIES: dict[str, History] = {
    "P-101": ((NORMAL, 36),),
    "P-102": ((NORMAL, 12), (SLIPPER, 36)),
    "P-103": ((NORMAL, 12), (VALVE_PLATE, 38)),
    "P-104": ((NORMAL, 10), (VALVE_PLATE, 30), (NORMAL, 8)),
    "P-105": ((NORMAL, 10), (SLIPPER, 34)),
    "P-106": ((NORMAL, 8), (SLIPPER, 30), (NORMAL, 4), (VALVE_PLATE, 32)),
}
_ENGINE_HISTORIES: dict[str, History] = {
    "E-1": ((NORMAL, 20),),
    "E-2": ((NORMAL, 7), (OIL_TUBE, 26), (NORMAL, 5)),
    "E-3": ((NORMAL, 7), (PEDESTAL, 28)),
    "E-4": ((NORMAL, 7), (BLADE, 26), (NORMAL, 3), (PEDESTAL, 26)),
    "E-5": ((NORMAL, 7), (OIL_TUBE, 28)),
    "E-6": ((NORMAL, 7), (PEDESTAL, 26), (NORMAL, 3), (OIL_TUBE, 26)),
    "E-7": ((NORMAL, 7), (BLADE, 24)),
    "E-8": ((NORMAL, 7), (BLADE, 30)),
}
# Each unit's last spell goes on unlabelled for so many readings. Two units end in each state.
_LATER_RECORDS, _LATER_ROWS = 5, 20

_INTERVAL = timedelta(hours=6)
_FIRST_SEVERITY = 0.5
"""A fault is labelled from when it is half developed, and grows to the end of its spell."""


@dataclass(frozen=True)
class Demo:
    """A demo project, and what its unlabelled readings really are."""

    folder: Path
    end: datetime
    """When the units' histories end, in UTC."""
    truths: Mapping[tuple[str, str, str, int], str]
    """By fleet, unit, the file's name within the unit's folder, and row (0 for a waveform)."""


@dataclass(frozen=True)
class _Reading:
    time: datetime
    label: str
    severity: float
    labelled: bool


def write_demo(folder: Path, seed: int = 0) -> Demo:
    """Write the project into a new or empty folder, or restore an earlier demo's missing files."""
    end = _end_of_histories(folder)
    pump_rng, engine_rng = np.random.default_rng(seed).spawn(2)
    truths: dict[tuple[str, str, str, int], str] = {}
    write_missing(folder / FILE_NAME, f"{_HEADING}{end:%Y-%m-%d}.\n{_FLEETS}".encode())

    findings = ["unit,label,from,until"]
    for unit, history in _PUMP_HISTORIES.items():
        pump, readings = Pump.draw(pump_rng), list(_readings(history, _LATER_RECORDS, end))
        for reading in readings:
            name, content = f"{reading.time:%Y-%m-%dT%H%M%S}.wav", io.BytesIO()
            wavfile.write(content, RATE_HZ, pump.record(reading.label, reading.severity, pump_rng))
            write_missing(folder / PUMPS / unit / name, content.getvalue())
            if not reading.labelled:
                truths[PUMPS, unit, name, 0] = reading.label
        for label, spell in groupby(readings[:-_LATER_RECORDS], lambda reading: reading.label):
            times = [reading.time for reading in spell]
            findings.append(f"{unit},{label},{times[0] - _INTERVAL / 2},{times[-1] + _INTERVAL / 2}")
    write_missing(folder / PUMPS / "labels.csv", "\n".join([*findings, ""]).encode())

    name = "snapshots.csv"
    for unit, history in _ENGINE_HISTORIES.items():
        engine, lines = Engine.draw(engine_rng), [",".join(["time", *ENGINE_SENSORS, "label"])]
        for row, reading in enumerate(_readings(history, _LATER_ROWS, end)):
            values = map("{:.{}f}".format, engine.snapshot(reading.label, engine_rng), DECIMALS)
            lines.append(",".join([str(reading.time), *values, reading.label if reading.labelled else ""]))
            if not reading.labelled:
                truths[ENGINES, unit, name, row] = reading.label
        write_missing(folder / ENGINES / unit / name, "\n".join([*lines, ""]).encode())
    return Demo(folder, end, truths)


def _end_of_histories(folder: Path) -> datetime:
    """An earlier demo's; else last midnight in UTC, so that no unit counts as silent."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    settings = folder / FILE_NAME
    text = settings.read_text("utf-8", "replace") if settings.is_file() else ""
    if match := re.match(re.escape(_HEADING) + r"(\d{4}-\d\d-\d\d)", text):
        return datetime.fromisoformat(match[1])
    raise PumpflowError(f"{folder} holds something other than the demo; choose a new or empty folder")


def _readings(history: History, later: int, end: datetime) -> Iterator[_Reading]:
    """A unit's readings in time order, the last of them at `end`."""
    *earlier, (last_label, last_count) = history
    left = sum(count for _, count in history) + later
    for label, count in (*earlier, (last_label, last_count + later)):
        for severity in np.linspace(_FIRST_SEVERITY, 1, count):
            left -= 1
            yield _Reading(end - left * _INTERVAL, label, severity, labelled=left >= later)


def write_missing(path: Path, content: bytes) -> None:
    """What a user has changed since the last demo stays as it is."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
