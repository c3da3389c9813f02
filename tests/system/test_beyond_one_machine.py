"""A Dask cluster, S3 and PostgreSQL, each the real thing on loopback, give the local results."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from pumpflow.automation.instance import open_instance
from pumpflow.errors import ClusterError
from pumpflow.resources import compute
from tests.plant import Plant, assert_same_results
from tests.system.servers import free_port, running, wait_for

# Each worker loads this. The first to get as far as naming a file of IMFs is killed there.
DIES_ONCE = """
import os, signal, sys
def die(event, arguments):
    if event == "os.rename" and "/imfs/" in str(arguments[1]) and not os.path.exists({marker!r}):
        open({marker!r}, "x").close()
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
"""


# With this, a worker that gets as far signals a process, and then never finishes its task.
FATAL = """
import os, signal, sys, time
def strike(event, arguments):
    if event == "os.rename" and "/imfs/" in str(arguments[1]):
        os.kill({pid}, signal.{sign})
        time.sleep(600)
sys.addaudithook(strike)
"""
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def start_scheduler():
    port = free_port()
    with running(*DASK, "scheduler", "--port", port, *LOOPBACK, port=port) as process:
        yield f"tcp://127.0.0.1:{port}", process


def start_worker(address, preload):
    options = ["--nthreads", 1, "--no-nanny", "--preload", preload]
    return running(*DASK, "worker", address, *LOOPBACK, *options, cwd=preload.parent)


@pytest.fixture
def cluster(tmp_path):
    (preload := tmp_path / "dies_once.py").write_text(DIES_ONCE.format(marker=str(tmp_path / "killed")))
    with (
        start_scheduler() as (address, _),
        start_worker(address, preload) as first,
        start_worker(address, preload) as second,
    ):
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2)
        yield address, [first, second]


@pytest.mark.services
def test_a_cluster_that_loses_a_worker_in_mid_task(plant, undisturbed, cluster):
    address, workers = cluster
    plant.configure(top=f'dask_scheduler = "{address}"')
    assert plant.invoke("run").exit_code == 0
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    assert_same_results(plant, undisturbed)
    assert not [name for name in plant.stored_files() if name.endswith(".tmp")]


@pytest.mark.services
def test_recordings_and_store_on_s3_with_a_cluster(tmp_path, undisturbed, s3, cluster):
    s3.put_folder(undisturbed.folder / "pumps", "in")
    places = f'store = "{s3.url}/store"\nreports = "{s3.url}/reports"\ndask_scheduler = "{cluster[0]}"'
    plant = Plant(tmp_path / "remote").configure(f'recordings = "{s3.url}/in"', places)
    s3.put("in/P-9/2026-01-01.wav", b"x")
    assert plant.invoke("run").exit_code == 0
    assert plant.units()["P-9"].quarantined
    assert_same_results(plant, undisturbed)
    assert "reports/pumps/health.html" in s3.names()
    assert not list(plant.folder.rglob("*.parquet"))


@pytest.mark.services
@pytest.mark.parametrize(
    ("victim", "sign", "message"),
    [
        ("worker", "SIGKILL", "has had no worker for 2 s"),
        ("scheduler", "SIGKILL", "was lost"),
        ("scheduler", "SIGSTOP", "was lost"),
    ],
)
def test_a_run_ends_when_its_cluster_does_and_the_next_resumes(
    plant, undisturbed, tmp_path, monkeypatch, victim, sign, message
):
    with start_scheduler() as (address, scheduler):
        pid = scheduler.pid if victim == "scheduler" else "os.getpid()"
        (tmp_path / "fatal.py").write_text(FATAL.format(pid=pid, sign=sign))
        with start_worker(address, tmp_path / "fatal.py"):
            with Client(address, set_as_default=False) as client:
                client.wait_for_workers(1)
            monkeypatch.setattr(compute, "WAIT_S", 2)
            failed = plant.configure(top=f'dask_scheduler = "{address}"').invoke("run")
    assert failed.exit_code == 1
    assert failed.stderr.count(f"the Dask scheduler at {address} {message}") == 1
    assert "Traceback" not in failed.stderr
    assert {unit.level for unit in plant.units().values()} == {"no data"}
    plant.configure().update()
    assert_same_results(plant, undisturbed)


def test_a_cluster_without_a_worker_or_a_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(compute, "WAIT_S", 0.5)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=0, processes=False, **loopback) as empty:
        cluster = compute.Compute(scheduler=empty.scheduler_address)
        with pytest.raises(ClusterError, match="has had no worker"):
            cluster.map(abs, [-1])
        empty.scale(1)
        empty.wait_for_workers(1)
        assert cluster.map(abs, [-1, 2]) == [1, 2]
        with pytest.raises(TypeError):  # a task's own error is no outage
            cluster.map(abs, ["text"])
    with pytest.raises(ClusterError, match="cannot be reached"):
        cluster.map(abs, [-1])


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
