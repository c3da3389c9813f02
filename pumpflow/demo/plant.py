"""The demo's simulated plant, which runs on the default recipe and starts with no label."""

import io
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import lfilter

from pumpflow.arrays import Floats
from pumpflow.demo.project import write_missing
from pumpflow.settings.machine import Bearing
from pumpflow.settings.project import FILE_NAME

FEED_PUMPS, TURBINES = "feed-pumps", "turbines"
REPAIRED, FAILING, DRIFTING, WEARING = "FP-2", "FP-3", "GT-1", "GT-4"
FINDING = "spalled bearing"
REPAIRED_DAYS_AGO = 12.5
STORY = {
    REPAIRED: "a bearing degraded. Its alert was closed with what was found, and the pump was overhauled.",
    FAILING: "a week later its bearing began to go the same way, and a model had learnt from that finding.",
    DRIFTING: "the probe for the oil's temperature drifts, and the turbine itself is sound.",
    WEARING: "it is wearing out. Its life is forecast from the six failures of the other three turbines.",
}

_RATE_HZ, _SECONDS, _RPM, _DAYS = 4000, 2, 1480, 36
_BEARING = Bearing(balls=9, ball_mm=7.94, pitch_mm=39.04)
_SPALLS = {"FP-1": (0, 0), REPAIRED: (22, 13), FAILING: (5, 0)}
"""From how many days ago to how many each pump's outer race is damaged."""

_LIVES = {DRIFTING: (150, 170), "GT-2": (185, 140), "GT-3": (160, 175), WEARING: ()}
"""The days from each overhaul to the next failure."""
_AGES = {DRIFTING: 70, "GT-2": 55, "GT-3": 45, WEARING: 140}
_PRESENT_LIFE = 165
_SENSORS = {
    # the value when new, the change from part load to full, the change from new to failed, and the noise
    "EGT": (560, 60, 30, 1.5),
    "fuel_flow": (1900, 500, 110, 6),
    "compressor_pressure": (15, 3, -0.7, 0.04),
    "vibration": (2.4, 0.4, 1.1, 0.06),
    "oil_temperature": (78, 6, 0, 0.4),
}
_DRIFT_DAYS, _DRIFT = 25, 2.5

_SETTINGS = f"""
[fleets.{FEED_PUMPS}]
kind = "vibration"
note = "All of this data is simulated."
machine.rpm = {_RPM}
machine.bearings = [{{ balls = {_BEARING.balls}, ball_mm = {_BEARING.ball_mm}, pitch_mm = {_BEARING.pitch_mm} }}]
actions."{FINDING}" = "Replace the drive-end bearing at the next stop."

[fleets.{TURBINES}]
kind = "snapshot"
note = "All of this data is simulated."
conditions = ["load"]
"""


def write_plant(folder: Path, end: datetime, until_repair: bool = False) -> None:
    """Add the plant to a demo project. With `until_repair`, the pumps' recordings stop at FP-2's repair."""
    settings = folder / FILE_NAME
    if f"[fleets.{FEED_PUMPS}]" not in settings.read_text("utf-8"):
        with settings.open("a", encoding="utf-8") as file:
            file.write(_SETTINGS)
    for number, (unit, (start, stop)) in enumerate(_SPALLS.items()):
        for ago in range(int(REPAIRED_DAYS_AGO) + 1 if until_repair else 0, _DAYS):
            knock = 0.06 * 1.25 ** (start - ago) if stop <= ago < start else 0
            content = io.BytesIO()
            wavfile.write(content, _RATE_HZ, _recording(knock, np.random.default_rng([number, ago])))
            name = f"{end - timedelta(days=ago):%Y-%m-%dT%H%M}.wav"
            write_missing(folder / FEED_PUMPS / unit / name, content.getvalue())

    events = ["unit,time,event"]
    for number, unit in enumerate(_LIVES):
        lines = _log(unit, end, np.random.default_rng([number, _DAYS]), events)
        write_missing(folder / TURBINES / unit / "log.csv", "".join(f"{line}\n" for line in lines).encode())
    write_missing(folder / TURBINES / "events.csv", "\n".join([*events, ""]).encode())


def _recording(knock: float, rng: np.random.Generator) -> np.ndarray:
    """Acceleration in g: the shaft's tones, flow noise, and a resonance that each ball strikes at the spall."""
    turns = np.arange(_SECONDS * _RATE_HZ) / _RATE_HZ * _RPM / 60 * rng.normal(1, 0.002) + rng.random()
    tones = sum(0.01 / order * np.sin(2 * np.pi * order * turns) for order in (1, 2, 3))
    strikes = np.diff(np.floor(turns * _BEARING.orders["outer race"]), append=0).clip(0)
    pole = np.exp((-600 + 2j * np.pi * 1400) / _RATE_HZ)
    ringing = lfilter([1], [1, -pole], strikes * rng.lognormal(0, 0.2, len(turns))).imag
    noise = rng.normal(0, 0.02, len(turns))
    return (rng.lognormal(0, 0.03) * (tones + noise + knock * ringing)).astype(np.float32)


def _log(unit: str, end: datetime, rng: np.random.Generator, events: list[str]) -> Iterator[str]:
    """A turbine's daily snapshots. Its failures and overhauls are added to `events`."""
    lives = [*((days, days) for days in _LIVES[unit]), (_AGES[unit], _PRESENT_LIFE)]
    wear = np.concatenate([(np.arange(1, days + 1) / life) ** 4 for days, life in lives])
    ago = np.arange(len(wear))[::-1]
    for last in np.cumsum(_LIVES[unit], dtype=int) - 1:
        failed = end - timedelta(days=int(ago[last]), hours=-2)
        events += [f"{unit},{failed},failure", f"{unit},{failed + timedelta(hours=12)},overhaul"]

    new, loaded, worn, noise = np.array(list(_SENSORS.values())).T
    load = rng.uniform(0, 1, len(wear))
    values: Floats = rng.normal(rng.normal(new, noise) + np.outer(load, loaded) + np.outer(wear, worn), noise)
    if unit == DRIFTING:
        values[:, -1] += _DRIFT * (1 - ago / _DRIFT_DAYS).clip(0)
    yield ",".join(["time", "load", *_SENSORS])
    for days, share, row in zip(ago.tolist(), load, values, strict=True):
        yield ",".join(
            [str(end - timedelta(days=days)), *(f"{value:.5g}" for value in (70 + 30 * share, *row))]
        )
