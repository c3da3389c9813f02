"""How well a recipe does on readings that neither training nor selection saw."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from pumpflow.learn.studies import Study, study
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pumpflow.errors import PumpflowError
from pumpflow.learn.inputs import fit_inputs
from pumpflow.learn.kernels import Floats
from pumpflow.learn.members import fit_member, fit_view, plans
from pumpflow.learn.model import Texts
from pumpflow.learn.readings import Readings
from pumpflow.learn.splitting import BLOCKS, LEVELS, NOTHING, UNITS, Folds, Integers, encode, make_folds, thin
from pumpflow.learn.training import MOST_ROWS, fit_model, fit_projection
from pumpflow.settings.base import NORMAL, UNKNOWN
from pumpflow.settings.learning import Recipe

BASELINE = "logistic regression on the standardised features"
_SCORED_ROWS = 50_000
_PAPER_ROWS = 1000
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
    """Figures are of the best match, over all folds' held-out readings. One that cannot be had is None."""

    classes: tuple[str, ...]
    held_out: str | None
    """"units", "recordings" or "blocks of time": the least telling that any class needed."""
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
    """Readings, by true class (rows) and best match (columns)."""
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


def macro_f1(truth: ArrayLike, said: ArrayLike) -> float:
    """The mean F1 of every label that is either true or said."""
    labels, codes = encode(np.concatenate([np.asarray(truth, object), np.asarray(said, object)]))
    true, matched = codes.reshape(2, -1)
    return float(_macro_f1(_confusion(true, matched, len(labels))))


def evaluate(
    readings: Readings, recipe: Recipe, *, from_baselines: bool = False, comparisons: bool = True
) -> Evaluation:
    """Cross-validate the whole of training. Without `comparisons`, only the recipe's own figures."""
    projections = fit_projection(readings, recipe) if comparisons else None
    readings = _sample(readings)
    classes, folds = encode(readings.label)[0], make_folds(readings)

    first, verdicts, others, studied = [], [], [], None
    for train_rows, test_rows in folds:
        train, test = thin(readings.take(train_rows), MOST_ROWS), readings.take(test_rows)
        try:
            model = fit_model(train, recipe, fit_projection(train, recipe))
        except PumpflowError:
            continue  # too little is left to train on
        first.append(test_rows[test.starts()])
        verdicts.append(model.diagnose(test, in_words=False))
        if comparisons and len(classes) > 1:
            others.append((_paper(train, test, recipe), _baseline(train, test, recipe)))
            studied = studied or _study(train, test, recipe)

    level = folds.level[folds.level < NOTHING].max() if first else NOTHING
    described = Evaluation(
        classes=classes,
        held_out=LEVELS[level] if first else None,
        split=_split_in_words(folds, classes, len(first)),
        cannot_show=_CANNOT_SHOW[level],
        warnings=_warnings(folds, classes, from_baselines),
        features=projections.used if projections else (),
        chosen=projections.chosen if projections and len(classes) > 1 else (),
    )
    if not first:
        return described
    rows = np.concatenate(first)
    truth = readings.label[rows]
    verdict, said, confidence = (
        np.concatenate([getattr(part, name) for part in verdicts])
        for name in ("verdict", "best_match", "confidence")
    )
    healthy = truth == NORMAL
    described = replace(
        described,
        false_alarms=float(np.mean(verdict[healthy] != NORMAL)) if healthy.any() else None,
        withheld=float(np.mean(verdict == UNKNOWN)),
    )
    if len(set(truth)) < 2:
        return described
    true, matched = encode(np.concatenate([truth, said, np.array(classes, object)]))[1][
        : 2 * len(rows)
    ].reshape(2, -1)
    confusion = _confusion(true, matched, len(classes))
    paper, baseline = [macro_f1(truth, np.concatenate(part)) for part in zip(*others, strict=True)] or (
        None,
        None,
    )
    return replace(
        described,
        score=float(_macro_f1(confusion)),
        interval=_interval(true, matched, folds.group[rows], confusion),
        confusion=confusion,
        recall=tuple(float(row[c] / row.sum()) if row.any() else None for c, row in enumerate(confusion)),
        calibration=_calibration(confidence, true == matched),
        paper_score=paper,
        baseline_score=baseline,
        study=studied,
    )


def _sample(readings: Readings) -> Readings:
    """Enough rows to score on. Classes keep their shares, on which F1 depends, but a rare one keeps 200."""
    if len(readings.label) <= _SCORED_ROWS:
        return readings
    label = encode(readings.label)[1]
    chance = np.maximum(_SCORED_ROWS / len(label), 200 / np.bincount(label))[label]
    return readings.take(np.random.default_rng(0).random(len(label)) < chance)


