"""How well a recipe does on readings that neither training nor selection saw."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from pumpflow.arrays import Floats, Integers, Texts
from pumpflow.learn.conditions import condition_columns
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.cleaning import wild
from pumpflow.learn.ensemble.training import fit_model, fit_projection, learnable
from pumpflow.learn.ensemble.verdicts import Verdicts
from pumpflow.learn.evaluation.comparisons import baseline_matches, fold_study, paper_matches, without_holes
from pumpflow.learn.evaluation.scoring import chance, interval, macro_f1
from pumpflow.learn.evaluation.studies import Study
from pumpflow.learn.splitting import BLOCKS, LEVELS, NOTHING, UNITS, Folds, encode, make_folds
from pumpflow.learn.threads import in_threads
from pumpflow.settings.base import NORMAL, UNKNOWN
from pumpflow.settings.learning import Recipe

BASELINE = "logistic regression on the standardised features"
_BINS = 10
_SCORED_ROWS = 50_000
_CANNOT_SHOW = (
    "It cannot show how the model does on another type of machine, or in conditions that no unit ran in.",
    "It cannot show how the model does on a unit that it has never seen, which is often much worse.",
    "Blocks of one recording are near copies, so it cannot show how the model does on another day or unit.",
    "The model is untested.",
)


@dataclass(frozen=True)
class Calibration:
    """Held-out readings in bins of confidence; empty bins are left out."""

    confidence: Floats
    """Each bin's mean."""
    accuracy: Floats
    """The share of each bin whose best match was right."""
    readings: Integers


@dataclass(frozen=True)
class Evaluation:
    """Figures are of the best match, over all folds' held-out readings. A figure that is undefined is None."""

    classes: tuple[str, ...]
    held_out: str | None
    """"units", "recordings" or "blocks of time": the weakest split that any class needed."""
    split: str
    """How it was held out, in a sentence."""
    cannot_show: str
    warnings: tuple[str, ...]
    features: tuple[str, ...]
    """The features or columns that the classifiers use."""
    chosen: tuple[str, ...]
    """What selection chose on all the readings: each member in words."""
    score: float | None = None
    """Macro-F1."""
    interval: tuple[float, float] | None = None
    """Where the score lies with 95 % probability, given how few independent groups were held out."""
    confusion: Integers = field(default_factory=lambda: np.zeros((0, 0), np.intp))
    """Counts of readings, by true class (rows) and best match (columns)."""
    recall: tuple[float | None, ...] = ()
    """For each class."""
    false_alarms: float | None = None
    """The share of healthy readings whose verdict was not "normal": a fault, or unknown."""
    withheld: float | None = None
    """The share of readings whose verdict was "unknown"."""
    calibration: Calibration | None = None
    paper_score: float | None = None
    baseline_score: float | None = None
    baseline: str = BASELINE
    study: Study | None = None
    """The papers' figures, from the first fold."""
    precision: tuple[float | None, ...] = ()
    """For each class, the share of its verdicts that were right. None if it was never the verdict."""
    chance: float | None = None
    """The score that guessing exceeds only one time in twenty. A useful model has `score > chance`."""
    false_faults: float | None = None
    """The share of healthy readings whose verdict named a fault."""


def evaluate(
    readings: Dataset, recipe: Recipe, *, from_baselines: bool = False, comparisons: bool = True
) -> Evaluation:
    """Cross-validate the whole of training. Without `comparisons`, only the recipe's own figures."""
    projections = fit_projection(readings, recipe) if comparisons else None
    readings = _sample(readings)
    classes = encode(readings.label)[0]
    folds = make_folds(readings)
    compared = comparisons and len(classes) > 1

    tried = in_threads(lambda fold: _try(readings, recipe, compared, *fold), list(folds))
    trials = [trial for trial in tried if trial]

    level = folds.level[folds.level < NOTHING].max() if trials else NOTHING
    evaluation = Evaluation(
        classes=classes,
        held_out=LEVELS[level] if trials else None,
        split=_split_in_words(folds, classes, len(trials)),
        cannot_show=_CANNOT_SHOW[level],
        warnings=_warnings(readings, recipe, folds, from_baselines),
        features=projections.used if projections else (),
        chosen=projections.chosen if projections and compared else (),
    )
    if not trials:
        return evaluation
    rows = np.concatenate([trial.first for trial in trials])
    truth = readings.label[rows]
    evaluation = _scored(
        evaluation, truth, Verdicts.joined([trial.verdicts for trial in trials]), folds.group[rows]
    )
    if evaluation.score is None or not compared:
        return evaluation
    return replace(
        evaluation,
        paper_score=macro_f1(truth, np.concatenate([trial.paper for trial in trials])),
        baseline_score=macro_f1(truth, np.concatenate([trial.baseline for trial in trials])),
        study=next(filter(None, (trial.study() for trial in trials)), None),
    )


class _Trial(NamedTuple):
    """One fold's answers on its held-out readings."""

    first: Integers
    """Each reading's first row."""
    verdicts: Verdicts
    paper: Texts
    baseline: Texts
    study: Callable[[], Study | None] = lambda: None


