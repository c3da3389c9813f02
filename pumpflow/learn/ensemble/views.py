"""The fitted members of a model. Each is a classifier on its own view of the inputs."""

from dataclasses import dataclass
from typing import Literal

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.estimators.fitted import Gaussians, Machines, Projection, Prototypes

Classifier = Literal["means", "lvq", "lssvm", "gaussians", "logistic"]
"""The kind "means" puts one prototype at each class's mean, which is where LVQ with one prototype starts."""


@dataclass(frozen=True)
class View:
    """Some of the inputs, scaled and projected by KPCA."""

    name: str
    columns: Integers
    centre: Floats
    scaling: Floats
    """Shape (columns, coordinates)."""
    kpca: Projection
    contributions: Floats
    """Each kept component's share of the kernel's whole spectrum."""
    classifier: Classifier
    """What is to be fitted on the components."""
    penalty: float

    def __call__(self, x: Floats) -> Floats:
        return self.kpca.transform((x[:, self.columns] - self.centre) @ self.scaling)


@dataclass(frozen=True)
class Member:
    """A classifier on a view, which may be cut down to what it needs. A model adds up its members' scores."""

    view: View
    classifier: Prototypes | Machines | Gaussians
    weight: float

    def __call__(self, x: Floats) -> Floats:
        return self.weight * self.classifier.scores(self.view(x))
