"""Learning the ranges outside which a reading is unknown. Their edges come from held-out readings."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2

from pumpflow.learn.kernels import Floats
from pumpflow.learn.metric import fit_metric, spread_of
from pumpflow.learn.ranges import Ranges
from pumpflow.learn.readings import Readings
from pumpflow.learn.splitting import Integers, encode, make_folds, means, members

_MOST_POINTS = 12
_ROWS_A_POINT = 10


def fit_ranges(readings: Readings, x: Floats) -> Ranges:
    """A range for each label of `readings`, whose inputs are `x`."""
    owners, owner = encode(readings.label)
    distance = np.full(len(x), np.nan)
    for train, test in make_folds(readings, 3):
        seen, code = np.unique(owner[train], return_inverse=True)
        test = test[np.isin(owner[test], seen)]
        ranges = _place(x[train], code, readings.kind == "vibration")
        distance[test] = ranges.locate(x[test], np.searchsorted(seen, owner[test]))[0]
    pooled = np.nanquantile(distance, 0.9)
    limits = [np.fmax(np.quantile(distance[rows], 0.99), pooled) for rows in members(owner)]
    return replace(
        _place(x, owner, readings.kind == "vibration"), owners=owners, limits=1.3 * np.array(limits) + 1e-6
    )


def _place(x: Floats, owner: Integers, in_decibels: bool) -> Ranges:
    residuals = x - means(x, owner)[owner]
    scale = np.sqrt(residuals.var(axis=0) + 4) if in_decibels else spread_of(residuals, x)
    metric = fit_metric(residuals, scale, 0.5 if in_decibels else 1e-3)
    points = []
    for rows in members(owner):
        count = int(np.clip(len(rows) // _ROWS_A_POINT, 1, _MOST_POINTS))
        with warnings.catch_warnings(action="ignore"):
            z = residuals[rows] / scale
            cluster = kmeans2(z, z[np.arange(count) * len(z) // count], 5, minit="matrix")[1]
        cluster = np.unique(cluster, return_inverse=True)[1]
        points.append(means(x[rows], cluster))
        residuals[rows] = x[rows] - points[-1][cluster]
    starts = np.cumsum([0, *map(len, points)])
    return Ranges(
        (),
        np.vstack(points),
        starts,
        metric,
        scale if in_decibels else spread_of(residuals, x),
        np.ones(len(points)),
    )
