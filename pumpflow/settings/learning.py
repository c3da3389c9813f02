"""How a fleet's model is learnt."""

from typing import Literal

from pumpflow.settings.base import Settings
from pumpflow.settings.steps import KPCAOptions, LSSVMOptions, LVQOptions


class Recipe(Settings):
    """The steps from features to verdicts. These are keys of a fleet's table."""

    recipe: Literal["auto", "paper"] = "auto"
    """"auto" is chosen by cross-validation for machines never seen; "paper" is the papers' method."""
    classifier: Literal["lvq", "lssvm"] | None = None
    """The only classifier to use. The papers use LVQ on vibration and LS-SVM on snapshots."""
    conditions: tuple[str, ...] = ()
    """A snapshot fleet's columns that describe how a unit is run, not its health."""
    kpca: KPCAOptions = KPCAOptions()
    lvq: LVQOptions = LVQOptions()
    lssvm: LSSVMOptions = LSSVMOptions()
