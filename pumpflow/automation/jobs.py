"""A fleet's three jobs. The command line, the sensor, the schedule and the UI all run these."""

from typing import Any

import dagster as dg

from pumpflow.assets.naming import Names
from pumpflow.digest import digest
from pumpflow.settings.project import Project

PROJECT_TAG = "pumpflow/project"
FLEET_TAG = "pumpflow/fleet"
STAGE_TAG = "pumpflow/stage"

DESCRIPTIONS = {
    "ingest": "Read one unit's new recordings, and store their features.",
    "retrain": "Learn from the fleet's labels and failures, and promote the new model if it passes its tests.",
    "diagnose": "Judge the units that have changed, state where all stand, and draw the health report.",
}


def project_tag(project: Project) -> dict[str, str]:
    """Tells this project's runs from others' in a shared instance."""
    return {PROJECT_TAG: digest(str(project.folder))[:8]}


def define_job(names: Names, stage: str, assets: list[dg.AssetsDefinition]) -> Any:
    # Verdicts go ahead of a backfill's queue.
    priority = {} if stage == "ingest" else {"dagster/priority": "2"}
    return dg.define_asset_job(
        names(stage),
        assets,
        description=DESCRIPTIONS[stage],
        run_tags=project_tag(names.fleet.project)
        | {FLEET_TAG: names.fleet.name, STAGE_TAG: stage}
        | priority,
        executor_def=dg.in_process_executor,  # a process a step would cost more than the steps
    )


def run_config(names: Names, **backfill: object) -> dict[str, Any]:
    """A run's events go to the UI and not to the terminal. `backfill` is for an ingest."""
    ops = {names.key("raw_recordings").to_python_identifier(): {"config": backfill}} if backfill else {}
    return {"ops": ops, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
