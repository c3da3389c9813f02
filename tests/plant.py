"""A small simulated project for tests, and ways to run it."""

import json
import subprocess
import sys
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from typer.testing import CliRunner

import pumpflow
from pumpflow.cli import app
from pumpflow.pipeline.diagnose.baselines import update_baselines
from pumpflow.pipeline.diagnose.diagnoses import update_diagnoses
from pumpflow.pipeline.ingest.steps import Ingest
from pumpflow.pipeline.ingest.tasks import Span
from pumpflow.pipeline.opening import open_store
from pumpflow.pipeline.plan import carry_out, plan
from pumpflow.pipeline.raising import update_alerts
from pumpflow.pipeline.reports.writing import write_evaluation_report, write_health_report
from pumpflow.pipeline.retrain.life import update_life_model
from pumpflow.pipeline.retrain.steps import gather, retraining
from pumpflow.pipeline.status import fleet_status
from pumpflow.resources.compute import Compute
from pumpflow.settings.project import load_project
from pumpflow.store.models import serve

RATE = 1000
NOW = datetime.now(UTC).replace(microsecond=0)
WARNED = ("inspect", "alarm")
TONES = {"normal": 30, "worn": 170, "cracked": 410}
UNITS = {"P-1": "normal", "007": "normal", "P 3": "worn", "泵-4": "worn"}
COMMAND = [sys.executable, "-m", "pumpflow"]


def waveform(label, seed, seconds=1, rate=RATE):
    rng = np.random.default_rng(seed)
    tone = np.sin(2 * np.pi * TONES[label] * np.arange(int(seconds * rate)) / rate + rng.uniform(0, 6))
    return 0.1 * (tone + 0.3 * rng.standard_normal(len(tone)))


def ago(days=0, hours=0):
    return f"{NOW - timedelta(days=days, hours=hours):%Y-%m-%d %H:%M:%S}"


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

    def record(self, name, label="normal", seconds=1, rate=RATE, gain=1):
        samples = gain * waveform(label, zlib.crc32(name.encode()), seconds, rate)
        soundfile.write(self.path(name), samples, rate, "PCM_24")
        return self.path(name)

    def daily(self, folder, days, label="normal", **how):
        """A recording for each of `days` ago."""
        return [
            self.record(f"{folder}/{NOW - timedelta(days=day):%Y-%m-%d_%H%M%S}.wav", label, **how)
            for day in days
        ]

    def log(self, name, rows, hours_ago):
        """Hourly snapshots, of which the first was taken that long ago."""
        rows.assign(time=[ago(hours=hours_ago - row) for row in range(len(rows))]).to_csv(
            self.path(name), index=False
        )
        return self.path(name)

    def table(self, name, *lines):
        self.path(name).write_text("\n".join([*lines, ""]), "utf-8")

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
        return open_store(load_project(self.folder).fleet("pumps"))

    def plan(self, settle_s=0):
        return plan(self.store, settle_s)

    # The three jobs without Dagster, which takes ten times as long.

    def ingest(self, span=Span(), settle_s=0, steps=None):  # noqa: B008
        """Returns the number of windows that were decomposed."""
        windows = 0
        for step in self.plan(settle_s).ingests if steps is None else steps:
            unit = Ingest(self.store, step.unit, Compute())
            unit.read(span, settle_s)
            if self.store.fleet.traits.has_waveforms:
                windows += sum(done.windows - done.reused for done in unit.decompose())
            unit.commit()
        return windows

    def retrain(self):
        store, card = self.store, None
        update_baselines(store)
        if gather(store).training_set.readings:
            with retraining(store) as steps:
                card = steps.version()
        update_life_model(store)
        if card:
            write_evaluation_report(store, card)
        serve(store)
        return card

    def diagnose(self):
        update_baselines(self.store)
        update_diagnoses(self.store)
        update_alerts(self.store)
        write_health_report(self.store)

    def update(self):
        """Carry out the plan. Returns the number of windows that were decomposed."""
        windows = []

        def run(steps):
            if steps[0].stage == "ingest":
                windows.append(self.ingest(steps=steps))
            else:
                getattr(self, steps[0].stage)()
            return []

        carry_out(self.store, run)
        return sum(windows)

    def levels(self):
        """Each unit's level after an update."""
        self.update()
        return {name: unit.level for name, unit in self.units().items()}

    def units(self):
        return {unit.unit: unit for unit in fleet_status(self.store)}

    def diagnoses(self):
        return pumpflow.read_diagnoses(self.folder)

    def stored_files(self):
        root = self.folder / "store"
        return sorted(
            path.relative_to(root).as_posix()
            for part in ("record", "derived")
            for path in (root / part).rglob("*")
            if path.is_file()
        )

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
