"""Real servers on loopback, each ended with the test that started it."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

PATIENCE_S = 150


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, process=None):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        assert process is None or process.poll() is None, f"{process.args} ended"
        time.sleep(0.2)
    return found


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(*command, port=None, stop=signal.SIGKILL, **options):
    """A process in a group of its own; with `port`, once it listens there."""
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        if port:
            wait_for(lambda: listens(port), process)
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            process.send_signal(stop)
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
