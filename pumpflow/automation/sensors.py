"""The sensor that takes a fleet from a new file to a fresh verdict."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from pumpflow.assets.naming import Names
from pumpflow.automation.instance import live_runs
from pumpflow.automation.jobs import backfill_config
from pumpflow.pipeline.survey import Survey
from pumpflow.resources.store import Store

INTERVAL_S = 10
RETRY_AFTER_S = (60, 600, 3600)
MOST_IN_FLIGHT = 10  # a short queue keeps ticks quick, and lets today's file overtake a backfill


@dataclass
class Attempts:
    """How often each piece of work has been tried. It is forgotten once the work is done or has changed.

    Run keys cannot do this: Dagster never requests a failed run's key again.
    """

    before: dict[str, Any]
    now: dict[str, Any] = field(default_factory=dict)

    def is_due(self, name: str, work: str) -> bool:
        if name not in self.before or self.before[name][0] != work:
            return True
        _, count, last = self.now[name] = self.before[name]
        return count <= len(RETRY_AFTER_S) and time.time() - last >= RETRY_AFTER_S[count - 1]

    def count(self, name: str, work: str) -> None:
        self.now[name] = [work, self.now[name][1] + 1 if name in self.now else 1, time.time()]


def new_data_sensor(names: Names, jobs: list[Any]) -> dg.SensorDefinition:
    @dg.sensor(
        name=names("new_data"),
        jobs=jobs,
        minimum_interval_seconds=INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_data(context: dg.SensorEvaluationContext, pumpflow_store: Store) -> dg.SensorResult:
        """Ingests the units whose files have changed, retrains when labels or settings have, and diagnoses."""
        store = pumpflow_store.fleet(names.fleet.name)
        settle_s = store.fleet.project.settings.settle_s
        live = live_runs(context.instance, store.fleet.project)
        running = {(run.job_name, run.tags.get("dagster/partition")) for run in live}
        survey = Survey(store, settle_s)
        attempts = Attempts(json.loads(context.cursor or "{}"))
        requests: list[dg.RunRequest] = []

        def request(
            stage: str, work: str, unit: str | None = None, *, room: bool = True, **more: Any
        ) -> None:
            name = f"{stage}/{unit or ''}"
            if attempts.is_due(name, work) and room and (names(stage), unit) not in running:
                attempts.count(name, work)
                requests.append(dg.RunRequest(job_name=names(stage), partition_key=unit, **more))

        ingesting = sum(job == names("ingest") for job, _ in running)
        for unit in sorted(survey.to_ingest, key=survey.is_new):
            room = ingesting + len(requests) < MOST_IN_FLIGHT
            request(
                "ingest",
                survey.to_ingest[unit],
                unit,
                room=room,
                run_config=backfill_config(names, settle_s=settle_s),
            )
        if survey.to_retrain and survey.cannot_wait and survey.labels_hold_still:
            request("retrain", survey.training_inputs, room=not ingesting and not requests)
        if survey.to_diagnose:
            request("diagnose", survey.to_diagnose)

        units = {*survey.top.units, *survey.to_ingest}
        known = set(context.instance.get_dynamic_partitions(names("units")))
        busy = {unit for _, unit in running}
        changes = [names.units.build_add_request(sorted(units - known))] if units - known else []
        gone = (
            [names.units.build_delete_request(sorted(known - units - busy))] if known - units - busy else []
        )
        return dg.SensorResult(
            run_requests=requests,
            dynamic_partitions_requests=[*changes, *gone],
            cursor=json.dumps(attempts.now),
            skip_reason=None
            if requests
            else f"{len(survey.to_ingest)} units are being ingested or have failed",
        )

    return new_data