def _paper(train: Readings, test: Readings, recipe: Recipe) -> Texts:
    recipe = recipe if recipe.recipe == "paper" else Recipe(recipe="paper")
    train = thin(train, _PAPER_ROWS)
    classes, label = encode(train.label)
    if len(classes) == 1:
        return np.repeat(train.label[:1], len(test.starts()))
    inputs = fit_inputs(train, recipe.conditions)
    x, (plan,) = inputs(train.values), plans(train.kind, recipe)
    member = fit_member(fit_view(plan, inputs.names, x, label, recipe), x, label, recipe)
    return np.array(classes, object)[test.pool(member(inputs(test.values))).argmax(axis=1)]


def _baseline(train: Readings, test: Readings, recipe: Recipe) -> Texts:
    train = thin(train, 2 * _PAPER_ROWS)
    if len(set(train.label)) == 1:
        return np.repeat(train.label[:1], len(test.starts()))
    inputs = fit_inputs(train, recipe.conditions)
    plain = make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000, tol=1e-3)
    )
    plain.fit(inputs(train.values), train.label)
    return plain.classes_[test.pool(plain.predict_proba(inputs(test.values))).argmax(axis=1)]


def _study(train: Readings, test: Readings, recipe: Recipe) -> Study | None:
    """On the papers' own features: the energy shares, or the sensors."""
    train, test = thin(train, _PAPER_ROWS), thin(test, _PAPER_ROWS)
    if len(set(train.label)) == 1:
        return None
    inputs = fit_inputs(train, recipe.conditions)
    (plan,) = plans(train.kind, Recipe(recipe="paper"))
    columns = np.flatnonzero(plan.weights(inputs.names))
    return study(inputs(train.values)[:, columns], train.label, inputs(test.values)[:, columns], test.label)


def _confusion(true: Integers, said: Integers, classes: int, weights: Floats | None = None) -> Integers:
    return np.bincount(true * classes + said, weights, classes**2).reshape(classes, classes)


def _macro_f1(confusion: Floats | Integers) -> np.floating:
    sizes = confusion.sum(axis=0) + confusion.sum(axis=1)
    return np.mean(2 * confusion.diagonal()[sizes > 0] / sizes[sizes > 0])


def _interval(true: Integers, said: Integers, group: Integers, confusion: Integers) -> tuple[float, float]:
    """A Bayesian bootstrap of the held-out groups.

    Half a group of errors is shared among the classes, so that a few groups, all right, do not give 1 to 1.
    """
    classes, rng = len(confusion), np.random.default_rng(0)
    cells, counts = np.unique(np.stack([group, true, said]), axis=1, return_counts=True)
    member = np.unique(cells[0], return_inverse=True)[1]
    groups_a_class = np.bincount(np.unique(cells[:2], axis=1)[1], minlength=classes)
    errors = (
        (1 - np.eye(classes))
        / (classes - 1)
        * (confusion.sum(axis=1) / np.maximum(groups_a_class, 1))[:, None]
    )
    scores = [
        _macro_f1(
            _confusion(cells[1], cells[2], classes, counts * rng.exponential(size=member.max() + 1)[member])
            + errors * rng.gamma(0.5 / classes, size=(classes, 1))
        )
        for _ in range(400)
    ]
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(min(low, _macro_f1(confusion))), float(max(high, _macro_f1(confusion)))


def _calibration(confidence: Floats, right: Integers) -> Calibration:
    bins = np.unique(np.minimum(confidence * 10, 9).astype(int), return_inverse=True)[1]
    counts = np.bincount(bins)
    return Calibration(np.bincount(bins, confidence) / counts, np.bincount(bins, right) / counts, counts)


def _split_in_words(folds: Folds, classes: tuple[str, ...], count: int) -> str:
    if not count:
        return "There is too little data to hold any out."
    levels = [level for level in np.unique(folds.level).tolist() if level < NOTHING]
    parts = [
        "whole " * (level != BLOCKS)
        + LEVELS[level]
        + f" for {', '.join(np.array(classes)[folds.level == level])}" * (len(set(folds.level)) > 1)
        for level in levels
    ]
    return f"Held out in {count} folds: {'; '.join(parts)}."


def _warnings(folds: Folds, classes: tuple[str, ...], from_baselines: bool) -> tuple[str, ...]:
    found = []
    if from_baselines:
        found.append("Nothing is labelled, so each unit's first readings are taken to be healthy.")
    if classes == (NORMAL,):
        found.append("No fault is labelled: a unit that departs from its baseline is unknown, not diagnosed.")
    elif NORMAL not in classes:
        found.append(f"Nothing is labelled {NORMAL!r}, so there is no health index and no healthy verdict.")
    for name, level in zip(classes, folds.level, strict=True):
        if level == NOTHING:
            found.append(f"{name!r} has a single window or snapshot, so it is not scored.")
        elif level != UNITS and len(classes) > 1:
            found.append(
                f"{name!r} was seen on one unit only: the model may know that unit, not the condition."
            )
    return tuple(found)
