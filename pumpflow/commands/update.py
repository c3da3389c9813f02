"""Running whichever jobs a project needs, with progress bars. Dagster is loaded only if one does."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from pumpflow.commands.terminal import printable, warn
from pumpflow.errors import ClusterError, PumpflowError
from pumpflow.pipeline.opening import open_store
from pumpflow.pipeline.plan import Step, carry_out
from pumpflow.pipeline.progress import read_judged
from pumpflow.settings.project import Fleet, Project
from pumpflow.store.fleet import FleetStore
from pumpflow.store.notices import post

if TYPE_CHECKING:
    from rich.progress import Progress

    from pumpflow.automation.runner import Runner

DOING = {"ingest": "ingesting units", "retrain": "retraining", "diagnose": "diagnosing"}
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
        for fleet in fleets:
            with attempt(fleet.name, session.failures):
                session.update(store := open_store(fleet), units, since, until)
                done.append(store)
    return done, bool(session.failures)


@contextmanager
def attempt(what: str, failures: set[str]) -> Iterator[None]:
    try:
        yield
    except (PumpflowError, OSError) as error:
        failures.add(what)
        warn(f"error: {what}: {error}")


@dataclass
class Session:
    project: Project
    stack: ExitStack
    failures: set[str] = field(default_factory=set)
    outage: ClusterError | None = None

    def update(
        self, store: FleetStore, only: Sequence[str] | None, since: str | None, until: str | None
    ) -> None:
        fleet, started = store.fleet, datetime.now(UTC)
        if since or until:
            from pumpflow.pipeline.ingest.tasks import Span

            Span.parse(since, until, fleet.read_options)  # a mistyped date fails once, not once a unit
        units = set(map(os.path.normpath, only)) if only else None
        survey = carry_out(store, partial(self._run, fleet, {"since": since, "until": until}), units).survey
        for name in survey.top.strays if survey.top else ():
            warn(f"{fleet.recordings / name} is not used: recordings go in a folder a unit")
        judged = read_judged(store)
        for error in [*filter(None, [survey.error]), *(judged.errors if judged else ())]:
            self.failures.add(fleet.name)
            warn(f"error: {fleet.name}: {error}")
        if fleet.project.settings.notify:
            from pumpflow.pipeline.notifications import notify

            for failure in notify(store, lambda failure: failure.last < started):
                warn(f"{fleet.name}: {failure}. The next run tries again")

    def _run(self, fleet: Fleet, span: dict[str, str | None], steps: Sequence[Step]) -> list[Step]:
        runner, failed = self.runner, []
        if units := [step.unit for step in steps if step.unit]:
            runner.add_units(fleet, units)
        for step in self.progress.track(steps, description=f"{fleet.name}: {DOING[steps[0].stage]}"):
            what = f"{fleet.name}/{step.unit}" if step.unit else fleet.name
            failed.append(step)
            if step.unit and self.outage:  # each unit would wait for the cluster in vain
                self.failures.add(what)
                post(FleetStore(fleet).failed, step.unit, f"its ingest failed: {self.outage}")
                continue
            with attempt(what, self.failures), self._task_bar(step.unit or ""):
                try:
                    runner.run(fleet, step.stage, step.unit, **(span if step.unit else {}))
                except ClusterError as error:
                    self.outage = error
                    raise
                failed.pop()
        return failed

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
