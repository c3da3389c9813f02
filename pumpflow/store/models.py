"""A fleet's model versions, and which of them serves. A version never changes once its card is written."""

from datetime import datetime
from pathlib import Path

from pydantic import Field

from pumpflow.errors import PumpflowError
from pumpflow.settings.base import NORMAL
from pumpflow.settings.learning import Recipe
from pumpflow.settings.project import Fleet
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.groups import GROUPS, meaning
from pumpflow.store.files import (
    Document,
    entries_in,
    moment_name,
    names_in,
    next_moment,
    read_document,
    write_document,
)
from pumpflow.store.fleet import FleetStore

CARD = "card.json"
MODEL = "model.npz"
EVALUATION = "evaluation.npz"
TRAINED_ON = "trained_on.parquet"
CHANGES = "changes.parquet"


class TrainingSet(Document):
    """What a model learns from."""

    fingerprint: str
    """A digest of the labelled readings, the settings and the features."""
    spec: Spec
    recipe: Recipe
    from_baselines: bool
    """Whether nothing is labelled `normal`, so that the units' baselines stand in for it."""
    readings: dict[str, int]
    """The number of readings of each label."""
    units: int
    left_out: dict[str, str]
    """The units that were missing, broken or not up to date, each with its reason."""
    problems: tuple[str, ...]
    """What is wrong with the labels."""
    labels: str
    """A digest of the labels and events that people had entered."""
    inputs: str
    """A digest of all that it was gathered from: while that holds, it need not be gathered again."""
    meanings: dict[str, int] = Field(default_factory=dict)
    """For each unit that has features in orders, a digest of the description that they were computed with."""

    def describes(self, fleet: Fleet) -> bool:
        """Whether those units are still described as they were."""
        return all(meaning(fleet.described(unit).machine) == was for unit, was in self.meanings.items())

    @property
    def has_labels(self) -> bool:
        return not self.from_baselines or any(label != NORMAL for label in self.readings)


class Decision(Document):
    """Whether a model was fit to serve when it was made, and why."""

    passed: bool
    reason: str
    against: str | None = None
    changed_verdicts: int = 0


class Card(Document):
    version: str
    created: datetime
    training_set: TrainingSet
    libraries: dict[str, str]
    score: float | None
    """Macro-F1 on held-out data."""
    decision: Decision
    feature_groups: tuple[str, ...]
    """The groups of features that the model reads, each with its version."""
    recall: dict[str, float | None]
    """For each label, the share of its held-out readings that were matched rightly; None if none was held out."""

    @property
    def can_judge(self) -> bool:
        """Whether this release still computes the features that the model reads."""
        return set(self.feature_groups) <= {group.tag for group in GROUPS}

    @property
    def spec(self) -> Spec:
        return self.training_set.spec

    @property
    def fingerprint(self) -> str:
        return self.training_set.fingerprint


class Serving(Document):
    version: str
    pinned: bool = False


def version_names(store: FleetStore) -> list[str]:
    """Oldest first. A folder without a card is what a killed retraining left, and is no version."""
    names = sorted(
        (name for name in names_in(store.models) if name[1:].isdigit()), key=lambda name: int(name[1:])
    )
    return names if not names or (store.models / names[-1] / CARD).exists() else names[:-1]


def next_version(store: FleetStore) -> Path:
    names = version_names(store)
    return store.models / f"v{int(names[-1][1:]) + 1 if names else 1}"


def read_card(store: FleetStore, version: str) -> Card:
    card = (
        read_document(store.models / version / CARD, Card, precious=True)
        if version in names_in(store.models)
        else None
    )
    if card is None:
        known = ", ".join(version_names(store)) or "none"
        raise PumpflowError(
            f"the fleet {store.fleet.name} has no model {version!r}; its versions are: {known}"
        )
    return card


def latest_card(store: FleetStore) -> Card | None:
    names = version_names(store)
    return read_card(store, names[-1]) if names else None


def read_serving(store: FleetStore) -> Serving | None:
    names = entries_in(store.promotions, ".json")
    serving = read_document(store.promotions / names[-1], Serving, precious=True) if names else None
    return serving if serving and (store.models / serving.version / CARD).exists() else None


def serving_card(store: FleetStore) -> Card | None:
    serving = read_serving(store)
    return read_card(store, serving.version) if serving else None


def newest_passed(store: FleetStore, before: str | None = None) -> str | None:
    """The newest version that passed its tests; with `before`, the newest one older than that."""
    names = version_names(store)
    older = names[: names.index(before)] if before else names
    return next((name for name in reversed(older) if read_card(store, name).decision.passed), None)


def due(store: FleetStore) -> Serving | None:
    """What should be serving: the pinned version, else the newest that passed."""
    serving = read_serving(store)
    if serving and serving.pinned:
        return serving
    version = newest_passed(store)
    return Serving(version=version) if version else None


def serve(store: FleetStore, *, pin: str | None = None, unpin: bool = False) -> Serving | None:
    """Make the version that is due the serving one, after pinning one or lifting the pin."""
    with store.lock("serving"):
        if pin and not read_card(store, pin).can_judge:
            raise PumpflowError(f"{pin} needs features that this release of pumpflow no longer makes")
        version = pin or (newest_passed(store) if unpin else None)
        serving = Serving(version=version, pinned=bool(pin)) if version else due(store)
        if serving and serving != read_serving(store):
            moment = next_moment(entries_in(store.promotions, ".json"))
            write_document(store.promotions / f"{moment_name(moment)}.json", serving)
        return serving
