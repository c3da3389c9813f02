"""How a member of a model is fitted: scaling, then KPCA, then a classifier."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.gaussians import fit_gaussians
from pumpflow.learn.ensemble.inputs import Inputs
from pumpflow.learn.ensemble.metric import fit_metric, spread_of
from pumpflow.learn.ensemble.plans import Plan
from pumpflow.learn.ensemble.views import Member, View
from pumpflow.learn.estimators.fitted import Gaussians, Machines, Projection, Prototypes
from pumpflow.learn.estimators.kernels import Kernel
from pumpflow.learn.estimators.kpca import KPCA
from pumpflow.learn.estimators.lssvm import LSSVM, class_targets
from pumpflow.learn.estimators.lvq import LVQ
from pumpflow.learn.estimators.search import LSSVMCV
from pumpflow.learn.splitting import encode, means, spread
from pumpflow.settings.base import Settings
from pumpflow.settings.learning import Recipe

_SLACK = 2
"""A class of snapshots counts for at most this many times as much as the rarest class."""
_LANDMARKS = (200, 400)
_PAPER_ROWS = 500
"""The most rows on which the papers' KPCA and search are run; their own experiments have 300 and 320."""


@dataclass(frozen=True)
class Sample:
    """Training rows, as inputs."""

    names: tuple[str, ...]
    x: Floats
    label: Integers
    source: Integers
    """A number that is shared by the rows with the same class and the same unit."""
    weights: Floats
    """Each row's weight in a linear classifier. They average 1, and even out the classes."""

    @classmethod
    def of(cls, readings: Dataset, inputs: Inputs) -> Self:
        classes, label = encode(readings.label)
        source = np.unique(encode(readings.unit)[1] * len(classes) + label, return_inverse=True)[1]
        counts, slack = np.bincount(label), _SLACK if readings.kind == "snapshot" else 1
        weights = np.minimum(slack * counts.min() / counts, 1)[label]
        return cls(inputs.names, inputs(readings.values), label, source, weights / weights.mean())


