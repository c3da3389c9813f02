"""Judging one unit from what the store holds of it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from pumpflow.digest import digest
from pumpflow.health.baselines import Watched
from pumpflow.health.history import History, unit_history
from pumpflow.health.opinions import Opinions
from pumpflow.health.outlook import outlook
from pumpflow.health.readings import Readings
from pumpflow.health.sisters import Loudness, Sisters
from pumpflow.health.standing import Quarantined
from pumpflow.health.summing_up import sum_up
from pumpflow.learn.life.model import LifeModel
from pumpflow.pipeline.classifier import Classifier, stored_features
from pumpflow.pipeline.diagnose.baselines import Baselined, current_baselines, inputs_of
from pumpflow.pipeline.entered import Entered, read_entered
from pumpflow.pipeline.ingest.archiving import archived_diagnoses
from pumpflow.pipeline.readings import Loaded, load_readings, rejected_files
from pumpflow.pipeline.retrain.life import read_life_model
from pumpflow.pipeline.survey import Survey
from pumpflow.store.files import (
    GONE,
    read_note,
    read_table,
)
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.health import Diagnosed, diagnoses_table, opinions_of, watched_of
from pumpflow.store.listing import stamps_in


@dataclass(frozen=True)
class Judging:
    """What the judgements of a fleet's units share. Each part is fetched when it is first needed."""

    survey: Survey

    @cached_property
    def entered(self) -> Entered:
        return read_entered(self.survey)

    @cached_property
    def classifier(self) -> Classifier | None:
        """The serving model, if it has learnt from labels. One that has not is no witness."""
        card = self.survey.serving
        return Classifier.load(self.survey.store, card) if card and card.training_set.has_labels else None

    @cached_property
    def life(self) -> LifeModel | None:
        return read_life_model(self.survey.store)

    @cached_property
    def baselined(self) -> dict[str, Baselined]:
        notes = {name: read_note(unit.baselines, Baselined) for name, unit in self.survey.ingested.items()}
        return {name: note for name, note in notes.items() if note}

    @cached_property
    def _sisters(self) -> Sisters:
        return Sisters([each for note in self.baselined.values() for each in note.loudness])

    def sisters(self, unit: str) -> list[Loudness]:
        return self._sisters.of(self.baselined[unit].loudness) if unit in self.baselined else []

    def opinions_key(self, unit: str) -> str:
        card = self.survey.serving
        return digest(card and (card.version, card.fingerprint), self.survey.summaries[unit].inputs.settings)

    def inputs(self, unit: str) -> str:
        survey, card = self.survey, self.survey.serving
        has_features = (
            card and survey.stored[unit].features(card.spec).name in survey.summaries[unit].inputs.tables
        )
        sisters = [(sister.unit, sister.point, sister.first) for sister in self.sisters(unit)]
        settings = (survey.store.fleet.settings.silent_after_days, self._life_stamp)
        return digest(
            inputs_of(survey, self.entered, unit), self.opinions_key(unit), has_features, sisters, settings
        )

    @cached_property
    def _life_stamp(self) -> str:
        return stamps_in(self.survey.store.life).get("model.npz", "")

    def gather(self, unit: UnitFiles) -> tuple[Loaded, Watched]:
        loaded = load_readings(unit, self.survey.store.fleet, self.entered)
        return loaded, watched_of(current_baselines(self.survey, self.entered, unit, loaded)[0])

    def serving_opinions(self, unit: UnitFiles, readings: Readings) -> Opinions:
        """The serving model's answers. Where it has none to give, an earlier model's stand."""
        if not self.classifier:
            return Opinions.none(len(readings))
        earlier, are_current = self._stored_opinions(unit, readings)
        answered = are_current & (earlier.model == self.classifier.version)
        return self.ask(self.classifier, unit, readings, earlier, answered)

    def ask(
        self,
        classifier: Classifier,
        unit: UnitFiles,
        readings: Readings,
        earlier: Opinions,
        answered: np.ndarray,
    ) -> Opinions:
        features, layout = (
            stored_features(unit, classifier.spec),
            (self.survey.specs or [classifier.spec])[0].layout,
        )
        opinions = classifier.opinions(readings, readings.usable & ~answered, features, layout, unit.name)
        standing = readings.usable & (answered | (earlier.counts & ~opinions.counts))
        opinions.put(standing, earlier.take(standing))
        return opinions

    def history(
        self,
        unit: str,
        readings: Readings,
        watched: Watched,
        opinions: Opinions,
        recall: dict[str, float | None],
    ) -> History:
        events, fleet = self.entered.events.get(unit, ()), self.survey.store.fleet
        return unit_history(readings, events, watched, self.sisters(unit), opinions, recall, fleet)

    @property
    def recall(self) -> dict[str, float | None]:
        return self.survey.serving.recall if self.survey.serving and self.classifier else {}

    def _stored_opinions(self, unit: UnitFiles, readings: Readings) -> tuple[Opinions, bool]:
        note, parts = read_note(unit.diagnoses, Diagnosed), []
        with suppress(*GONE):
            parts = [read_table(unit.diagnoses)] if note else []
        opinions = Opinions.none(len(readings))
        for table in parts or archived_diagnoses(unit):
            _, ours, theirs = np.intersect1d(
                readings.identity, table["identity"].to_numpy(), return_indices=True
            )
            opinions.put(ours, opinions_of(table).take(theirs))
        return opinions, bool(note and parts and note.opinions == self.opinions_key(unit.name))

    def judge(self, unit: UnitFiles) -> tuple[pa.Table, Diagnosed]:
        loaded, watched = self.gather(unit)
        opinions = self.serving_opinions(unit, loaded.readings)
        return self.conclude(
            unit, loaded, watched, self.history(unit.name, loaded.readings, watched, opinions, self.recall)
        )

    def conclude(
        self, unit: UnitFiles, loaded: Loaded, watched: Watched, history: History
    ) -> tuple[pa.Table, Diagnosed]:
        fleet, summary = self.survey.store.fleet, self.survey.summaries[unit.name]
        events, entries = self.entered.events.get(unit.name, ()), loaded.entries
        files = {
            "recordings": summary.recordings,
            "archived": summary.archived,
            "quarantined": tuple(
                Quarantined(file=e.file, reason=e.reason) for e in entries if e.status == "quarantined"
            ),
        }
        found = sum_up(history, rejected_files(entries), events, fleet, unit.name)
        if summary.unread:
            found = found.without_data(f"a backfill has left {summary.unread:,} of its files unread")
        found = found.changed(
            **files | outlook(history.readings, watched, events, self.life, fleet, unit.name)
        )
        note = Diagnosed(
            inputs=self.inputs(unit.name),
            opinions=self.opinions_key(unit.name),
            standing=found,
            sisters=tuple(self.sisters(unit.name)),
        )
        return diagnoses_table(unit.name, history), note
