"""Commands on alerts: `alerts`, `ack`, `shelve`, `close`, `reopen` and `notify`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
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
    warn,
)
from pumpflow.errors import PumpflowError

if TYPE_CHECKING:
    from pumpflow.health.alerts import Alert
    from pumpflow.store.fleet import FleetStore

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="As `pumpflow alerts` lists it.")]
WhoOption = Annotated[
    str, typer.Option("--who", metavar="NAME", help="For the record; by default, your login.")
]
NoteOption = Annotated[str, typer.Option("--note", metavar="TEXT", help="A remark for the record.")]


def alerts(
    project: ProjectArgument,
    fleet: FleetOption = None,
    closed: Annotated[bool, typer.Option("--all", help="Also those that are closed.")] = False,
    json: JsonOption = False,
    csv: CsvOption = False,
) -> None:
    """List the alerts that are not closed, the worst first."""
    from pumpflow.pipeline import flat
    from pumpflow.pipeline.alerts import alerts as read_alerts
    from pumpflow.pipeline.opening import open_stores
    from pumpflow.settings.project import read_project

    one_format(json, csv)
    stores, mistakes = open_stores(read_project(project), fleet)
    found = sorted((each for store in stores for each in read_alerts(store, closed)), key=lambda a: a.urgency)
    if csv:
        print_csv(flat.ALERTS.names, [flat.alerts_table(found)])
    elif json:
        for line in flat.alerts_table(found).to_pylist():
            print_json(line)
    elif found:
        zones = {store.fleet.name: ZoneInfo(store.fleet.settings.timezone) for store in stores}
        headers = [
            "id",
            "fleet",
            "unit",
            "level",
            "state",
            "opened",
            "point",
            "fault",
            "time left",
            "evidence",
        ]
        print_table(headers, (_row(alert, zones[alert.fleet]) for alert in found))
    else:
        echo("There are no alerts." if closed else "No alert is open.")
    exit_if_broken(mistakes)


def _row(alert: "Alert", zone: ZoneInfo) -> list[object]:
    from pumpflow.report.messages import time_left

    state = [alert.state, *filter(None, [alert.found, "overhauled" * bool(alert.overhauled)])]
    if alert.shelved_until and alert.is_shelved(datetime.now(UTC)):
        state.append(f"shelved until {alert.shelved_until.astimezone(zone):%Y-%m-%d}")
    opened = f"{alert.opened.astimezone(zone):%Y-%m-%d %H:%M}"
    what = [alert.point, alert.fault, time_left(alert), alert.evidence]
    return [alert.id, alert.fleet, alert.unit, alert.level, ", ".join(state), opened, *what]


def ack(project: ProjectArgument, id: IdArgument, who: WhoOption = "", note: NoteOption = "") -> None:
    """Say that someone is on an alert."""
    from pumpflow.pipeline.alerts import acknowledge

    alert = acknowledge(_store(project, id), id, who=who, note=note)
    echo(f"The alert {alert.id} on {alert.unit} is acknowledged.")


def shelve(
    project: ProjectArgument,
    id: IdArgument,
    until: Annotated[str, typer.Option(metavar="TIME", help="A date means the end of that day.")],
    who: WhoOption = "",
    note: NoteOption = "",
) -> None:
    """Send no message about an alert until a date."""
    from pumpflow.pipeline.alerts import shelve as shelve_alert
    from pumpflow.readers.time.times import parse_until

    store = _store(project, id)
    alert = shelve_alert(store, id, parse_until(until, store.fleet.read_options), who=who, note=note)
    echo(f"The alert {alert.id} on {alert.unit} is shelved until {until}.")


def close(
    project: ProjectArgument,
    id: IdArgument,
    found: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The fault, or `normal` if nothing was wrong.")
    ] = None,
    overhauled: Annotated[bool, typer.Option("--overhauled", help="Also record an overhaul.")] = False,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the overhaul was done; by default, now.")
    ] = None,
    point: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where the fault was; by default, the alert's point.")
    ] = None,
    who: WhoOption = "",
    note: NoteOption = "",
) -> None:
    """Close an alert with what was found. Closing it again corrects the finding."""
    from pumpflow.pipeline.alerts import close as close_alert
    from pumpflow.pipeline.alerts import labelled_readings
    from pumpflow.readers.time.times import is_whole_day, parse_time

    store = _store(project, id)
    if at and is_whole_day(at):
        raise PumpflowError("give --at a time of day too, so that no reading lands on the wrong side of it")
    time = parse_time(at, store.fleet.read_options) if at else None
    alert = close_alert(store, id, found, overhauled=overhauled, at=time, point=point, who=who, note=note)
    echo(
        f"The alert {alert.id} on {alert.unit} is closed"
        + ", and the overhaul is recorded" * overhauled
        + "."
    )
    if alert.found:
        count = labelled_readings(store, alert)
        echo(f"{count:,} reading{' is' if count == 1 else 's are'} labelled {alert.found!r}.")
    echo("The next run takes that into account.")


def reopen(project: ProjectArgument, id: IdArgument, who: WhoOption = "", note: NoteOption = "") -> None:
    """Open an alert again. That takes back its finding and its overhaul, or takes it off the shelf."""
    from pumpflow.pipeline.alerts import reopen as reopen_alert

    alert = reopen_alert(_store(project, id), id, who=who, note=note)
    echo(f"The alert {alert.id} on {alert.unit} is open again.")


def notify(
    project: ProjectArgument,
    test: Annotated[bool, typer.Option("--test", help="Send each receiver a test message instead.")] = False,
) -> None:
    """Send the notifications that are still due."""
    from pumpflow.pipeline import notifications
    from pumpflow.pipeline.opening import open_store
    from pumpflow.settings.project import FILE_NAME, load_project

    loaded = load_project(project)
    if not loaded.settings.notify:
        raise PumpflowError(f"{loaded.folder / FILE_NAME} has no `notify`; it goes above the first fleet")
    if test:
        results = notifications.try_receivers(loaded)
        failures = [f"{name}: {reason}" for name, reason in results if reason]
        for name in (name for name, reason in results if not reason):
            echo(f"{name}: sent")
    else:
        failures = [
            f"{f.name}: {each}" for f in loaded.fleets for each in notifications.notify(open_store(f))
        ]
    for failure in failures:
        warn(f"error: {failure}")
    exit_if_broken(loaded.mistakes)
    if failures:
        raise typer.Exit(1)


def _store(project: Path, id: str) -> "FleetStore":
    from pumpflow.pipeline.alerts import store_of
    from pumpflow.settings.project import load_project

    return store_of(load_project(project), id)
