"""A Gaussian for each class, which tells faults apart by their scatter as well as by their means.

scikit-learn's quadratic discriminant analysis shrinks every direction alike. This keeps the few directions in
which a class really differs, and so works with few rows for each sensor.
"""

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.estimators.fitted import Gaussians
from pumpflow.learn.splitting import means, members

_ROWS_A_DRAW = 2
"""Neighbouring rows are alike, so this many count as one independent draw."""
_LEAST_RATIO = 1e-2


def fit_gaussians(x: Floats, label: Integers) -> Gaussians:
    """Each class's mean and scatter. A scatter departs from the usual one only where its rows prove that."""
    centres, counts, width = means(x, label), np.bincount(label), x.shape[1]
    residuals = x - centres[label]
    scatters = np.stack([residuals[rows].T @ residuals[rows] / len(rows) for rows in members(label)])
    weights, floor = counts / counts.sum(), (1e-6 * x.var(axis=0).mean() or 1) * np.eye(width)
    # Faults that scatter widely must not set what is usual, so the second pass gives them less weight.
    for _ in range(2):
        variances, axes = np.linalg.eigh(np.tensordot(weights, scatters, 1) + floor)
        usual = axes / np.sqrt(variances)
        ratios, directions = np.linalg.eigh(usual.T @ scatters @ usual)
        weights = weights / np.maximum(ratios[:, -1], 1) ** 3
        weights /= weights.sum()
    # Sampling alone spreads a class's variances, against the usual ones, between the Marchenko-Pastur edges.
    shape = (_ROWS_A_DRAW * width / counts)[:, None]
    low, high = np.maximum(1 - np.sqrt(shape), 0) ** 2, (1 + np.sqrt(shape)) ** 2
    narrow = np.where(ratios + 1e-9 < low, np.maximum(ratios / np.maximum(low, 1e-9), _LEAST_RATIO), 1)
    ratios = np.where(ratios > high, ratios - shape, narrow)
    return Gaussians(centres, usual @ directions / np.sqrt(ratios)[:, None], -np.log(ratios).sum(axis=1) / 2)
