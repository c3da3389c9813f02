"""From a life's readings to what a forecast is made of: deviations, averaged over several spans of time."""

from dataclasses import dataclass, replace

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.conditions import Conditions, fit_conditions
from pumpflow.learn.holes import complete

SPANS = (0.02, 0.05, 0.125, 0.3)
"""The time constants of the moving averages, as shares of a typical life."""
_NEW = 0.125
"""The share of a typical life over which a unit's state when new is averaged."""
_STEPS = 400
"""Readings closer together than a typical life over this number are averaged into one."""
_GLITCH = 20
"""A value counts as missing if it lies this many times its sensor's usual range from the middle."""
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Track:
    """A life as standardised deviations against age. Ages are in typical lives."""

    age: Floats
    deviations: Floats
    """Shape (steps, sensors)."""

    def summary(self, steps: Integers) -> Floats:
        """What is known at each of the steps, from it and earlier steps only: (steps, 1 + spans, sensors).

        The first entry is the state when new. The others are the changes since then, one for each span.
        """
        lag = self.age[steps, None] - self.age
        when_new = np.broadcast_to(((self.age - self.age[0]) / _NEW) ** 2, lag.shape)
        weights = np.exp(-np.stack([when_new, *(np.abs(lag) / span for span in SPANS)], axis=1))
        weights *= lag[:, None] >= 0
        averages = weights / weights.sum(axis=2, keepdims=True) @ self.deviations
        averages[:, 1:] -= averages[:, :1]
        return averages


@dataclass(frozen=True)
class Scaling:
    """How raw values become deviations that are free of glitches, holes and operating conditions."""

    sensors: Integers
    low: Floats
    high: Floats
    """For every column, the bounds outside which a value is a glitch."""
    conditions: Conditions | None
    centre: Floats
    scale: Floats
    precision: Floats
    """The inverse covariance of the deviations, by which holes are filled in."""

    def residuals(self, values: Floats) -> Floats:
        """The sensors less the effect of the conditions. They are NaN where that cannot be known."""
        values = np.where((values >= self.low) & (values <= self.high), values, np.nan)
        residuals = values[:, self.sensors]
        if self.conditions:
            residuals -= self.conditions.effect(values)
            residuals[self.conditions.unseen(values)] = np.nan
        return residuals

    def track(self, age: Floats, values: Floats) -> Track | None:
        """The track of the usable readings; None if there is none."""
        z: Floats = (self.residuals(values) - self.centre) / self.scale
        usable = ~np.isnan(z).all(axis=1)
        if not usable.any():
            return None
        age, z = age[usable], complete(z[usable, None], np.isnan(z[usable]), self.precision)[:, 0]
        first = np.flatnonzero(np.diff(np.floor(age * _STEPS), prepend=-np.inf))
        counts = np.diff(first, append=len(age))
        return Track(age[first + counts - 1], np.add.reduceat(z, first) / counts[:, None])


def fit_scaling(values: Floats, columns: Integers) -> Scaling | None:
    """From the rows of all lives, of which `columns` are conditions. None if no sensor ever changes."""
    values = values[np.isfinite(values[:, columns]).all(axis=1)]
    values = values[np.random.default_rng(0).permutation(len(values))[:_MOST_ROWS]]
    values = np.where(np.isfinite(values), values, np.nan)
    known = ~np.isnan(values).all(axis=0)
    if not known.any():
        return None
    low, middle, high = np.nanquantile(np.where(known, values, 0), [0.02, 0.5, 0.98], axis=0)
    sensors = np.setdiff1d(np.flatnonzero(high > low), columns)
    if not len(sensors):
        return None
    reach = np.where(high > low, _GLITCH * (high - low), np.inf)
    plain = np.where(np.abs(values - middle) <= reach, values, np.nan)
    conditions = _conditions(plain[~np.isnan(plain[:, columns]).any(axis=1)], columns, sensors)
    nothing = np.empty(0)
    scaling = Scaling(sensors, middle - reach, middle + reach, conditions, nothing, nothing, nothing)
    residuals = scaling.residuals(values)
    centre = np.nanmean(residuals, axis=0)
    scale = np.maximum(np.nanstd(residuals, axis=0), 1e-6 * (high - low)[sensors])
    z = np.nan_to_num((residuals - centre) / scale)
    precision = np.linalg.inv(z.T @ z / len(z) + 1e-2 * np.eye(len(sensors)))
    return replace(scaling, centre=centre, scale=scale, precision=precision)


def _conditions(values: Floats, columns: Integers, sensors: Integers) -> Conditions | None:
    """The fit on rows that may have holes. Each round fills the holes from the previous round's fit."""
    if not len(columns):
        return None
    holes = np.isnan(values[:, sensors])
    effect: Floats = np.zeros(holes.shape)
    for _ in range(12 if holes.any() else 1):
        level = np.mean(values[:, sensors] - effect, axis=0, where=~holes)
        values[:, sensors] = np.where(holes, level + effect, values[:, sensors])
        conditions = fit_conditions(values, np.zeros(len(values), np.intp), columns, sensors)
        effect = conditions.effect(values)
    return conditions
