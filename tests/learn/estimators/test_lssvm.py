import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale

from pumpflow.demo.papers import ENGINE_ROWS
from pumpflow.learn.estimators import lssvm
from pumpflow.learn.estimators.kpca import KPCA
from pumpflow.learn.estimators.lssvm import LSSVM
from pumpflow.learn.estimators.search import LSSVMCV

X, Y = make_blobs([150, 60, 30, 60], n_features=3, cluster_std=4, random_state=0)
X = minmax_scale(X)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("multiclass", ["cascade", "ovr"])
@pytest.mark.parametrize("kernel", ["poly", "rbf", "sigmoid"])
def test_each_machine_meets_the_optimality_conditions(kernel, multiclass, class_weight):
    outputs = LSSVM(3, 0.7, kernel, multiclass, class_weight).fit(X, Y).fitted_.outputs
    x = outputs.landmarks
    y = Y[[X.tolist().index(row) for row in x.tolist()]]
    gram = pairwise_kernels(x, metric=kernel, filter_params=True, gamma=0.7, coef0=float(kernel == "poly"))
    penalty = 3 * (len(y) / 4 / np.bincount(y)[y] if class_weight else 1)
    assert len(outputs.offset) == (3 if multiclass == "cascade" else 4)
    for k, (alpha, bias) in enumerate(zip(outputs.weights.T, outputs.offset, strict=True)):
        seen = y >= k if multiclass == "cascade" else True
        error = np.where(y == k, 1, -1) - gram @ alpha - bias
        np.testing.assert_allclose(alpha, penalty * error * seen, atol=1e-8)  # the paper's equation 12
        assert alpha.sum() == pytest.approx(0, abs=1e-8)  # and its equation 13


@pytest.mark.parametrize("rows", [300, 5])
def test_the_linear_machine_is_ridge_regression(rows):
    x, y = X[:rows], np.arange(rows) % 3
    ridge = RidgeClassifier(alpha=1 / 5, class_weight="balanced").fit(x, y)
    machine = LSSVM(c=5, kernel="linear", multiclass="ovr", class_weight="balanced").fit(x, y)
    np.testing.assert_allclose(machine.decision_function(X), ridge.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("multiclass", ["cascade", "ovr"])
@pytest.mark.parametrize("kernel", ["poly", "rbf"])
def test_landmarks_give_nearly_the_exact_machines(kernel, multiclass, monkeypatch):
    machine = LSSVM(kernel=kernel, multiclass=multiclass, class_weight="balanced")
    exact = machine.fit(X, Y).decision_function(X)
    monkeypatch.setattr(lssvm, "EXACT_ROWS", 100)
    monkeypatch.setattr(lssvm, "LANDMARKS", 100)
    np.testing.assert_allclose(machine.fit(X, Y).decision_function(X), exact, atol=2e-3)
    assert len(machine.fitted_.outputs.landmarks) == 100


@pytest.mark.parametrize("machine", [LSSVM(), LSSVMCV(class_weight="balanced")], ids=repr)
def test_leave_one_out_on_the_papers_printed_rows(machine):
    x, y = np.vstack(list(ENGINE_ROWS.values())), np.repeat(list(ENGINE_ROWS), 4)
    predicted = cross_val_predict(make_pipeline(MinMaxScaler(), KPCA(), machine), x, y, cv=LeaveOneOut())
    assert (predicted == y).sum() >= 11
