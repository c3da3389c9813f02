"""The schedule that retrains a fleet."""

from typing import Any

import dagster as dg

from pumpflow.assets.naming import Names
from pumpflow.automation.jobs import run_config
from pumpflow.pipeline.survey import Survey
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
        from pumpflow.pipeline.labelling import needs_retraining

        survey = Survey(pumpflow_store.fleet(names.fleet.name))
        if survey.spec is None:
            return dg.SkipReason("no recording is ingested with these settings yet")
        if not (survey.to_retrain and needs_retraining(survey)):
            return dg.SkipReason("the training set has not changed")
        return dg.RunRequest(run_config=run_config(names))

    return retraining
