"""The tables of a fleet's learning steps. Keys are the estimators' parameters; the recipe chooses the rest."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from pumpflow.settings.base import Settings

KernelName = Literal["linear", "poly", "rbf", "sigmoid"]
Multiclass = Literal["cascade", "ovr"]
Rule = Literal["lvq1", "lvq2", "lvq2.1"]
Search = Literal["grid", "genetic"]


class KPCAOptions(Settings):
    """A `[fleets.NAME.kpca]` table."""

    kernel: KernelName | None = None
    """The kernel."""
    gamma: PositiveFloat | None = None
    """The kernel's parameter."""
    contribution: float | None = Field(None, gt=0, le=1)
    """The share of the whole spectrum that the kept components must reach."""
    n_components: PositiveInt | None = None
    """The number of components to keep, whatever they contribute."""


class LVQOptions(Settings):
    """A `[fleets.NAME.lvq]` table."""

    rule: Rule | None = None
    """The learning rule."""
    prototypes: int | None = Field(None, ge=1, le=100)
    """The number of prototypes a class."""


class LSSVMOptions(Settings):
    """A `[fleets.NAME.lssvm]` table."""

    kernel: KernelName | None = None
    """The kernel."""
    c: PositiveFloat | None = None
    """The penalty on errors; searched for if not given."""
    g: PositiveFloat | None = None
    """The kernel's parameter; searched for if not given."""
    multiclass: Multiclass | None = None
    """The paper's cascade, or one class against the rest."""
    search: Search | None = None
    """How c and g are searched for."""
