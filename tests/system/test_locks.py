"""Processes that share nothing but the store take turns."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pumpflow.automation.instance import open_instance
from pumpflow.errors import PumpflowError
from pumpflow.settings.project import load_project
from pumpflow.store import leases
from pumpflow.store.files import names_in, write_bytes
from pumpflow.store.locks import run_lock, store_lock
from pumpflow.urls import Url
from tests.plant import COMMAND, Plant, assert_same_results
from tests.system.servers import running, wait_for

# Another machine: it takes a lock and a run's lock, and writes a file whenever it is told to.
HOLDER = """
import sys
from pumpflow.settings.project import load_project
from pumpflow.store import leases
from pumpflow.store.files import write_bytes
from pumpflow.store.locks import run_lock, store_lock
leases.TERM_S = 1
project = load_project(sys.argv[1])
with run_lock(project, "7").taken(), store_lock(project, "unit").taken():
    print("holding", flush=True)
    for line in sys.stdin:
        write_bytes(project.store / "result", line.encode())
"""


def machine(folder, url):
    return load_project(Plant(folder).configure(top=f'store = "{url}/store"').folder)


def holder(project):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return running(sys.executable, "-c", HOLDER, project.folder, text=True, **pipes)


@pytest.mark.parametrize("url", ["file", "s3"], indirect=True)
def test_a_lock_holds_until_its_holder_is_killed(url, tmp_path):
    ours, taken = machine(tmp_path / "ours", url), threading.Event()

    def take():
        with store_lock(ours, "unit").taken():
            taken.set()

    with holder(machine(tmp_path / "theirs", url)) as other:
        assert other.stdout.readline() == "holding\n"
        waiting = threading.Thread(target=take, daemon=True)
        waiting.start()
        assert not taken.wait(2.5 if url.startswith("s3") else 0.2)  # longer than a lease without a heartbeat
        assert run_lock(ours, "7").probe() == "held"
    waiting.join(30)
    assert taken.is_set()
    assert wait_for(lambda: run_lock(ours, "7").probe().replace("held", "")) == "abandoned"
    assert run_lock(ours, "7").probe() == "absent"


@pytest.mark.services
def test_a_holder_that_was_stalled_writes_no_more(s3, tmp_path):
    ours = machine(tmp_path / "ours", s3.url)
    with holder(machine(tmp_path / "theirs", s3.url)) as other:
        other.stdout.readline()
        other.send_signal(signal.SIGSTOP)
        with store_lock(ours, "unit").taken():
            write_bytes(ours.store / "result", b"ours")
            other.send_signal(signal.SIGCONT)
            assert "has lost the lock" in other.communicate("theirs\n")[1]
            assert s3.names("store/locks") == ["store/locks/unit.lock"]
    assert s3.get("store/result") == b"ours"


@pytest.mark.parametrize("exists", [True, False])
def test_a_write_that_was_under_way_cannot_undo_the_next_holders(s3, tmp_path, monkeypatch, exists):
    project, upload = machine(tmp_path, s3.url), Url.upload

    def stalled(*arguments, **conditions):
        s3.put("store/locks/unit.lock", b"the next holder")
        s3.put("store/result", b"newer")
        monkeypatch.setattr(leases, "TERM_S", 0)
        upload(*arguments, **conditions)

    if exists:
        s3.put("store/result", b"old")
    monkeypatch.setattr(Url, "upload", stalled)
    with store_lock(project, "unit").taken(), pytest.raises(PumpflowError, match="has lost the lock"):
        write_bytes(project.store / "result", b"stale")
    assert (s3.get("store/result"), s3.get("store/locks/unit.lock")) == (b"newer", b"the next holder")


def test_contenders_for_a_lease_lose_no_update(s3, tmp_path):
    project = machine(tmp_path, s3.url)
    s3.put("count", b"0")

    def add(_):
        with store_lock(project, "count").taken():
            count = int(s3.get("count"))
            time.sleep(0.02)
            s3.put("count", b"%d" % (count + 1))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add, range(9)))
    assert (s3.get("count"), s3.names("store")) == (b"9", [])


def test_an_s3_that_ignores_conditions_is_refused(s3, tmp_path):
    s3.ignores_conditions = True
    with (
        pytest.raises(PumpflowError, match="ignores S3's conditional writes"),
        store_lock(machine(tmp_path, s3.url), "unit").taken(),
    ):
        pass


@pytest.mark.parametrize("url", ["ftp"], indirect=True)
def test_where_machines_cannot_wait_for_one_another_the_second_is_refused(url, tmp_path):
    ours, theirs = machine(tmp_path / "ours", url), machine(tmp_path / "theirs", url)
    with holder(theirs) as other:
        other.stdout.readline()
        with (
            pytest.raises(PumpflowError, match="another machine is writing"),
            store_lock(ours, "unit").taken(),
        ):
            pass
        assert run_lock(ours, "7").probe() == "held"
    assert run_lock(theirs, "7").probe() == "abandoned"
    for project in (theirs, ours):  # a machine frees its own dead run's claim
        with store_lock(project, "unit").taken():
            pass
    assert names_in(ours.store / "locks") == []


@pytest.mark.services
def test_two_whole_runs_that_share_only_a_bucket(s3, tmp_path, undisturbed):
    s3.put_folder(undisturbed.folder / "pumps", "in")
    places = f'store = "{s3.url}/store"\nreports = "{s3.url}/reports"'
    plants = [Plant(tmp_path / name).configure(f'recordings = "{s3.url}/in"', places) for name in "ab"]
    with (
        running(*COMMAND, "run", plants[0].folder) as one,
        running(*COMMAND, "run", plants[1].folder) as other,
    ):
        assert (one.wait(), other.wait()) == (0, 0)
    assert_same_results(plants[0], undisturbed)
    assert [line["version"] for line in plants[1].lines("models")] == ["v1"]
    assert [key for key in s3.names() if key.endswith((".tmp", ".lock")) or "pending" in key] == []
    for plant in plants:  # both did take part
        with open_instance(plant.store.fleet.project) as instance:
            assert "pumps_ingest" in [run.job_name for run in instance.get_runs()]
