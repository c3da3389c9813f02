"""Everything that decides which features a file gives."""

from functools import cached_property
from typing import Literal, Self

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.settings.base import Kind, Settings
from pumpflow.settings.project import EEMDOptions, Fleet
from pumpflow.settings.reading import Layout, ReadOptions

ALGORITHMS = (versions.READING, versions.EEMD, versions.FEATURES)


class Spec(Settings):
    """Features are stored under their spec, and a model carries its own: the two can never be mixed."""

    kind: Kind
    read_options: ReadOptions
    layout: Layout
    window_s: float
    eemd: EEMDOptions
    recipe: Literal["auto", "paper"]
    algorithms: tuple[int, int, int]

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
            algorithms=ALGORITHMS,
        )

    @cached_property
    def key(self) -> str:
        # Without the defaults, a setting that a later release adds leaves stored keys as they are.
        return digest(self.model_dump_json(exclude_defaults=True))

    @property
    def computable(self) -> bool:
        """Whether this release makes the same features as the one that wrote the spec."""
        return self.algorithms == ALGORITHMS
