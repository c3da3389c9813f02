"""Whatever cuts a run short, the next one ends with the results of an undisturbed run."""

import resource
import shutil
import signal
import subprocess
import sys

import dagster as dg
import pytest

from pumpflow.automation.instance import open_instance
from pumpflow.pipeline.ingest.steps import Ingest
from pumpflow.pipeline.ingest.tasks import Span
from pumpflow.resources.compute import Compute
from tests.plant import assert_same_results

# `pumpflow run`, which kills itself just before a file with the given ending gets its name.
KILLED_RUN = """
import os, signal, sys
from pumpflow.cli import main
ending = sys.argv.pop(1)
def kill_before_rename(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(ending):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_before_rename)
main()
"""


@pytest.mark.services
def test_kill_9_at_each_stage_then_a_rerun(plant, undisturbed):
    for ending in (".windows", "P-1/recordings.parquet", "card.json", "P-1/diagnoses.parquet"):
        killed = subprocess.run(
            [sys.executable, "-c", KILLED_RUN, ending, "run", plant.folder], capture_output=True
        )
        assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert plant.invoke("run").exit_code == 0
    assert_same_results(plant, undisturbed)
    assert not [name for name in plant.stored_files() if name.endswith(".tmp") or "pending" in name]
    assert {name for name in undisturbed.stored_files() if name.startswith("derived/pumps/units")} <= set(
        plant.stored_files()
    )
    assert not list(plant.folder.glob("store/locks/run-*"))
    assert [line["version"] for line in plant.lines("models")] == ["v1"]
    with open_instance(plant.store.fleet.project) as instance:
        statuses = [run.status for run in instance.get_runs()]
    assert statuses.count(dg.DagsterRunStatus.FAILURE) == 4
    assert set(statuses) == {dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.SUCCESS}


def test_a_backfill_resumes_where_it_stopped(plant, undisturbed):
    plant.configure("keep_imfs = 0")
    steps = Ingest(plant.store, "P-1", Compute())
    steps.read(Span())
    steps.decompose()
    assert plant.update() == 32 - 8
    assert_same_results(plant, undisturbed)


def test_two_runs_on_one_unit_whose_steps_interleave(plant, undisturbed):
    late = plant.path("P-1/2026-01-04.wav").rename(plant.folder / "late.wav")
    first, second = (Ingest(plant.store, "P-1", Compute()) for _ in range(2))
    first.read(Span())
    first.decompose()
    late.rename(plant.path("P-1/2026-01-04.wav"))
    second.read(Span())
    first.commit()
    second.decompose()
    second.commit()
    assert plant.update() == 32 - 8
    assert_same_results(plant, undisturbed)


@pytest.mark.services
def test_a_full_disk_is_a_clear_message_then_a_rerun(plant, undisturbed):
    def fill_disk():  # the limit binds root too, and Python ignores its signal
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    long = plant.record("P-1/2026-02-01.wav", seconds=60)
    failed = plant.shell("run", preexec_fn=fill_disk)
    assert failed.returncode == 1
    assert "cannot write" in failed.stderr
    assert "File too large" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert "P 3" in plant.units()
    assert plant.units()["P-1"].reason.startswith("its ingest failed: cannot write")
    long.unlink()
    assert plant.invoke("run").exit_code == 0
    assert_same_results(plant, undisturbed)


def test_an_unwritable_store_is_a_clear_message_then_a_rerun(plant, undisturbed):
    (plant.folder / "store").write_text("a file in the way")
    failed = plant.invoke("run")
    assert failed.exit_code == 1
    assert f"cannot write {plant.folder / 'store'}" in failed.stderr
    (plant.folder / "store").unlink()
    plant.update()
    assert_same_results(plant, undisturbed)


def test_deleting_dagsters_database_loses_nothing(trained, undisturbed):
    open_instance(trained.store.fleet.project).dispose()
    shutil.rmtree(trained.folder / "store" / "dagster")
    trained.store.unit("P-1").diagnoses.unlink()
    assert trained.invoke("run").exit_code == 0
    assert_same_results(trained, undisturbed)
