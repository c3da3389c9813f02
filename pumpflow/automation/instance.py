"""Dagster's instance for a project, and the runs in it that are really alive."""

import os
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import dagster as dg
import yaml

from pumpflow.automation.jobs import FLEET_TAG, STAGE_TAG, project_tag
from pumpflow.errors import PumpflowError
from pumpflow.settings.project import Project
from pumpflow.store.disks import disk_of, local_folder
from pumpflow.store.files import write_bytes
from pumpflow.store.fleet import FleetStore
from pumpflow.store.locks import DiskLock, held, run_lock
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
    """`DAGSTER_HOME` if that is set, else a folder on a local disk: in the store, if that is on one."""
    if stated := os.environ.get("DAGSTER_HOME"):
        home = Path(stated).expanduser().resolve()
        if disk_of(home).is_network and _keeps_sqlite_in(home):
            raise PumpflowError(
                f"DAGSTER_HOME, {home}, is on a network disk, where SQLite can corrupt Dagster's history; "
                "move it to a local disk, or name another `storage` in its dagster.yaml"
            )
        return home
    home = local_folder(project) / "dagster"
    if not (home / "dagster.yaml").exists():
        with _held_here(project, "dagster-settings"):
            write_bytes(home / "dagster.yaml", SETTINGS.encode())
    return home


def _keeps_sqlite_in(home: Path) -> bool:
    with suppress(FileNotFoundError, yaml.YAMLError):
        return not {"storage", "run_storage"} & set(
            yaml.safe_load((home / "dagster.yaml").read_bytes()) or ()
        )
    return True


def _held_here(project: Project, name: str) -> AbstractContextManager[None]:
    """A lock among this machine's processes."""
    folder = local_folder(project)
    return held(DiskLock(folder / "locks" / f"{name}.lock"), folder)


def open_instance(project: Project) -> dg.DagsterInstance:
    home = dagster_home(project)
    with _held_here(project, "dagster"):  # two processes must not both create its tables
        return dg.DagsterInstance.from_config(str(home))


def live_runs(instance: dg.DagsterInstance, project: Project) -> list[dg.DagsterRun]:
    """The project's unfinished runs. Those whose process has died are marked as failed, which frees the queue."""
    live = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run = record.dagster_run
        is_queued = run.status == dg.DagsterRunStatus.QUEUED
        holding = "absent" if is_queued else run_lock(project, run.run_id).probe()
        if holding != "absent":  # also true of the UI's runs of single assets, which have no tag of ours
            alive = holding == "held"
        elif not project_tag(project).items() <= run.tags.items():
            continue
        else:  # it is just starting or just ending, or it died doing so
            # A container can take minutes to start. Where Dagster watches over that, it is left to Dagster.
            is_watched = run.status == dg.DagsterRunStatus.STARTING and instance.run_monitoring_enabled
            is_recent = time.time() - record.update_timestamp.timestamp() < START_UP_S
            alive = is_queued or is_watched or is_recent or _is_ending(instance, run)
        if alive:
            live.append(run)
        else:
            _report_death(instance, run, project)
    return live


def _report_death(instance: dg.DagsterInstance, run: dg.DagsterRun, project: Project) -> None:
    if (now := instance.get_run_by_id(run.run_id)) is None or now.is_finished:
        return  # it let go of its lock by ending
    instance.report_run_failed(run, "The run's process has died. The next run takes up its work.")
    fleet, unit = run.tags.get(FLEET_TAG), run.tags.get("dagster/partition")
    if unit and fleet in project.settings.fleets:
        store = FleetStore(project.fleet(fleet))
        post(store.failed, store.unit(unit).name, "its ingest failed: the run's process died")


def _is_ending(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    latest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return any(time.time() - record.timestamp < START_UP_S for record in latest)
