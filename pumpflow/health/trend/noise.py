"""How healthy signals vary over time. The arrays are (signals, rows), in standard deviations."""

from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.health import thresholds
from pumpflow.health.trend.moving import moving_sum

_SHORT = thresholds.WINDOW_ROWS[0]
_TINY = 1e-12


@dataclass(frozen=True)
class Noise:
    """The tolerances that some signals' own noise calls for. Each array is (signals, 1)."""

    fast: Floats
    """The squared tolerance for one row's own noise. Averaging n rows divides it by n."""
    slow: Floats
    """The squared tolerance for slow wander, which averaging does not lessen."""
    step: Floats
    """The mean square of the step from one row to the next."""
    tails: Floats
    """The factor, from 1 up, by which heavy tails widen a tolerance."""
    rows: Floats
    """The degrees of freedom that all this rests on."""


def measure_noise(deviations: Floats, freedom: Floats, learning: bool) -> Noise:
    """Split each signal's variance into noise and wander, by how much of it survives averaging."""
    variance = mean_square(deviations)
    surviving = (mean_square(_means(deviations, _SHORT)) - variance / _SHORT) / (1 - 1 / _SHORT)
    correlated = variance * (1 - _turnover(deviations, 1)) ** 2
    # White noise seems to wander a little by chance, so one standard error is taken off.
    wander = np.clip(np.maximum(surviving, correlated) - 0.4 / np.sqrt(freedom), 0, 1)
    kurtosis = mean_square(deviations**2) / np.maximum(variance**2, _TINY)
    tails = np.clip((kurtosis - 1) / 2, 1, 9) ** 0.25
    unseen = 1 + (thresholds.FEW_SWINGS / independent_rows(deviations)) ** 2
    unseen = np.minimum(unseen, thresholds.MOST_UNSEEN_WANDER) * (
        thresholds.LEARNING_WIDENING if learning else 1
    )
    fast = (1 - wander) * (thresholds.DEVIATIONS * tails * (1 + thresholds.FEW_ROWS / freedom)) ** 2
    slow = wander * (thresholds.WANDER_DEVIATIONS * unseen) ** 2
    # A coarse signal (whose variance is below 1) or a smooth one has tiny steps. Twice those mean nothing.
    step = np.maximum(mean_square(np.diff(deviations)) + 2 * np.maximum(1 - variance, 0), 0.5)
    return Noise(*(array[:, None].astype(np.float32) for array in (fast, slow, step, tails, freedom)))


def independent_rows(deviations: Floats) -> Floats:
    """How many independent values of each signal's wander the rows hold. The slower it is, the fewer.

    One estimate comes from neighbouring rows. The other comes from neighbouring means, where noise cannot
    hide the wander. The smaller one counts.
    """
    rows = deviations.shape[1]
    width = max(_SHORT, rows // 16)
    by_row, by_mean = _turnover(deviations, 1), _turnover(_means(deviations, width), width)
    return np.maximum(rows * np.minimum(by_row / (2 - by_row), by_mean / width), 1)


def mean_square(values: Floats) -> Floats:
    """Of each signal's values that are not NaN, and 0 if it has none."""
    known = values == values
    return (np.where(known, values, 0) ** 2).sum(axis=1) / np.maximum(known.sum(axis=1), 1)


def _turnover(values: Floats, lag: int) -> Floats:
    """One less the correlation at this lag, and at most 1. A sensor logged too seldom to tell gets 1."""
    change = mean_square(values[:, lag:] - values[:, :-lag])
    return np.where(change > 0, np.minimum(change / np.maximum(2 * mean_square(values), _TINY), 1), lag == 1)


def _means(values: Floats, width: int) -> Floats:
    return moving_sum(np.where(np.isnan(values), 0, values), width)[:, width - 1 :] / width
