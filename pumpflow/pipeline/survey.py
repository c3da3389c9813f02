"""What a fleet needs done. The sensor, the schedule and `pumpflow run` all ask here."""

from dataclasses import dataclass
from functools import cached_property

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.errors import PumpflowError
from pumpflow.pipeline.changes import compare
from pumpflow.pipeline.listing import Top, list_top, list_unit
from pumpflow.pipeline.specs import current_spec, wanted_specs
from pumpflow.pipeline.status import Reported, fleet_status
from pumpflow.settings.spec import Spec
from pumpflow.store import models
from pumpflow.store.files import read_note, read_record
from pumpflow.store.fleet import FleetStore
from pumpflow.store.manifest import Summary, listing_digest, read_entries


@dataclass(frozen=True)
class Survey:
    """One look at the folders and the store. Each answer is found when first asked for, and then kept."""

    store: FleetStore
    settle_s: float = 0
    """How long a file must have held still to count."""

    @cached_property
    def top(self) -> Top:
        return list_top(self.store.fleet)

    @cached_property
    def spec(self) -> Spec | None:
        return current_spec(self.store)

    @cached_property
    def summaries(self) -> dict[str, dict[str, Summary | None]]:
        """By spec, then by unit."""
        return {
            spec.key: {unit.name: read_note(unit.manifest, Summary) for unit in self.store.units(spec)}
            for spec in self._specs
        }

    @cached_property
    def _specs(self) -> list[Spec]:
        return wanted_specs(self.store)

    @cached_property
    def to_ingest(self) -> dict[str, str]:
        """The units whose folders differ from their manifests, each with a digest of the difference."""
        names = sorted({*self.top.units, *(name for units in self.summaries.values() for name in units)})
        return {name: work for name in names if (work := self._work(name))}

    def is_new(self, unit: str) -> bool:
        """Whether the unit has yet to be ingested with today's settings."""
        return not (self.spec and self.summaries[self.spec.key].get(unit))

    def _work(self, name: str) -> str | None:
        settings = self.store.fleet.settings
        try:
            files = list_unit(self.store.fleet, name)
        except PumpflowError as error:
            return digest(str(error))  # its run will fail, and say why
        if files is None:
            return "removed"
        if self.spec is None:
            fresh = compare(files, [], self.settle_s).fresh
            return digest(listing_digest(fresh), settings) if fresh else None
        listing = listing_digest(files)
        for spec in self._specs:
            unit, summary = self.store.unit(name, spec), self.summaries[spec.key].get(name)
            whole = summary and summary.keep_imfs == settings.keep_imfs and not unit.pending.exists()
            if whole and summary and summary.listing == listing and unit.features.exists():
                continue
            _, fresh, removed = compare(files, read_entries(unit.manifest), self.settle_s)
            only_waiting = files and not fresh and not removed and (not summary or summary.listing != listing)
            if not only_waiting:
                return digest(spec.key, listing_digest(fresh), removed, summary)
        return None

    @cached_property
    def training_inputs(self) -> str:
        """A digest of all that the training set is gathered from."""
        fleet = self.store.fleet
        units = self.summaries[self.spec.key] if self.spec else {}
        contents = [(name, summary.content) for name, summary in units.items() if summary]
        recipe = (fleet.recipe.model_dump_json(exclude_defaults=True), fleet.settings.baseline_readings)
        return digest(self.spec and self.spec.key, recipe, versions.LEARNING, self.labels, contents)

    @property
    def labels(self) -> str:
        return self.top.labels.stamp if self.top.labels else ""

    def labels_hold_still(self, seconds: float) -> bool:
        return not self.top.labels or self.top.labels.holds_still(seconds)

    @cached_property
    def training_set(self) -> models.TrainingSet | None:
        """As it was last gathered."""
        return read_record(self.store.training_set, models.TrainingSet)

    def is_trained(self, fingerprint: str) -> bool:
        """Whether a retraining on that training set has run to its end."""
        latest = models.latest_card(self.store)
        return (
            latest is not None
            and latest.fingerprint == fingerprint
            and models.due(self.store) == models.read_serving(self.store)
            and (self.store.fleet.reports / "evaluation.html").exists()
        )

    @cached_property
    def to_retrain(self) -> bool:
        gathered = self.training_set
        if self.spec is None:
            return False
        return (
            not gathered
            or gathered.inputs != self.training_inputs
            or not self.is_trained(gathered.fingerprint)
        )

    @property
    def cannot_wait(self) -> bool:
        """Whether a retraining is due at once: more data alone waits for the schedule."""
        gathered, card = self.training_set, models.serving_card(self.store)
        if not (gathered and card and card.spec.computable and self.spec):
            return True
        said = (self.labels, self.spec.key, self.store.fleet.recipe)
        changed = said != (gathered.labels, gathered.spec.key, gathered.recipe)
        return changed or gathered.from_baselines or not self.is_trained(gathered.fingerprint)

    @cached_property
    def to_diagnose(self) -> str | None:
        """A digest of the fleet's state, if the verdicts or the health report lag behind it."""
        status = fleet_status(self.store)
        reported = read_record(self.store.reported, Reported)
        drawn = (
            reported
            and reported.digest == status.digest
            and (self.store.fleet.reports / "health.html").exists()
        )
        return None if not status.units or (status.diagnosed and drawn) else status.digest
