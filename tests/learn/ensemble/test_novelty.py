import numpy as np
import pytest

from pumpflow.learn.ensemble.metric import Metric, fit_metric
from pumpflow.learn.ensemble.ranges import Ranges


@pytest.mark.parametrize("rows", [4, 200])
def test_the_metric_is_that_of_the_ridged_scatter(rows):
    rng = np.random.default_rng(0)
    residuals, scale, x = (
        rng.normal(size=(rows, 6)) @ rng.normal(size=(6, 6)),
        np.arange(1.0, 7),
        rng.normal(size=6),
    )
    scatter = residuals.T @ residuals / rows + 0.3 * np.diag(scale**2)
    assert np.sum(fit_metric(residuals, scale, 0.3)(x) ** 2) == pytest.approx(x @ np.linalg.solve(scatter, x))


def test_distances_on_a_line():
    plain = Metric(np.ones(1), np.zeros((1, 0)), np.zeros(0))
    points, limits = np.array([[0.0], [4], [10]]), np.array([2.0, 1])
    ranges = Ranges(("a", "b"), points, np.array([0, 2, 3]), plain, np.ones(1), 3, limits)
    x, owner = np.array([[5.0], [7], [5]]), np.array([0, 0, 1])
    distance, nearest = ranges.locate(x, owner)
    assert (distance.tolist(), nearest.ravel().tolist()) == ([0.5, 1.5, 5], [4, 4, 10])
    assert ranges.ambiguity(x, owner) == pytest.approx([0.2, 1, 5])
