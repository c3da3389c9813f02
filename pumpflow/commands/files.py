"""Commands on single files: `inspect` and `import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pumpflow.commands.terminal import (
    FleetOption,
    JsonOption,
    ProjectArgument,
    echo,
    print_json,
    print_table,
    warn,
)
from pumpflow.errors import PumpflowError, RecordingError, cause_of

if TYPE_CHECKING:
    from pumpflow.settings.project import Fleet
    from pumpflow.signal.inspection import Inspection, Place


def inspect(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Recordings in any format.")],
    kind: Annotated[
        Literal["vibration", "snapshot"] | None,
        typer.Option(help="How to read the files. By default the fleet's kind, or what they look like."),
    ] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Read with this project's settings.")
    ] = None,
    fleet: FleetOption = None,
    json: JsonOption = False,
) -> None:
    """Say how files would be read: channels, units, rate, time, speed, what is skipped, and quality."""
    from dataclasses import asdict

    from pumpflow.settings.keys import FleetSettings
    from pumpflow.settings.project import load_project, locate
    from pumpflow.signal.inspection import inspect_file

    if fleet and project is None:
        raise PumpflowError("--fleet needs --project")
    owner = load_project(project).fleet(fleet) if project else None
    settings = owner.settings if owner else FleetSettings(kind="vibration")
    kind = kind or (settings.kind if project else None)
    failed = False
    for file in files:
        try:
            path = locate(file)
            found = inspect_file(
                path, kind, settings, settings.window_s, _place(path, owner) if owner else None
            )
        except (PumpflowError, OSError) as error:
            failed = True
            cause = cause_of(error)
            warn(f"{file}: {cause}")
            if json:
                print_json({"file": file, "error": cause})
        else:
            if json:
                print_json({"file": file, **asdict(found)})
            else:
                _show(file, found)
    if failed:
        raise typer.Exit(1)


def _place(path: Path, fleet: "Fleet") -> "Place":
    """A file's point and machine. The point is told from the names of the unit's other files."""
    from pumpflow.pipeline.readings import point_of
    from pumpflow.signal.inspection import Place
    from pumpflow.store.fleet import FleetStore
    from pumpflow.store.manifest import read_entries

    unit, name = fleet.place_of(path)
    machine = fleet.described(unit).machine
    if not unit:
        return Place(name, "", machine)
    point = point_of(name, read_entries(FleetStore(fleet).unit(unit).manifest), fleet)
    return Place(name, point, machine.at(point))


def _show(file: str, found: "Inspection") -> None:
    samples, rate = found.channels[0].samples, found.sample_rate_hz
    if found.kind == "snapshot":
        echo(f"{file}: {samples:,} snapshots")
    elif rate:
        echo(f"{file}: a waveform of {samples:,} samples at {rate:,.10g} Hz ({samples / rate:.6g} s)")
    else:
        echo(f"{file}: a waveform of {samples:,} samples")
    print_table(
        ["channel", "unit", "mean", "std"],
        [
            [c.name, c.unit, *(None if x is None else f"{x:.6g}" for x in (c.mean, c.std))]
            for c in found.channels
        ],
    )
    echo(f"time: {found.time} (from its {found.time_from})")
    if found.point:
        echo(f"point: {found.point}")
    _show_speed(found)
    if found.counter:
        echo(f"counter: {found.counter}")
    if found.labels:
        echo("labels: " + ", ".join(f"{label} ({rows:,})" for label, rows in found.labels.items()))
    if found.usable is not None:
        echo(f"usable {'rows' if found.kind == 'snapshot' else 'windows'}: {found.usable:,}")
    for reason, count in found.set_aside.items():
        echo(f"set aside: {reason} ({count:,})")
    for what in found.skipped:
        echo(f"skipped: {what}")
    for finding in found.findings:
        echo(f"finding: {finding}")
    echo()


def _show_speed(found: "Inspection") -> None:
    if found.rpm is not None:
        echo(f"speed: {found.rpm:,.6g} rpm" + (f" (from {found.rpm_from})" if found.rpm_from else ""))
    elif found.rpm_from:
        echo(f"speed: not established, since {found.rpm_from}")
    for each in found.expected:
        name = f"{each.fault} ({each.part})" if each.part else each.fault
        echo(f"expect: {name} at {each.hz:,.2f} Hz ({each.order:.4g} × shaft speed)")


def import_(
    project: ProjectArgument,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table with rows of many units.")],
    fleet: FleetOption = None,
    unit_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="The column that names the unit, or its number from 1. Repeat it to join several.",
        ),
    ] = None,
) -> None:
    """Split an export that holds many units into a folder each. No file is overwritten."""
    from pumpflow.readers.tabular.exports import split_export
    from pumpflow.settings.project import load_project, locate
    from pumpflow.signal.inspection import inspect_file

    target = load_project(project).fleet(fleet)
    try:
        if (
            target.kind == "vibration"
            and inspect_file(locate(file), None, target.read_options, 1).kind == "snapshot"
        ):
            raise RecordingError(
                'it looks like snapshots: set kind = "snapshot", or sample_rate_hz if it is a waveform'
            )
        done = split_export(
            locate(file), target.recordings, target.kind, target.read_options, unit_column or []
        )
    except (RecordingError, FileNotFoundError, IsADirectoryError) as error:
        raise PumpflowError(f"{file}: {cause_of(error)}") from None
    for finding in done.findings:
        warn(f"{file}: {finding}")
    echo(
        f"{done.rows:,} rows of {done.units:,} units, by {done.unit_column}: {done.written:,} files written "
        f"to {target.recordings}, {done.units - done.written:,} already there"
    )
