"""The members that each recipe may use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.learn.ensemble.views import Classifier
from pumpflow.settings.base import Kind
from pumpflow.settings.learning import Recipe
from pumpflow.settings.steps import LVQOptions
from pumpflow.signal.features.groups import group_of


@dataclass(frozen=True)
class Plan:
    """A member before it is fitted."""

    name: str
    groups: Mapping[str, float] | None
    """The weight of each group of vibration features; None for all of a snapshot's sensors."""
    classifier: Classifier
    prior: float = 1.0
    """Its weight before cross-validation."""
    least: float = 0.0
    """The share of the weight that it has whatever cross-validation shows."""
    shrinkage: float = 1.0
    """What is added to the scatter within classes, as a multiple of its mean variance."""
    within_units: bool = False
    """Whether to whiten by the scatter within each unit instead."""
    others: float = 0.0
    """The weight of the directions in which the classes' means do not differ."""
    axes: int = 24
    """The most of those directions that are kept, the widest first."""
    gamma: float | None = None
    """The RBF kernel's parameter, for a total variance of 1; None for the linear kernel."""
    penalty: float = 3.0
    """LS-SVM's c, or the C of logistic regression."""

    def weights(self, names: tuple[str, ...]) -> Floats:
        """Each input's weight; 0 for those that it leaves out."""
        return np.array([self.groups.get(group_of(name), 0.0) if self.groups else 1.0 for name in names])


_IMFS = {"imf level": 1, "imf kurtosis": 1, "imf centre": 3, "share": 30, "shape": 1}
_MODULATION = {"envelope": 1, "modulation": 0.4, "shape": 0.4, "rms": 0.5}
_ALL = {"band": 1, "envelope": 2, "modulation": 1.5, "shape": 2, "rms": 2} | {
    "imf level": 1,
    "imf kurtosis": 0.5,
    "imf centre": 1,
}

_VIBRATION = (
    # This member always keeps some weight. Only levels can show a fault that makes no envelope line.
    Plan("all features", _ALL, "means", prior=2, least=0.2, shrinkage=0.5),
    Plan("all features", _ALL, "lssvm", prior=0.5, shrinkage=0.5, others=0.5, gamma=0.5),
    # Lines carry over to a part never seen. Parts with one fault differ most in the height of that fault's
    # own lines, so whitening by the differences between them would weaken the sign of the fault.
    Plan("envelope lines", {"envelope": 1}, "means", prior=2, within_units=True),
    Plan(
        "lines and modulation",
        _MODULATION,
        "lssvm",
        prior=2,
        within_units=True,
        others=1,
        gamma=0.5,
        penalty=0.1,
    ),
    # IMFs follow the signal where fixed bands do not, and so carry over to a speed never seen.
    Plan("IMF features and shape", _IMFS, "means", prior=0.5, shrinkage=0.2),
    Plan("IMF energy shares", {"share": 1}, "means", prior=0.3, shrinkage=0.3),
)
_IN_ORDERS = (
    # A part's signature means the same on every bearing, where levels mostly tell one bearing from another.
    Plan("signatures", {"evidence": 20, "signature": 1}, "means", prior=3, shrinkage=3, within_units=True),
    Plan("envelope orders", {"envelope order": 1}, "means", prior=1, shrinkage=3, within_units=True),
    Plan("levels in orders", {"order level": 1, "rms": 1}, "means", prior=0.5, shrinkage=3),
)
_SNAPSHOT = (
    # Full whitening removes what moves all sensors together, such as a power setting that no column names.
    Plan("whitened sensors", None, "lssvm", prior=3, shrinkage=1e-6, others=0.3, gamma=1),
    Plan("partly whitened sensors", None, "lssvm", shrinkage=1e-2, others=0.6, gamma=1),
    Plan("scaled sensors", None, "lssvm", shrinkage=3, others=1, gamma=0.5),
    Plan("whitened sensors", None, "means", prior=0.3, shrinkage=1e-6),
    # A sticking valve or an unsteady supply shows as more scatter, and leaves the mean where it was.
    Plan("whitened sensors", None, "gaussians", prior=0.5, shrinkage=1e-6, others=1, axes=64),
    # In least squares, rows far from a border can tilt it. That matters where early wear overlaps with health.
    Plan("partly whitened sensors", None, "logistic", prior=5, shrinkage=1e-2, others=1, penalty=10),
)


def plans(kind: Kind, recipe: Recipe, names: tuple[str, ...]) -> tuple[Plan, ...]:
    """The recipe's members whose first group is among the features, with the classifier that the settings ask for."""
    if recipe.recipe == "paper":
        if kind == "vibration":
            return (Plan("IMF energy shares", {"share": 1}, recipe.classifier or "lvq"),)
        return (Plan("sensors scaled to [0, 1]", None, recipe.classifier or "lssvm"),)
    prototypes: Classifier = "means" if recipe.lvq == LVQOptions() else "lvq"
    present = set(map(group_of, names))
    return tuple(
        replace(
            plan,
            classifier=recipe.classifier or (prototypes if plan.classifier == "means" else plan.classifier),
        )
        for plan in (_VIBRATION + _IN_ORDERS if kind == "vibration" else _SNAPSHOT)
        if not plan.groups or next(iter(plan.groups)) in present
    )
