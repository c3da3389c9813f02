"""What a log's sensors read when the machine is healthy: their means, their scatter and their relations."""

from dataclasses import dataclass, replace

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.trend.noise import Noise, mean_square, measure_noise, turnover
from pumpflow.health.trend.regression import Regression, creeping, regress
from pumpflow.health.trend.series import Flags

_FARTHEST = 1e9  # In standard deviations. Squares of this still fit in float32.


@dataclass(frozen=True)
class Sensors:
    """The healthy behaviour of m sensors. Their signals are the m sensors, and then their relations."""

    regression: Regression
    scale: Floats
    """(m, 1): each sensor's standard deviation, in its own unit."""
    related: Integers
    """The sensors that the others predict well."""
    relations: Floats
    """(related, m): turns standardised deviations into the standardised errors of those predictions."""
    noise: Noise
    lively: Flags
    """(m,): the sensor changes with almost every row."""

    @property
    def units(self) -> Floats:
        """(signals, 1): what one standard deviation of each signal is in its sensor's unit."""
        own_weights = self.relations[np.arange(len(self.related)), self.related, None]
        return np.concatenate([self.scale, self.scale[self.related] / own_weights])

    def standardise(self, values: Floats, conditions: Floats) -> tuple[Floats, Floats]:
        """The (signals, rows) deviations from healthy, and each row's leverage."""
        healthy, leverage = self.regression.predict(conditions)
        own = (values - healthy).astype(np.float32)
        np.clip(own / self.scale, -_FARTHEST, _FARTHEST, out=own)
        own[:, ~(leverage <= thresholds.UNKNOWN_LEVERAGE)] = np.nan
        if len(self.related):
            errors = _without_gaps(self.relations @ np.where(np.isnan(own), 0, own), self.relations, own)
            own = np.concatenate([own, errors])
        return own, leverage.astype(np.float32)


def without_sentinels(values: Floats) -> Floats:
    """The values, with NaN for those that a logger writes when it has none."""
    if max(thresholds.SENTINELS) < values.min(initial=0) and values.max(initial=0) < thresholds.LARGEST_VALUE:
        return values
    sentinels = np.isin(values, np.array(thresholds.SENTINELS, values.dtype))
    return np.where(sentinels | (abs(values) >= thresholds.LARGEST_VALUE), np.nan, values)


def fit(values: Floats, conditions: Floats, first_rows: int, learning: bool) -> Sensors:
    """Fit (m, rows) healthy values, taken at (k, rows) conditions, in time order.

    A steady change after the `first_rows` is a creep, and is not learnt.
    """
    usual, known = _usual(values), np.isfinite(values).sum(axis=1)
    coarse = (values == usual).sum(axis=1) > np.maximum(thresholds.COARSE_SHARE * known, 1)
    last_digit = _last_digit(usual)
    coarse_step = coarse * abs(usual[:, 0]) * thresholds.COARSE_STEP / thresholds.GLITCH_SPREADS
    steps = np.fmax(last_digit, coarse_step)
    regression, residuals, freedom = regress(values, conditions, steps, first_rows)
    if learning:
        regression.coefficients[coarse] = np.nan  # Such a sensor may not have shown its step yet.

    # One step of a coarse or constant sensor is no departure.
    gaps = np.diff(np.sort(np.where(np.isnan(residuals), np.nan, values)))
    resolution = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    resolution = np.where(np.isfinite(resolution), resolution, np.nan_to_num(last_digit, nan=1))
    freedom = np.maximum(freedom, 1)
    scale = np.fmax(np.sqrt(np.nansum(residuals**2, axis=1) / freedom), resolution)[:, None]

    deviations = residuals / scale
    related, relations, errors = _relations(np.where(np.isnan(deviations), 0, deviations))
    signals = np.concatenate([deviations, _without_gaps(errors, relations, deviations)])
    creep = np.nan_to_num(regression.creep[:, None] / scale)
    creep = np.concatenate([creep, relations @ creep]) * creeping(values.shape[1], first_rows)
    noise = measure_noise(signals, creep, np.concatenate([freedom, freedom[related]]), first_rows)
    # A trend that a sensor's wander explains is no creep, so the baseline's mean may follow it that far.
    explained = np.sqrt(noise.slow[: len(values), 0]) / 2
    regression.coefficients[:, 0] += scale[:, 0] * creep[: len(values)].mean(axis=1).clip(
        -explained, explained
    )
    widest = thresholds.LEARNING_WIDENING**2
    widening = widest if learning else min(max(thresholds.YOUNG_ROWS / values.shape[1], 1), widest)
    noise = replace(noise, slow=noise.slow * widening)
    changes = (abs(np.diff(values)) > 0).mean(axis=1)
    lively = (changes >= thresholds.STUCK_CHANGES) & (scale[:, 0] > resolution)
    return Sensors(regression, scale.astype(np.float32), related, relations.astype(np.float32), noise, lively)


def _usual(values: Floats) -> Floats:
    """(m, 1): each sensor's median, which is always one of its values."""
    return np.take_along_axis(np.sort(values), (np.isfinite(values).sum(axis=1, keepdims=True) - 1) // 2, 1)


def _last_digit(usual: Floats) -> Floats:
    """The worth of the last decimal digit that each of these values is written with."""
    digits = 10.0 ** -np.arange(13)
    whole = abs(usual - np.round(usual / digits) * digits) <= 1e-7 * abs(usual)
    return np.where(whole.any(axis=1), digits[whole.argmax(axis=1)], 1e-7 * abs(usual[:, 0]))


def _without_gaps(errors: Floats, relations: Floats, deviations: Floats) -> Floats:
    """A relation cannot be judged in a row that lacks a sensor which weighs in it."""
    missing = np.isnan(deviations)
    return np.where(relations**2 @ missing > 0.25, np.nan, errors) if missing.any() else errors


def _relations(deviations: Floats) -> tuple[Integers, Floats, Floats]:
    """The related sensors, their relations, and the errors that those make on rows they were not fitted to.

    Each half of the rows is predicted from the other half. Sensors that only happen to wander together
    seldom pass that test.
    """
    sensors, rows = deviations.shape
    if rows < thresholds.ROWS_A_RELATED_SENSOR * sensors + 2 * thresholds.FEWEST_ROWS:
        return np.empty(0, np.intp), np.empty((0, sensors)), np.empty((0, rows))

    # The ridge weighs most where there are few rows for each sensor, and least on a sensor with little noise.
    ridge = np.diag(0.1 * sensors * turnover(deviations).clip(0.01, 1))

    def weights(some: Floats) -> Floats:
        precision = np.linalg.inv(some @ some.T + ridge)
        return precision / np.diag(precision)[:, None]

    early, late = np.array_split(deviations, 2, axis=1)
    errors = np.hstack([weights(late) @ early, weights(early) @ late])
    left, variance, share = mean_square(errors), mean_square(deviations), 1 - thresholds.RELATED_SHARE
    in_step = mean_square(np.diff(errors)) < share * mean_square(np.diff(deviations))
    proven = in_step | (rows * turnover(deviations) / 2 >= thresholds.RELATED_ROWS)
    varies = variance > 0.25  # Less than this is a coarse sensor that has hardly moved.
    related = np.flatnonzero((left < share * variance) & varies & proven)
    scale = np.sqrt(left[related, None] + thresholds.RELATION_ERROR**2)
    return related, weights(deviations)[related] / scale, errors[related] / scale
