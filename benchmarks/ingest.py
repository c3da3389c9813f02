"""The ingest job (read, EEMD, parquet, features) beside the bare kernel, and on two cores beside one."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

import pumpflow
from benchmarks.figures import Figure, best_of
from benchmarks.projects import command, configure, record, scratch, waveform
from pumpflow.automation.runner import open_runner

RATE_HZ = 12_000
WORK_S = 60


def job_seconds(project: Path, recipe: str, workers: int) -> float:
    shutil.rmtree(project / "store", ignore_errors=True)
    fleet = configure(project, f'recipe = "{recipe}"', f"workers = {workers}").fleet
    with open_runner(fleet.project) as runner:
        runner.add_units(fleet, ["P-1"])
        return best_of(lambda: runner.run(fleet, "ingest", "P-1"), repeats=1)


def measure(name: str, files: np.ndarray, rate_hz: int, recipes: dict[str, tuple]) -> Iterator[Figure]:
    windows = files.reshape(-1, rate_hz // 2)
    batches = np.array_split(windows, windows.size // 2**19 + 1)
    kernel = best_of(lambda: [pumpflow.eemd(batch).shape for batch in batches], repeats=1)
    with scratch() as project:
        for number, samples in enumerate(files):
            record(project, f"P-1/{number}.wav", samples, rate_hz)
        one = {recipe: job_seconds(project, recipe, workers=1) for recipe in recipes}
        two = job_seconds(project, "paper", workers=2)
    for recipe, targets in recipes.items():
        what = f"ingest on `{recipe}` against the bare kernel, {name}"
        yield Figure(
            what, one[recipe] / kernel, "times", *targets, f"{one[recipe]:.1f} s against {kernel:.1f} s"
        )
    detail = f"{two:.1f} s against {one['paper']:.1f} s"
    yield Figure(f"two cores against one, {name}", one["paper"] / two, "times", 1.8, 1.95, detail)


def two_cores_at_best(probe: np.ndarray) -> Figure:
    def work(_: int = 0) -> None:
        for _ in range(10):
            pumpflow.eemd(probe)

    with ThreadPoolExecutor(2) as pool:
        ratio = 2 * best_of(work) / best_of(lambda: list(pool.map(work, range(2))))
    return Figure(
        "two cores against one, the bare kernel", ratio, "times", detail="what the processor allows"
    )


def an_hour() -> Figure:
    rate_hz, rng = 25_600, np.random.default_rng(0)
    with scratch() as project:
        configure(project, "eemd.trials = 2\nkeep_imfs = 0")
        path = record(project, "P-1/hour.wav", np.zeros(1), rate_hz)
        with soundfile.SoundFile(path, "w", rate_hz, 3, "FLOAT") as file:
            for _ in range(60):
                file.write(waveform(rng, 3 * 60 * rate_hz).reshape(3, -1).T)
        cost = command("run", project)
    detail = f"a 1.1 GB WAV file; 2 trials and no IMFs kept, to be quick: {cost.seconds:.0f} s"
    return Figure(
        "peak memory of `pumpflow run`, an hour at 25.6 kHz on three channels",
        cost.gigabytes,
        "GB",
        2,
        None,
        detail,
    )


def run() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    probe = waveform(rng, 10 * RATE_HZ).reshape(20, -1)
    samples = WORK_S * probe.size / best_of(lambda: pumpflow.eemd(probe))
    with scratch() as project:  # so that imports are not charged to the first job that is timed
        record(project, "P-1/0.wav", probe[0], RATE_HZ)
        job_seconds(project, "auto", workers=2)
    yield two_cores_at_best(probe)
    paper, auto = {"paper": (1.25, 1.1)}, {"auto": (1.6, 1.3)}
    seconds = waveform(rng, int(1.05 * samples / RATE_HZ) * RATE_HZ)
    files = seconds.reshape(-1, RATE_HZ)
    yield from measure(f"{len(files):,} files of 1 s at 12 kHz", files, RATE_HZ, paper | auto)
    yield from measure(f"one file of {len(files) / 60:.0f} minutes", seconds[None], RATE_HZ, paper)
    yield from measure("10,000 files of 500 samples", waveform(rng, 5_000_000).reshape(-1, 500), 1000, paper)
    yield an_hour()
