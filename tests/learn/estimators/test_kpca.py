import numpy as np
import pytest
from sklearn.decomposition import PCA, KernelPCA

from pumpflow.learn.estimators import kpca
from pumpflow.learn.estimators.kpca import KPCA

X, NEW = np.split(np.random.default_rng(0).normal(size=(320, 3)) * [3, 1, 0.3] + 2, [300])


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_new_rows_project_as_in_scikit_learn(kernel):
    expected = KernelPCA(3, kernel=kernel, gamma=0.1).fit(X).transform(NEW)
    actual = KPCA(kernel, gamma=0.1, n_components=3).fit(X).transform(NEW)
    np.testing.assert_allclose(np.abs(actual), np.abs(expected), atol=1e-6)


def test_contributions_are_of_the_whole_spectrum():
    fitted = KPCA("linear", n_components=1).fit(X)
    np.testing.assert_allclose(fitted.contributions_, PCA().fit(X).explained_variance_ratio_)


@pytest.mark.parametrize("contribution", [0.5, 0.9, 0.98])
def test_it_keeps_the_fewest_components_that_contribute_enough(contribution):
    fitted = KPCA(contribution=contribution).fit(X)
    kept = fitted.transform(NEW).shape[1]
    assert fitted.contributions_[: kept - 1].sum() < contribution <= fitted.contributions_[:kept].sum()


def test_the_default_kernel_ignores_scale_and_offset():
    np.testing.assert_allclose(KPCA().fit_transform(1e-6 * X + 5), KPCA().fit_transform(X), atol=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_landmarks_give_nearly_the_exact_components(kernel, monkeypatch):
    exact = KPCA(kernel, n_components=3).fit(X)
    monkeypatch.setattr(kpca, "EXACT_ROWS", 100)
    monkeypatch.setattr(kpca, "LANDMARKS", 100)
    approximate = KPCA(kernel, n_components=3).fit(X)
    assert len(approximate.fitted_.landmarks) <= 100
    np.testing.assert_allclose(np.abs(approximate.transform(NEW)), np.abs(exact.transform(NEW)), atol=2e-3)
    np.testing.assert_allclose(approximate.contributions_[:3], exact.contributions_[:3], atol=2e-3)


def test_sigmoid_components_are_centred_and_uncorrelated():
    components = KPCA("sigmoid", gamma=0.2, n_components=3).fit_transform(X)
    np.testing.assert_allclose(components.mean(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(np.corrcoef(components.T), np.eye(3), atol=1e-6)
