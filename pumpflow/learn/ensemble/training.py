"""From labelled readings to a model, in two steps: the projections, and then all that is built on them."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pumpflow.arrays import Floats, Integers, Texts
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.cleaning import cleaned
from pumpflow.learn.ensemble.evidence import places
from pumpflow.learn.ensemble.inputs import Inputs, fit_inputs
from pumpflow.learn.ensemble.members import Sample, fit_member, fit_view
from pumpflow.learn.ensemble.model import HealthyRange, InOrders, Model
from pumpflow.learn.ensemble.novelty import fit_ranges
from pumpflow.learn.ensemble.plans import plans
from pumpflow.learn.ensemble.proof import Proof
from pumpflow.learn.ensemble.selection import select
from pumpflow.learn.ensemble.speeds import speeds_of, with_orders, without_orders
from pumpflow.learn.ensemble.views import View
from pumpflow.learn.splitting import encode, spread, thin
from pumpflow.settings.base import NORMAL
from pumpflow.settings.learning import Recipe

_MOST_ROWS = 20_000
"""The most rows that a model learns from. Its few thousand parameters gain nothing from more."""
_SELECTION_ROWS = 1500
_RANGE_ROWS = 5000
_EXAMPLES = 2000
_OFTEN_ALONE = 0.1
_SPEEDS = ("at the speeds of training", "at other speeds", "with no speed")
_CLASSIFIERS = {
    "means": "a prototype at each class's mean",
    "lvq": "LVQ",
    "lssvm": "LS-SVM",
    "gaussians": "a Gaussian for each class",
    "logistic": "logistic regression",
}


@dataclass(frozen=True)
class Projections:
    """The fitted KPCA of each member that selection kept, the largest weight first."""

    inputs: Inputs
    views: tuple[View, ...]
    weights: Floats
    """They sum to 1."""
    sharpness: float
    """The factor that turns the weighted scores into log-likelihoods."""
    margin: float = 0.0
    """The lead over "normal" that a fault needs to be a snapshot's verdict."""
    in_orders: tuple["Projections", ...] = ()
    """Where speeds are known: those for the speeds of training, and those for other speeds."""

    def transform(self, readings: Dataset) -> Floats:
        """The rows' components in the view with the largest weight. They are NaN where a sensor is missing."""
        return self.views[0](self.inputs(without_orders(readings).values))

    @property
    def used(self) -> tuple[str, ...]:
        """The features that some view uses."""
        own = (self.inputs.names[i] for i in np.unique(np.concatenate([v.columns for v in self.views])))
        return tuple(dict.fromkeys(chain(own, *(part.used for part in self.in_orders))))

    @property
    def chosen(self) -> tuple[str, ...]:
        """Each member in words."""
        own = tuple(
            f"{weight:.0%}: {view.name}, {view.kpca.kernel.name} KPCA to {len(view.contributions)} "
            f"component{'s' * (len(view.contributions) > 1)}, {_CLASSIFIERS[view.classifier]}"
            for view, weight in zip(self.views, self.weights, strict=True)
        )
        if not self.in_orders:
            return own
        parts = zip(_SPEEDS, [*(part.chosen for part in self.in_orders), own], strict=True)
        return tuple(f"{where}, {member}" for where, chosen in parts for member in chosen)


def learnable(readings: Dataset) -> bool:
    """Whether some class has at least two rows, which is the least that shows how a class varies."""
    return len(readings.label) > len(set(readings.label))


def fit_projection(readings: Dataset, recipe: Recipe) -> Projections:
    """Select the members by grouped cross-validation, and fit their scaling and KPCA."""
    if not learnable(readings):
        raise PumpflowError("too little data to learn from: some label needs two windows or snapshots")
    parts = with_orders(readings) if recipe.recipe == "auto" else None
    in_orders = tuple(_fit_projection(part, recipe) for part in parts or () if learnable(part))
    return replace(_fit_projection(without_orders(readings), recipe), in_orders=in_orders)


def _fit_projection(readings: Dataset, recipe: Recipe) -> Projections:
    readings = cleaned(thin(readings, _MOST_ROWS), recipe)
    inputs = fit_inputs(readings, recipe)
    sample, candidates = Sample.of(readings, inputs), plans(readings.kind, recipe, inputs.names)
    weights: Floats = np.ones(1)
    factor, margin = 1.0, 0.0
    if sample.label.any():
        weights, factor, margin = select(thin(readings, _SELECTION_ROWS), candidates, recipe)
    kept = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return Projections(
        inputs, tuple(fit_view(candidates[i], sample, recipe) for i in kept), weights[kept], factor, margin
    )


def fit_model(
    readings: Dataset, recipe: Recipe, projections: Projections, *, from_baselines: bool = False
) -> Model:
    """Fit the classifiers and the ranges.

    `from_baselines` says that nothing was labelled "normal", so the units' first readings stand in for it.
    """
    model = _fit_model(without_orders(readings), recipe, projections, from_baselines)
    if not (projections.in_orders and (parts := with_orders(readings))):
        return model
    familiar, other = (
        _fit_model(part, recipe, own, from_baselines)
        for part, own in zip(parts, projections.in_orders, strict=True)
    )
    return replace(model, in_orders=InOrders(speeds_of(parts[0]), familiar, other))


def _fit_model(readings: Dataset, recipe: Recipe, projections: Projections, from_baselines: bool) -> Model:
    classes, label = encode(readings.label)
    shares = np.bincount(label) / len(label)
    readings = cleaned(thin(readings, _MOST_ROWS), recipe)
    sample = Sample.of(readings, projections.inputs)
    members = []
    if len(classes) > 1:
        for view, weight in zip(projections.views, projections.weights, strict=True):
            member = fit_member(view, sample, recipe)
            members.append(replace(member, weight=float(member.weight * weight * projections.sharpness)))
    ranges = fit_ranges(thin(readings, _RANGE_ROWS), projections.inputs)
    healthy = None
    if NORMAL in classes:
        low, high = np.quantile(readings.values[readings.label == NORMAL], [0.005, 0.995], axis=0)
        healthy = HealthyRange(readings.names, low, high)
    first = readings.starts()
    chosen = spread(sample.label[first], _EXAMPLES)
    model = Model(
        names=readings.names,
        classes=classes,
        inputs=projections.inputs,
        members=tuple(members),
        shares=shares,
        ranges=ranges,
        healthy=healthy,
        examples=ranges.metric(readings.pool(sample.x)[chosen]).astype(np.float32),
        example_names=_example_names(readings.take(first[chosen]), from_baselines),
    )
    if readings.kind == "snapshot" and len(classes) > 1 and NORMAL in classes:
        return _with_proof(model, projections.margin, sample.x[chosen], sample.label[chosen])
    return model


def _with_proof(model: Model, margin: float, x: Floats, label: Integers) -> Model:
    """The model with its `Proof`, which notes the faults that really show in a single sensor."""
    counts = np.zeros((len(model.classes), x.shape[1] + 1))  # the last column counts rows with no lone sensor
    np.add.at(counts, (label, model.lone_sensors(x, margin)), 1)
    often = counts[:, :-1] > _OFTEN_ALONE * counts.sum(axis=1, keepdims=True)
    return replace(model, proof=Proof(margin, often[np.array(model.classes) != NORMAL].any(axis=0)))


def _example_names(examples: Dataset, from_baselines: bool) -> Texts:
    labels = np.where(from_baselines & (examples.label == NORMAL), "baseline", examples.label)
    return np.array(places(examples), object) + labels + ")"
