"""The members that each recipe may use, and how one is fitted: scaling, then KPCA, then a classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.linear_model import Ridge

from pumpflow.learn.fitted import Machines, Projection, Prototypes
from pumpflow.learn.kernels import Floats, Kernel
from pumpflow.learn.kpca import KPCA
from pumpflow.learn.lssvm import LSSVM, class_targets
from pumpflow.learn.lvq import LVQ
from pumpflow.learn.metric import fit_metric, spread_of
from pumpflow.learn.model import Member, View
from pumpflow.learn.search import LSSVMCV
from pumpflow.learn.splitting import Integers, means, spread
from pumpflow.settings.base import Kind, Settings
from pumpflow.settings.learning import Recipe
from pumpflow.signal.features import group_of

_LANDMARKS = (200, 400)
_PAPER_ROWS = 500
"""The most rows on which the papers' KPCA and search are run; their own experiments have 300 and 320."""
_OTHER_AXES = 24
_PENALTY = 3.0


@dataclass(frozen=True)
class Plan:
    """A member before it is fitted."""

    name: str
    groups: Mapping[str, float]
    """The weight of each group of features."""
    classifier: Literal["means", "lvq", "lssvm"]
    prior: float = 1.0
    """Its weight, until cross-validation shows better."""
    shrinkage: float = 0.5
    """What is added to the scatter within classes, against its mean variance."""
    others: float = 0.0
    """The weight of the directions in which the classes' means do not differ."""
    gamma: float | None = None
    """The RBF kernel's, against the total variance; None for the linear kernel."""

    def weights(self, names: tuple[str, ...]) -> Floats:
        """Each input's weight; 0 for those that it leaves out."""
        if "sensor" in self.groups:
            return np.ones(len(names))
        return np.array([self.groups.get(group_of(name), 0.0) for name in names])


_IMFS = {"imf level": 1, "imf kurtosis": 1, "imf centre": 3, "share": 30, "shape": 1}
_MODULATION = {"envelope": 1, "modulation": 0.4, "shape": 0.4, "rms": 0.5}
_ALL = {
    "band": 1,
    "envelope": 2,
    "modulation": 1.5,
    "shape": 2,
    "rms": 2,
    "imf level": 1,
    "imf kurtosis": 0.5,
    "imf centre": 1,
}
_SENSORS = {"sensor": 1.0}

PLANS: dict[Kind, tuple[Plan, ...]] = {
    "vibration": (
        Plan("all features", _ALL, "means", prior=2, shrinkage=0.5),
        Plan("all features", _ALL, "lssvm", prior=0.5, shrinkage=0.5, others=0.5, gamma=0.5),
        Plan("envelope lines", {"envelope": 1}, "means", prior=1, shrinkage=1),
        Plan(
            "envelope lines and modulation", _MODULATION, "lssvm", prior=2, shrinkage=1, others=0.5, gamma=0.5
        ),
        Plan("IMF features and shape", _IMFS, "means", prior=0.5, shrinkage=0.2),
        Plan("IMF energy shares", {"share": 1}, "means", prior=0.3, shrinkage=0.3),
    ),
    "snapshot": (
        Plan("whitened sensors", _SENSORS, "lssvm", prior=3, shrinkage=1e-6, others=0.3, gamma=1),
        Plan("partly whitened sensors", _SENSORS, "lssvm", prior=1, shrinkage=1e-2, others=0.6, gamma=1),
        Plan("scaled sensors", _SENSORS, "lssvm", prior=1, shrinkage=3, others=1, gamma=0.5),
        Plan("whitened sensors", _SENSORS, "means", prior=0.3, shrinkage=1e-6),
    ),
}


def plans(kind: Kind, recipe: Recipe) -> tuple[Plan, ...]:
    """The recipe's members, with the classifier that the settings ask for."""
    if recipe.recipe == "paper":
        if kind == "vibration":
            return (Plan("IMF energy shares", {"share": 1}, recipe.classifier or "lvq"),)
        return (Plan("the sensors", _SENSORS, recipe.classifier or "lssvm"),)
    prototypes: Literal["lvq", "means"] = "lvq" if _given(recipe.lvq) else "means"
    return tuple(
        replace(plan, classifier=recipe.classifier or prototypes)
        if plan.classifier == "means"
        else replace(plan, classifier=recipe.classifier or "lssvm")
        for plan in PLANS[kind]
    )


