"""A small simulated project for tests, and ways to run it."""

import json
import subprocess
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from typer.testing import CliRunner

import pumpflow
from pumpflow.cli import app
from pumpflow.pipeline.diagnosis import update_diagnoses
from pumpflow.pipeline.ingest import Ingest
from pumpflow.pipeline.reporting import write_evaluation_report, write_health_report
from pumpflow.pipeline.retraining import gather, retraining
from pumpflow.pipeline.specs import settle_layout
from pumpflow.pipeline.status import fleet_status
from pumpflow.pipeline.survey import Survey
from pumpflow.pipeline.tasks import Span
from pumpflow.resources.compute import Compute
from pumpflow.settings.project import load_project
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import serve

RATE = 1000
TONES = {"normal": 30, "worn": 170, "cracked": 410}
UNITS = {"P-1": "normal", "007": "normal", "P 3": "worn", "泵-4": "worn"}
COMMAND = [sys.executable, "-m", "pumpflow"]


def waveform(label, seed, seconds=1, rate=RATE):
    rng = np.random.default_rng(seed)
    tone = np.sin(2 * np.pi * TONES[label] * np.arange(int(seconds * rate)) / rate + rng.uniform(0, 6))
    return 0.1 * (tone + 0.3 * rng.standard_normal(len(tone)))


def snapshots(label, seed, rows=40):
    values = np.random.default_rng(seed).normal([600, 7000, 0.5], [3, 40, 0.02], (rows, 3))
    return pd.DataFrame(values + (label != "normal") * np.array([30, 0, 0.2]), columns=["EGT", "N1", "V1"])


@dataclass
class Plant:
    """A project with the one fleet `pumps`."""

    folder: Path

    def configure(self, fleet="", top="", kind="vibration"):
        self.folder.mkdir(parents=True, exist_ok=True)
        text = f'settle_s = 0\n{top}\n[fleets.pumps]\nkind = "{kind}"\neemd.trials = 8\n{fleet}\n'
        (self.folder / "pumpflow.toml").write_text(text)
        return self

    def path(self, name):
        path = self.folder / "pumps" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def record(self, name, label="normal", seconds=1, rate=RATE):
        samples = waveform(label, zlib.crc32(name.encode()), seconds, rate)
        soundfile.write(self.path(name), samples, rate, "PCM_24")
        return self.path(name)

    def label(self, labels):
        self.path("labels.csv").write_text(
            "unit,label\n" + "".join(f"{u},{v}\n" for u, v in labels.items()), "utf-8"
        )

    def populate(self, days=4, seconds=1):
        for unit, label in UNITS.items():
            for day in range(1, days + 1):
                self.record(f"{unit}/2026-01-{day:02}.wav", label, seconds)
        self.label(UNITS)
        return self

    @property
    def store(self):
        return FleetStore(load_project(self.folder).fleet())

    def ingest(self, span=Span(), settle_s=0):  # noqa: B008
        """Ingest the units that have changed, without Dagster. Returns the number of windows decomposed."""
        settle_layout(self.store)
        windows = 0
        for unit in Survey(self.store, settle_s).to_ingest:
            steps = Ingest(self.store, unit, Compute())
            steps.read(span, settle_s)
            windows += sum(done.windows - done.reused for done in steps.decompose())
            steps.commit()
        return windows

    def retrain(self):
        gather(self.store)
        with retraining(self.store) as steps:
            card = steps.version()
        write_evaluation_report(self.store, card)
        serve(self.store)
        return card

    def update(self):
        windows = self.ingest()
        if Survey(self.store).to_retrain:
            self.retrain()
        if Survey(self.store).to_diagnose:
            update_diagnoses(self.store)
        return windows

    def report(self):
        self.retrain()
        write_health_report(self.store)

    def units(self):
        return {unit.unit: unit for unit in fleet_status(self.store).units}

    def diagnoses(self):
        return pumpflow.read_diagnoses(self.folder)

    def stored_files(self):
        root = self.store.root
        return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())

    def invoke(self, command, *arguments):
        """A command in this process."""
        return CliRunner().invoke(
            app, [command, str(self.folder), *map(str, arguments)], catch_exceptions=False
        )

    def lines(self, command, *arguments):
        return [json.loads(line) for line in self.invoke(command, *arguments, "--json").stdout.splitlines()]

    def shell(self, command, *arguments, **options):
        """A command in a process of its own."""
        return subprocess.run(
            [*COMMAND, command, self.folder, *arguments], capture_output=True, text=True, **options
        )


def assert_same_results(plant, reference):
    """The same features and verdicts, whatever the models' version numbers."""
    pd.testing.assert_frame_equal(*(pumpflow.read_features(each.folder) for each in (plant, reference)))
    pd.testing.assert_frame_equal(
        *(each.diagnoses().drop(columns="model") for each in (plant, reference)), rtol=1e-4
    )
