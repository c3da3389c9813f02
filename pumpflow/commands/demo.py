"""`pumpflow demo`."""

from pathlib import Path
from typing import Annotated

import typer

from pumpflow.commands.terminal import echo, print_table


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write it.")] = Path(
        "pumpflow-demo"
    ),
) -> None:
    """Write a simulated project with a pump and an engine fleet, run it, and print the results."""
    from pumpflow.commands.update import update
    from pumpflow.demo.papers import ENGINE_RECALLS, PUMP_RECALLS
    from pumpflow.demo.project import ENGINES, PUMPS, write_demo
    from pumpflow.frames import read_diagnoses
    from pumpflow.settings.project import load_project

    truths = write_demo(folder).truths
    project = load_project(folder)
    _, failed = update(project.fleets)
    if failed:
        raise typer.Exit(1)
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
    echo("\nThe data is simulated at the papers' set-ups. Its accuracy is no evidence about real machines.\n")
    echo(f"Reports: {project.fleet(PUMPS).reports.parent}/<fleet>/health.html and evaluation.html")
    echo(f"The fleets, worst unit first: pumpflow status {folder}")
    echo(f"Lineage and runs: pumpflow ui {folder}")
