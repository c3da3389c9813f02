"""What is due in a fleet. The command line, the sensor, the schedule and the tests only carry it out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from pumpflow.digest import digest
from pumpflow.errors import PumpflowError
from pumpflow.pipeline import progress
from pumpflow.pipeline.ingest.changes import compare, fleet_inputs, inputs_of
from pumpflow.pipeline.specs import current_spec
from pumpflow.pipeline.survey import Survey
from pumpflow.store import models
from pumpflow.store.files import read_document
from pumpflow.store.fleet import FleetStore
from pumpflow.store.listing import Subfolders, side_by_side
from pumpflow.store.manifest import listing_digest, read_entries
from pumpflow.store.stamps import describe

Stage = Literal["ingest", "retrain", "diagnose"]
LABELS_WAIT_S = 300
"""New labels may come with new files. But a busy fleet is never without an ingest, so they wait only so long."""
_PASSES = 2
_UNSETTLED = "it depends on which files are still being written"


class Step(NamedTuple):
    """One run of one job."""

    stage: Stage
    unit: str | None
    work: str
    """A digest of what there is to do, by which a step that keeps failing is told from a new one."""


@dataclass(frozen=True)
class Plan:
    """Each part is worked out when it is first asked for."""

    survey: Survey
    settle_s: float

    @cached_property
    def ingests(self) -> list[Step]:
        """Units that are known come before new ones, so that today's file overtakes a backfill."""
        survey = self.survey
        names = sorted(
            {*survey.top.units, *survey.stored} if survey.top else (), key=lambda n: (self._is_new(n), n)
        )
        works = {name: self._work(name) for name in names}
        unsettled = [name for name in names if works[name] == _UNSETTLED]
        works |= side_by_side(survey.store.derived, self._settled_work, unsettled)
        return [Step("ingest", name, work) for name, work in works.items() if work]

    @cached_property
    def retraining(self) -> Step | None:
        """Whenever the models could learn anything new. That is what the schedule and `pumpflow run` ask."""
        survey = self.survey
        if not survey.top or not survey.ingested or not current_spec(survey.store):
            return None
        if self._is_finished and self._has_learnt_lives:
            if self._gathered and self._gathered.inputs == survey.inputs:
                return None
            from pumpflow.pipeline.retrain.training_set import is_unchanged  # it loads pandas

            if is_unchanged(survey):
                return None
        return Step("retrain", None, digest(survey.inputs, models.due(survey.store)))

    def urgent_retraining(self, ingesting: Collection[str]) -> Step | None:
        """Only if it cannot wait for the schedule: there is no model, or labels, events or settings have changed."""
        survey, gathered, fleet = self.survey, self._gathered, self.survey.store.fleet
        if not survey.top or any(map(self._is_new, ingesting)):
            return None
        if not all(
            f.holds_still(LABELS_WAIT_S if ingesting else self.settle_s) for f in survey.top.entered.values()
        ):
            return None
        if gathered and self._is_finished and survey.serving and survey.serving.can_judge:
            said = (survey.entered, current_spec(survey.store), fleet.recipe)
            if said == (gathered.labels, gathered.spec, gathered.recipe) and gathered.describes(fleet):
                return None
        return self.retraining

    @cached_property
    def diagnosis(self) -> Step | None:
        survey, store = self.survey, self.survey.store
        if not survey.summaries and not survey.failed and not store.statements.exists():
            return None
        done, products = progress.read_judged(store), progress.judged_products(survey)
        alerts = progress.pending_alerts(survey)
        if (
            done
            and not alerts
            and done.products == products
            and progress.is_judged(survey)
            and progress.is_drawn(store, "health")
        ):
            return None
        return Step(
            "diagnose",
            None,
            digest(survey.judging_inputs, done and (done.valid_until, done.products == products), alerts),
        )

    @cached_property
    def _gathered(self) -> models.TrainingSet | None:
        return read_document(self.survey.store.training_set, models.TrainingSet)

    @cached_property
    def _is_finished(self) -> bool:
        """Whether the last retraining ran to its end, and its report says which model serves."""
        store, gathered = self.survey.store, self._gathered
        if not gathered or not gathered.readings:
            return bool(gathered)
        latest = models.latest_card(store)
        has_version = latest is not None and latest.fingerprint == gathered.fingerprint
        return (
            has_version
            and models.due(store) == models.read_serving(store)
            and progress.is_drawn(store, "evaluation")
        )

    @property
    def _has_learnt_lives(self) -> bool:
        learnt = read_document(self.survey.store.life / "learnt.json", progress.Made)
        return (learnt.inputs if learnt else "") == self.survey.life_inputs

    def _is_new(self, unit: str) -> bool:
        """Whether the unit has yet to be ingested with today's settings."""
        summary, specs = self.survey.summaries.get(unit), self.survey.specs
        if not summary or not specs:
            return True
        return (
            specs[0].traits.has_waveforms
            and self.survey.stored[unit].features(specs[0]).name not in summary.inputs.tables
        )

    @cached_property
    def _shared_inputs(self) -> str:
        spec = current_spec(self.survey.store)
        return fleet_inputs(self.survey.store.fleet, spec) if spec else ""

    @cached_property
    def _recordings(self) -> Subfolders:
        return Subfolders(self.survey.store.fleet.recordings)

    @cached_property
    def _journals(self) -> Subfolders:
        return Subfolders(self.survey.store.journals)

    @cached_property
    def _imfs(self) -> Subfolders:
        return Subfolders(self.survey.store.imfs)

    def _work(self, name: str) -> str | None:
        survey, fleet = self.survey, self.survey.store.fleet
        try:
            files = self._recordings.recordings(fleet, name)
        except PumpflowError as error:
            return digest(str(error))  # its run will fail, and say why
        summary, listing = survey.summaries.get(name), listing_digest(files)
        if not summary or not self._shared_inputs:
            fresh = compare(files, [], fleet, self.settle_s).fresh
            is_waiting = files and not fresh and name not in survey.stored
            return None if is_waiting else digest(listing_digest(fresh), fleet.settings)

        unit, stamps = survey.stored[name], survey.stamps[name]
        inputs = inputs_of(unit, fleet, survey.specs, self._shared_inputs, stamps, self._journals.names(name))
        has_imfs = not summary.imf_files or len(self._imfs.names(name)) >= summary.imf_files
        if (
            not summary.inputs.hold(inputs)
            or not has_imfs
            or unit.pending.name in stamps
            or name in survey.failed
        ):
            return digest(listing, inputs, has_imfs)
        if summary.listing == listing:
            return None
        if all(file.holds_still(self.settle_s) for file in files):
            return digest(listing, summary.content)
        return _UNSETTLED

    def _settled_work(self, name: str) -> str | None:
        """Only the unit's whole manifest can tell whether anything but the unfinished files has changed."""
        fleet, unit, summary = self.survey.store.fleet, self.survey.stored[name], self.survey.summaries[name]
        files = self._recordings.recordings(fleet, name)
        _, fresh, gone = compare(files, read_entries(unit.manifest), fleet, self.settle_s)
        # A log that never holds still is taken once in each settling time.
        if not gone and not any(file.holds_still(self.settle_s) for file in fresh):
            fresh = fresh if describe(unit.manifest).holds_still(self.settle_s) else []
        return digest(listing_digest(fresh), len(gone), summary.content) if fresh or gone else None


def plan(store: FleetStore, settle_s: float = 0) -> Plan:
    """`settle_s` is how long a file must have held still to count."""
    return Plan(Survey(store), settle_s)


def carry_out(
    store: FleetStore, run: Callable[[Sequence[Step]], Collection[Step]], units: Collection[str] | None = None
) -> Plan:
    """Run all that is due, and return the last plan. `run` runs some steps, and returns those that failed.

    One step can make another due: a file grows while it is read, a damaged table is found, or a new model needs
    other features. So there are two passes, and no step is repeated that has failed or changed nothing.
    """
    tried: set[Step] = set()
    failed: set[tuple[str, str | None]] = set()
    now = plan(store)
    for _ in range(_PASSES):
        count = len(tried)
        for stage in ("ingest", "retrain", "diagnose"):
            if stage == "ingest":
                due = [step for step in now.ingests if units is None or step.unit in units]
            else:
                due = list(filter(None, [now.retraining if stage == "retrain" else now.diagnosis]))
            if due := [step for step in due if step not in tried and step[:2] not in failed]:
                tried.update(due)
                failed.update(step[:2] for step in run(due))
                now = plan(store)
        if len(tried) == count:
            break
    return now
