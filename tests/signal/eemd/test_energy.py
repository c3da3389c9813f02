import doctest

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from pumpflow.signal.eemd import energy
from pumpflow.signal.eemd.energy import IMFEnergy
from pumpflow.signal.eemd.ensemble import eemd

WINDOWS = np.random.default_rng(0).normal(size=(5, 2, 200))


def test_scikit_learn_accepts_it():
    check_estimator(IMFEnergy(trials=2), on_skip=None)


def test_the_docstring_example_holds():
    assert tuple(doctest.testmod(energy)) == (0, 1)


def test_shares_follow_the_papers_equations_for_each_channel(monkeypatch):
    monkeypatch.setattr(energy, "_BATCH_SAMPLES", 700)
    step = IMFEnergy(n_imfs=4, trials=8, seed=3)
    shares = step.fit_transform(WINDOWS)
    energies = (eemd(WINDOWS[4, 1], n_imfs=4, trials=8, seed=3)[:4] ** 2).sum(axis=1)
    np.testing.assert_allclose(shares[4, 4:], energies / energies.sum(), rtol=1e-5)
    assert step.get_feature_names_out()[4] == "channel1__imf1_share"


def test_windows_of_another_length_are_refused():
    with pytest.raises(ValueError, match=r"\(2, 100\), but \(2, 200\)"):
        IMFEnergy().fit(WINDOWS).transform(WINDOWS[..., :100])
