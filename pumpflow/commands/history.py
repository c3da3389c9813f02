"""Commands on a unit's past: `history`, `symptoms`, `trends` and `forget`."""

import json as json_text
import sys
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import typer

from pumpflow.commands.terminal import (
    CsvOption,
    FleetOption,
    JsonOption,
    ProjectArgument,
    echo,
    exit_if_broken,
    one_format,
    print_csv,
    print_json,
    print_table,
)
from pumpflow.errors import PumpflowError

UnitOption = Annotated[str | None, typer.Option("--unit", metavar="NAME", help="One unit of the fleet.")]


def history(
    project: ProjectArgument,
    fleet: FleetOption = None,
    unit: UnitOption = None,
    json: JsonOption = False,
    csv: CsvOption = False,
) -> None:
    """List each unit's readings in time order, with today's verdict and the unit's level after each."""
    from pumpflow.pipeline import flat
    from pumpflow.pipeline.results import histories, stores_with

    one_format(json, csv)
    stores = stores_with(project, fleet, unit)
    if csv:
        print_csv(
            flat.HISTORY.names, (table for store in stores for table in flat.history_tables(store, unit))
        )
        return _exit_if_broken(project, fleet)
    for store in stores:
        zone = ZoneInfo(store.fleet.settings.timezone)
        lines = (
            line
            for table in histories(store, unit)
            for batch in table.to_batches(10_000)
            for line in batch.to_pylist()
        )
        if json:
            for line in lines:
                print_json({"fleet": store.fleet.name, **line, "symptoms": json_text.loads(line["symptoms"])})
        else:
            rows = (
                [
                    *(line[key] for key in ("unit", "point", "file", "row")),
                    _time(line, zone),
                    *(line[key] for key in ("verdict", "level", "evidence")),
                ]
                for line in lines
            )
            print_table(
                ["unit", "point", "file", "row", "time", "verdict", "level", "evidence"],
                rows,
                store.fleet.name,
            )
    return _exit_if_broken(project, fleet)


def symptoms(
    project: ProjectArgument,
    fleet: FleetOption = None,
    unit: UnitOption = None,
    json: JsonOption = False,
    csv: CsvOption = False,
) -> None:
    """List each symptom of each reading: which witness saw what, and how strongly."""
    from pumpflow.pipeline import flat
    from pumpflow.pipeline.results import stores_with

    one_format(json, csv)
    stores = stores_with(project, fleet, unit)
    if csv:
        print_csv(
            flat.SYMPTOMS.names, (table for store in stores for table in flat.symptom_tables(store, unit))
        )
        return _exit_if_broken(project, fleet)
    names = ["unit", "point", "time", "witness", "severity", "fault", "channel", "text"]
    for store in stores:
        zone = ZoneInfo(store.fleet.settings.timezone)
        lines = (line for table in flat.symptom_tables(store, unit) for line in table.to_pylist())
        if json:
            for line in lines:
                print_json(line)
        else:
            rows = ([_time(line, zone) if name == "time" else line[name] for name in names] for line in lines)
            print_table(names, rows, store.fleet.name)
    return _exit_if_broken(project, fleet)


def _exit_if_broken(project: Path, fleet: str | None) -> None:
    from pumpflow.settings.project import read_project

    exit_if_broken(read_project(project).divide(fleet)[1])


def _time(line: dict[str, Any], zone: ZoneInfo) -> str:
    return f"{line['time'].astimezone(zone):%Y-%m-%d %H:%M:%S}" if line["dated"] else "undated"


def trends(project: ProjectArgument, fleet: FleetOption = None, unit: UnitOption = None) -> None:
    """Print each sensor's deviation from its baseline as CSV, against time and cycles or hours."""
    from pumpflow.frames import read_trends
    from pumpflow.report.health import as_text

    table = read_trends(project, fleet, unit).rename(columns=as_text)
    table[["unit", "point", "file"]] = table[["unit", "point", "file"]].map(as_text)
    table.to_csv(sys.stdout, index=False, float_format="%.6g")


def forget(
    project: ProjectArgument,
    recordings: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RECORDING]...", help="Files, folders or globs in the unit. With none, all of it."
        ),
    ] = None,
    unit: UnitOption = None,
    fleet: FleetOption = None,
    point: Annotated[str, typer.Option(metavar="NAME", help="Only the recordings of this point.")] = "",
    archived: Annotated[
        bool, typer.Option("--archived", help="Only recordings whose files are gone.")
    ] = False,
) -> None:
    """Drop recordings or a whole unit from every later result. No file is deleted."""
    from pumpflow.commands.status import print_summary
    from pumpflow.commands.update import update
    from pumpflow.pipeline import forgetting
    from pumpflow.pipeline.results import stores_with

    if unit is None:
        raise PumpflowError("say with --unit whose recordings to forget")
    store, *others = stores_with(project, fleet, unit)
    if others:
        raise PumpflowError(f"several fleets have a unit {unit!r}; choose one with --fleet")
    count = forgetting.forget(store, unit, recordings or (), point, archived)
    echo(f"Forgot {count:,} recording{'s' * (count != 1)} of {unit}.")
    done, failed = update([store.fleet])
    for each in done:
        print_summary(each)
    if failed:
        raise typer.Exit(1)
