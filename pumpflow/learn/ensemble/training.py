"""From labelled readings to a model, in two steps: the projections, and then all that is built on them."""

from dataclasses import dataclass, replace

import numpy as np

from pumpflow.arrays import Floats, Texts
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.inputs import Inputs, fit_inputs, wild
from pumpflow.learn.ensemble.members import Sample, fit_member, fit_view
from pumpflow.learn.ensemble.model import Baselines, HealthyRange, Model, View
from pumpflow.learn.ensemble.novelty import fit_ranges
from pumpflow.learn.ensemble.plans import plans
from pumpflow.learn.ensemble.selection import select
from pumpflow.learn.splitting import encode, means, spread, thin
from pumpflow.settings.base import NORMAL
from pumpflow.settings.learning import Recipe

_MOST_ROWS = 20_000
"""What a model learns from. Its few thousand parameters gain nothing from more."""
_SELECTION_ROWS = 1500
_RANGE_ROWS, _BASELINE_ROWS = 5000, 30
_EXAMPLES = 2000
_DEPARTED = 1.5
_CLASSIFIERS = {"means": "a prototype at each class's mean", "lvq": "LVQ", "lssvm": "LS-SVM"}


@dataclass(frozen=True)
class Projections:
    """The fitted KPCA of each member that selection kept, the weightiest first."""

    inputs: Inputs
    views: tuple[View, ...]
    weights: Floats
    """They sum to 1."""
    sharpness: float
    """What calibrates the weighted scores."""

    def transform(self, readings: Dataset) -> Floats:
        """The rows' components in the weightiest view."""
        return self.views[0](self.inputs(readings.values))

    @property
    def used(self) -> tuple[str, ...]:
        """The features that some view uses."""
        return tuple(self.inputs.names[i] for i in np.unique(np.concatenate([v.columns for v in self.views])))

    @property
    def chosen(self) -> tuple[str, ...]:
        """Each member in words."""
        return tuple(
            f"{weight:.0%}: {view.name}, {view.kpca.kernel.name} KPCA to {len(view.contributions)} "
            f"component{'s' * (len(view.contributions) > 1)}, {_CLASSIFIERS[view.classifier]}"
            for view, weight in zip(self.views, self.weights, strict=True)
        )


def learnable(readings: Dataset) -> bool:
    """Whether some class has the two rows that show how a class varies."""
    return len(readings.label) > len(set(readings.label))


def fit_projection(readings: Dataset, recipe: Recipe) -> Projections:
    """Select the members by grouped cross-validation, and fit their scaling and KPCA."""
    if not learnable(readings):
        raise PumpflowError("too little data to learn from: some label needs two windows or snapshots")
    readings = _tamed(thin(readings, _MOST_ROWS), recipe)
    inputs = fit_inputs(readings, recipe)
    sample, candidates = Sample.of(readings, inputs), plans(readings.kind, recipe)
    weights: Floats = np.ones(1)
    factor = 1.0
    if sample.label.any():
        weights, factor = select(thin(readings, _SELECTION_ROWS), candidates, recipe)
    kept = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return Projections(
        inputs, tuple(fit_view(candidates[i], sample, recipe) for i in kept), weights[kept], factor
    )


def fit_model(
    readings: Dataset, recipe: Recipe, projections: Projections, *, from_baselines: bool = False
) -> Model:
    """Fit the classifiers and the ranges. `from_baselines` says that "normal" was assumed, not labelled."""
    classes, label = encode(readings.label)
    shares = np.bincount(label) / len(label)
    baselines = _baselines(readings, projections.inputs, recipe) if classes == (NORMAL,) else None
    readings = _tamed(thin(readings, _MOST_ROWS), recipe)
    sample = Sample.of(readings, projections.inputs)
    members = []
    if len(classes) > 1:
        for view, weight in zip(projections.views, projections.weights, strict=True):
            member = fit_member(view, sample, recipe)
            members.append(replace(member, weight=float(member.weight * weight * projections.sharpness)))
    ranges = fit_ranges(thin(readings, _RANGE_ROWS), projections.inputs)
    healthy = None
    if NORMAL in classes:
        healthy = HealthyRange(readings.names, *_extremes(readings.values[readings.label == NORMAL]))
    first = readings.starts()
    chosen = spread(sample.label[first], _EXAMPLES)
    return Model(
        names=readings.names,
        classes=classes,
        inputs=projections.inputs,
        members=tuple(members),
        shares=shares,
        ranges=ranges,
        healthy=healthy,
        baselines=baselines,
        examples=ranges.metric(readings.pool(sample.x)[chosen]).astype(np.float32),
        example_names=_example_names(readings.take(first[chosen]), from_baselines),
    )


def before_departure(baselines: Dataset, recipe: Recipe) -> Dataset:
    """Each baseline up to where it leaves its own first quarter for good: a young unit may fail early."""
    first = baselines.starts()
    unit = encode(baselines.unit[first])[1]
    starts = np.unique(unit, return_index=True)[1][unit]
    rank = np.arange(len(first)) - starts
    is_seed = (rank < np.bincount(unit)[unit] // 4) | (
        first - first[starts] < 2
    )  # two rows show how it varies
    seed = baselines.take(baselines.unpool(is_seed))
    if not learnable(seed):
        return baselines
    model = fit_model(seed, recipe, fit_projection(seed, recipe))
    steady = model.diagnose(baselines, in_words=False).health_index <= _DEPARTED
    # Only a departure that lasts: one that ends was a mode of operation, which the baseline should know.
    last = np.zeros(unit.max() + 1, np.intp)
    np.maximum.at(last, unit, rank * (is_seed | steady))
    return baselines.take(baselines.unpool(rank <= last[unit]))


def _tamed(readings: Dataset, recipe: Recipe) -> Dataset:
    return readings.take(~wild(readings, recipe))


def _baselines(readings: Dataset, inputs: Inputs, recipe: Recipe) -> Baselines | None:
    """None where no unit has the two rows that show how a unit varies."""
    units, unit = encode(readings.unit)
    readings = _tamed(readings.take(spread(unit, max(_RANGE_ROWS, _BASELINE_ROWS * len(units)))), recipe)
    units, unit = encode(readings.unit)
    if len(units) == len(unit):
        return None
    centres = means(readings.values, unit)
    below, above = _extremes(readings.values - centres[unit])
    return Baselines(fit_ranges(readings, inputs, by_unit=True), centres + below, centres + above)


def _extremes(values: Floats) -> Floats:
    return np.quantile(values, [0.005, 0.995], axis=0)


def _example_names(examples: Dataset, from_baselines: bool) -> Texts:
    places = examples.unit + "/" + examples.file
    if examples.kind == "snapshot":
        places = places + ", row " + examples.row.astype(str)
    return places + (" (baseline)" if from_baselines else " (" + examples.label + ")")