def _try(
    readings: Dataset, recipe: Recipe, compared: bool, train_rows: Integers, test_rows: Integers
) -> _Trial | None:
    train, test = readings.take(train_rows), readings.take(test_rows)
    is_condition = condition_columns(readings.names, recipe.conditions)
    if not learnable(train) or np.isnan(train.values[:, is_condition]).all(axis=0).any():
        return None
    model = fit_model(train, recipe, fit_projection(train, recipe))
    first, found = test_rows[test.starts()], model.diagnose(test, in_words=False)
    if not compared or len(model.classes) == 1:
        return _Trial(first, found, found.best_match, found.best_match)
    train, test = without_holes(train, test, recipe)
    papers = Recipe(recipe="paper", conditions=recipe.conditions)
    paper = found.best_match if recipe == papers else paper_matches(train, test, papers)
    return _Trial(
        first, found, paper, baseline_matches(train, test, recipe), partial(fold_study, train, test, papers)
    )


def _scored(evaluation: Evaluation, truth: Texts, found: Verdicts, group: Integers) -> Evaluation:
    healthy, right = truth == NORMAL, found.verdict == truth
    named = (found.verdict != NORMAL) & (found.verdict != UNKNOWN)
    evaluation = replace(
        evaluation,
        false_alarms=_share(~right[healthy]),
        withheld=float(np.mean(found.verdict == UNKNOWN)),
        false_faults=_share(named[healthy]),
        precision=tuple(_share(right[found.verdict == name]) for name in evaluation.classes),
    )
    if len(set(truth)) < 2:
        return evaluation
    classes = np.array(evaluation.classes, object)
    true, said = np.searchsorted(classes, truth), np.searchsorted(classes, found.best_match)
    matrix = confusion_matrix(true, said, labels=range(len(classes)))
    return replace(
        evaluation,
        score=macro_f1(truth, found.best_match),
        interval=interval(true, said, group, matrix),
        chance=chance(true, group),
        confusion=matrix,
        recall=tuple(float(row[c] / row.sum()) if row.any() else None for c, row in enumerate(matrix)),
        calibration=_calibration(np.nan_to_num(found.confidence), true == said),
    )


def _share(flags: NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _sample(readings: Dataset) -> Dataset:
    """Enough rows to score on. Classes keep their shares, on which F1 depends, but a rare one keeps 200."""
    if len(readings.label) <= _SCORED_ROWS:
        return readings
    label = encode(readings.label)[1]
    kept = np.maximum(_SCORED_ROWS / len(label), 200 / np.bincount(label))[label]
    return readings.take(np.random.default_rng(0).random(len(label)) < kept)


def _calibration(confidence: Floats, right: NDArray[np.bool_]) -> Calibration:
    accuracy, mean = calibration_curve(right, confidence, pos_label=True, n_bins=_BINS)
    counts = np.bincount(np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], confidence))
    return Calibration(mean, accuracy, counts[counts > 0])


def _split_in_words(folds: Folds, classes: tuple[str, ...], count: int) -> str:
    if not count:
        return "There is too little data to hold any out."
    parts = []
    for level in sorted(set(folds.level) - {NOTHING}):
        parts.append(LEVELS[level] if level == BLOCKS else f"whole {LEVELS[level]}")
        if len(classes) > 1 and (folds.level != level).any():
            parts[-1] += f" for {', '.join(compress(classes, folds.level == level))}"
    return f"Held out in {count} fold{'s' * (count > 1)}: {'; '.join(parts)}."


def _warnings(readings: Dataset, recipe: Recipe, folds: Folds, from_baselines: bool) -> tuple[str, ...]:
    classes, found = encode(readings.label)[0], []
    if from_baselines:
        found.append(
            f'Nothing is labelled "{NORMAL}", so the first readings of each unit are taken to be healthy.'
        )
    if classes == (NORMAL,):
        found.append("No fault is labelled: a reading outside the healthy range is unknown, not diagnosed.")
    elif NORMAL not in classes:
        found.append(f'Nothing is labelled "{NORMAL}", so there is no health index and no healthy verdict.')
    if len(classes) > 1:
        if names := ", ".join(compress(classes, folds.level != UNITS)):
            found.append(f"Seen on one unit only, so the model may know the unit, not its state: {names}.")
        if names := ", ".join(compress(classes, folds.level == NOTHING)):
            found.append(f"Not scored, having a single window or snapshot: {names}.")
    if len(glitches := np.flatnonzero(wild(readings, recipe))):
        first = readings.take(glitches[:1])
        found.append(
            f"Not learnt from, having a value far beyond the rest of their class: {len(glitches)} of "
            f"{len(readings.row)} snapshots, such as {first.unit[0]}/{first.file[0]}, row {first.row[0]}."
        )
    unchanged = np.fmax.reduce(readings.values) == np.fmin.reduce(readings.values)
    constant = ", ".join(compress(readings.names, unchanged))
    if constant and readings.kind == "snapshot":
        found.append(f"Never changed, so of no use in telling classes apart: {constant}.")
    return tuple(found)
