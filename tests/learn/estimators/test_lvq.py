import numpy as np
import pytest

from pumpflow.learn.estimators.lvq import LVQ, learn

START = [[0.0, 0.0], [2.0, 0.0]]


# Prototype 0 is of class 0 and prototype 1 of class 1. At a rate of 0.1, a pull moves p to p + 0.1 (x − p).
# (0.9, 1) lies in the window: its distances are 1.35 and 1.49. (0.2, 0) does not: 0.2 and 1.8.
@pytest.mark.parametrize(
    ("rule", "row", "label", "expected"),
    [
        ("lvq1", [0.9, 1], 0, [[0.09, 0.1], [2, 0]]),
        ("lvq1", [0.9, 1], 1, [[-0.09, -0.1], [2, 0]]),
        ("lvq2", [0.9, 1], 1, [[-0.09, -0.1], [1.89, 0.1]]),
        ("lvq2", [0.9, 1], 0, START),
        ("lvq2", [0.2, 0], 1, START),
        ("lvq2", [0.9, 1], 2, START),
        ("lvq2.1", [0.9, 1], 1, [[-0.09, -0.1], [1.89, 0.1]]),
        ("lvq2.1", [0.9, 1], 0, [[0.09, 0.1], [2.11, -0.1]]),
        ("lvq2.1", [0.2, 0], 0, START),
    ],
)
def test_one_step_worked_on_paper(rule, row, label, expected):
    points = np.array(START)
    learn(points, np.arange(2), np.array([row], float), np.array([label]), np.array([0.1]), rule)
    np.testing.assert_allclose(points, expected)


@pytest.mark.parametrize("rule", ["lvq1", "lvq2", "lvq2.1"])
def test_several_prototypes_learn_what_one_cannot(rule):
    x = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    y = x.prod(axis=1) > 0
    one, several = (LVQ(rule, count).fit(x[:400], y[:400]).score(x[400:], y[400:]) for count in (1, 2))
    assert one < 0.7
    assert several > 0.93


@pytest.mark.parametrize("rule", ["lvq2", "lvq2.1"])
def test_training_moves_the_border_from_between_the_means(rule):
    rng = np.random.default_rng(0)
    x, y = np.r_[rng.uniform(0, 1.6, 500), rng.uniform(1.6, 2.4, 500)][:, None], np.repeat([0, 1], 500)
    midway = np.mean((x[:, 0] > 1.4) == y)
    assert LVQ(rule, prototypes=1).fit(x, y).score(x, y) > midway + 0.02


def test_prototypes_stay_among_classes_that_overlap_wholly():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    assert np.abs(LVQ("lvq2.1").fit(x, np.arange(1000) % 10).fitted_.points).max() < 2 * np.abs(x).max()
