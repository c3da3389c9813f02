"""`pumpflow init`, `pumpflow serve` and `pumpflow ui`."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

import typer

from pumpflow.commands.terminal import ProjectArgument, echo, warn
from pumpflow.errors import PumpflowError

_LOOPBACK = "127.0.0.1"
_CONSOLE_PORT = 8040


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


def serve(
    project: ProjectArgument,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port; 0 takes any that is free.")
    ] = _CONSOLE_PORT,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs PUMPFLOW_CONSOLE_TOKEN.")
    ] = _LOOPBACK,
    name: Annotated[
        list[str] | None, typer.Option(help="A host name under which people reach it; may be repeated.")
    ] = None,
    dagster_url: Annotated[
        str, typer.Option(help="Where its links to Dagster lead.")
    ] = f"http://{_LOOPBACK}:3000",
    parent: Annotated[
        int | None, typer.Option(hidden=True, help="Stop when this parent process ends.")
    ] = None,
) -> None:
    """Start the console: the plant's health, its alerts, and the forms for what was found."""
    import threading

    import uvicorn

    from pumpflow.console.access import TOKEN_VARIABLE, Access, is_loopback
    from pumpflow.settings.project import load_project

    loaded, token = load_project(project), os.environ.get(TOKEN_VARIABLE, "").strip()
    names = [each.lower() for each in name or ()]
    if not token and not all(map(is_loopback, [host, *names])):
        raise PumpflowError(
            f"other machines could then reach the console, so set {TOKEN_VARIABLE} to a long secret"
        )
    with _listen(host, port) as listener:
        from pumpflow.console.app import create_app, warm_up

        names += [
            host.lower(),
            socket.gethostname().lower(),
            urlsplit(loaded.settings.console_url).hostname or host,
        ]
        access = Access(token, names if token else ())
        app = create_app(loaded.folder, access, dagster_url)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", server_header=False))

        def follow_parent() -> None:
            while os.getppid() == parent:
                time.sleep(0.5)
            server.should_exit = True

        if parent:
            threading.Thread(target=follow_parent, daemon=True).start()
        warm_up()
        address = f"[{host}]" if ":" in host else host
        warn(f"The console is at http://{address}:{listener.getsockname()[1]}; Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            server.run([listener])


def ui(
    project: ProjectArgument,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
    console_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default 8040, or any free port if that is taken.")
    ] = None,
) -> None:
    """Start the console, and Dagster's UI and daemon: lineage, sensors, schedules, backfills."""
    import subprocess

    from pumpflow.automation.instance import dagster_home, open_instance
    from pumpflow.definitions import PROJECT_VARIABLE, build_definitions
    from pumpflow.settings.project import load_project

    loaded = load_project(project)
    build_definitions(loaded.folder)  # a mistake is then a message here, not a broken page there
    for mistake in loaded.mistakes.values():
        warn(f"error: {mistake}")
    _listen(_LOOPBACK, port).close()
    try:
        _listen(_LOOPBACK, console := console_port or _CONSOLE_PORT, "--console-port").close()
    except PumpflowError:
        if console_port:
            raise
        console = 0
    open_instance(loaded).dispose()
    home = dagster_home(loaded)
    warn(f"Dagster's UI will be at http://127.0.0.1:{port}; Ctrl-C stops it.")
    # This process is about to become Dagster's and cannot stop the console, so the console watches for its end.
    options = [f"--port={console}", f"--dagster-url=http://{_LOOPBACK}:{port}", f"--parent={os.getpid()}"]
    subprocess.Popen([sys.executable, "-P", "-m", "pumpflow", "serve", str(loaded.folder), *options])
    os.chdir(home)  # Dagster imports from its working directory, which must not be a folder of users' files
    os.environ.update({"DAGSTER_HOME": str(home), PROJECT_VARIABLE: str(loaded.folder)})
    # A shell's background job ignores SIGINT, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # `dagster dev` warns that `dg dev` supersedes it, but that one would bring in the cloud's command line.
    arguments = ["dev", "-m", "pumpflow.definitions", "--host", "127.0.0.1", "--port", str(port)]
    os.execv(
        sys.executable, [sys.executable, "-W", "ignore:Function `dev_command`", "-m", "dagster", *arguments]
    )


def _listen(host: str, port: int, option: str = "--port") -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise PumpflowError(
            f"cannot use port {port} of {host}: {cause}; choose another with {option}"
        ) from None
