"""Distances that give less weight to the directions in which readings of one class vary."""

from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats

_MOST_AXES = 64


@dataclass(frozen=True)
class Metric:
    """Whitening by a scatter matrix, kept as its leading axes so that its size is linear in the features."""

    scale: Floats
    axes: Floats
    """Shape (features, axes), the widest scatter first."""
    gains: Floats
    """What is added along each axis, as a multiple of the coordinate there."""

    def __call__(self, x: Floats) -> Floats:
        return self.stretch(x / self.scale)

    @property
    def precision(self) -> Floats:
        """The inverse of the scatter matrix."""
        whitening = self(np.eye(len(self.scale)))
        return whitening @ whitening.T

    def stretch(self, z: Floats) -> Floats:
        """The symmetric part of the map, for rows already scaled."""
        return z + (z @ self.axes * self.gains) @ self.axes.T


def fit_metric(residuals: Floats, scale: Floats, ridge: float) -> Metric:
    """The whitening of the scatter of `residuals / scale`, with `ridge` added in every direction."""
    z = residuals / scale / np.sqrt(len(residuals))
    wide = z.shape[1] > len(z)
    variances, vectors = np.linalg.eigh(z @ z.T if wide else z.T @ z)
    kept = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1][:_MOST_AXES]
    axes = z.T @ vectors[:, kept] / np.sqrt(variances[kept]) if wide else vectors[:, kept]
    left_over = max(variances.sum() - variances[kept].sum(), 0) / max(z.shape[1] - len(kept), 1)
    floor = ridge + left_over
    return Metric(scale * np.sqrt(floor), axes, np.sqrt(floor / (variances[kept] + ridge)) - 1)


def spread_of(residuals: Floats, x: Floats) -> Floats:
    """Each sensor's standard deviation within classes, with a floor that is taken from its values `x`."""
    overall = x.std(axis=0)
    size = np.abs(x).max(axis=0)
    constant = overall <= 1e-9 * size
    # A sensor that never moved is assumed to be accurate to 1 % of its value.
    least = np.where(constant, np.where(size > 0, 1e-2 * size, 1), 1e-3 * overall)
    return np.maximum(np.sqrt(np.mean(residuals**2, axis=0)), least)
