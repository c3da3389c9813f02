"""Real servers on loopback, each ended with the test that started it."""

import logging
import os
import signal
import socket
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

PATIENCE_S = 150


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, process=None):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        assert process is None or process.poll() is None, f"{process.args} ended"
        time.sleep(0.05)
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


class S3:
    """moto's S3 server in a thread of this process, so that a test can count its requests and fill it quickly."""

    def __init__(self):
        from moto.moto_server.werkzeug_app import create_backend_app
        from moto.s3.models import s3_backends
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.requests, self.ignores_conditions = [], False
        self._app, self._backend = create_backend_app("s3"), s3_backends["123456789012"]["aws"]
        self._one_at_a_time = threading.Lock()  # unlike S3, moto tests a condition and writes in two steps
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._server.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _answer(self, request, respond):
        self.requests.append((request["REQUEST_METHOD"], request["PATH_INFO"]))
        if self.ignores_conditions:
            request = {key: value for key, value in request.items() if not key.startswith("HTTP_IF_")}
        with self._one_at_a_time:
            return self._app(request, respond)

    def stop(self):
        self._server.shutdown()

    def new_bucket(self):
        self.requests, self.ignores_conditions = [], False
        self.bucket = f"plant-{uuid.uuid4().hex[:8]}"
        self._backend.create_bucket(self.bucket, "us-east-1")
        return f"s3://{self.bucket}"

    def names(self, prefix=""):
        return sorted(key for key in self._backend.get_bucket(self.bucket).keys if key.startswith(prefix))

    def get(self, key):
        return self._backend.get_object(self.bucket, key).value

    def put(self, key, content):
        self._backend.put_object(self.bucket, key, content)

    def delete(self, key):
        self._backend.delete_object(self.bucket, key)

    def put_folder(self, folder, prefix):
        for path in filter(Path.is_file, folder.rglob("*")):
            self.put(f"{prefix}/{path.relative_to(folder).as_posix()}", path.read_bytes())

    def copy(self, old, new):
        for key in self.names(old):
            self.put(new + key.removeprefix(old), self.get(key))
