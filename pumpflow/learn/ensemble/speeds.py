"""Which features a model may trust at a reading's speed.

Where speeds are known, a model has three parts, each trained in the same way on other columns. One reads only the
windows' features, and judges readings without a speed. One reads everything, and judges readings at the speeds of
training. One reads only what carries over to another speed, and judges the rest. Cross-validation cannot make that
last choice, since at one speed every feature looks as if it carried over.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.splitting import encode, means, members
from pumpflow.signal.features.groups import RPM, band_hz, group_of, in_orders

_FIXED_IN_HZ = ("envelope", "modulation")
"""The groups whose lines move from column to column with the speed."""
_SHAFT_HARMONICS = 20
"""Bands below this order hold single harmonics, which move too. Higher bands hold resonances, which stay."""
_LEVELS = ("rms", "band", "imf level", "order level")
_SAME_SPEED = 0.05
"""A motor slips by up to this share of its speed under load, and an envelope line then still lies in its band."""
_ENOUGH_READINGS = 10
_USUAL_SLOPE_DB = 30.0
"""Vibration grows with between the first and the second power of the speed: by about 30 dB for ten times the speed."""
_SLOPE_PRIOR = 0.01
"""The usual slope counts for as much as two readings of one unit whose speeds differ by 40 %."""


@dataclass(frozen=True)
class SpeedLaw:
    """How much louder a machine is at a higher speed."""

    column: int
    slopes_db: Floats
    """For each input, its rise for ten times the speed."""

    def effect(self, values: Floats) -> Floats:
        return np.log10(values[:, [self.column]] / 1000) * self.slopes_db


def fit_speed_law(readings: Dataset, names: tuple[str, ...], x: Floats) -> SpeedLaw:
    """One slope for all levels among the inputs `x`, from units that ran at several speeds in one state."""
    column, is_level = readings.names.index(RPM), np.array([group_of(name) in _LEVELS for name in names])
    first = readings.starts()
    alike = encode(readings.unit[first] + "/" + readings.label[first])[1]
    pairs = np.c_[np.log10(readings.values[first, column]), readings.pool(x[:, is_level].mean(axis=1))]
    speed, level = (pairs - means(pairs, alike)[alike]).T
    # Small differences are mostly errors of measurement, and many readings of them would pull the slope to 0.
    speed[np.abs(speed) < np.log10(1 + _SAME_SPEED)] = 0
    slope = (speed @ level + _SLOPE_PRIOR * _USUAL_SLOPE_DB) / (speed @ speed + _SLOPE_PRIOR)
    return SpeedLaw(column, slope * is_level)


def without_orders(readings: Dataset) -> Dataset:
    """Only the windows' own features."""
    if readings.kind == "snapshot":
        return readings
    return _columns(readings, ~np.array([in_orders(name) for name in readings.names]))


def with_orders(readings: Dataset) -> tuple[Dataset, Dataset] | None:
    """What to learn from for the speeds of training, and for other speeds; None if too few speeds are known.

    Every class needs features in orders on half of its readings, or on ten. A feature that fewer have, such as the
    signature of a part that only some units describe, is left out.
    """
    if readings.kind == "snapshot" or RPM not in readings.names:
        return None
    first = readings.starts()
    known, label = np.isfinite(readings.values[first]), encode(readings.label[first])[1]
    needed = np.minimum(np.bincount(label) / 2, _ENOUGH_READINGS)
    counts = np.array([known[rows].sum(axis=0) for rows in members(label)])
    kept = np.asarray(np.all(counts >= needed[:, None], axis=0))
    whole = known[:, kept].all(axis=1)
    groups = np.array([group_of(name) for name in readings.names])
    if "order level" not in groups[kept] or (np.bincount(label, whole) < needed).any():
        return None
    readings = readings.take(readings.unpool(whole))
    lowest_hz = _SHAFT_HARMONICS * readings.values[:, readings.names.index(RPM)].max() / 60
    moving = np.isin(groups, _FIXED_IN_HZ) | [band_hz(name) < lowest_hz for name in readings.names]
    return _columns(readings, kept), _columns(readings, kept & ~moving)


def speeds_of(readings: Dataset) -> tuple[Floats, ...]:
    """The speeds at which each class was recorded."""
    rpm = readings.values[:, readings.names.index(RPM)]
    return tuple(np.unique(rpm[rows].round()) for rows in members(encode(readings.label)[1]))


def are_familiar(rpm: Floats, speeds: tuple[Floats, ...]) -> NDArray[np.bool_]:
    """Whether every class was recorded at about each speed. If one was not, the others would have an advantage."""

    def near(seen: Floats) -> NDArray[np.bool_]:
        low: Integers = np.searchsorted(seen, rpm / (1 + _SAME_SPEED))
        return low < np.searchsorted(seen, rpm * (1 + _SAME_SPEED))

    return np.logical_and.reduce([near(seen) for seen in speeds])


def _columns(readings: Dataset, kept: NDArray[np.bool_]) -> Dataset:
    if kept.all():
        return readings
    return replace(readings, names=tuple(compress(readings.names, kept)), values=readings.values[:, kept])
