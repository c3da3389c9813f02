"""What all the estimators must do."""

import doctest
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator, check_param_validation

from pumpflow.learn.estimators.fitting import sample_by_class
from pumpflow.learn.estimators.kpca import KPCA
from pumpflow.learn.estimators.lssvm import LSSVM
from pumpflow.learn.estimators.lvq import LVQ
from pumpflow.learn.estimators.search import LSSVMCV
from pumpflow.store import archive

KERNELS = ("linear", "poly", "rbf", "sigmoid")
ROWS = np.random.default_rng(0).normal(size=(30, 3))
LABELS = np.arange(30) % 3
AWKWARD = {
    "duplicate rows": (np.repeat(ROWS[:3], 10, axis=0), LABELS),
    "large duplicate rows": (1e6 * np.repeat(ROWS[:3], 10, axis=0), LABELS),
    "a constant column": (ROWS * [1, 0, 1] + 7, LABELS),
    "all alike": (np.full((30, 3), 7400.1), LABELS),
    "all zero": (np.zeros((30, 3)), LABELS),
    "one class": (ROWS, np.zeros(30, int)),
    "one row": (ROWS[:1], LABELS[:1]),
    "a row a class": (ROWS[:3], LABELS[:3]),
    "tiny values": (1e-12 * ROWS, LABELS),
}


@pytest.mark.parametrize("estimator", [KPCA(), LVQ(), LSSVM(), LSSVM(multiclass="ovr"), LSSVMCV()], ids=repr)
def test_scikit_learn_accepts_it(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("estimator", [KPCA, LVQ, LSSVM])
def test_the_docstring_example_holds(estimator):
    failed, tried = doctest.testmod(sys.modules[estimator.__module__])
    assert (failed, tried) == (0, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("landmarks", [False, True])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_rows_give_finite_results(case, landmarks, monkeypatch):
    if landmarks:
        for module in ("kpca", "lssvm"):
            monkeypatch.setattr(f"pumpflow.learn.estimators.{module}.EXACT_ROWS", 0)
    x, y = AWKWARD[case]
    for kernel in KERNELS:
        components = KPCA(kernel).fit(x).transform(ROWS)
        assert components.shape[1] >= 1
        assert np.isfinite(components).all()
    machines = [kind(kernel=kernel) for kind in (LSSVM, LSSVMCV) for kernel in KERNELS]
    for classifier in (LVQ(), LVQ("lvq2.1"), LSSVM(multiclass="ovr"), *machines):
        scores = classifier.fit(x, y).fitted_.scores(ROWS)
        assert scores.shape == (len(ROWS), len(set(y)))
        assert np.isfinite(scores).all()


@pytest.mark.parametrize("classifier", [LVQ(), LSSVM(), LSSVM(multiclass="ovr"), LSSVMCV()], ids=repr)
def test_a_stored_classifier_predicts_as_the_fitted_one(classifier):
    fitted = classifier.fit(ROWS, LABELS).fitted_
    stored = archive.loads(archive.dumps(fitted), type(fitted))
    np.testing.assert_array_equal(stored.scores(-ROWS).argmax(axis=1), classifier.predict(-ROWS))


@pytest.mark.parametrize("classifier", [LVQ(), LSSVM(), LSSVM(multiclass="ovr"), LSSVMCV()], ids=repr)
def test_balancing_finds_a_rare_fault(classifier):
    rng = np.random.default_rng(0)
    y = (np.arange(600) % 20 == 0).astype(int)
    x, faults = (rng.normal(size=(600, 1)) + 1.5 * y[:, None]) / 6, rng.normal(1.5, size=(500, 1)) / 6
    plain, balanced = (
        clone(classifier).set_params(class_weight=weight).fit(x, y).predict(faults).mean()
        for weight in (None, "balanced")
    )
    assert balanced > max(0.6, plain + 0.1)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (KPCA(contribution=98), "contribution"),
        (LVQ(rule="lvq3"), "rule"),
        (LSSVM(c=0), "'c' parameter of LSSVM must be a float in the range"),
        (LSSVM(kernel=None), "'kernel' parameter"),
        (LVQ(prototypes="4"), "'prototypes' parameter"),
        (LSSVMCV(c=[]), "not be empty"),
        (LSSVMCV(g=[1, -1]), "'g' parameter"),
        (LSSVMCV(cv=1), "'cv' parameter"),
    ],
)
def test_a_bad_parameter_is_named(estimator, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(ROWS, LABELS)


@pytest.mark.parametrize("estimator", [KPCA(), LVQ(), LSSVM(), LSSVMCV()])
def test_every_parameter_is_checked_as_scikit_learn_does(estimator):
    check_param_validation(type(estimator).__name__, estimator)


def test_they_work_in_a_searched_pipeline():
    grid = {"kpca__n_components": np.array([1, 4]), "lvq__prototypes": np.array([1, 2])}
    search = GridSearchCV(make_pipeline(KPCA(), LVQ()), grid, cv=2, error_score="raise")
    assert search.fit(ROWS + 9 * np.eye(3)[LABELS], LABELS).best_score_ == 1


def test_a_sample_keeps_small_classes_whole():
    codes = np.repeat([0, 1, 2], [1000, 3, 200])
    rows = sample_by_class(codes, 103, np.random.RandomState(0))
    assert np.bincount(codes[np.unique(rows)]).tolist() == [50, 3, 50]
