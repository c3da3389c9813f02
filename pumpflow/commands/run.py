"""`pumpflow run`."""

from typing import Annotated

import typer

from pumpflow.commands.terminal import FleetOption, ProjectArgument, exit_if_broken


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
    from pumpflow.commands.update import attempt, update
    from pumpflow.pipeline.suspension import suspend
    from pumpflow.settings.project import read_project

    loaded = read_project(project)
    fleets, mistakes = loaded.divide(fleet)
    for name in mistakes:
        with attempt(name, set()):
            suspend(loaded, name)
    done, failed = update(fleets, unit, since, until) if fleets else ([], True)
    for each in done:
        print_summary(each)
    exit_if_broken(mistakes)
    if failed:
        raise typer.Exit(1)
