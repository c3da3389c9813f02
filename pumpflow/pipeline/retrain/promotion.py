"""Whether a new model may replace the serving one, and which verdicts that would change."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pumpflow.errors import PumpflowError
from pumpflow.health.history import History
from pumpflow.health.judge import Level
from pumpflow.health.promotion import Shift, disruptive, unfit
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.training import fit_model, fit_projection
from pumpflow.learn.evaluation.scoring import macro_f1
from pumpflow.learn.evaluation.validation import Evaluation, evaluate
from pumpflow.learn.splitting import hold_out
from pumpflow.pipeline.classifier import Classifier
from pumpflow.pipeline.diagnose.baselines import alone
from pumpflow.pipeline.diagnose.judging import Judging
from pumpflow.pipeline.retrain.training_set import choose, fetch
from pumpflow.pipeline.survey import Survey
from pumpflow.settings.base import NORMAL, UNKNOWN
from pumpflow.settings.learning import Recipe
from pumpflow.settings.spec import Spec
from pumpflow.store import models
from pumpflow.store.files import read_table
from pumpflow.store.journal import irreplaceable
from pumpflow.store.models import Card, Decision, TrainingSet
from pumpflow.store.training import CHANGES

Outcome = tuple[bool, str]
"""Whether the new model passes, and the reason in words."""


class Labelled(NamedTuple):
    """Today's labelled data, with the features of one spec."""

    index: pd.DataFrame
    rows: Dataset


def decide(
    survey: Survey, new: TrainingSet, candidate: Classifier, ours: Labelled, evaluation: Evaluation
) -> tuple[Decision, pa.Table]:
    """The decision on a new model, and the readings whose verdicts it would change, the latest first."""
    serving = survey.serving
    replaces_labelled = bool(serving and serving.training_set.has_labels)
    shifts, changes = _tried_on_the_fleet(survey, new, candidate, recall_of(evaluation))
    if not new.has_labels:
        passed = not replaces_labelled
        reason = (
            "nothing is labelled yet"
            if passed or not serving
            else f"it has no labels to learn from, and {serving.version} had"
        )
    elif reason := unfit(new.readings, evaluation.score, evaluation.chance):
        passed = False
    else:
        passed, reason = True, "it is the fleet's first model that has learnt from labels"
        if serving and replaces_labelled:
            passed, reason = _compare(survey, serving, new, ours, evaluation.score)
        if passed and (objection := disruptive(shifts, replaces_labelled)):
            passed, reason = False, objection
    against = serving.version if serving else None
    return Decision(passed=passed, reason=reason, against=against, changed_verdicts=len(changes)), changes


def recall_of(evaluation: Evaluation) -> dict[str, float | None]:
    return dict.fromkeys(evaluation.classes) | dict(zip(evaluation.classes, evaluation.recall, strict=False))


def _compare(survey: Survey, serving: Card, new: TrainingSet, ours: Labelled, score: float | None) -> Outcome:
    name, old = serving.version, serving.training_set
    with irreplaceable():
        learnt = read_table(survey.store.models / name / models.TRAINED_ON).to_pandas()
    corrected = _among(ours.index, learnt, ["identity"]) & ~_among(ours.index, learnt, ["identity", "label"])
    if not corrected.any() and (lost := sorted(old.readings.keys() - new.readings.keys())):
        return False, f"it has no reading labelled {' or '.join(map(repr, lost))}, which {name} knows"
    theirs = ours if old.spec == new.spec else _labelled(survey, old.spec)
    if theirs is None or not serving.can_judge:
        return _outcome(
            score or 0, serving.score or 0, f"{name} in its day, whose features can no longer be had"
        )

    outcomes = []
    if corrected.any():
        why = "labels were corrected"  # so the serving model is known to have learnt wrong ones
    elif new.readings.keys() - old.readings.keys():
        why = "there is a new class"
    else:
        why = "no labelled data is new to both"
        unseen = ~_among(theirs.index, learnt, ["identity"])
        outcomes += _on_fresh_data(Classifier.load(survey.store, serving), new.recipe, ours, theirs, unseen)
    # New data is mostly healthy and cannot show that a fault is missed, so a new recipe faces the folds as well.
    if (old.spec, old.recipe) != (new.spec, new.recipe):
        outcomes += _on_same_folds(serving, theirs.rows, score)
    elif not outcomes:
        return True, f"{why}, and its recipe is that of {name}"
    reasons = "; ".join(reason for _, reason in outcomes)
    return all(passed for passed, _ in outcomes), reasons or f"the labels allow no comparison with {name}"


