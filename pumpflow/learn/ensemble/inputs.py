"""From features to the inputs of a model: ratios in decibels, and sensors freed of operating conditions."""

from dataclasses import dataclass
from itertools import combinations_with_replacement, compress
from math import comb

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.splitting import encode, means
from pumpflow.settings.base import NORMAL
from pumpflow.settings.learning import Recipe
from pumpflow.signal.features import group_of, is_ratio

_ROWS_A_TERM = 5
_MOST_TERMS = 200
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


def condition_columns(readings: Dataset, recipe: Recipe) -> NDArray[np.bool_]:
    """Which columns the recipe names as operating conditions."""
    folded = [name.casefold() for name in readings.names]
    wanted = [name.strip().casefold() for name in recipe.conditions]
    if wanted and readings.kind != "snapshot":
        raise PumpflowError("`conditions` names columns of snapshots; a vibration fleet has none")
    for name, key in zip(recipe.conditions, wanted, strict=True):
        if key not in folded:
            raise PumpflowError(f"`conditions` names {name!r}, which is none of {', '.join(readings.names)}")
    is_condition = np.isin(folded, wanted)
    if is_condition.all():
        raise PumpflowError("`conditions` names every column, which leaves no sensor to judge health by")
    return is_condition


def fit_inputs(readings: Dataset, recipe: Recipe) -> Inputs:
    """Every column that has values, except the conditions. The pump paper takes only the energy shares."""
    is_condition, empty = condition_columns(readings, recipe), np.isnan(readings.values).all(axis=0)
    if (empty & is_condition).any() or (empty | is_condition).all():
        raise PumpflowError(
            f"no labelled reading has a value for {', '.join(compress(readings.names, empty))}"
        )
    vibration = readings.kind == "vibration"
    in_decibels = vibration and recipe.recipe == "auto"
    shares = [group_of(name) == "share" for name in readings.names]
    columns = np.flatnonzero(shares if vibration and not in_decibels else ~is_condition & ~empty)
    names = tuple(readings.names[i] for i in columns)
    ratios = np.array([in_decibels and is_ratio(name) for name in names])
    fitted = _fit_conditions(readings, np.flatnonzero(is_condition), columns) if is_condition.any() else None
    return Inputs(names, columns, in_decibels, ratios, fitted)


def _fit_conditions(readings: Dataset, columns: Integers, sensor_columns: Integers) -> Conditions:
    # With too few healthy rows, the slopes come from every class, each about its own mean.
    healthy = readings.label == NORMAL
    rows = readings.take(healthy) if healthy.sum() >= _ROWS_A_TERM * (len(columns) + 1) else readings
    label, values = encode(rows.label)[1], rows.values.astype(np.float64)
    low, high = values[:, columns].min(axis=0), values[:, columns].max(axis=0)
    middle = (low + high) / 2
    half_range = np.where(high > low, (high - low) / 2, np.maximum(1e-2 * np.abs(middle), 1e-30))
    sensors = values[:, sensor_columns]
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
