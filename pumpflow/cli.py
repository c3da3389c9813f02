"""The `pumpflow` command."""

import sys

import typer

from pumpflow.commands import alerts, demo, diagnose, files, history, models, project, run, status
from pumpflow.commands.terminal import warn
from pumpflow.errors import PumpflowError

app = typer.Typer(
    help="Fault diagnosis for fleets of hydraulic pumps and aero engines.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts in half the time
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    project.init,
    files.inspect,
    files.import_,
    run.run,
    diagnose.diagnose,
    status.status,
    history.history,
    history.symptoms,
    history.trends,
    history.forget,
    alerts.alerts,
    alerts.ack,
    alerts.shelve,
    alerts.close,
    alerts.reopen,
    alerts.notify,
    models.models,
    models.promote,
    project.serve,
    project.ui,
):
    app.command(command.__name__.rstrip("_"))(command)


def main() -> None:
    try:
        app(prog_name="pumpflow")
    except (PumpflowError, OSError) as error:
        warn(f"error: {error}")
        sys.exit(1)
