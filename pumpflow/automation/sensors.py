"""The sensor that takes a fleet from a new file to a fresh verdict."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from pumpflow.assets.naming import Names
from pumpflow.automation.instance import live_runs
from pumpflow.automation.jobs import run_config
from pumpflow.pipeline.plan import Plan, Step, plan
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


def requested(due: Plan, running: set[tuple[str, str | None]], attempts: Attempts) -> list[Step]:
    """The steps of the plan that can start now. `running` holds those that are queued or under way."""
    steps: list[Step] = []

    def request(step: Step | None, has_room: bool = True) -> None:
        name = f"{step.stage}/{step.unit or ''}" if step else ""
        if step and attempts.is_due(name, step.work) and has_room and (step.stage, step.unit) not in running:
            attempts.count(name, step.work)
            steps.append(step)

    ingesting = [unit for _, unit in running if unit]
    for step in due.ingests:
        request(step, len(ingesting) + len(steps) < MOST_IN_FLIGHT)
    request(due.urgent_retraining([*ingesting, *(step.unit for step in steps if step.unit)]))
    request(due.diagnosis)
    return steps


def new_data_sensor(names: Names, jobs: dict[str, Any]) -> dg.SensorDefinition:
    stages = {job.name: stage for stage, job in jobs.items()}

    @dg.sensor(
        name=names("new_data"),
        jobs=list(jobs.values()),
        minimum_interval_seconds=round(min(INTERVAL_S, 1 + names.fleet.project.settings.settle_s)),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_data(context: dg.SensorEvaluationContext, pumpflow_store: Store) -> dg.SensorResult:
        """Ingests the units whose files have changed, retrains when labels or settings have, and diagnoses.

        It also sends the notifications that a run has left unsent.
        """
        store = pumpflow_store.fleet(names.fleet.name)
        runs = [run for run in live_runs(context.instance, store.fleet.project) if run.job_name in stages]
        running = {(stages[run.job_name], run.tags.get("dagster/partition")) for run in runs}
        if store.fleet.project.settings.notify and ("diagnose", None) not in running:
            from pumpflow.pipeline.notifications import Failure, notify

            for failure in notify(store, Failure.has_rested):
                context.log.warning(str(failure))
        due = plan(store, store.fleet.project.settings.settle_s)
        attempts = Attempts(json.loads(context.cursor or "{}"))
        requests = [
            dg.RunRequest(
                job_name=names(stage),
                partition_key=unit,
                run_config=run_config(names, settle_s=due.settle_s) if unit else run_config(names),
            )
            for stage, unit, _ in requested(due, running, attempts)
        ]
        if due.survey.error and not requests:
            raise due.survey.error
        units = {
            *due.survey.units,
            *(step.unit for step in due.ingests if step.unit),
            *(unit for _, unit in running if unit),
        }
        known = set(context.instance.get_dynamic_partitions(names("units")))
        added = [names.units.build_add_request(sorted(units - known))] if units - known else []
        gone = [names.units.build_delete_request(sorted(known - units))] if known - units else []
        waiting = (
            f"under way, or failed: {', '.join(list(attempts.now)[:10])}" if attempts.now else "nothing new"
        )
        return dg.SensorResult(
            run_requests=requests,
            dynamic_partitions_requests=[*added, *gone],
            cursor=json.dumps(attempts.now),
            skip_reason=None if requests else waiting,
        )

    return new_data
