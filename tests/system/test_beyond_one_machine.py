"""A Dask cluster, S3 and PostgreSQL, each the real thing on loopback, give the local results."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client
from upath import UPath

from pumpflow.automation.instance import open_instance
from tests.plant import Plant, assert_same_results
from tests.system.servers import free_port, running, wait_for

# Each worker loads this. The first to get as far as naming a pack's features is killed there.
DIES_ONCE = """
import os, signal, sys
def die(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".features") and not os.path.exists({marker!r}):
        open({marker!r}, "x").close()
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
"""


@pytest.fixture
def s3(monkeypatch):
    port = free_port()
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    with running(
        sys.executable,
        "-m",
        "moto.server",
        "-H",
        "127.0.0.1",
        "-p",
        port,
        port=port,
        stderr=subprocess.DEVNULL,
    ):
        bucket = UPath("s3://plant")
        bucket.mkdir()
        yield bucket
        bucket.fs.clear_instance_cache()


@pytest.fixture
def cluster(tmp_path):
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    (tmp_path / "dies_once.py").write_text(DIES_ONCE.format(marker=str(tmp_path / "killed")))
    worker = [
        *dask,
        "worker",
        address,
        *loopback,
        "--nthreads",
        1,
        "--no-nanny",
        "--preload",
        tmp_path / "dies_once.py",
    ]
    with (
        running(*dask, "scheduler", "--port", port, *loopback, port=port),
        running(*worker, cwd=tmp_path) as first,
        running(*worker, cwd=tmp_path) as second,
    ):
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2)
        yield address, [first, second]


def test_a_cluster_that_loses_a_worker_in_mid_task(plant, undisturbed, cluster):
    address, workers = cluster
    plant.configure(top=f'dask_scheduler = "{address}"')
    assert plant.invoke("run").exit_code == 0
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    assert_same_results(plant, undisturbed)
    assert not [name for name in plant.stored_files() if name.endswith(".tmp")]


def test_recordings_and_store_on_s3_with_a_cluster(tmp_path, undisturbed, s3, cluster):
    s3.fs.put(str(undisturbed.folder / "pumps"), "plant/in", recursive=True)
    places = f'store = "s3://plant/store"\nreports = "s3://plant/reports"\ndask_scheduler = "{cluster[0]}"'
    plant = Plant(tmp_path / "remote").configure('recordings = "s3://plant/in"', places)
    (s3 / "in/P-9/2026-01-01.wav").write_bytes(b"x")
    assert plant.invoke("run").exit_code == 0
    assert plant.units()["P-9"].quarantined
    (s3 / "in/P-9/2026-01-01.wav").unlink()
    assert plant.invoke("run").exit_code == 0
    assert set(plant.units()) == set(undisturbed.units())
    assert_same_results(plant, undisturbed)
    assert plant.store.fleet.reports.joinpath("health.html").exists()
    assert not list(plant.folder.rglob("*.parquet"))


@pytest.fixture
def postgres():
    programs = (
        Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).resolve().parent
    )
    port, user = free_port(), "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as data, ExitStack() as stack:
        if user:
            shutil.chown(data, user)
        create = [programs / "initdb", "-D", data, "-U", "dagster", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, user=user, cwd=data, check=True, capture_output=True)
        serve = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", data]
        stack.enter_context(running(*serve, port=port, user=user, cwd=data, stop=signal.SIGINT))
        wait_for(
            lambda: (
                subprocess.run([programs / "pg_isready", "-q", "-h", data, "-p", str(port)]).returncode == 0
            )
        )
        yield f"postgresql+psycopg2://dagster@127.0.0.1:{port}/postgres"


@pytest.mark.services
def test_dagsters_history_in_postgresql(plant, undisturbed, postgres, tmp_path, monkeypatch):
    (tmp_path / "dagster.yaml").write_text(f"storage:\n  postgres:\n    postgres_url: {postgres}\n")
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    assert plant.invoke("run").exit_code == 0
    assert_same_results(plant, undisturbed)
    with open_instance(plant.store.fleet.project) as instance:
        assert type(instance.run_storage).__name__ == "PostgresRunStorage"
        assert [run.is_success for run in instance.get_runs()] == [True] * 6
    assert not list(tmp_path.rglob("*.db"))
