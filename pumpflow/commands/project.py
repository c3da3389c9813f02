"""`pumpflow init` and `pumpflow ui`."""

import os
import signal
import sys
from typing import Annotated

import typer

from pumpflow.commands.terminal import ProjectArgument, echo, warn
from pumpflow.errors import PumpflowError


def init(project: ProjectArgument) -> None:
    """Write a commented pumpflow.toml."""
    from importlib.resources import files

    from pumpflow.settings.project import FILE_NAME

    path = project / FILE_NAME
    if path.exists():
        raise PumpflowError(f"{path} exists already")
    project.mkdir(parents=True, exist_ok=True)
    path.write_bytes(files("pumpflow.settings").joinpath("template.toml").read_bytes())
    echo(f"Wrote {path}. Put each unit's recordings in a folder such as {project / 'pumps' / 'P-101'},")
    echo(f"then run `pumpflow run {project}`.")


def ui(
    project: ProjectArgument,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Start Dagster's UI and daemon: lineage, sensors, schedules, backfills."""
    import socket

    from pumpflow.automation.instance import dagster_home, open_instance
    from pumpflow.definitions import PROJECT_VARIABLE, build_definitions
    from pumpflow.settings.project import load_project

    loaded = load_project(project)
    build_definitions(loaded.folder)  # a mistake is then a message here, not a broken page there
    for mistake in loaded.mistakes.values():
        warn(f"error: {mistake}")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise PumpflowError(
            f"cannot use port {port}: {os.strerror(error.errno or 0)}; choose another with --port"
        ) from None
    open_instance(loaded).dispose()
    home = dagster_home(loaded)
    warn(f"Dagster's UI will be at http://127.0.0.1:{port}; Ctrl-C stops it.")
    os.chdir(home)  # Dagster imports from its working directory, which must not be a folder of users' files
    os.environ.update({"DAGSTER_HOME": str(home), PROJECT_VARIABLE: str(loaded.folder)})
    # A shell's background job ignores SIGINT, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # `dagster dev` warns that `dg dev` supersedes it, but that one would bring in the cloud's command line.
    arguments = ["dev", "-m", "pumpflow.definitions", "--host", "127.0.0.1", "--port", str(port)]
    os.execv(
        sys.executable, [sys.executable, "-W", "ignore:Function `dev_command`", "-m", "dagster", *arguments]
    )
