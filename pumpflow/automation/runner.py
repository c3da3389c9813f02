"""Running a project's jobs in this process, with no server, into the history that the UI shows."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import dagster as dg
from sqlalchemy.exc import DBAPIError

from pumpflow.assets.naming import Names
from pumpflow.automation.instance import dagster_home, live_runs, open_instance
from pumpflow.automation.jobs import run_config
from pumpflow.definitions import build_definitions
from pumpflow.errors import PumpflowError
from pumpflow.settings.project import Fleet, Project

# The UI lists under a job only the runs that name its code location.
AS_IN_UI = {".dagster/repository": "__repository__@pumpflow.definitions"}


@dataclass
class Runner:
    instance: dg.DagsterInstance
    definitions: dg.Definitions
    _jobs: dict[str, dg.JobDefinition] = field(default_factory=dict)

    def add_units(self, fleet: Fleet, units: list[str]) -> None:
        self.instance.add_dynamic_partitions(Names(fleet)("units"), units)

    def run(self, fleet: Fleet, stage: str, unit: str | None = None, **backfill: object) -> None:
        """Run one job; a failure raises what the asset raised."""
        names = Names(fleet)
        if names(stage) not in self._jobs:
            self._jobs[names(stage)] = self.definitions.resolve_job_def(names(stage))
        config = run_config(names, **backfill)
        self._jobs[names(stage)].execute_in_process(config, self.instance, partition_key=unit, tags=AS_IN_UI)


@contextmanager
def open_runner(project: Project) -> Iterator[Runner]:
    definitions = build_definitions(project.folder)
    try:
        with open_instance(project) as instance:
            live_runs(instance, project)
            yield Runner(instance, definitions)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except (DBAPIError, sqlite3.Error, dg.DagsterInvalidConfigError) as error:
        raise PumpflowError(
            f"cannot use Dagster's history in {dagster_home(project)}: {getattr(error, 'orig', error)}. "
            "No result is lost; mend that and run again"
        ) from error
