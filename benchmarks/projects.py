"""Simulated projects to time, and the cost of a command in a process of its own."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from pumpflow.pipeline.ingest.steps import Ingest
from pumpflow.pipeline.ingest.tasks import Span
from pumpflow.pipeline.plan import plan
from pumpflow.resources.compute import Compute
from pumpflow.settings.project import load_project
from pumpflow.store.fleet import FleetStore

# The kernel's own record of the peak; `ru_maxrss` would start from this process's.
MEASURED = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
from pumpflow.cli import main
main()
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def command(*arguments: object) -> Cost:
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(time.perf_counter() - started, int(done.stderr.split()[-1]) * 1024 / 1e9)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def configure(project: Path, fleet: str = "", top: str = "", kind: str = "vibration") -> FleetStore:
    (project / "pumpflow.toml").write_text(f'{top}\n[fleets.pumps]\nkind = "{kind}"\n{fleet}\n')
    return FleetStore(load_project(project).fleet())


def waveform(rng: np.random.Generator, samples: int, tone: float = 0.3) -> np.ndarray:
    phase = tone * np.arange(samples) + rng.uniform(0, 6)
    return (0.1 * (np.sin(phase) + rng.normal(0, 0.5, samples))).astype(np.float32)


def record(project: Path, name: str, samples: np.ndarray, rate_hz: int) -> Path:
    path = project / "pumps" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz, "FLOAT")
    return path


def ingest_untimed(store: FleetStore) -> None:
    """Without Dagster, which makes setting up a thousand units quick."""
    for step in plan(store).ingests:
        steps = Ingest(store, step.unit, Compute())
        steps.read(Span())
        steps.commit()
