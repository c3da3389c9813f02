"""The features of a window of vibration, in groups.

A feature is named `<channel>__<measure>`, and the measure ends in its unit where it has one. Levels are in
decibels against one of the channel's own units.

A model selects its columns by name, so a new group disturbs no model. To change how a group is computed, raise
its version. Only the models that use that group then stop judging new readings, until they are retrained.
For a group in orders they go on, with their windows' features alone.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.digest import digest
from pumpflow.settings.machine import Machine
from pumpflow.signal.features import formulas, spectra
from pumpflow.signal.features.formulas import Signals

RecipeName = Literal["auto", "paper"]


@dataclass(frozen=True)
class Shape:
    """What decides how many features a channel has, and their names."""

    samples: int
    n_imfs: int
    rate_hz: float

    def each_imf(self, measure: str) -> list[str]:
        return [f"imf{number + 1}_{measure}" for number in range(self.n_imfs)]

    def each_band(self, measure: str, share_of_rate: int, an_octave: int) -> list[str]:
        """Names for the bands that reach up to the sample rate divided by `share_of_rate`."""
        centres = spectra.bands(self.samples // share_of_rate + 1, an_octave)[0] * self.rate_hz / self.samples
        return [f"{measure}_{np.format_float_positional(hz, 3, False, False, '-')}_hz_db" for hz in centres]


@dataclass(frozen=True)
class Group:
    """Features that are computed together."""

    name: str
    version: int
    words: dict[str, str]
    """For each pattern of a measure's name, what an engineer calls it."""

    @cached_property
    def tag(self) -> str:
        """How stored features and models say that they hold, or need, this version of the group."""
        return f"{self.name} {self.version}"


@dataclass(frozen=True)
class WindowGroup(Group):
    """A group that each window has."""

    measures: Callable[[Shape], list[str]]
    compute: Callable[[Signals], Floats]
    """The result has the shape (windows, channels, measures)."""
    on_paper: bool = False
    """Whether the `paper` recipe stores it too."""


GROUPS = (
    WindowGroup(
        "rms", 1, {"rms": "overall RMS"}, lambda _: ["rms"], lambda signals: signals.rms, on_paper=True
    ),
    WindowGroup(
        "share",
        1,
        {r"imf(\d+)_share": "energy share of IMF {}"},
        lambda shape: shape.each_imf("share"),
        lambda signals: spectra.energy_shares(signals.imfs),
        on_paper=True,
    ),
    WindowGroup(
        "shape",
        1,
        {"crest_factor": "crest factor", "kurtosis": "kurtosis", "skewness": "skewness"},
        lambda _: ["crest_factor", "kurtosis", "skewness"],
        formulas.shape_factors,
    ),
    WindowGroup(
        "imf level",
        1,
        {r"imf(\d+)_level_db": "level of IMF {}"},
        lambda shape: shape.each_imf("level_db"),
        formulas.imf_levels,
    ),
    WindowGroup(
        "imf kurtosis",
        1,
        {r"imf(\d+)_kurtosis": "kurtosis of IMF {}"},
        lambda shape: shape.each_imf("kurtosis"),
        formulas.imf_kurtoses,
    ),
    WindowGroup(
        "imf centre",
        1,
        {r"imf(\d+)_centre_hz": "centre frequency of IMF {}"},
        lambda shape: shape.each_imf("centre_hz"),
        formulas.imf_centres,
    ),
    WindowGroup(
        "band",
        1,
        {r"band_(.+)_hz_db": "level near {} Hz"},
        lambda shape: shape.each_band("band", 2, formulas.BANDS_AN_OCTAVE),
        formulas.band_levels,
    ),
    WindowGroup(
        "envelope",
        1,
        {r"envelope_(.+)_hz_db": "envelope line near {} Hz"},
        lambda shape: shape.each_band("envelope", 8, formulas.LINES_AN_OCTAVE),
        formulas.envelope_lines,
    ),
    WindowGroup(
        "modulation",
        1,
        {r"modulation_(.+)_hz_db": "modulation near {} Hz"},
        lambda shape: shape.each_band("modulation", 8, formulas.DEPTHS_AN_OCTAVE),
        formulas.modulation,
    ),
)


