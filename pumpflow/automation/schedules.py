"""The schedule that retrains a fleet."""

from typing import Any

import dagster as dg

from pumpflow.assets.naming import Names
from pumpflow.automation.jobs import run_config
from pumpflow.pipeline.plan import plan
from pumpflow.resources.store import Store


def retraining_schedule(names: Names, job: Any) -> dg.ScheduleDefinition:
    settings = names.fleet.settings

    @dg.schedule(
        name=names("retraining"),
        job=job,
        cron_schedule=settings.schedule,
        execution_timezone=settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def retraining(pumpflow_store: Store) -> dg.RunRequest | dg.SkipReason:
        """Retrains on whatever is ingested, unless the training set is that of the latest model."""
        if not plan(pumpflow_store.fleet(names.fleet.name)).retraining:
            return dg.SkipReason("there is nothing new to learn from")
        return dg.RunRequest(run_config=run_config(names))

    return retraining
