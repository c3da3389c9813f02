"""Whether a new model may replace the serving one, and which verdicts that would change."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pumpflow.diagnoser import Diagnoser
from pumpflow.errors import PumpflowError
from pumpflow.learn.evaluation import evaluate, macro_f1
from pumpflow.learn.readings import Readings
from pumpflow.learn.splitting import hold_out
from pumpflow.learn.training import fit_model, fit_projection
from pumpflow.pipeline.diagnosis import unit_diagnoses
from pumpflow.pipeline.labelling import KEY, choose, fetch
from pumpflow.pipeline.listing import list_top
from pumpflow.store import models
from pumpflow.store.files import read_table
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import Card, TrainingSet
from pumpflow.store.training import CHANGES

PLACE = ["unit", "file", "row"]


def compare(
    store: FleetStore, new: TrainingSet, index: pd.DataFrame, readings: Readings, score: float | None
) -> tuple[bool, str]:
    """Whether the new model is no worse than the serving one, and the reason in words."""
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
        their_index = (
            index if old.spec == new.spec else choose(store, old.spec, list_top(store.fleet)).readings
        )
        theirs = readings if old.spec == new.spec else fetch(store, old.spec, their_index)
    except PumpflowError:
        return True, f"the labelled recordings cannot be read with the settings of {name}"

    trained_on = read_table(store.models / name / models.TRAINED_ON).to_pandas()
    # By place as well as by hash, because a log that grows has a new hash and the same first rows.
    seen = _among(index, trained_on, KEY) | _among(index, trained_on, PLACE)
    unchanged = _among(index, trained_on, [*KEY, "label"]) | _among(index, trained_on, [*PLACE, "label"])
    if (seen & ~unchanged).any():
        why = "labels were corrected"  # so the serving model is known to have learnt wrong ones
    elif new.readings.keys() - old.readings.keys():
        why = "there is a new class"
    else:
        fresh = ~seen & _among(index, their_index, KEY)
        test = hold_out(readings, fresh[readings.reading]) if fresh.any() else np.zeros(0, bool)
        if test.any() and not test.all():
            their_test = _among(their_index, index.iloc[np.unique(readings.reading[test])], KEY)[
                theirs.reading
            ]
            return _on_fresh_data(store, serving, new, readings, test, theirs.take(their_test))
        why = "no labelled data is new to both"
    if (old.spec, old.recipe) == (new.spec, new.recipe):
        return True, f"{why}, and its recipe is that of {name}"
    try:
        their_score = evaluate(theirs, old.recipe, comparisons=False).score
    except PumpflowError:
        their_score = None
    if score is None or their_score is None:
        return True, f"{why}, and the labels allow no comparison of its recipe with that of {name}"
    return _outcome(score, their_score, f"for the recipe of {name} on the same folds ({why})")


def _among(readings: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> np.ndarray:
    found = readings[columns].merge(others[columns].drop_duplicates(), how="left", indicator=True)
    return (found["_merge"] == "both").to_numpy()


def _on_fresh_data(
    store: FleetStore,
    serving: Card,
    new: TrainingSet,
    readings: Readings,
    test: np.ndarray,
    their_test: Readings,
) -> tuple[bool, str]:
    """The new model has seen all labelled data, so a twin that is trained without the test stands in for it."""
    train, our_test = readings.take(~test), readings.take(test)
    twin = fit_model(train, new.recipe, fit_projection(train, new.recipe))
    scores = []
    for model, rows in ((twin, our_test), (Diagnoser.load(store, serving.version).model, their_test)):
        truth = rows.label[np.unique(rows.reading, return_index=True)[1]]
        scores.append(macro_f1(truth, model.diagnose(rows).best_match))
    return _outcome(
        scores[0], scores[1], f"for {serving.version} on {len(truth)} readings that neither trained on"
    )


def _outcome(ours: float, theirs: float, where: str) -> tuple[bool, str]:
    return bool(ours >= theirs - 1e-9), f"macro-F1 {ours:.3f} against {theirs:.3f} {where}"


def changed_verdicts(store: FleetStore, candidate: Diagnoser) -> pa.Table:
    """The fleet's readings on which the candidate and the serving model disagree, the latest first."""
    parts = [CHANGES.empty_table()]
    card = models.serving_card(store)
    if card and card.spec.computable:
        serving = Diagnoser.load(store, card.version)
        for unit in store.units(candidate.spec):
            before = unit_diagnoses(store, store.unit(unit.name, serving.spec), serving).select(
                [*KEY, "verdict"]
            )
            after = unit_diagnoses(store, unit, candidate).select([*PLACE, "time", "recording", "verdict"])
            both = after.rename_columns({"verdict": "after"}).join(
                before.rename_columns({"verdict": "before"}), KEY
            )
            parts.append(both.filter(pc.field("before") != pc.field("after")).select(CHANGES.names))
    return pa.concat_tables(parts).sort_by([("time", "descending"), *((name, "ascending") for name in PLACE)])
