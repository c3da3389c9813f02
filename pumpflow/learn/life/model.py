"""A trained model of remaining life. It needs only NumPy."""

from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.errors import PumpflowError
from pumpflow.learn.life.lives import Life, Remaining
from pumpflow.learn.life.wear import Scaling

IN_SIGHT = 0.97
"""An end is in sight when the forecast is less than this share of the horizon."""
_RECENT = 0.25
"""The share of a typical life over which a unit's present pace of use is measured."""


@dataclass(frozen=True)
class Network:
    """A small neural network from a track's summary and age to remaining life, in horizons."""

    directions: Floats
    """Shape (sensors, directions): the combinations of sensors that show wear."""
    weights: Floats
    biases: Floats
    output_weights: Floats
    output_bias: float

    def __call__(self, summary: Floats, age: Floats) -> Floats:
        hidden = np.tanh(network_inputs(summary, age, self.directions) @ self.weights + self.biases)
        return np.clip(hidden @ self.output_weights + self.output_bias, 0, 1)


def network_inputs(summary: Floats, age: Floats, directions: Floats) -> Floats:
    """A row for each entry of `age`."""
    return np.column_stack([(summary @ directions).reshape(len(age), -1), age])


@dataclass(frozen=True)
class Intervals:
    """Where the true remaining life of held-out units lay, for each size of forecast. All are in horizons."""

    forecasts: Floats
    low: Floats
    high: Floats

    def __call__(self, forecast: Floats) -> tuple[Floats, Floats]:
        low, high = (np.interp(forecast, self.forecasts, bound) for bound in (self.low, self.high))
        return np.minimum(low, forecast), np.maximum(high, forecast)


@dataclass(frozen=True)
class LifeEvaluation:
    """How forecasts did on failed units that were held out."""

    lives: int
    """The number of lives that ended in failure."""
    unfinished: int
    """The number of other lives that were learnt from."""
    rmse_days: float
    """Over the readings that lay within the horizon of their failure."""
    coverage: float
    """The share of the intervals given that held the truth. It should be near 0.9."""
    width_days: float
    """The intervals' mean width."""
    horizon_days: float
    """How far ahead the model looks."""


@dataclass(frozen=True)
class Clock:
    """What age is measured in: cycles or hours if the failed lives counted them, and otherwise days."""

    counts: bool
    pace: float
    """The fleet's usual count a day; 1 if the clock runs in days."""
    typical: float
    """The median length of the failed lives."""

    def ages(self, life: Life) -> Floats:
        """Each reading's age, in typical lives. Time that the life did not count passes at the fleet's pace."""
        usage = life.usage() if self.counts else None
        return (life.days * self.pace if usage is None else life.days[0] * self.pace + usage) / self.typical

    def length(self, life: Life, ended_day: float) -> float:
        """The age at the failure."""
        return float(self.ages(life)[-1] + (ended_day - life.days[-1]) * self.pace / self.typical)

    def remaining(self, life: Life, ages: Floats) -> Remaining:
        """A forecast and its two bounds, from typical lives to days and counts, at the unit's recent pace."""
        left, usage = ages * self.typical, life.usage()
        if usage is None:
            return Remaining(*(left / self.pace).tolist())
        start = max(life.days[-1] - _RECENT * self.typical / self.pace, life.days[0])
        pace = (usage[-1] - np.interp(start, life.days, usage)) / (life.days[-1] - start)
        pace = pace or usage[-1] / (life.days[-1] - life.days[0])  # the unit has stood still of late
        days = left / pace if self.counts else left
        return Remaining(*days.tolist(), *(days * pace).tolist())


@dataclass(frozen=True)
class LifeModel:
    """Everything between a life's readings and its remaining life."""

    names: tuple[str, ...]
    """The columns of a life's values, in order."""
    clock: Clock
    horizon: float
    """How far ahead the model looks, in typical lives."""
    scaling: Scaling
    networks: tuple[Network, ...]
    """One from each fold of cross-validation. Their forecasts are averaged."""
    intervals: Intervals
    evaluation: LifeEvaluation

    def predict(self, life: Life) -> Remaining | None:
        """The time left after the last reading. None if no end is in sight, or no reading is usable."""
        if life.values.shape[1] != len(self.names):
            raise PumpflowError(f"the life of {life.unit} needs the columns {', '.join(self.names)}")
        if not len(life.days):
            return None
        ages = self.clock.ages(life)
        track = self.scaling.track(ages, life.values)
        if track is None:
            return None
        summary = track.summary(np.array([-1]))
        forecast = np.mean([network(summary, track.age[-1:]) for network in self.networks], axis=0)
        # The unit has gone on ageing through any unusable readings at the end.
        left = np.concatenate([forecast, *self.intervals(forecast)]) * self.horizon - (
            ages[-1] - track.age[-1]
        )
        return self.clock.remaining(life, np.maximum(left, 0)) if forecast[0] < IN_SIGHT else None
