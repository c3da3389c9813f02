"""Everything that decides which features a file gives."""

from functools import cached_property
from typing import Literal, Self

from pumpflow.digest import digest
from pumpflow.settings.base import TRAITS, Kind, Settings, Traits
from pumpflow.settings.keys import EEMDOptions
from pumpflow.settings.project import Fleet
from pumpflow.settings.reading import Layout, ReadOptions


class Spec(Settings):
    """Features are stored under their spec, and each model carries its own, so a model never meets other features."""

    kind: Kind
    read_options: ReadOptions
    layout: Layout
    window_s: float
    eemd: EEMDOptions
    recipe: Literal["auto", "paper"]

    @classmethod
    def of(cls, fleet: Fleet, layout: Layout) -> Self:
        settings = fleet.settings
        return cls(
            kind=fleet.kind,
            read_options=fleet.read_options,
            layout=layout,
            window_s=settings.window_s,
            eemd=settings.eemd,
            recipe=settings.recipe if fleet.kind == "vibration" else "auto",  # sensors are the same in both
        )

    @cached_property
    def key(self) -> str:
        # Without the defaults, a setting that a later release adds leaves stored keys as they are.
        return digest(self.model_dump_json(exclude_defaults=True))

    @property
    def traits(self) -> Traits:
        return TRAITS[self.kind]
