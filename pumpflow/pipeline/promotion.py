"""Whether a new model may replace the serving one, and which verdicts that would change."""

import io
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pumpflow.diagnoser import Diagnoser
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.training import fit_model, fit_projection
from pumpflow.learn.evaluation.validation import evaluate, macro_f1
from pumpflow.learn.splitting import hold_out
from pumpflow.pipeline.diagnosis import stored_diagnoses, unit_diagnoses
from pumpflow.pipeline.labelling import KEY, choose, fetch
from pumpflow.pipeline.listing import list_top
from pumpflow.settings.learning import Recipe
from pumpflow.settings.spec import Spec
from pumpflow.store import models
from pumpflow.store.files import read_table
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import Card, TrainingSet
from pumpflow.store.training import CHANGES, read_readings, write_readings

Outcome = tuple[bool, str]
"""Whether the new model is no worse than the serving one, and the reason in words."""


class Labelled(NamedTuple):
    """Today's labelled data, with the features of one spec."""

    index: pd.DataFrame
    readings: Dataset


def decide(store: FleetStore, new: TrainingSet, ours: Labelled, score: float | None) -> Outcome:
    """`score` is that of the new recipe, cross-validated on `ours`."""
    serving = models.serving_card(store)
    if serving is None:
        return True, "it is the fleet's first model"
    name, old = serving.version, serving.training_set
    if not old.spec.computable:
        return True, f"{name} needs features that this release no longer makes"
    if old.from_baselines:
        return True, f"{name} had no labels to learn from"
    if new.from_baselines:
        return False, f"it has no labels to learn from, and {name} had"
    try:
        theirs = ours if old.spec == new.spec else _labelled(store, old.spec)
    except PumpflowError:
        return True, f"the labelled recordings cannot be read with the settings of {name}"

    learnt = read_table(store.models / name / models.TRAINED_ON).to_pandas()
    seen = _among(theirs.index, learnt, ["identity"])
    outcomes = []
    if (seen & ~_among(theirs.index, learnt, ["identity", "label"])).any():
        why = "labels were corrected"  # so the serving model is known to have learnt wrong ones
    elif lost := sorted(old.readings.keys() - new.readings.keys()):
        return False, f"it has no reading labelled {' or '.join(map(repr, lost))}, which {name} knows"
    elif new.readings.keys() - old.readings.keys():
        why = "there is a new class"
    else:
        why = "no labelled data is new to both"
        outcomes += _on_fresh_data(Diagnoser.load(store, name), new.recipe, ours, theirs, ~seen)
    # New data is mostly healthy and cannot show that a fault is missed, so a new recipe faces the folds as well.
    if (old.spec, old.recipe) != (new.spec, new.recipe):
        outcomes += _on_same_folds(serving, theirs.readings, score)
    elif not outcomes:
        return True, f"{why}, and its recipe is that of {name}"
    reasons = "; ".join(reason for _, reason in outcomes)
    return all(passed for passed, _ in outcomes), reasons or f"the labels allow no comparison with {name}"


def _labelled(store: FleetStore, spec: Spec) -> Labelled:
    index = choose(store, spec, list_top(store.fleet)).readings
    buffer = io.BytesIO()
    write_readings(buffer, spec, fetch(store, spec, index))
    return Labelled(index, read_readings(pq.ParquetFile(buffer), spec))


def _among(readings: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> np.ndarray:
    found = readings[columns].merge(others[columns].drop_duplicates(), how="left", indicator=True)
    return (found["_merge"] == "both").to_numpy()


def _on_fresh_data(
    serving: Diagnoser, recipe: Recipe, ours: Labelled, theirs: Labelled, unseen: np.ndarray
) -> list[Outcome]:
    """The new model has seen all labelled data, so a twin that is trained without the test stands in for it."""
    fresh = _among(ours.index, theirs.index[unseen], KEY)[ours.readings.reading]
    test = hold_out(ours.readings, fresh) if fresh.any() else fresh
    if not test.any() or test.all():
        return []
    train, our_test = ours.readings.take(~test), ours.readings.take(test)
    tested = ours.index.iloc[np.unique(our_test.reading)]
    their_test = theirs.readings.take(_among(theirs.index, tested, KEY)[theirs.readings.reading])
    twin = fit_model(train, recipe, fit_projection(train, recipe))
    our_score, their_score = (
        macro_f1(rows.label[rows.starts()], model.diagnose(rows, in_words=False).best_match)
        for model, rows in ((twin, our_test), (serving.model, their_test))
    )
    return [
        _outcome(
            our_score, their_score, f"{serving.version} on {len(tested)} readings that neither trained on"
        )
    ]


def _on_same_folds(serving: Card, readings: Dataset, score: float | None) -> list[Outcome]:
    with suppress(PumpflowError):
        theirs = evaluate(readings, serving.training_set.recipe, comparisons=False).score
        if score is not None and theirs is not None:
            return [_outcome(score, theirs, f"the settings of {serving.version} on the same folds")]
    return []


def _outcome(ours: float, theirs: float, where: str) -> Outcome:
    return bool(ours >= theirs - 1e-9), f"macro-F1 {ours:.3f} against {theirs:.3f} for {where}"


def changed_verdicts(store: FleetStore, candidate: Diagnoser) -> pa.Table:
    """The fleet's readings on which the candidate and the serving model disagree, the latest first."""
    parts = [CHANGES.empty_table()]
    card = models.serving_card(store)
    if card and card.spec.computable:
        serving = Diagnoser.load(store, card.version)
        for unit in store.units(candidate.spec):
            stored = stored_diagnoses(store, unit.name, card)
            before = unit_diagnoses(store.unit(unit.name, card.spec), serving, stored).select(
                [*KEY, "verdict"]
            )
            after = unit_diagnoses(unit, candidate).select(["unit", "file", "time", *KEY, "verdict"])
            both = after.rename_columns({"verdict": "after"}).join(
                before.rename_columns({"verdict": "before"}), KEY
            )
            parts.append(both.filter(pc.field("before") != pc.field("after")).select(CHANGES.names))
    return pa.concat_tables(parts).sort_by(
        [("time", "descending"), *((name, "ascending") for name in ("unit", "file", "row"))]
    )
