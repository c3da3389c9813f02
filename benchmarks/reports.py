"""The health report of a thousand simulated units: its size, and how long Chromium takes to show it."""

import shutil
import tempfile
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from pumpflow import eemd
from pumpflow.report.health import Detail, Health, Reading, Vibration, draw_unit, health_page
from pumpflow.report.standing import LATEST, Standing, UnitStatus
from pumpflow.report.unit_charts import History, Sensors, Waveform

UNITS = 1000
DISTINCT = 10
"""How many units are drawn. The page repeats them, which saves neither bytes nor the browser's time."""
READINGS, RATE_HZ, CHANNELS, SENSORS = 3000, 12_000, ("x", "y", "z"), 24
EVIDENCE = "; ".join(["level near 3450 Hz on x is 32.7 dB above healthy"] * 3)
FILE = "2026/2026-03-01T060000.wav"


def run() -> list[Figure]:
    figures = []
    for kind, detail in (("vibration", f"{len(CHANNELS)} channels"), ("snapshot", f"{SENSORS} sensors")):
        page = large_page(kind)
        what, detail = f"health report, {UNITS:,} {kind} units", f"{detail} and {READINGS:,} readings each"
        figures += [
            Figure(f"{what}: size", len(page) / 1e6, "MB", must=20, detail=detail),
            Figure(f"{what}: units without charts", UNITS - page.count(b"<section"), "units", must=0),
        ]
        if chromium := shutil.which("chromium"):
            figures.append(Figure(f"{what}: time to open", _seconds_to_open(page, chromium), "s", must=3))
    return figures


def large_page(kind: str) -> bytes:
    """Every unit is in alarm, with a long and noisy history."""
    now, rng = datetime.now(UTC), np.random.default_rng(0)
    details = [_detail(kind, now, rng) for _ in range(DISTINCT)]
    drawn = cache(lambda number, points: draw_unit(details[number], UTC, points))
    standing = Standing(
        "slipper loose",
        0.9,
        now,
        4,
        LATEST,
        "slipper loose",
        now,
        2.0,
        EVIDENCE,
        f"P-1/{FILE}",
        FILE,
        0,
        "v1",
    )
    units = [UnitStatus("pumps", f"P-{i}", READINGS, (), standing, False) for i in range(UNITS)]
    health = Health("pumps", "Simulated.", UTC, now, "v1", True, units)
    return health_page(health, lambda unit, points: drawn(int(unit[2:]) % DISTINCT, points)).encode()


def _detail(kind: str, now: datetime, rng: np.random.Generator) -> Detail:
    def waveform() -> Waveform:
        windows = rng.standard_normal((8, len(CHANNELS), RATE_HZ // 2))
        return Waveform(CHANNELS, RATE_HZ, windows, eemd(windows[0], trials=16))

    history = History(
        time_s=now.timestamp() - 6 * 3600 * np.arange(READINGS)[::-1],
        verdict=rng.choice(
            np.array(["normal", "slipper loose", "unknown"], object), READINGS, p=[0.6, 0.39, 0.01]
        ),
        health_index=rng.lognormal(0, 0.4, READINGS),
        rms={name: rng.lognormal(0, 0.2, READINGS) for name in CHANNELS if kind == "vibration"},
    )
    readings = [Reading(now, FILE, 0, "slipper loose", "slipper loose", 0.9, 2.0, EVIDENCE)] * LATEST
    if kind == "vibration":
        return Detail(
            history, readings, Vibration(FILE, waveform(), waveform(), "its own healthy recordings")
        )
    names, middle = tuple(f"sensor {i}" for i in range(SENSORS)), np.full(SENSORS, 600.0)
    return Detail(
        history, readings, Sensors(names, rng.normal(600, 3, (READINGS, SENSORS)), middle - 7, middle + 7)
    )


def _seconds_to_open(page: bytes, chromium: str) -> float:
    """From asking a running browser for the file until it has loaded and painted it."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (path := Path(folder) / "health.html").write_bytes(page)
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        started = time.perf_counter()
        tab.goto(path.as_uri())
        tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - started