def fit_view(plan: Plan, sample: Sample, recipe: Recipe) -> View:
    """The plan's scaling and KPCA."""
    columns = np.flatnonzero(plan.weights(sample.names))
    x = sample.x[:, columns]
    options: dict[str, Any] = {}
    if recipe.recipe == "paper":
        span = np.ones(len(columns)) if plan.groups else np.ptp(x, axis=0)
        centre, scaling = x.min(axis=0), np.diag(np.divide(1, span, where=span > 0, out=np.zeros(len(span))))
        landmarks = _PAPER_ROWS
    else:
        centre, scaling = _discriminants(plan, sample, columns)
        options = {"kernel": "rbf", "gamma": plan.gamma, "contribution": 0.999}
        landmarks = int(np.clip(len(x) // 5, *_LANDMARKS))
        if plan.gamma is None:
            options = {"kernel": "linear", "contribution": 1.0}
            if not _given(recipe.kpca):
                landmarks = 2 * scaling.shape[1] + 8  # enough to span every coordinate
    kpca = KPCA(**options | _given(recipe.kpca)).fit((x[spread(sample.label, landmarks)] - centre) @ scaling)
    contributions = kpca.contributions_[: kpca.n_components_]
    return View(
        plan.name, columns, centre, scaling, kpca.fitted_, contributions, plan.classifier, plan.penalty
    )


def fit_member(view: View, sample: Sample, recipe: Recipe) -> Member:
    """The view's classifier, weighted so that a row's own class leads the others by 1 on average."""
    components, label = view(sample.x), sample.label
    classifier: Prototypes | Machines | Gaussians
    if view.classifier == "gaussians":
        classifier = fit_gaussians(components, label)
    elif view.classifier == "logistic" or (
        view.classifier == "lssvm" and recipe.recipe == "auto" and not _given(recipe.lssvm)
    ):
        # KPCA has applied the kernel, so the machines are linear, and fold into its weights.
        fit = _logistic if view.classifier == "logistic" else _linear_machines
        weights, offset = fit(components, sample, view.penalty)
        kpca, identity = view.kpca, np.eye(len(offset))
        view = replace(view, kpca=replace(kpca, weights=kpca.weights @ weights, offset=kpca.offset @ weights))
        components = components @ weights
        classifier = Machines(Projection(Kernel("linear", 1.0), identity, identity, offset), cascade=False)
    else:
        classifier = _classifier(view, components, label, recipe)
    scores = means(classifier.scores(components), label)
    lead = (np.trace(scores) - scores.mean(axis=1).sum()) / (len(scores) - 1)
    return Member(view, classifier, float(1 / lead) if lead > 1e-12 else 0.0)


def _discriminants(plan: Plan, sample: Sample, columns: Integers) -> tuple[Floats, Floats]:
    """The centre and the linear map that whiten the scatter within classes and stress their differences."""
    x, label = sample.x[:, columns], sample.label
    centres, alike = means(x, label), sample.source if plan.within_units else label
    centre, residuals = centres.mean(axis=0), x - means(x, alike)[alike]
    # Vibration features are in decibels, so they already share one scale.
    scale = 1 / plan.weights(sample.names)[columns] if plan.groups else spread_of(residuals, x)
    shrinkage = max(plan.shrinkage, 0.1 * (x.shape[1] / len(x)) ** 3)
    metric = fit_metric(residuals, scale, shrinkage * (np.mean((residuals / scale) ** 2) or 1))
    between = np.linalg.svd(metric(centres - centre), full_matrices=False)[2][: len(centres) - 1].T
    others = metric.axes[:, : plan.axes if plan.others or len(centres) == 1 else 0]
    directions = np.hstack([between, (plan.others or 1) * (others - between @ (between.T @ others))])
    scaling = metric.stretch(directions.T).T / metric.scale[:, None]
    if not scaling.size:  # one class, all of whose rows are the same
        scaling = np.zeros((len(centre), 1))
    return centre, scaling / (np.sqrt(means(((x - centre) @ scaling) ** 2, label).mean(axis=0).sum()) or 1)


def _classifier(view: View, components: Floats, label: Integers, recipe: Recipe) -> Prototypes | Machines:
    if view.classifier == "means":
        centres = means(components, label)
        return Prototypes(centres, np.arange(len(centres)))
    paper, given = recipe.recipe == "paper", _given(recipe.lssvm)
    options: dict[str, Any] = {"class_weight": None if paper else "balanced"}
    if view.classifier == "lvq":
        return LVQ(**options | _given(recipe.lvq)).fit(components, label).fitted_
    options |= given if paper else {"multiclass": "ovr"} | given
    rows = spread(label, _PAPER_ROWS)
    search = LSSVMCV(**options).fit(components[rows], label[rows])
    if len(rows) == len(label):
        return search.fitted_
    options.pop("search", None)
    return LSSVM(**options).set_params(c=search.c_, g=search.g_).fit(components, label).fitted_


def _linear_machines(components: Floats, sample: Sample, penalty: float) -> tuple[Floats, Floats]:
    """The weights and biases of one-against-rest LS-SVM with the linear kernel, which is ridge regression."""
    targets = class_targets(sample.label.max() + 1, "ovr")[sample.label]
    ridge = Ridge(1 / penalty).fit(components, targets, sample.weights)
    return ridge.coef_.T, ridge.intercept_


def _logistic(components: Floats, sample: Sample, penalty: float) -> tuple[Floats, Floats]:
    """The weights and biases of multinomial logistic regression."""
    fitted = LogisticRegression(C=penalty, tol=1e-3, max_iter=1000).fit(
        components, sample.label, sample.weights
    )
    # With two classes, scikit-learn gives only the second one's log-odds.
    to_classes = np.array([[-0.5, 0.5]]) if len(fitted.coef_) == 1 else np.eye(len(fitted.coef_))
    return fitted.coef_.T @ to_classes, fitted.intercept_ @ to_classes


def _given(options: Settings) -> dict[str, Any]:
    return options.model_dump(exclude_none=True)
