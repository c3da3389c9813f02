import subprocess
import sys
import uuid

import pytest

from tests.system.servers import S3, free_port, running


@pytest.fixture(scope="session")
def s3_server():
    server = S3()
    yield server
    server.stop()


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The server, with an empty bucket at `s3.url`."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    s3_server.url = s3_server.new_bucket()
    return s3_server


@pytest.fixture(scope="session")
def ftp_server(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("ftp")
    serve = [
        "-m",
        "pyftpdlib",
        "-i",
        "127.0.0.1",
        "-p",
        port,
        "-d",
        folder,
        "-u",
        "plant",
        "-P",
        "secret",
        "-w",
    ]
    with running(sys.executable, *serve, port=port, stderr=subprocess.DEVNULL):
        yield f"ftp://plant:secret@127.0.0.1:{port}"


@pytest.fixture
def url(request, tmp_path):
    """An empty place on the file system that the test's parameter names."""
    if request.param == "s3":
        return request.getfixturevalue("s3").url
    if request.param == "ftp":
        return f"{request.getfixturevalue('ftp_server')}/{uuid.uuid4().hex}"
    return f"file://{tmp_path}/not/there/yet" if request.param == "file" else f"memory://{uuid.uuid4().hex}"
