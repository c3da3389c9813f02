"""Preparing snapshots for training: glitches are left out, and missing values are filled in."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.conditions import condition_columns
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.holes import complete
from pumpflow.learn.splitting import encode, means, members
from pumpflow.settings.learning import Recipe

_LEAST_TRIMMED = 20
_FILLING_ROUNDS = 6


def cleaned(readings: Dataset, recipe: Recipe) -> Dataset:
    """The rows to learn from. Only a sensor that no row has is still NaN in them."""
    readings = readings.take(~wild(readings, recipe))
    holes = ~np.isfinite(readings.values)
    if not holes.any():
        return readings
    is_condition, label = condition_columns(readings.names, recipe.conditions), encode(readings.label)[1]
    # A row is of no use without its conditions or without any sensor, unless its class has no better rows.
    useful = ~holes[:, is_condition].any(axis=1) & ~holes[:, ~is_condition].all(axis=1)
    kept = useful | (np.bincount(label, useful) == 0)[label]
    values = np.where(holes, np.nan, readings.values.astype(np.float64))[kept]
    present = ~np.isnan(values).all(axis=0)
    values[:, present] = _filled(values[:, present], label[kept])
    return replace(readings.take(kept), values=values)


def wild(readings: Dataset, recipe: Recipe) -> NDArray[np.bool_]:
    """The snapshots that `auto` leaves out, because a glitch such as 9999 would be learnt as noise.

    A value is wild if it lies ten times the span of the middle 96 % of its class outside that span.
    """
    found = np.zeros(len(readings.label), bool)
    if readings.kind == "snapshot" and recipe.recipe == "auto":
        for rows in members(encode(readings.label)[1]):
            if len(rows) >= _LEAST_TRIMMED:
                values = _with_medians(readings.values[rows].astype(np.float64))
                tail = max(len(rows) // 50, 1)
                low, high = np.sort(values, axis=0)[[tail, -1 - tail]]
                reach = 10 * np.where(high > low, high - low, 1e-2 * np.abs(high))
                outside = ((values < low - reach) | (values > high + reach)).any(axis=1)
                found[rows] = outside & (outside.mean() <= 0.1)  # more are not glitches
                found[rows] |= _sentinels(values)
    return found


def _sentinels(values: Floats) -> NDArray[np.bool_]:
    """The rows that hold an error code: one value, such as -999, far from all of a sensor's other values."""
    low, high = np.quantile(values, [0.25, 0.75], axis=0)
    far = (high > low) & (np.abs(values - (low + high) / 2) > 20 * (high - low))
    alike = values.max(axis=0, where=far, initial=-np.inf) == values.min(axis=0, where=far, initial=np.inf)
    return (far & alike).any(axis=1)


def _with_medians(values: Floats) -> Floats:
    """Each hole set to its column's median, or to 0 in a column that has no value."""
    known = np.isfinite(values)
    for column in np.flatnonzero(~known.all(axis=0)):
        rows = known[:, column]
        values[~rows, column] = np.median(values[rows, column]) if rows.any() else 0
    return values


def _filled(values: Floats, label: Integers) -> Floats:
    """Each hole drawn from what its class and the rest of its row make likely (stochastic EM).

    The most likely value, without noise, would make the sensor look steadier than it is.
    """
    holes, rng = np.isnan(values), np.random.default_rng(0)
    known, seen = np.nan_to_num(values), means(~holes * 1.0, label)
    # A class that never had the sensor takes the mean of the other classes.
    centres = np.where(seen > 0, means(known, label) / np.maximum(seen, 1e-12), np.nanmean(values, axis=0))
    scale = np.sqrt(np.nanmean((values - centres[label]) ** 2, axis=0))
    z = np.where(holes, 0, known - centres[label]) / np.where(scale > 0, scale, 1)
    for _ in range(_FILLING_ROUNDS):
        scatter = z.T @ z / len(z) + (1e-6 + (z.shape[1] / len(z)) ** 2) * np.eye(z.shape[1])
        noise = rng.standard_normal(z.shape) @ np.linalg.cholesky(scatter).T
        z = complete((z - noise)[:, None], holes, np.linalg.inv(scatter))[:, 0] + noise
    return np.where(holes, centres[label] + z * scale, values)
