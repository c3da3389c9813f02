"""Weighing members, and calibrating their sum, by how they score readings that they did not train on."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from pumpflow.learn.inputs import fit_inputs
from pumpflow.learn.kernels import Floats
from pumpflow.learn.members import Plan, fit_member, fit_view
from pumpflow.learn.readings import Readings
from pumpflow.learn.splitting import Folds, Integers, encode
from pumpflow.settings.learning import Recipe

_PULL = 1.0


def held_out_scores(
    readings: Readings, folds: Folds, plans: tuple[Plan, ...], recipe: Recipe
) -> tuple[Floats, Integers]:
    """Each plan's scores, (plans, rows, classes), of the rows that can be held out; and those rows."""
    classes, label = encode(readings.label)
    scores = np.full((len(plans), len(label), len(classes)), np.nan)
    for train, test in folds:
        if len(np.unique(label[train])) == len(classes):
            inputs = fit_inputs(readings.take(train), recipe.conditions)
            x = inputs(readings.values)
            for plan, found in zip(plans, scores, strict=True):
                view = fit_view(plan, inputs.names, x[train], label[train], recipe)
                found[test] = fit_member(view, x[train], label[train], recipe)(x[test])
    rows = np.flatnonzero(~np.isnan(scores[0, :, 0]))
    return scores[:, rows], rows


def weigh(scores: Floats, label: Integers, priors: Floats, groups: int) -> Floats:
    """The members' weights, which sum to 1. The fewer the independent `groups`, the nearer to `priors`."""
    if len(priors) == 1 or not len(label):
        return priors / priors.sum()
    targets = _targets(label, scores.shape[-1], groups)
    start = np.log(priors / priors.sum())

    def cost(logs: Floats) -> tuple[float, Floats]:
        weights, drift = np.exp(logs), logs - start - np.mean(logs - start)
        chances = log_softmax(np.tensordot(weights, scores, 1), axis=1)
        slope = np.tensordot(scores, np.exp(chances) * targets.sum(axis=1, keepdims=True) - targets, 2)
        return (
            -groups * np.vdot(targets, chances) + _PULL * drift @ drift / 2,
            groups * slope * weights + _PULL * drift,
        )

    weights = np.exp(minimize(cost, start + 1, jac=True, method="L-BFGS-B", bounds=[(-8, 6)] * len(start)).x)
    return weights / weights.sum()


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
    """Each class weighs alike. As in Platt's scaling, a few trials, all right, do not prove certainty."""
    doubt = 1 / (trials + 2)
    targets = np.where(np.eye(classes, dtype=bool), 1 - doubt, doubt / (classes - 1))[label]
    targets /= np.bincount(label)[label, None]
    return targets / targets.sum()
