"""From the labelled readings to a new model version.

Each step's result is stored under the training set's fingerprint and made only if it is missing, so a
retraining costs nothing when nothing has changed, and resumes after a kill.
"""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from threadpoolctl import threadpool_limits

from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.model import Model
from pumpflow.learn.ensemble.training import Projections, fit_model, fit_projection
from pumpflow.learn.evaluation.validation import Evaluation, evaluate
from pumpflow.pipeline.classifier import Classifier
from pumpflow.pipeline.retrain import promotion
from pumpflow.pipeline.retrain.training_set import describe_training_set, fetch
from pumpflow.pipeline.survey import Survey
from pumpflow.signal.features.groups import tags_of
from pumpflow.store import models, training
from pumpflow.store.archive import dumps, read_archive
from pumpflow.store.files import (
    atomic,
    is_whole,
    names_in,
    open_table,
    read_document,
    read_table,
    sweep,
    write_bytes,
    write_document,
    write_table,
)
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import Card, TrainingSet

LIBRARIES = ("pumpflow", "numpy", "scipy", "scikit-learn", "numba", "pandas", "pyarrow")

T = TypeVar("T")


def gather(store: FleetStore) -> "Steps":
    """Store today's training set, and delete the steps that were made from earlier ones."""
    with store.lock("training"):
        survey = Survey(store)
        described, chosen = describe_training_set(survey)
        steps = Steps(store, described)
        if described.readings and not (is_whole(steps.index) and is_whole(steps.features)):
            write_table(steps.index, pa.Table.from_pandas(chosen, training.TRAINED_ON, preserve_index=False))
            with atomic(steps.features) as file:
                training.write_dataset(file, fetch(survey, described.spec, chosen))
        write_document(store.training_set, described)
        current = [name for name in names_in(store.training) if name.startswith(described.fingerprint)]
        sweep(store.training, [store.training_set.name, *current])
        return steps


@contextmanager
def retraining(store: FleetStore) -> Iterator["Steps"]:
    """The steps from the stored training set, under the fleet's training lock."""
    # The matrices are small, and NumPy's and SciPy's threads spin against each other: two take twice as long as one.
    with store.lock("training"), threadpool_limits(1):
        described = read_document(store.training_set, TrainingSet)
        if described is None:
            raise PumpflowError(
                f"the fleet {store.fleet.name} has no training set yet; materialise that first"
            )
        yield Steps(store, described)


@dataclass(frozen=True)
class Steps:
    store: FleetStore
    training_set: TrainingSet

    def path(self, name: str) -> Path:
        return self.store.training / f"{self.training_set.fingerprint}-{name}"

    @property
    def index(self) -> Path:
        return self.path("readings.parquet")

    @property
    def features(self) -> Path:
        return self.path("features.parquet")

    @property
    def kpca(self) -> Path:
        return self.path("kpca.npz")

    @property
    def classifier(self) -> Path:
        return self.path("classifier.npz")

    @cached_property
    def readings(self) -> Dataset:
        with open_table(self.features) as table:
            return training.read_dataset(table, self.training_set.spec.kind)

    def projections(self) -> Projections:
        return self._stored(
            self.kpca, Projections, lambda: fit_projection(self.readings, self.training_set.recipe)
        )

    def model(self) -> Model:
        recipe, from_baselines = self.training_set.recipe, self.training_set.from_baselines
        return self._stored(
            self.classifier,
            Model,
            lambda: fit_model(self.readings, recipe, self.projections(), from_baselines=from_baselines),
        )

    def version(self) -> Card:
        """Evaluate the model, compare it with the serving one, and keep it as a version whatever the outcome."""
        store, described = self.store, self.training_set
        latest = models.latest_card(store)
        if latest and latest.fingerprint == described.fingerprint:
            return latest
        folder = models.next_version(store)
        model, index = self.model(), read_table(self.index)
        evaluation = evaluate(self.readings, described.recipe, from_baselines=described.from_baselines)
        groups = tags_of(model.used) if described.spec.traits.has_waveforms else ()
        candidate = Classifier(folder.name, described.spec, model, groups)
        labelled = promotion.Labelled(index.to_pandas(), self.readings)
        decision, changes = promotion.decide(Survey(store), described, candidate, labelled, evaluation)
        card = Card(
            version=folder.name,
            created=datetime.now(UTC),
            training_set=described,
            libraries={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
            score=evaluation.score,
            decision=decision,
            feature_groups=groups,
            recall=promotion.recall_of(evaluation),
        )
        write_bytes(folder / models.MODEL, dumps(model))
        write_bytes(folder / models.EVALUATION, dumps(evaluation))
        write_table(folder / models.TRAINED_ON, index)
        write_table(folder / models.CHANGES, changes)
        write_document(folder / models.CARD, card)
        return card

    def _stored(self, path: Path, kind: type[T], make: Callable[[], T]) -> T:
        with suppress(FileNotFoundError, PumpflowError):
            return read_archive(path, kind)
        write_bytes(path, dumps(make()))
        return read_archive(path, kind)


def read_evaluation(store: FleetStore, version: str) -> Evaluation:
    return read_archive(store.models / version / models.EVALUATION, Evaluation)
