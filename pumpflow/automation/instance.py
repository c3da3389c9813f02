"""Dagster's instance for a project, and the runs in it that are really alive."""

import os
import time
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from pumpflow.automation.jobs import FLEET_TAG, STAGE_TAG, project_tag
from pumpflow.resources.store import run_lock
from pumpflow.settings.project import Project
from pumpflow.store.files import write_bytes
from pumpflow.store.fleet import FleetStore, held, lock_file
from pumpflow.store.notices import post

SETTINGS = f"""\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    # Each ingest uses every core; the third place keeps verdicts coming during a backfill.
    max_concurrent_runs: 3
    tag_concurrency_limits:
      - key: {STAGE_TAG}
        value: ingest
        limit: 2
      - key: dagster/partition
        value:
          applyLimitPerUniqueValue: true
        limit: 1
run_queue:
  dequeue_interval_seconds: 1
retention:
  sensor:
    purge_after_days:
      skipped: 2
"""
UNFINISHED = [
    dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")
]
START_UP_S = 120


def dagster_home(project: Project) -> Path:
    """`DAGSTER_HOME` if that is set, else a folder in the store."""
    if home := os.environ.get("DAGSTER_HOME"):
        return Path(home).expanduser().resolve()
    home_of_project = project.local / "dagster"
    if not (home_of_project / "dagster.yaml").exists():
        with held(project, "dagster-settings"):
            write_bytes(home_of_project / "dagster.yaml", SETTINGS.encode())
    return home_of_project


def open_instance(project: Project) -> dg.DagsterInstance:
    home = dagster_home(project)
    with held(project, "dagster"):  # two processes must not both create its tables
        return dg.DagsterInstance.from_config(str(home))


def live_runs(instance: dg.DagsterInstance, project: Project) -> list[dg.DagsterRun]:
    """The project's unfinished runs. Those whose process has died are marked as failed, which frees the queue."""
    live = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run, lock = record.dagster_run, lock_file(project, run_lock(record.dagster_run.run_id))
        if lock.exists():  # also true of the UI's runs of single assets, which have no tag of ours
            alive = _is_held(lock)
        elif not project_tag(project).items() <= run.tags.items():
            continue
        elif run.status == dg.DagsterRunStatus.QUEUED:
            alive = True
        else:  # it is just starting or just ending, or it died doing so
            alive = time.time() - record.update_timestamp.timestamp() < START_UP_S or _is_ending(
                instance, run
            )
        if alive:
            live.append(run)
        else:
            instance.report_run_failed(run, "The run's process has died. The next run takes up its work.")
            lock.unlink(missing_ok=True)
            fleet, unit = run.tags.get(FLEET_TAG), run.tags.get("dagster/partition")
            if unit and fleet in project.settings.fleets:
                store = FleetStore(project.fleet(fleet))
                post(store.failed, store.unit(unit).name, "its ingest failed: the run's process died")
    return live


def _is_ending(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    latest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return any(time.time() - record.timestamp < START_UP_S for record in latest)


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
