"""How a fleet's model is learnt."""

from typing import Literal

from pumpflow.settings.base import Settings


class Recipe(Settings):
    """The steps from features to verdicts. These are keys of a fleet's table."""

    recipe: Literal["auto", "paper"] = "auto"
    classifier: Literal["lvq", "lssvm"] | None = None
    conditions: tuple[str, ...] = ()
    """A snapshot fleet's columns that describe how a unit is run, not its health."""
