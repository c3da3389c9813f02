"""The way from a run, a sensor or a schedule to a project's settings and store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import dagster as dg

from pumpflow.pipeline.opening import open_store
from pumpflow.pipeline.suspension import suspend
from pumpflow.settings.project import read_project
from pumpflow.store.fleet import FleetStore
from pumpflow.store.locks import held, run_lock


class Store(dg.ConfigurableResource):
    """A project's store. The settings are read at each use, so that an edit needs no restart."""

    project: str

    def fleet(self, name: str) -> FleetStore:
        """A mistake in the fleet's settings is raised, once its units are no longer shown as ok."""
        project = read_project(self.project)
        suspend(project, name)
        return open_store(project.fleet(name))

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """A run holds a lock for as long as it lives, which is how a killed one is told from a slow one."""
        if context.run is None:
            yield self
            return
        project = read_project(self.project)
        with held(run_lock(project, context.run.run_id), project.store):
            yield self