RPM = "shaft__rpm"
"""The column that holds the reading's speed, beside its features in orders."""
ORDER_GROUPS = (
    Group("speed", 1, {"rpm": "speed"}),
    Group("signature", 1, {r"([a-z_]+)_lines_db": "clarity of {} lines"}),
    Group("evidence", 1, {r"([a-z_]+)_evidence": "{}'s share of the evidence"}),
    Group("envelope order", 1, {r"envelope_order_(.+)_db": "envelope line near {} × shaft speed"}),
    Group(
        "order level",
        1,
        {r"order_(.+)_db": "level near {} × shaft speed", r"(.+_(?:tones|sidebands))_db": "level of {}"},
    ),
)
"""The groups that a whole recording has where its speed is known. `orders` computes them."""


def meaning(machine: Machine) -> int:
    """A digest of those groups' versions and a machine's description, in the 24 bits that float32 holds."""
    described = machine.model_dump_json(exclude_defaults=True, exclude={"severity_class"})
    return int(digest([group.tag for group in ORDER_GROUPS], described)[:6], 16)


def groups_of(recipe: RecipeName) -> list[WindowGroup]:
    return [group for group in GROUPS if group.on_paper or recipe == "auto"]


def tags_of(names: Iterable[str]) -> tuple[str, ...]:
    """The groups that these features belong to, each with today's version."""
    used = set(map(group_of, names))
    return tuple(group.tag for group in GROUPS if group.name in used)


def extract(windows: Floats, imfs: Floats, rate_hz: float, recipe: RecipeName) -> Floats:
    """The features, (n, features), of windows (n, channels, samples), in the order of `feature_names`."""
    signals = Signals(windows, imfs, rate_hz)
    features = np.concatenate([group.compute(signals) for group in groups_of(recipe)], -1, dtype=np.float32)
    return features.reshape(len(windows), windows.shape[1] * features.shape[-1])


def feature_names(
    channels: Sequence[str], samples: int, n_imfs: int, rate_hz: float, recipe: RecipeName
) -> tuple[str, ...]:
    """The names of the columns of `extract`."""
    shape = Shape(samples, n_imfs, rate_hz)
    measures = [measure for group in groups_of(recipe) for measure in group.measures(shape)]
    return tuple(f"{channel}__{measure}" for channel in channels for measure in measures)


def in_words(name: str) -> str:
    """A feature's name as an engineer would say it. A sensor's name comes back as it is."""
    return _parse(name)[1]


def group_of(name: str) -> str:
    """The name of a feature's group, such as "band". Any other name is in the group "sensor"."""
    return _parse(name)[0]


def in_orders(name: str) -> bool:
    """Whether a feature belongs to a whole recording, and needs its speed."""
    return any(group.name == group_of(name) for group in ORDER_GROUPS)


def band_hz(name: str) -> float:
    """The centre of a band; NaN for any other feature."""
    return float(name.split("_")[-3]) if group_of(name) == "band" else np.nan


def is_ratio(name: str) -> bool:
    """Whether a feature is a positive quantity that matters by its ratio, and is not yet in decibels."""
    return name.endswith(("__rms", "_factor", "_kurtosis", "_centre_hz"))


@lru_cache(maxsize=8192)
def _parse(name: str) -> tuple[str, str]:
    channel, _, measure = name.rpartition("__")
    for group in (*GROUPS, *ORDER_GROUPS) if channel else ():
        for pattern, words in group.words.items():
            if match := re.fullmatch(pattern, measure):
                return group.name, f"{words.format(*match.groups()).replace('_', ' ')} on {channel}"
    return "sensor", name
