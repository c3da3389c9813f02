"""From features to the inputs of a model: ratios in decibels, and sensors freed of operating conditions."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.errors import PumpflowError
from pumpflow.learn.conditions import ROWS_A_TERM, Conditions, condition_columns, fit_conditions
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.speeds import SpeedLaw, fit_speed_law
from pumpflow.learn.splitting import encode
from pumpflow.settings.base import NORMAL
from pumpflow.settings.learning import Recipe
from pumpflow.signal.features.groups import RPM, group_of, is_ratio


@dataclass(frozen=True)
class Inputs:
    """The columns that a model sees, and how they are made."""

    names: tuple[str, ...]
    columns: Integers
    in_decibels: bool
    """Whether they are vibration levels in decibels, so that all inputs share one known scale."""
    ratios: NDArray[np.bool_]
    """Which of them are first brought to decibels."""
    conditions: Conditions | None
    speed_law: SpeedLaw | None = None

    def __call__(self, values: Floats) -> Floats:
        x = values[:, self.columns].astype(np.float64)
        x[:, self.ratios] = 20 * np.log10(np.maximum(x[:, self.ratios], 1e-30))
        if conditions := self.conditions:
            x -= conditions.effect(values)
        if self.speed_law:
            x -= self.speed_law.effect(values)
        return x

    def extrapolates(self, values: Floats) -> NDArray[np.bool_]:
        """Which rows were taken in conditions that the model of healthy behaviour never saw."""
        if self.conditions is None:
            return np.zeros(len(values), bool)
        return self.conditions.unseen(values)


def fit_inputs(readings: Dataset, recipe: Recipe) -> Inputs:
    """Every column that has values, but for conditions and speed. The pump paper takes only the energy shares."""
    if recipe.conditions and readings.kind != "snapshot":
        raise PumpflowError("`conditions` names columns of snapshots; a vibration fleet has none")
    is_condition = condition_columns(readings.names, recipe.conditions)
    empty = np.isnan(readings.values).all(axis=0)
    if (empty & is_condition).any() or (empty | is_condition).all():
        raise PumpflowError(
            f"no labelled reading has a value for {', '.join(compress(readings.names, empty))}"
        )
    vibration = readings.kind == "vibration"
    in_decibels = vibration and recipe.recipe == "auto"
    shares = [group_of(name) == "share" for name in readings.names]
    is_speed = np.array([in_decibels and name == RPM for name in readings.names])
    columns = np.flatnonzero(shares if vibration and not in_decibels else ~is_condition & ~is_speed & ~empty)
    names = tuple(readings.names[i] for i in columns)
    ratios = np.array([in_decibels and is_ratio(name) for name in names])
    fitted = _fit_conditions(readings, np.flatnonzero(is_condition), columns) if is_condition.any() else None
    inputs = Inputs(names, columns, in_decibels, ratios, fitted)
    if is_speed.any():
        return replace(inputs, speed_law=fit_speed_law(readings, names, inputs(readings.values)))
    return inputs


def _fit_conditions(readings: Dataset, columns: Integers, sensors: Integers) -> Conditions:
    # With too few healthy rows, the slopes come from every class, each about its own mean.
    healthy = readings.label == NORMAL
    rows = readings.take(healthy) if healthy.sum() >= ROWS_A_TERM * (len(columns) + 1) else readings
    return fit_conditions(rows.values.astype(np.float64), encode(rows.label)[1], columns, sensors)
