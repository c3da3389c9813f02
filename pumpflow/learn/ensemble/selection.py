"""Weighing members, and calibrating their sum, by how they score readings that they did not train on."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.inputs import fit_inputs
from pumpflow.learn.ensemble.members import Sample, fit_member, fit_view
from pumpflow.learn.ensemble.plans import Plan
from pumpflow.learn.ensemble.proof import lead
from pumpflow.learn.splitting import Folds, encode, make_folds, means
from pumpflow.settings.base import NORMAL
from pumpflow.settings.learning import Recipe

_POWER, _MOST_POWER, _GROUPS_A_POWER = 5, 20, 3
_FALSE_FAULTS = 0.03
"""The share of held-out healthy snapshots that may be given a fault's name."""
_MOST_MARGIN = np.log(50)
"""Odds of 50 to 1 are always enough, so that a faulty unit that was taken for healthy cannot silence a fault."""
_LEAST_WEIGHT = 0.03


def select(readings: Dataset, plans: tuple[Plan, ...], recipe: Recipe) -> tuple[Floats, float, float]:
    """The plans' weights, the factor that calibrates their weighted scores, and the lead that a fault needs."""
    folds, (classes, label) = make_folds(readings, 3), encode(readings.label)
    scores, rows = held_out_scores(readings, folds, plans, recipe)
    truth, groups = label[rows], len(np.unique(folds.group[rows]))
    # Many groups measure the errors well enough to trust smaller differences between them.
    power = np.clip(groups / _GROUPS_A_POWER, _POWER, _MOST_POWER) if readings.kind == "snapshot" else _POWER
    weights = weigh(scores, truth, plans, groups, power)
    combined = np.tensordot(weights, scores, 1)
    factor = sharpness(combined, truth, max(len(np.unique(readings.reading[rows])), groups))
    healthy, margin = readings.label[rows] == NORMAL, 0.0
    if healthy.any():
        leads = lead(factor * combined[healthy], classes.index(NORMAL))
        margin = float(np.quantile(leads, 1 - _FALSE_FAULTS))
    return weights, factor, float(min(margin, _MOST_MARGIN))


def held_out_scores(
    readings: Dataset, folds: Folds, plans: tuple[Plan, ...], recipe: Recipe
) -> tuple[Floats, Integers]:
    """Each plan's scores, (plans, rows, classes), of the rows that can be held out; and those rows."""
    classes, label = encode(readings.label)
    scores = np.full((len(plans), len(label), len(classes)), np.nan)
    for train, test in folds:
        if len(np.unique(label[train])) == len(classes):
            inputs = fit_inputs(readings.take(train), recipe)
            sample, x = Sample.of(readings.take(train), inputs), inputs(readings.values[test])
            for plan, found in zip(plans, scores, strict=True):
                found[test] = fit_member(fit_view(plan, sample, recipe), sample, recipe)(x)
    rows = np.flatnonzero(~np.isnan(scores[0, :, 0]))
    return scores[:, rows], rows


def weigh(scores: Floats, label: Integers, plans: tuple[Plan, ...], groups: int, power: float) -> Floats:
    """The members' weights, which sum to 1: each prior divided by a power of its balanced held-out error.

    Errors are smoothed by adding half a wrong group. With only a few groups, the weights then stay close to
    their priors. Weights fitted to the scores would favour members that do well only on near copies.
    """
    weights, least = np.array([(plan.prior, plan.least) for plan in plans], np.float64).T
    if len(label):
        wrong = (scores.argmax(axis=2) != label).T
        errors = means(wrong, np.unique(label, return_inverse=True)[1]).mean(axis=0)
        weights /= (errors + 0.5 / groups) ** power
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return least + (1 - least.sum()) * weights / weights.sum()


def sharpness(scores: Floats, label: Integers, readings: int) -> float:
    """The factor that turns held-out scores into log-likelihoods."""
    if not len(label):
        return 1.0
    targets = _targets(label, scores.shape[-1], readings)
    best = minimize_scalar(
        lambda log: -np.vdot(targets, log_softmax(np.exp(log) * scores, axis=1)),
        bounds=(-3, 6),
        options={"xatol": 1e-2},
    )
    return float(np.exp(best.x))


def _targets(label: Integers, classes: int, trials: int) -> Floats:
    """Target probabilities, with equal weight for each class. As in Platt's scaling, they stop short of 1."""
    doubt = 1 / (trials + 2)
    targets = np.where(np.eye(classes, dtype=bool), 1 - doubt, doubt / (classes - 1))[label]
    targets /= np.bincount(label)[label, None]
    return targets / targets.sum()
