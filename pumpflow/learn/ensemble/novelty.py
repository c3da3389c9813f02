"""Learning the ranges outside which a reading is unknown.

A range's limit is the larger of two distances. The first is how far held-out readings of the class lay. The
second is an allowance for new units and loads, which matters most for a class that was seen on few units.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri
from sklearn.cluster import KMeans

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.inputs import Inputs
from pumpflow.learn.ensemble.metric import fit_metric, spread_of
from pumpflow.learn.ensemble.ranges import Ranges
from pumpflow.learn.splitting import UNITS, encode, groups_a_class, make_folds, means, members
from pumpflow.settings.base import NORMAL
from pumpflow.signal.features.groups import group_of

_MOST_POINTS, _ROWS_A_POINT = 12, 20
_COVERAGE = 0.995
_MARGIN = 1.15
_LEAST_CHANGE_DB = 1.0
"""A smaller change in a vibration feature is ignored, however steady the feature was in training."""
_IN_ORDERS = {"signature": 3.0, "evidence": 0.09, "envelope order": 2.5, "order level": 3.0}
"""The same for features in orders. A recording has only one value of each, so a few understate how they vary.

A part that takes all of the evidence puts a reading just outside the healthy range.
"""
_AT_OTHER_SPEEDS = (
    _IN_ORDERS
    | {"rms": 2.0, "band": 4.0, "imf level": 4.0, "order level": 12.0}
    | dict.fromkeys(("shape", "imf kurtosis", "imf centre"), 3.0)
)
"""At another speed, tones move to other bands, and the shaft's harmonics meet other resonances."""
_WINDOW_TO_WINDOW = 0.7
"""The usual distance between windows of one recording. After whitening, it is similar on all machines."""
_UNSEEN_FAULTY, _UNSEEN_HEALTHY = 1.1, 1.35
"""What a new load or unit adds to that distance. "normal" gets more, to avoid false alarms."""
_UNSEEN_SPEED = 0.5
"""What a new speed adds for a fault. Knocks change their shape with the speed far more than a sound machine's noise."""
_FURTHEST = 3.0
"""The largest limit. Without it, one faulty unit labelled healthy could stretch the range over every fault."""


def fit_ranges(readings: Dataset, inputs: Inputs) -> Ranges:
    """A range for each label."""
    owners, owner = encode(readings.label)
    x, healthy = inputs(readings.values), np.array(owners) == NORMAL
    folds, held_out = make_folds(readings), np.zeros(len(x))
    for train, test in folds:
        seen, code = np.unique(owner[train], return_inverse=True)
        test = test[np.isin(owner[test], seen)]
        held_out[test] = _place(x[train], code, inputs).locate(x[test], np.searchsorted(seen, owner[test]))[0]
    ranges = _place(x, owner, inputs)

    groups, usual = groups_a_class(folds.group + 1, owner), _quantiles(held_out, owner, 0.5)
    # A group that lies over twice as far out as the median is an outlier, and must not set the limit.
    reached = np.minimum(_quantiles(held_out, owner, np.minimum(groups / (groups + 1), _COVERAGE)), 2 * usual)
    # With few groups, a fold trains on much less than the model does, so its distances are too large.
    reached *= _MARGIN * np.where(healthy, 1, 1 - 1 / groups**2)
    if inputs.in_decibels:
        units = np.where(folds.level == UNITS, groups, 1)
        allowed = _WINDOW_TO_WINDOW + np.where(healthy, _UNSEEN_HEALTHY, _UNSEEN_FAULTY) / units
        allowed += _UNSEEN_SPEED * (_is_for_other_speeds(inputs) & ~healthy)
        reached = np.minimum(reached, _FURTHEST)
    else:
        # A class with few rows uses the noise of all classes. The tail of the noise is taken from χ².
        pooled = np.median(held_out[held_out > 0]) if held_out.any() else 1
        few = (np.bincount(owner) < _ROWS_A_POINT) | (usual == 0)
        sensors = max(np.count_nonzero(np.ptp(x, axis=0)), 1)
        noise = np.maximum(usual, pooled * few) * np.sqrt(chdtri(sensors, 1e-3) / chdtri(sensors, 0.5))
        allowed = np.maximum(noise, _MARGIN * _quantiles(ranges.locate(x, owner)[0], owner, _COVERAGE))
    return replace(ranges, owners=owners, limits=np.maximum(reached, allowed))


def _place(x: Floats, owner: Integers, inputs: Inputs) -> Ranges:
    """The points and the metric, with every limit at 1."""
    residuals = x - means(x, owner)[owner]
    decibels, groups = inputs.in_decibels, [group_of(name) for name in inputs.names]
    if _is_for_other_speeds(inputs):
        # At other speeds the allowances are wide already. So a fault's scatter must not widen them further, nor
        # whitening excuse a rise of all levels together, which is the surest sign that is left.
        steadiest = np.sqrt(means(residuals**2, owner).min(axis=0))
        scale = np.hypot(steadiest, [_AT_OTHER_SPEEDS.get(group, _LEAST_CHANGE_DB) for group in groups])
        excused = np.zeros_like(residuals[:1])
    else:
        least = [_IN_ORDERS.get(group, _LEAST_CHANGE_DB) for group in groups]
        scale = np.hypot(residuals.std(axis=0), least) if decibels else spread_of(residuals, x)
        excused = residuals
    points, local = [], residuals.copy()
    for rows in members(owner):
        cluster = _clusters(residuals[rows] / scale)
        points.append(means(x[rows], cluster))
        local[rows] = x[rows] - points[-1][cluster]
    starts = np.cumsum([0, *map(len, points)])
    if decibels:
        # Envelope lines move from band to band with speed, which is no fault.
        lines = np.array([group == "envelope" for group in groups])
        noise, peak = scale, 7.0
        metric = fit_metric(excused, np.where(lines, scale / 0.6, scale), 0.5)
    else:
        # Sensors are quantised, and a change of one step in a steady sensor is not a fault.
        steps = np.diff(np.sort(x, axis=0), axis=0)
        step = np.nan_to_num(steps.min(axis=0, initial=np.inf, where=steps > 0), posinf=0)
        noise, peak = np.maximum(spread_of(local, x), step / 2), 3.3
        metric = fit_metric(residuals, noise, 1e-3 + x.shape[1] / max(len(x) - len(points), 1))
    return Ranges((), np.vstack(points), starts, metric, noise, peak, np.ones(len(points)))


def _is_for_other_speeds(inputs: Inputs) -> bool:
    """Whether the inputs are only those that carry over to another speed."""
    return inputs.speed_law is not None and "envelope" not in map(group_of, inputs.names)


def _clusters(z: Floats) -> Integers:
    """Each row's cluster. A few steps of k-means are enough to separate a class's regimes of operation."""
    count = min(len(z) // _ROWS_A_POINT, _MOST_POINTS, len(np.unique(z.sum(axis=1).round(6))))
    if count < 2:
        return np.zeros(len(z), np.intp)
    found = KMeans(count, n_init=1, max_iter=3, random_state=0).fit_predict(z)
    return np.unique(found, return_inverse=True)[1]


def _quantiles(distance: Floats, owner: Integers, coverage: Floats | float) -> Floats:
    each = zip(members(owner), np.broadcast_to(coverage, owner.max() + 1), strict=True)
    return np.array([np.quantile(distance[rows], q) for rows, q in each])
