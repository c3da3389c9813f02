import subprocess
import sys
import tracemalloc

import numpy as np

from pumpflow.learn.estimators.fitted import Projection, Prototypes, cascade_scores
from pumpflow.learn.estimators.kernels import Kernel


def test_prediction_loads_neither_scikit_learn_nor_numba():
    code = "import sys, pumpflow.learn.estimators.fitted; print({'sklearn', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_first_machine_to_accept_a_row_wins_the_cascade():
    outputs = np.random.default_rng(0).integers(-2, 3, (500, 4)).astype(float)
    expected = [next((k for k, output in enumerate(row) if output >= 0), 4) for row in outputs]
    assert cascade_scores(outputs).argmax(axis=1).tolist() == expected


def test_a_class_scores_by_its_nearest_prototype():
    prototypes = Prototypes(np.array([[0.0], [10.0], [4.0]]), np.array([0, 0, 1]))
    np.testing.assert_allclose(prototypes.scores(np.array([[1.0], [8.0]])), [[-1, -9], [-4, -16]])


def test_many_rows_are_projected_in_bounded_memory():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(40_000, 2)), rng.normal(size=(500, 1))
    projection = Projection(Kernel("rbf", 1.0), x[:500], weights, np.zeros(1))
    tracemalloc.start()
    result = projection.transform(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the whole kernel matrix takes 160 MB
    np.testing.assert_allclose(result[-3:], projection.transform(x[-3:]))
