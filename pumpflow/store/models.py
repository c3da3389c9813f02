"""A fleet's model versions, and which of them serves. A version never changes once its card is written."""

from datetime import datetime
from pathlib import Path

from pumpflow.errors import PumpflowError
from pumpflow.settings.learning import Recipe
from pumpflow.settings.spec import Spec
from pumpflow.store.files import Record, names_in, read_record, write_record
from pumpflow.store.fleet import FleetStore

CARD = "card.json"
MODEL = "model.npz"
EVALUATION = "evaluation.npz"
TRAINED_ON = "trained_on.parquet"
CHANGES = "changes.parquet"


class TrainingSet(Record):
    """What a model learns from."""

    fingerprint: str
    """A digest of the labelled readings, the settings and the algorithms' versions."""
    spec: Spec
    recipe: Recipe
    from_baselines: bool
    """Whether the fleet has no labels, so that each unit's first readings stand for `normal`."""
    readings: dict[str, int]
    """The number of readings of each label."""
    units: int
    left_out: dict[str, str]
    """The units that were missing, broken or not up to date, each with its reason."""
    problems: tuple[str, ...]
    """What is wrong with the labels."""
    labels: str
    """The stamp of labels.csv."""
    inputs: str
    """A digest of all that it was gathered from: while that holds, it need not be gathered again."""


class Decision(Record):
    """How a model compared with the one that was serving when it was made."""

    passed: bool
    reason: str
    against: str | None = None
    changed_verdicts: int = 0


class Card(Record):
    version: str
    created: datetime
    training_set: TrainingSet
    libraries: dict[str, str]
    score: float | None
    """Macro-F1 on held-out data."""
    decision: Decision

    @property
    def spec(self) -> Spec:
        return self.training_set.spec

    @property
    def fingerprint(self) -> str:
        return self.training_set.fingerprint


class Serving(Record):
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
        read_record(store.models / version / CARD, Card, precious=True)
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
    serving = read_record(store.serving, Serving, precious=True)
    return serving if serving and (store.models / serving.version / CARD).exists() else None


def serving_card(store: FleetStore) -> Card | None:
    serving = read_serving(store)
    return read_card(store, serving.version) if serving else None


def newest_passed(store: FleetStore, before: str | None = None) -> str | None:
    """The newest version that passed its comparison; with `before`, the newest one older than that."""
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
        if pin and not read_card(store, pin).spec.computable:
            raise PumpflowError(f"{pin} needs features that this release of pumpflow no longer makes")
        version = pin or (newest_passed(store) if unpin else None)
        serving = Serving(version=version, pinned=bool(pin)) if version else due(store)
        if serving and serving != read_serving(store):
            write_record(store.serving, serving)
        return serving
