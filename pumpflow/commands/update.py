"""Running whichever jobs a project needs, with progress bars. Dagster is loaded only if one does."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pumpflow.commands.terminal import printable, warn
from pumpflow.errors import PumpflowError
from pumpflow.pipeline.specs import settle_layout
from pumpflow.pipeline.survey import Survey
from pumpflow.settings.project import Fleet, Project
from pumpflow.store.fleet import FleetStore

if TYPE_CHECKING:
    from rich.progress import Progress

    from pumpflow.automation.runner import Runner

PHASES = {"hash_files": "hashing", "stage": "reading", "decompose_pack": "decomposing"}


def update(
    fleets: Sequence[Fleet],
    units: Sequence[str] | None = None,
    since: str | None = None,
    until: str | None = None,
) -> tuple[list[FleetStore], bool]:
    """The fleets that could be looked at, and whether anything failed. A failure never stops the rest."""
    if units:
        present = {
            fleet.name: [unit for unit in units if (fleet.recordings / unit).exists()] for fleet in fleets
        }
        if missing := set(units).difference(*present.values()):
            places = " or ".join(str(fleet.recordings) for fleet in fleets)
            raise PumpflowError(f"there is no unit {min(missing)!r} in {places}")
        fleets = [fleet for fleet in fleets if present[fleet.name]]
    done = []
    with ExitStack() as stack:
        session = Session(fleets[0].project, stack)
        for store in map(FleetStore, fleets):
            with session.attempt(store.fleet.name):
                session.update(store, units, since, until)
                done.append(store)
    return done, bool(session.failures)


@dataclass
class Session:
    project: Project
    stack: ExitStack
    failures: set[str] = field(default_factory=set)

    def update(
        self, store: FleetStore, only: Sequence[str] | None, since: str | None, until: str | None
    ) -> None:
        fleet = store.fleet
        if since or until:
            from pumpflow.pipeline.tasks import Span

            Span.parse(since, until, fleet.read_options)  # a mistyped date fails once, not once a unit
        settle_layout(store)
        survey = Survey(store)
        for name in survey.top.strays:
            warn(f"{fleet.recordings / name} is not used: recordings go in a folder a unit")
        units = [unit for unit in survey.to_ingest if not only or unit in map(os.path.normpath, only)]
        if units:
            self.runner.add_units(fleet, sorted({*survey.top.units, *units}))
            self._ingest(fleet, units, since, until)
            survey = Survey(store)
        # A file grew while it was read, or the daemon's run on the same unit left out one that is still young.
        again = [
            unit for unit in units if unit in survey.to_ingest and f"{fleet.name}/{unit}" not in self.failures
        ]
        if again and not since and not until:
            self._ingest(fleet, again, None, None)
            survey = Survey(store)
        if survey.to_retrain:
            from pumpflow.pipeline.labelling import needs_retraining

            if needs_retraining(survey):
                self._run_with_bar(fleet, "retrain", "retraining")
        if survey.to_diagnose:
            self._run_with_bar(fleet, "diagnose", "diagnosing")

    def _ingest(self, fleet: Fleet, units: list[str], since: str | None, until: str | None) -> None:
        for unit in self.progress.track(units, description=f"{fleet.name}: ingesting units"):
            with self._task_bar(unit):
                self._run(fleet, "ingest", unit, since=since, until=until)

    def _run_with_bar(self, fleet: Fleet, stage: str, doing: str) -> None:
        bar = self.progress.add_task(f"{fleet.name}: {doing}", total=1)
        self._run(fleet, stage)
        self.progress.advance(bar)

    def _run(self, fleet: Fleet, stage: str, unit: str | None = None, **backfill: object) -> None:
        runner = self.runner
        with self.attempt(f"{fleet.name}/{unit}" if unit else fleet.name):
            runner.run(fleet, stage, unit, **backfill)

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except (PumpflowError, OSError) as error:
            self.failures.add(what)
            warn(f"error: {what}: {error}")

    @cached_property
    def runner(self) -> "Runner":
        from pumpflow.automation.runner import open_runner

        return self.stack.enter_context(open_runner(self.project))

    @cached_property
    def progress(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
        )
        return self.stack.enter_context(
            Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
        )

    @contextmanager
    def _task_bar(self, unit: str) -> Iterator[None]:
        """A bar for the Dask tasks within one unit."""
        from dask.callbacks import Callback

        bar = self.progress.add_task("", visible=False)

        def start(graph: dict[tuple[str, int], Any]) -> None:
            description = f"  {printable(unit)}: {PHASES[next(iter(graph))[0]]}"
            self.progress.reset(bar, total=len(graph), description=description, visible=True)

        try:
            with Callback(start=start, posttask=lambda *_: self.progress.advance(bar)):
                yield
        finally:
            self.progress.remove_task(bar)
