"""Dagster's definitions for a project. Wiring only."""

import os
from collections.abc import Mapping
from itertools import starmap

import dagster as dg

from pumpflow.assets.alerts import alerts_asset
from pumpflow.assets.diagnose import baselines_asset, diagnose_assets
from pumpflow.assets.ingest import ingest_assets
from pumpflow.assets.naming import Names
from pumpflow.assets.retrain import retrain_assets
from pumpflow.automation.broken import broken_fleet
from pumpflow.automation.jobs import define_job
from pumpflow.automation.schedules import retraining_schedule
from pumpflow.automation.sensors import new_data_sensor
from pumpflow.resources.compute import Compute
from pumpflow.resources.store import Store
from pumpflow.settings.project import Fleet, Project, load_project, read_project

PROJECT_VARIABLE = "PUMPFLOW_PROJECT"


def build_definitions(
    project: str | os.PathLike[str], resources: Mapping[str, object] | None = None
) -> dg.Definitions:
    """The assets, checks, jobs, sensors and schedules of a project's fleets.

    The result can be merged into another deployment with `dagster.Definitions.merge`. `resources` replaces
    `pumpflow_store` or `pumpflow_compute`. A fleet whose settings have a mistake is replaced by an asset and a
    sensor that show it.
    """
    return _project(load_project(project), resources)


def _project(loaded: Project, resources: Mapping[str, object] | None = None) -> dg.Definitions:
    defaults = {
        "pumpflow_store": Store(project=str(loaded.folder)),
        "pumpflow_compute": Compute(
            scheduler=loaded.settings.dask_scheduler, workers=loaded.settings.workers
        ),
    }
    return dg.Definitions.merge(
        dg.Definitions(resources={**defaults, **(resources or {})}),
        *map(_fleet, loaded.fleets),
        *starmap(broken_fleet, loaded.mistakes.items()),
    )


def _fleet(fleet: Fleet) -> dg.Definitions:
    names = Names(fleet)
    assets = {
        "ingest": ingest_assets(names),
        "retrain": retrain_assets(names),
        "diagnose": [*diagnose_assets(names), alerts_asset(names)],
    }
    baselines = baselines_asset(names)
    jobs = {
        stage: define_job(names, stage, group + [baselines] * (stage != "ingest"))
        for stage, group in assets.items()
    }
    return dg.Definitions(
        assets=[baselines, *(asset for group in assets.values() for asset in group)],
        jobs=jobs.values(),
        sensors=[new_data_sensor(names, jobs)],
        schedules=[retraining_schedule(names, jobs["retrain"])],
    )


@dg.definitions
def defs() -> dg.Definitions:
    """What Dagster's own commands load: the project that `PUMPFLOW_PROJECT` names, else the demo's."""
    project = _project(read_project(os.environ.get(PROJECT_VARIABLE, "pumpflow-demo")))
    return dg.Definitions.merge(
        project, dg.Definitions(executor=dg.in_process_executor)
    )  # for the UI's own runs
