"""What a fleet's size costs: orchestration for each unit, a run with nothing new, a sensor's tick."""

from collections.abc import Iterator
from pathlib import Path

import dagster as dg
import numpy as np

import pumpflow
from benchmarks.figures import Figure, best_of
from benchmarks.projects import command, configure, ingest_untimed, record, scratch, waveform
from pumpflow.automation.instance import open_instance
from pumpflow.automation.runner import open_runner
from pumpflow.store.fleet import FleetStore

RATE_HZ = 1000
rng = np.random.default_rng(0)


def add(project: Path, unit: str, names: range, tone: float = 0.3) -> None:
    for name in names:
        record(project, f"{unit}/{name}.wav", waveform(rng, RATE_HZ // 2, tone), RATE_HZ)


def grow(project: Path, units: range, files: int) -> FleetStore:
    """An up-to-date fleet with four small labelled units. Few trials make it quick to set up."""
    store = configure(project, "eemd.trials = 2\nkeep_imfs = 1", "settle_s = 0")
    if not store.fleet.recordings.exists():
        for unit in range(4):
            add(project, f"L-{unit}", range(30), tone=0.3 + unit // 2)
        (project / "pumps/labels.csv").write_text("unit,label\nL-0,normal\nL-1,normal\nL-2,worn\nL-3,worn\n")
    for unit in units:
        add(project, f"P-{unit}", range(files))
    ingest_untimed(store)
    command("run", project)
    return store


def orchestration(store: FleetStore, units: int = 40) -> Figure:
    fleet, names = store.fleet, [f"P-{unit}" for unit in range(units + 1)]
    for unit in names:
        add(fleet.project.folder, unit, range(1000, 1001))
    with open_runner(fleet.project) as runner:
        runner.add_units(fleet, names)
        runner.run(fleet, "ingest", names.pop())
        seconds = best_of(lambda: [runner.run(fleet, "ingest", unit) for unit in names], repeats=1) / units
    detail = f"the whole ingest job for one new file, mean of {units} units"
    return Figure("`pumpflow run`, orchestration for each changed unit", seconds, "s", 0.6, 0.3, detail)


def one_new_file() -> Figure:
    seconds = []
    for files in (0, 10_000):
        with scratch() as project:
            grow(project, range(1), files)
            costs = []
            for name in range(20_000, 20_003):
                add(project, f"P-{0 if files else name}", range(name, name + 1))
                costs.append(command("run", project).seconds)
            seconds.append(min(costs))
    detail = f"whole `pumpflow run`: {seconds[1]:.2f} s against {seconds[0]:.2f} s"
    return Figure(
        "one new file in a unit of 10,000, against an empty unit",
        seconds[1] / seconds[0],
        "times",
        2,
        1,
        detail,
    )


def tick(store: FleetStore) -> Figure:
    project = store.fleet.project
    definitions = pumpflow.build_definitions(project.folder)
    add(project.folder, "P-0", range(2000, 2001))

    def evaluate() -> None:
        with dg.build_sensor_context(
            instance_ref=instance.get_ref(), definitions=definitions, resources=definitions.resources
        ) as context:
            assert definitions.resolve_sensor_def("pumps_new_data").evaluate_tick(context).run_requests

    with open_instance(project) as instance:
        instance.add_dynamic_partitions("pumps_units", ["P-0"])
        return Figure("a sensor's tick, 1,000 units and 100,000 files", best_of(evaluate), "s", 5)


def run() -> Iterator[Figure]:
    with scratch() as project:
        store = grow(project, range(200), 100)
        idle = min(command("run", project).seconds for _ in range(3))
        yield Figure("`pumpflow run` with nothing new, 200 units and 20,000 files", idle, "s", 3, 1)
        yield orchestration(store)
        yield tick(grow(project, range(200, 1000), 100))
    yield one_new_file()
