from dataclasses import replace

import numpy as np
import pytest

from pumpflow.learn.ensemble.gaussians import fit_gaussians
from tests.learn.fleets import snapshots, train


def unsteady(seed):
    """A fleet whose fault makes EGT scatter 20 times as widely, about the same mean."""
    fleet = snapshots(
        ["normal", "unsteady"], units=6, rows=40, seed=seed, offset=0, shifts={"normal": 0, "unsteady": 0}
    )
    rows = fleet.label == "unsteady"
    fleet.values[rows, 0] = 100 + 20 * (fleet.values[rows, 0] - 100)
    return fleet


def test_a_scatter_departs_from_the_usual_one_only_where_it_is_proven():
    x, label = np.random.default_rng(0).normal(size=(900, 8)), np.arange(900) % 3
    x[label == 2, 0] *= 5
    whitenings = fit_gaussians(x, label).whitenings
    first, second, wide = np.linalg.inv(whitenings @ whitenings.swapaxes(1, 2))
    assert first == pytest.approx(second, abs=0.1)
    assert wide.diagonal() == pytest.approx([25] + [1] * 7, rel=0.2)


def test_a_fault_that_shows_as_scatter_is_found_unless_its_sensor_is_missing():
    model, new = train(unsteady(0)), unsteady(1)
    assert "gaussians" in [member.view.classifier for member in model.members]
    assert np.mean(model.diagnose(new).best_match == new.label) > 0.92
    blind = model.diagnose(replace(new, values=np.where(np.arange(6) == 0, np.nan, new.values)))
    assert set(blind.verdict) == {"unknown"}