def _labelled(survey: Survey, spec: Spec) -> Labelled | None:
    index = choose(survey, spec).readings
    parts = list(fetch(survey, spec, index))
    return Labelled(index, Dataset.join(parts)) if parts else None


def _among(readings: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> np.ndarray:
    found = readings[columns].merge(others[columns].drop_duplicates(), how="left", indicator=True)
    return (found["_merge"] == "both").to_numpy()


def _on_fresh_data(
    serving: Classifier, recipe: Recipe, ours: Labelled, theirs: Labelled, unseen: np.ndarray
) -> list[Outcome]:
    """The new model has seen all labelled data, so a twin that is trained without the test stands in for it."""
    fresh = _among(ours.index, theirs.index[unseen], ["identity"])[ours.rows.reading]
    test = hold_out(ours.rows, fresh) if fresh.any() else fresh
    if not test.any() or test.all():
        return []
    train, our_test = ours.rows.take(~test), ours.rows.take(test)
    tested = ours.index.iloc[np.unique(our_test.reading)]
    their_test = theirs.rows.take(_among(theirs.index, tested, ["identity"])[theirs.rows.reading])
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


def _on_same_folds(serving: Card, rows: Dataset, score: float | None) -> list[Outcome]:
    with suppress(PumpflowError):
        theirs = evaluate(rows, serving.training_set.recipe, comparisons=False).score
        if score is not None and theirs is not None:
            return [_outcome(score, theirs, f"the settings of {serving.version} on the same folds")]
    return []


def _outcome(ours: float, theirs: float, where: str) -> Outcome:
    return bool(ours >= theirs - 1e-9), f"macro-F1 {ours:.3f} against {theirs:.3f} for {where}"


def _tried_on_the_fleet(
    survey: Survey, new: TrainingSet, candidate: Classifier, recall: dict[str, float | None]
) -> tuple[list[Shift], pa.Table]:
    """Judge every unit with the serving model and with the new one. A fleet that was never judged is left out."""
    judging, shifts, changes = Judging(survey), [], [CHANGES.empty_table()]
    for name, unit in (
        survey.ingested.items()
        if new.has_labels and (survey.serving or survey.store.statements.exists())
        else ()
    ):
        with alone(unit, {}):
            (readings, *_), watched = judging.gather(unit)
            served = judging.serving_opinions(unit, readings)
            tried = judging.ask(candidate, unit, readings, served, np.zeros(len(readings), bool))
            before = judging.history(name, readings, watched, served, judging.recall)
            after = judging.history(name, readings, watched, tried, recall)
            shifts += [_shift(name, before, after)] if len(readings) else []
            rows = np.flatnonzero(before.verdict != after.verdict)
            columns = [[name] * len(rows), readings.file[rows], readings.row[rows], readings.time[rows]]
            changes.append(pa.table([*columns, before.verdict[rows], after.verdict[rows]], schema=CHANGES))
    order = [("time", "descending"), *((name, "ascending") for name in ("unit", "file", "row"))]
    return shifts, pa.concat_tables(changes).sort_by(order)


def _shift(unit: str, before: History, after: History) -> Shift:
    labels = before.readings.label
    latest = next(filter(None, labels[::-1]), "")
    label = labels[-1] or ("" if latest == NORMAL else latest)
    named = any(
        each.witness == "model" and each.fault not in (None, UNKNOWN) for each in after.judged.symptoms[-1]
    )
    return Shift(unit, Level(before.judged.level[-1]), Level(after.judged.level[-1]), label, named)
