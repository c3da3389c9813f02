"""One look at a fleet's folders and its store. It lists files and reads small notes, and so is quick."""

from dataclasses import dataclass
from functools import cached_property

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.errors import PumpflowError
from pumpflow.pipeline.specs import wanted_specs
from pumpflow.settings.spec import Spec
from pumpflow.store import alerts, models
from pumpflow.store.fleet import FleetStore, UnitFiles
from pumpflow.store.listing import EVENTS, Subfolders, Top, list_top, stamps_in
from pumpflow.store.manifest import Summary
from pumpflow.store.notices import notices
from pumpflow.store.summaries import read_summaries


@dataclass(frozen=True)
class Survey:
    """Each answer is found when it is first asked for, and then kept."""

    store: FleetStore

    @cached_property
    def _listed(self) -> Top | PumpflowError:
        try:
            return list_top(self.store.fleet)
        except PumpflowError as error:
            return error

    @property
    def top(self) -> Top | None:
        """None if the recordings' folder cannot be listed. `error` then says why."""
        return self._listed if isinstance(self._listed, Top) else None

    @property
    def error(self) -> PumpflowError | None:
        return self._listed if isinstance(self._listed, PumpflowError) else None

    @cached_property
    def specs(self) -> list[Spec]:
        return wanted_specs(self.store)

    @cached_property
    def stored(self) -> dict[str, UnitFiles]:
        return {unit.name: unit for unit in self.store.units()}

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """Of the units that have been ingested."""
        return read_summaries(self.store, self.stored, self._folders)

    @cached_property
    def stamps(self) -> dict[str, dict[str, str]]:
        """The stamps of each stored unit's derived files."""
        return {name: self._folders.stamps(name) for name in self.stored}

    @cached_property
    def _folders(self) -> Subfolders:
        return Subfolders(self.store.unit_folders)

    @cached_property
    def units(self) -> list[str]:
        """Every unit of the fleet, whether or not its folder is still there, but for those that were dropped."""
        dropped = {name for name, summary in self.summaries.items() if summary.dropped}
        return sorted({*(self.top.units if self.top else ()), *self.stored} - dropped)

    @cached_property
    def ingested(self) -> dict[str, UnitFiles]:
        return {name: self.stored[name] for name in self.units if name in self.summaries}

    @cached_property
    def failed(self) -> dict[str, str]:
        return notices(self.store.failed)

    @cached_property
    def serving(self) -> models.Card | None:
        return models.serving_card(self.store)

    @cached_property
    def entered(self) -> str:
        """Changes whenever labels.csv or events.csv does, or a person enters a finding, a label or an event."""
        files = sorted((name, file.stamp) for name, file in self.top.entered.items()) if self.top else None
        return digest(files, *self.lessons)

    @cached_property
    def entry_files(self) -> dict[str, str]:
        return alerts.entry_files(self.store)

    @property
    def lessons(self) -> list[tuple[str, str]]:
        """The files of the entries that bear on labels and events."""
        return alerts.of_kinds(self.entry_files, "closed", "reopened", "labelled", "event", "withdrawn")

    @cached_property
    def inputs(self) -> str:
        """A digest of all that baselines and models are made from."""
        contents = [(name, summary.content, summary.dropped) for name, summary in self.summaries.items()]
        settings = self.store.fleet.settings.model_dump_json(exclude_defaults=True)
        return digest(
            contents, self.entered, settings, [spec.key for spec in self.specs[:1]], versions.JUDGING
        )

    @cached_property
    def life_inputs(self) -> str:
        """The same for the model of remaining life, which needs events."""
        has_events = self.top and (EVENTS in self.top.entered or alerts.of_kinds(self.entry_files, "event"))
        return self.inputs if has_events else ""

    @cached_property
    def judging_inputs(self) -> str:
        """A digest of all that the units' standings are made from."""
        model = self.serving and (self.serving.version, self.serving.fingerprint)
        return digest(
            self.inputs, model, stamps_in(self.store.life), self.failed, self.units, str(self.error)
        )
