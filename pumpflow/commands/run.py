"""`pumpflow run`."""

from typing import Annotated

import typer

from pumpflow.commands.terminal import FleetOption, ProjectArgument


def run(
    project: ProjectArgument,
    fleet: FleetOption = None,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Ingest only this unit; may be repeated.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Ingest only recordings from then on.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Ingest only recordings up to then.")
    ] = None,
) -> None:
    """Bring everything up to date: ingest, retrain if the training set has changed, diagnose."""
    from pumpflow.commands.status import print_summary
    from pumpflow.commands.update import update
    from pumpflow.settings.project import load_project

    fleets = load_project(project).select(fleet)
    done, failed = update(fleets, unit, since, until)
    for each in done:
        print_summary(each)
    if failed:
        raise typer.Exit(1)
