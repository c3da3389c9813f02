"""When a clear trend will reach its limit. This needs only NumPy, and no earlier failure.

Nobody knows the shape of a trend beforehand, so many shapes are fitted: flat until some onset, and then straight,
accelerating or levelling off. Each is tried with noise that is independent and with noise that wanders. The
interval is taken over all of them, weighted by their evidence (Bayesian model averaging, with Zellner's prior).
"""

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.learn.life.lives import TAIL, Remaining

_LEAST_READINGS = 10
_MOST_POINTS = 120
_ONSETS = 1 - np.geomspace(1, 0.04, 16)
"""When the trend may have begun, as shares of the history."""
_BENDS = np.array([-30, -8, -3, -1, 0, 0.3, 0.6, 1, 1.5, 2, 2.5, 3, 4, 5, 6.5, 8, 11, 15])
"""The natural logarithm of how much the slope has grown since the onset."""
_MEMORIES = np.array([0, 0.3, 0.55, 0.75, 0.9, 0.999])
"""The correlation of the noise from one point to the next."""
_CLEAR = 100
"""How many times more likely than no trend a trend must be."""
_FURTHEST = 10
"""No end is in sight if the interval reaches beyond this many lengths of the history."""
_MISFIT = 0.2
"""The relative error that remains because a real trend follows none of the shapes exactly."""
_DRAWS = 2000


def extrapolate(days: Floats, values: Floats, limit: float) -> Remaining | None:
    """The time from the last reading until the trend of `values` reaches `limit`, from above or below.

    None if there is no clear trend towards the limit, or if the trend may level off before it gets there.
    """
    known = np.isfinite(days) & np.isfinite(values)
    if len(np.unique(days[known])) < _LEAST_READINGS or not np.ptp(values[known]):
        return None
    span = np.ptp(days[known])
    time, y = _condensed((days[known] - days[known].min()) / span, values[known] - limit)
    y *= -np.sign(np.median(y[: len(y) // 4]))  # now the values start below 0, and the limit is 0
    rng = np.random.default_rng(0)
    crossings = _draw_crossings(time, y, rng) if y.any() else None
    if crossings is None:
        return None
    silent = (days[np.isfinite(days)].max() - days[known].max()) / span
    left = np.maximum((crossings - 1) * rng.lognormal(0, _MISFIT, _DRAWS) - silent, 0)
    middle, low, high = np.quantile(left, [0.5, TAIL, 1 - TAIL], method="nearest")
    return Remaining(*(span * np.array([middle, low, high])).tolist()) if high <= _FURTHEST else None


def _condensed(time: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The readings in time order, with single knocks cut down, averaged into at most `_MOST_POINTS` points."""
    order = np.argsort(time, kind="stable")
    time, y = time[order], y[order].astype(np.float64)
    # The two ends are compared with the median of the three readings nearest to them.
    local = np.pad(np.median([y[:-2], y[1:-1], y[2:]], axis=0), 1, mode="edge")
    reach = 4 * np.quantile(np.abs(np.diff(y)), 0.75) + np.abs(np.gradient(local)) * 2
    y = np.where(np.abs(y - local) > reach, local, y)
    first = np.unique(np.arange(_MOST_POINTS) * len(y) // _MOST_POINTS)
    counts = np.diff(first, append=len(y))
    return np.add.reduceat(time, first) / counts, np.add.reduceat(y, first) / counts


def _draw_crossings(time: Floats, y: Floats, rng: np.random.Generator) -> Floats | None:
    """Draws of the time at which the trend reaches 0; None if no trend is clear."""
    n = len(y)
    onsets, bends = (grid.ravel() for grid in np.meshgrid(_ONSETS, np.where(_BENDS, _BENDS, 1e-6)))
    shapes = np.expm1(bends[:, None] * np.maximum(time - onsets[:, None], 0) / (1 - onsets[:, None]))
    shapes /= np.expm1(bends)[:, None]  # each now rises from 0 to 1
    prior = np.where(np.abs(bends) < 1e-3, 6, np.where(bends < 0, 0.25, 1)) * np.where(onsets, 1, 8)

    # Generalised least squares of y on a constant and a shape, for each memory (rows) and shape (columns).
    ones, x, z = (_innovations(series) for series in (np.ones((1, n)), shapes, y[None]))
    count = np.vecdot(ones, ones)
    mean_x, mean_z = np.vecdot(x, ones) / count, np.vecdot(z, ones) / count
    x, z = x - mean_x[..., None] * ones, z - mean_z[..., None] * ones
    squares, total = np.maximum(np.vecdot(x, x), 1e-300), np.vecdot(z, z)
    rises = np.vecdot(x, z) / squares
    unexplained = np.maximum(total - rises**2 * squares, 0) + total / n**3
    no_trend = 0.5 * np.log((1 - _MEMORIES[:, None] ** 2) / count) - (n - 1) / 2 * np.log(total)
    trend = (
        no_trend - 1.5 * np.log(n) - (n - 1) / 2 * np.log(unexplained / total) + np.log(prior / prior.sum())
    )
    weights = np.exp(trend - trend.max()).ravel()
    if trend.max() + np.log(weights.sum()) < np.logaddexp.reduce(no_trend.ravel()) + np.log(_CLEAR):
        return None

    m, s = np.unravel_index(rng.choice(len(weights), _DRAWS, p=weights / weights.sum()), trend.shape)
    noise = np.sqrt(unexplained[m, s] / rng.chisquare(n - 2, _DRAWS))
    errors = noise * rng.standard_normal((3, _DRAWS))
    rise = rises[m, s] + errors[0] / np.sqrt(squares[m, s])
    start = mean_z[m, 0] - rise * mean_x[m, s] + errors[1] / np.sqrt(count[m, 0])

    def crossing(level: Floats) -> Floats:
        growth = np.expm1(bends[s]) * np.maximum(-level, 0) / rise
        reached = (rise > 0) & (growth > -1)
        ahead = np.log1p(np.where(reached, growth, 0)) / bends[s]
        return np.where(reached, onsets[s] + (1 - onsets[s]) * ahead, np.inf)

    # Noise that wanders carries its present value forward, and wanders further on the way to the limit.
    memory = _MEMORIES[m]
    kept = memory ** (np.clip(crossing(start) - 1, 0, _FURTHEST) * n + 1)
    present = y[-1] - start - rise * shapes[s, -1]
    return crossing(start + kept * present + errors[2] * memory * np.sqrt((1 - kept**2) / (1 - memory**2)))


def _innovations(series: Floats) -> Floats:
    """What is new in each point under each memory (Prais and Winsten): (memories, series, points)."""
    memory = _MEMORIES[:, None, None]
    return np.concatenate(
        [np.sqrt(1 - memory**2) * series[:, :1], series[:, 1:] - memory * series[:, :-1]], 2
    )
