import numpy as np
import pytest
from sklearn.datasets import make_circles

from pumpflow.learn.evaluation.studies import Study, study
from pumpflow.store import archive


@pytest.fixture(scope="module")
def rings():
    x, y = make_circles((3000, 150), noise=0.05, factor=0.3, random_state=0)
    x, y = x * [1000, 0.01] + 50, np.array(["normal", "fault"], object)[y]
    return study(x[::2], y[::2], x[1::2], y[1::2])


def test_it_samples_by_class(rings):
    assert rings.classes == ("fault", "normal")
    assert (rings.train_rows, rings.test_rows) == (400, 1000)
    assert np.bincount(rings.plane.point_classes)[0] > 60


def test_the_tables_tell_good_methods_from_bad(rings):
    recall = {trial.name: trial.recalls.min() for trial in rings.methods + rings.kernels}
    assert list(recall) == ["RBF network", "SVM", "PCA-SVM", "KPCA-SVM", "linear", "poly", "rbf", "sigmoid"]
    assert min(recall["RBF network"], recall["SVM"], recall["KPCA-SVM"], recall["rbf"]) > 0.97
    grid = rings.grid
    assert grid.accuracies[grid.cs == grid.c, grid.gs == grid.g] == grid.accuracies.max()


def test_the_regions_lie_under_their_points():
    x = np.random.default_rng(0).normal(size=(90, 3)) + 8 * np.eye(3)[np.arange(90) % 3]
    plane = study(x, np.arange(90) % 3, x, np.arange(90) % 3).plane
    for points, classes in ((plane.points, plane.point_classes), (plane.prototypes, plane.prototype_classes)):
        under = plane.regions[plane.ys.searchsorted(points[:, 1]), plane.xs.searchsorted(points[:, 0])]
        np.testing.assert_array_equal(under, classes)


def test_it_can_be_stored(rings):
    stored = archive.loads(archive.dumps(rings), Study)
    np.testing.assert_array_equal(stored.methods[3].recalls, rings.methods[3].recalls)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("train_x", "train_y", "test_y", "tested"),
    [
        ([[0], [1], [2]], "abc", "a", [True, False, False]),
        ([[0, 1], [1, 1], [2, 1]], "aab", "zb", [False, True]),
        ([[5], [5], [5]], "abb", "ab", [True, True]),
        ([[0], [1]], "aa", "a", [True]),
        ([[0], [1]], "ab", "", [False, False]),
    ],
)
def test_scant_data(train_x, train_y, test_y, tested):
    found = study(train_x, list(train_y), np.array(train_x)[: len(test_y)], list(test_y))
    assert found.contributions.sum() == pytest.approx(1)
    assert (np.diff([found.plane.xs, found.plane.ys]) > 0).all()
    for trial in found.kernels + found.methods:
        assert np.isfinite(trial.recalls).tolist() == tested
