"""`pumpflow demo`."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pumpflow.commands.terminal import echo, print_table

if TYPE_CHECKING:
    from pumpflow.settings.project import Fleet, Project


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write it.")] = Path(
        "pumpflow-demo"
    ),
) -> None:
    """Write a simulated project, run it, and print the results: the papers' two fleets, and a plant."""
    from pumpflow.demo.plant import FEED_PUMPS, write_plant
    from pumpflow.demo.project import write_demo
    from pumpflow.settings.project import load_project

    written = write_demo(folder)
    write_plant(folder, written.end, until_repair=True)
    project = load_project(folder)
    _repair(project.fleet(FEED_PUMPS), written.end)
    write_plant(folder, written.end)
    _run(project.fleets)

    _print_papers(folder, written.truths)
    _print_plant(project)
    echo("\nAll of the data is simulated. Its accuracy is no evidence about real machines.\n")
    echo(f"The console: pumpflow serve {folder}")
    echo(f"The fleets, worst unit first: pumpflow status {folder}")
    echo(f"Reports: {project.fleets[0].reports.parent}/<fleet>/health.html and evaluation.html")
    echo(f"Lineage and runs: pumpflow ui {folder}")


def _run(fleets: Sequence["Fleet"]) -> None:
    from pumpflow.commands.update import update

    if update(fleets)[1]:
        raise typer.Exit(1)


def _repair(fleet: "Fleet", end: datetime) -> None:
    """Run the pumps up to the first fault, and close its alert as a mechanic would. An earlier demo may have."""
    from pumpflow.demo.plant import FINDING, REPAIRED, REPAIRED_DAYS_AGO
    from pumpflow.pipeline.alerts import alerts, close
    from pumpflow.pipeline.opening import open_store

    store, at = open_store(fleet), end.replace(tzinfo=UTC) - timedelta(days=REPAIRED_DAYS_AGO)
    if any(entry.kind == "closed" for alert in alerts(store, closed=True) for entry in alert.entries):
        return
    _run([fleet])
    for alert in alerts(store):
        if alert.unit == REPAIRED:
            close(
                store, alert.id, FINDING, overhauled=True, at=at, who="the demo", note="A simulated finding."
            )


def _print_papers(folder: Path, truths: Mapping[tuple[str, str, str, int], str]) -> None:
    from pumpflow.demo.papers import ENGINE_RECALLS, PUMP_RECALLS
    from pumpflow.demo.project import ENGINES, PUMPS
    from pumpflow.frames import read_diagnoses

    for fleet, method, published in (
        (PUMPS, "EEMD, KPCA and LVQ", PUMP_RECALLS),
        (ENGINES, "KPCA and LS-SVM", ENGINE_RECALLS),
    ):
        found = read_diagnoses(folder, fleet)
        found["truth"] = [
            truths.get((fleet, *place)) for place in zip(found.unit, found.file, found.row, strict=True)
        ]
        rows = []
        for label, recall in published.items():
            tested = found[found.truth == label]
            right = (tested.best_match == label).sum()
            unknown = (tested.verdict != tested.best_match).sum()
            rows.append(
                [label, f"{right} of {len(tested)}", f"{right / len(tested):.1%}", f"{recall:.1%}", unknown]
            )
        headers = ["state", "best match right", "simulated", "the paper's", "withheld as unknown"]
        print_table(headers, rows, f"\n{fleet}: {method}, on later readings that were not trained on")


def _print_plant(project: "Project") -> None:
    """What was simulated, and under it what pumpflow made of that, read from the store."""
    from pumpflow.demo import plant
    from pumpflow.health.alerts import Grounds
    from pumpflow.pipeline.alerts import alerts, labelled_readings
    from pumpflow.pipeline.opening import open_store
    from pumpflow.pipeline.status import fleet_status
    from pumpflow.report.messages import time_left

    stores = [open_store(project.fleet(name)) for name in (plant.FEED_PUMPS, plant.TURBINES)]
    units = {unit.unit: unit for store in stores for unit in fleet_status(store)}
    raised = [(store, alert) for store in stores for alert in alerts(store, closed=True)]
    echo(f"\n{plant.FEED_PUMPS} and {plant.TURBINES}: a simulated plant, which began with no label at all")
    for name, story in plant.STORY.items():
        echo(f"\n{name}: {story}")
        for store, alert in raised:
            if alert.unit == name:
                echo(f"  alert {alert.id}, {alert.state}: {alert.level}, {alert.fault or 'not named'}")
                if alert.found:
                    echo(f"    {alert.evidence.partition('; ')[0]}")
                    echo(
                        f"    found: {alert.found}, which labelled {labelled_readings(store, alert)} readings"
                    )
        if unit := units.get(name):
            echo(f"  now: {unit.level}")
            for witness in dict.fromkeys(each.witness for each in unit.symptoms):
                text = next(each.text for each in unit.symptoms if each.witness == witness)
                echo(f"    {witness}: {text.partition('; ')[0]}")
            if left := time_left(Grounds.of(unit)):
                echo(f"    time left: {left}")
            if unit.is_warned:
                echo(f"    to do: {unit.action}")
