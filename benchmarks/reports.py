"""The health report and the console's pages, for a thousand simulated units and for a unit with a million readings."""

import re
import shutil
import time
from collections.abc import Iterator
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
from starlette.testclient import TestClient

from benchmarks.figures import Figure, best_of
from benchmarks.projects import command, configure, ingest_untimed, scratch
from pumpflow.console.app import create_app, warm_up

SENSORS = 24
UNIT = "/fleets/pumps/units/U-0"


def run() -> Iterator[Figure]:
    warm_up()
    with scratch() as project:
        simulate(project, units=1000, rows=200)
        yield from report(project)
        yield from pages(project, "1,000 units")
    with scratch() as project:
        simulate(project, units=1, rows=1_000_000)
        yield from pages(project, "a unit of a million readings")


def simulate(project: Path, units: int, rows: int) -> None:
    """Logs of a row a minute. In every other unit three sensors drift, so that half of the fleet has an alert."""
    store, rng = configure(project, kind="snapshot"), np.random.default_rng(0)
    times = pd.date_range(end=pd.Timestamp.now("UTC").floor("min"), periods=rows, freq="min")
    for unit in range(units):
        values = rng.normal(600, 3, (rows, SENSORS))
        values[rows // 2 :, :3] += np.linspace(0, 60 * (unit % 2 == 0), rows - rows // 2)[:, None]
        log = pd.DataFrame(values, columns=[f"sensor {i}" for i in range(SENSORS)]).assign(time=times)
        (folder := store.fleet.recordings / f"U-{unit}").mkdir(parents=True)
        log.to_parquet(folder / "log.parquet")
    ingest_untimed(store)
    command("run", project)


def report(project: Path) -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    path, what = project / "reports/pumps/health.html", "health report, 1,000 units"
    yield Figure(f"{what}: size", path.stat().st_size / 1e6, "MB", must=20)
    if chromium := shutil.which("chromium"):
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=chromium).new_page()
            started = time.perf_counter()
            tab.goto(path.as_uri())
            tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            seconds = time.perf_counter() - started
        yield Figure(f"{what}: time to open", seconds, "s", must=3)


def pages(project: Path, what: str) -> Iterator[Figure]:
    """The first answer of each page in a new console, which has nothing in memory yet."""
    charts = re.findall(r'data-url="(.*?)"', _client(project).get(UNIT).text)
    paths = [
        "/",
        "/alerts",
        "/queue",
        "/data",
        "/models",
        UNIT,
        f"{UNIT}/readings/evidence",
        *map(unescape, charts[:2]),
    ]
    seconds = {path: min(_first_answer(project, path) for _ in range(2)) for path in paths}
    detail = ", ".join(f"{path.removeprefix(UNIT) or 'unit'} {each:.2f}" for path, each in seconds.items())
    yield Figure(f"console, {what}: the slowest page", max(seconds.values()), "s", must=1, detail=detail)


def _client(project: Path) -> TestClient:
    return TestClient(create_app(project), base_url="http://localhost")


def _first_answer(project: Path, path: str) -> float:
    client = _client(project)
    return best_of(lambda: client.get(path).raise_for_status(), repeats=1)