def fit_view(plan: Plan, names: tuple[str, ...], x: Floats, label: Integers, recipe: Recipe) -> View:
    """The plan's scaling and KPCA."""
    weights = plan.weights(names)
    columns = np.flatnonzero(weights)
    x = x[:, columns]
    options: dict[str, Any] = {}
    if recipe.recipe == "paper":
        span = np.ptp(x, axis=0) if "sensor" in plan.groups else np.ones(len(columns))
        centre, scaling = x.min(axis=0), np.diag(np.divide(1, span, where=span > 0, out=np.zeros(len(span))))
        most = _PAPER_ROWS
    else:
        centre, scaling = _discriminants(plan, x, label, weights[columns])
        options = {"kernel": "rbf", "gamma": plan.gamma, "contribution": 0.999}
        if plan.gamma is None:
            options = {"kernel": "linear", "contribution": 1.0}
        most = (
            int(np.clip(len(x) // 5, *_LANDMARKS))
            if plan.gamma or _given(recipe.kpca)
            else 2 * scaling.shape[1] + 8
        )
    kpca = KPCA(**options | _given(recipe.kpca)).fit((x[spread(label, most)] - centre) @ scaling)
    contributions = kpca.contributions_[: kpca.n_components_]
    return View(plan.name, columns, centre, scaling, kpca.fitted_, contributions, plan.classifier)


def fit_member(view: View, x: Floats, label: Integers, recipe: Recipe) -> Member:
    """The view's classifier, weighted so that a row's own class leads the others by 1 on average."""
    components = view(x)
    classifier: Prototypes | Machines
    if view.classifier == "lssvm" and recipe.recipe == "auto" and not _given(recipe.lssvm):
        # KPCA has applied the kernel, so the machines are linear, and fold into its weights.
        weights, offset = _linear_machines(components, label)
        kpca, identity = view.kpca, np.eye(len(offset))
        view = replace(view, kpca=replace(kpca, weights=kpca.weights @ weights, offset=kpca.offset @ weights))
        components = components @ weights
        classifier = Machines(Projection(Kernel("linear", 1.0), identity, identity, offset), cascade=False)
    else:
        classifier = _classifier(view, components, label, recipe)
    scores = means(classifier.scores(components), label)
    lead = (np.trace(scores) - scores.mean(axis=1).sum()) / (len(scores) - 1)
    return Member(view, classifier, float(1 / lead) if lead > 1e-12 else 0.0)


def _discriminants(plan: Plan, x: Floats, label: Integers, weights: Floats) -> tuple[Floats, Floats]:
    """The centre and the linear map that whiten the scatter within classes, and stress what parts them."""
    centres = means(x, label)
    centre, residuals = centres.mean(axis=0), x - centres[label]
    # Vibration features are all in decibels, where a step means much the same in each.
    scale = spread_of(residuals, x) if "sensor" in plan.groups else 1 / weights
    shrinkage = max(plan.shrinkage, 0.1 * (x.shape[1] / len(x)) ** 3)
    metric = fit_metric(residuals, scale, shrinkage * (np.mean((residuals / scale) ** 2) or 1))
    between = np.linalg.svd(metric(centres - centre), full_matrices=False)[2][: len(centres) - 1].T
    others = metric.axes[:, : _OTHER_AXES if plan.others or len(centres) == 1 else 0]
    directions = np.hstack([between, (plan.others or 1) * (others - between @ (between.T @ others))])
    scaling = metric.stretch(directions.T).T / metric.scale[:, None]
    if not scaling.size:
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


def _linear_machines(components: Floats, label: Integers) -> tuple[Floats, Floats]:
    """The weights and biases of one-against-rest LS-SVM with the linear kernel, which is ridge regression."""
    counts = np.bincount(label)
    targets = class_targets(len(counts), "ovr")[label]
    ridge = Ridge(1 / _PENALTY).fit(components, targets, counts.mean() / counts[label])
    return ridge.coef_.T, ridge.intercept_


def _given(options: Settings) -> dict[str, Any]:
    return options.model_dump(exclude_none=True)
