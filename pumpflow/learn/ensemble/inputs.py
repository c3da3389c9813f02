"""From features to the inputs of a model: ratios in decibels, and sensors freed of operating conditions."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.splitting import encode, means, members
from pumpflow.settings.base import NORMAL
from pumpflow.settings.learning import Recipe
from pumpflow.signal.features import group_of, is_ratio

_ROWS_A_TERM = 5
_MOST_TERMS = 200
_LEAST_TRIMMED = 20
_REACH = 1.2
"""How far from the middle of its range, in half ranges, a condition still counts as seen."""


@dataclass(frozen=True)
class Conditions:
    """What healthy sensors read, as a polynomial in the operating conditions."""

    columns: Integers
    middle: Floats
    half_range: Floats
    degree: int
    coefficients: Floats
    """Shape (terms, sensors)."""

    def scaled(self, values: Floats) -> Floats:
        """The conditions, with the range that training saw as [-1, 1]."""
        return (values[:, self.columns] - self.middle) / self.half_range


@dataclass(frozen=True)
class Inputs:
    """The columns that a model sees, and how they are made."""

    names: tuple[str, ...]
    columns: Integers
    in_decibels: bool
    """Whether they are levels of vibration, in which a step has a size that is known beforehand."""
    ratios: NDArray[np.bool_]
    """Which of them are first brought to decibels."""
    conditions: Conditions | None

    def __call__(self, values: Floats) -> Floats:
        x = values[:, self.columns].astype(np.float64)
        x[:, self.ratios] = 20 * np.log10(np.maximum(x[:, self.ratios], 1e-30))
        if conditions := self.conditions:
            x -= _terms(conditions.scaled(values), conditions.degree) @ conditions.coefficients
        return x

    def extrapolates(self, values: Floats) -> NDArray[np.bool_]:
        """Which rows were taken in conditions that the model of healthy behaviour never saw."""
        if self.conditions is None:
            return np.zeros(len(values), bool)
        return np.abs(self.conditions.scaled(values)).max(axis=1) > _REACH


def fit_inputs(readings: Dataset, recipe: Recipe) -> Inputs:
    """Every column but the conditions; of vibration, the pump paper takes only the energy shares."""
    conditions = recipe.conditions
    folded = [name.casefold() for name in readings.names]
    wanted = [name.strip().casefold() for name in conditions]
    if conditions and readings.kind != "snapshot":
        raise PumpflowError("`conditions` names columns of snapshots; a vibration fleet has none")
    for name, key in zip(conditions, wanted, strict=True):
        if key not in folded:
            raise PumpflowError(f"`conditions` names {name!r}, which is none of {', '.join(readings.names)}")
    is_condition = np.isin(folded, wanted)
    if is_condition.all():
        raise PumpflowError("`conditions` names every column, which leaves no sensor to judge health by")
    vibration = readings.kind == "vibration"
    in_decibels = vibration and recipe.recipe == "auto"
    shares = [group_of(name) == "share" for name in readings.names]
    columns = np.flatnonzero(shares if vibration and not in_decibels else ~is_condition)
    names = tuple(readings.names[i] for i in columns)
    ratios = np.array([in_decibels and is_ratio(name) for name in names])
    fitted = _fit_conditions(readings, is_condition) if conditions else None
    return Inputs(names, columns, in_decibels, ratios, fitted)


def wild(readings: Dataset, recipe: Recipe) -> NDArray[np.bool_]:
    """The snapshots that `auto` does not learn from: one glitch of 9999 would pass for its sensor's noise.

    A value is wild if it lies ten times the span of the middle 96 % of its class outside that span.
    """
    found = np.zeros(len(readings.label), bool)
    if readings.kind == "snapshot" and recipe.recipe == "auto":
        for rows in members(encode(readings.label)[1]):
            if len(rows) >= _LEAST_TRIMMED:
                values = readings.values[rows].astype(np.float64)
                tail = max(len(rows) // 50, 1)
                low, high = np.sort(values, axis=0)[[tail, -1 - tail]]
                reach = 10 * np.where(high > low, high - low, 1e-2 * np.abs(high))
                outside = ((values < low - reach) | (values > high + reach)).any(axis=1)
                found[rows] = outside & (outside.mean() <= 0.1)  # more than that is how the class behaves
                found[rows] |= _sentinels(values)
    return found


def _sentinels(values: Floats) -> NDArray[np.bool_]:
    """The rows in which a sensor has the one value that lies far from all its others, however often it does."""
    low, high = np.quantile(values, [0.25, 0.75], axis=0)
    far = (high > low) & (np.abs(values - (low + high) / 2) > 20 * (high - low))
    alike = values.max(axis=0, where=far, initial=-np.inf) == values.min(axis=0, where=far, initial=np.inf)
    return (far & alike).any(axis=1)


def _fit_conditions(readings: Dataset, is_condition: NDArray[np.bool_]) -> Conditions:
    columns = np.flatnonzero(is_condition)
    # With too few healthy rows, the slopes come from every class, each about its own mean.
    healthy = readings.label == NORMAL
    rows = readings.take(healthy) if healthy.sum() >= _ROWS_A_TERM * (len(columns) + 1) else readings
    label, values = encode(rows.label)[1], rows.values.astype(np.float64)
    low, high = values[:, columns].min(axis=0), values[:, columns].max(axis=0)
    middle = (low + high) / 2
    half_range = np.where(high > low, (high - low) / 2, np.maximum(1e-2 * np.abs(middle), 1e-30))
    sensors = values[:, ~is_condition]
    sensors = sensors - means(sensors, label)[label]
    n, fits = len(sensors), []
    for degree in (1, 2, 3):
        if degree > 1 and comb(len(columns) + degree, degree) > min(n / _ROWS_A_TERM, _MOST_TERMS):
            break
        terms = _terms((values[:, columns] - middle) / half_range, degree)
        centred = terms - means(terms, label)[label]
        # Conditions that take a few set values leave directions that only their jitter spans.
        coefficients = np.linalg.lstsq(centred, sensors, rcond=1e-3)[0]
        error = (sensors - centred @ coefficients).var(axis=0) + 1e-12 * sensors.var(axis=0) + 1e-300
        bic = n * np.log(error).mean() + terms.shape[1] * np.log(n)
        fits.append((bic, Conditions(columns, middle, half_range, degree, coefficients)))
    return min(fits, key=lambda fit: fit[0])[1]


def _terms(x: Floats, degree: int) -> Floats:
    """Every product of up to `degree` columns. With no constant term, a residual keeps its sensor's level."""
    products = (c for d in range(degree) for c in combinations_with_replacement(range(x.shape[1]), d + 1))
    return np.column_stack([x[:, factors].prod(axis=1) for factors in products])
