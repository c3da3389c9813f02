"""The way from a run, a sensor or a schedule to a project's settings and store."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import dagster as dg

from pumpflow.pipeline.opening import open_store
from pumpflow.settings.project import load_project
from pumpflow.store.fleet import FleetStore, held, lock_file


class Store(dg.ConfigurableResource):
    """A project's store. The settings are read at each use, so that an edit needs no restart."""

    project: str

    def fleet(self, name: str) -> FleetStore:
        return open_store(load_project(self.project).fleet(name))

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """A run holds a lock for as long as it lives, which is how a killed one is told from a slow one."""
        if context.run is None:
            yield self
            return
        project, name = load_project(self.project), run_lock(context.run.run_id)
        with held(project, name):
            try:
                yield self
            finally:
                with suppress(OSError):
                    lock_file(project, name).unlink()


def run_lock(run_id: str) -> str:
    return f"run-{run_id}"
