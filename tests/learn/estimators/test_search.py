import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import GroupKFold, LeaveOneOut, StratifiedKFold, cross_val_predict
from sklearn.preprocessing import minmax_scale

from pumpflow.learn.estimators import search
from pumpflow.learn.estimators.kernels import Kernel
from pumpflow.learn.estimators.lanczos import machine_outputs
from pumpflow.learn.estimators.lssvm import LSSVM, class_targets
from pumpflow.learn.estimators.search import LSSVMCV

X, Y = make_classification(
    203, 6, n_informative=4, n_classes=4, weights=[0.4, 0.3, 0.2], class_sep=1.5, random_state=0
)
X = minmax_scale(X)
SPLITS = list(StratifiedKFold(3).split(X, Y))


def exact_accuracies(found, splits, x=X, y=Y, **options):
    """The grid by one direct solve for each fold, c and g."""
    score = balanced_accuracy_score if options.get("class_weight") else accuracy_score
    if options.get("class_weight"):  # the search weighs by all rows, not by each fold's
        options["class_weight"] = dict(enumerate(len(y) / 4 / np.bincount(y)))

    def accuracy(c, g):
        predicted = np.empty_like(y)
        for train, test in splits:
            predicted[test] = LSSVM(c, g, **options).fit(x[train], y[train]).predict(x[test])
        return score(y, predicted)

    return np.array([[accuracy(c, g) for g in found.gs_] for c in found.cs_])


def assert_as_good(found, exact):
    assert np.abs(found.accuracies_ - exact).max() <= 0.015
    assert np.abs(found.accuracies_ - exact).mean() <= 0.002
    assert exact[found.cs_ == found.c_, found.gs_ == found.g_] >= exact.max() - 0.005


def test_the_papers_grid_chooses_as_well_as_direct_solves():
    found = LSSVMCV(cv=SPLITS).fit(X, Y)
    assert found.accuracies_.shape == (13, 17)
    assert_as_good(found, exact_accuracies(found, SPLITS))
    np.testing.assert_array_equal(found.predict(1 - X), LSSVM(found.c_, found.g_).fit(X, Y).predict(1 - X))


@pytest.mark.parametrize("options", [{}, {"multiclass": "ovr", "class_weight": "balanced"}], ids=str)
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_so_do_other_kernels_and_a_wider_grid(kernel, options):
    found = LSSVMCV([0.1, 5, 1e5], [0.01, 0.5, 9], kernel, cv=SPLITS, **options).fit(X, Y)
    assert_as_good(found, exact_accuracies(found, SPLITS, kernel=kernel, **options))


def test_outputs_match_the_direct_solve():
    targets, cs = class_targets(4, "cascade")[:, Y], np.array([0.25, 16])
    gram = Kernel("rbf", 4)(X, X).astype(np.float32)
    outputs = machine_outputs(gram, np.abs(targets) * (np.arange(len(X)) < 150), targets, cs)
    for i, c in enumerate(cs):
        expected = LSSVM(c, 4).fit(X[:150], Y[:150]).fitted_.outputs.transform(X)
        np.testing.assert_allclose(outputs[:, i].T, expected, atol=0.05)


def test_a_class_that_a_fold_lacks_counts_as_missed():
    splits = list(GroupKFold(3).split(X, Y, np.where(Y == 1, 0, np.arange(len(Y)) % 6)))
    found = LSSVMCV([1, 16], [1, 4], cv=splits).fit(X, Y)
    assert_as_good(found, exact_accuracies(found, splits))
    assert found.accuracy_ < np.mean(Y != 1)


def test_many_folds():
    expected = np.mean(cross_val_predict(LSSVM(4, 4), X, Y, cv=LeaveOneOut()) == Y)
    assert LSSVMCV(4, 4, cv=LeaveOneOut()).fit(X, Y).accuracy_ == pytest.approx(expected, abs=0.005)


def test_the_smallest_c_wins_a_tie():
    found = LSSVMCV().fit(np.eye(4)[Y], Y)
    assert (found.c_, found.accuracy_) == (0.25, 1)


def test_the_genetic_search_improves_on_a_coarse_grid():
    grid, genetic = (
        LSSVMCV([0.25, 64], [0.01, 500], search=how, cv=SPLITS).fit(X, Y) for how in ("grid", "genetic")
    )
    assert genetic.accuracy_ > grid.accuracy_ + 0.03
    direct = cross_val_predict(LSSVM(genetic.c_, genetic.g_), X, Y, cv=SPLITS)
    assert genetic.accuracy_ == pytest.approx(np.mean(direct == Y), abs=0.01)


def test_the_genetic_search_leaves_a_given_c_alone():
    assert LSSVMCV(c=3, search="genetic").fit(X, Y).c_ == pytest.approx(3)


def test_a_sample_keeps_the_classes_shares_and_the_machine_sees_all_rows(monkeypatch):
    monkeypatch.setattr(search, "EXACT_ROWS", 60)
    found = LSSVMCV(c=1e-3).fit(np.zeros((500, 1)), np.arange(500) % 10 == 0)
    assert found.accuracy_ == pytest.approx(0.9)
    assert len(found.fitted_.outputs.landmarks) == 500


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_are_held_out_together(cv):
    # Each unit is a tight cluster with an arbitrary label, so only a leak between folds can score well.
    rng, unit = np.random.default_rng(0), np.tile(np.arange(30), 6)
    X, y = rng.random((30, 4))[unit] + rng.normal(0, 1e-3, (180, 4)), unit % 2
    assert LSSVMCV().fit(X, y).accuracy_ > 0.95
    assert LSSVMCV(cv=cv).fit(X, y, groups=unit).accuracy_ < 0.75
