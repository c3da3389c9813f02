import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels

from pumpflow.learn.estimators.kernels import Kernel, chunks, squared_distances


@pytest.mark.parametrize(("name", "coef0"), [("linear", 0), ("poly", 1), ("rbf", 0), ("sigmoid", 0)])
def test_kernels_agree_with_scikit_learn(name, coef0):
    x, y = np.split(np.random.default_rng(0).normal(size=(12, 3)), [5])
    expected = pairwise_kernels(x, y, name, filter_params=True, gamma=0.3, coef0=coef0, degree=3)
    np.testing.assert_allclose(Kernel(name, 0.3)(x, y), expected)


def test_distances_survive_a_large_offset():
    x = np.array([[0.0], [1.0], [3.0]])
    np.testing.assert_allclose(squared_distances(x + 1e12, x + 1e12), (x - x.T) ** 2)


@pytest.mark.parametrize("width", [1, 300_000, 10**7])
def test_chunks_cover_each_row_once(width):
    assert [row for chunk in chunks(10, width) for row in range(10)[chunk]] == list(range(10))
