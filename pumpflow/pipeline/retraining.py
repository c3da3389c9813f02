"""From the labelled readings to a new model version.

Each step's result is stored under the training set's fingerprint and made only if it is missing, so a
retraining costs nothing when nothing has changed, and resumes after a kill.
"""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from threadpoolctl import threadpool_limits

from pumpflow.diagnoser import Diagnoser
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.model import Model
from pumpflow.learn.ensemble.training import Projections, before_departure, fit_model, fit_projection
from pumpflow.learn.evaluation.validation import Evaluation, evaluate
from pumpflow.pipeline import promotion
from pumpflow.pipeline.labelling import describe_training_set, fetch
from pumpflow.pipeline.survey import Survey
from pumpflow.store import models, training
from pumpflow.store.archive import dumps, loads
from pumpflow.store.files import (
    atomic,
    names_in,
    open_table,
    read_record,
    read_table,
    sweep,
    write_bytes,
    write_record,
    write_table,
)
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import Card, TrainingSet

LIBRARIES = ("pumpflow", "numpy", "scipy", "scikit-learn", "numba", "pandas", "pyarrow")

T = TypeVar("T")


def gather(store: FleetStore) -> "Steps":
    """Store today's training set, and delete the steps that were made from earlier ones."""
    with store.lock("training"):
        described, chosen = describe_training_set(Survey(store))
        steps = Steps(store, described)
        if not steps.features.exists():
            write_table(steps.index, pa.Table.from_pandas(chosen, training.TRAINED_ON, preserve_index=False))
            with atomic(steps.features) as file:
                training.write_readings(file, described.spec, fetch(store, described.spec, chosen))
        write_record(store.training_set, described)
        current = [name for name in names_in(store.training) if name.startswith(described.fingerprint)]
        sweep(store.training, [store.training_set.name, *current])
        return steps


@contextmanager
def retraining(store: FleetStore) -> Iterator["Steps"]:
    """The steps from the stored training set, under the fleet's training lock."""
    # The matrices are small, and NumPy's and SciPy's threads spin against each other: two take twice as long as one.
    with store.lock("training"), threadpool_limits(1):
        described = read_record(store.training_set, TrainingSet)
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
            readings = training.read_readings(table, self.training_set.spec)
        return (
            before_departure(readings, self.training_set.recipe)
            if self.training_set.from_baselines
            else readings
        )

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
        passed, reason = promotion.decide(
            store, described, promotion.Labelled(index.to_pandas(), self.readings), evaluation.score
        )
        changes = promotion.changed_verdicts(
            store, Diagnoser(folder.name, described.spec, model, store.fleet.recordings)
        )
        serving = models.read_serving(store)
        card = Card(
            version=folder.name,
            created=datetime.now(UTC),
            training_set=described,
            libraries={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
            score=evaluation.score,
            decision=models.Decision(
                passed=passed,
                reason=reason,
                against=serving.version if serving else None,
                changed_verdicts=len(changes),
            ),
        )
        write_bytes(folder / models.MODEL, dumps(model))
        write_bytes(folder / models.EVALUATION, dumps(evaluation))
        write_table(folder / models.TRAINED_ON, index)
        write_table(folder / models.CHANGES, changes)
        write_record(folder / models.CARD, card)
        return card

    def _stored(self, path: Path, kind: type[T], make: Callable[[], T]) -> T:
        if not path.exists():
            write_bytes(path, dumps(make()))
        return loads(path.read_bytes(), kind)


def read_evaluation(store: FleetStore, version: str) -> Evaluation:
    return loads((store.models / version / models.EVALUATION).read_bytes(), Evaluation)
