"""Macro-F1, and how sure it is. Classes are numbers."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import f1_score

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.splitting import encode, groups_a_class

_DRAWS = 400


def macro_f1(truth: ArrayLike, said: ArrayLike) -> float:
    """The mean F1 of every label that is either true or said."""
    # scikit-learn is many times faster on numbers than on texts.
    codes = encode(np.concatenate([np.asarray(truth, object), np.asarray(said, object)]))[1]
    return float(f1_score(*codes.reshape(2, -1), average="macro"))


def _confusion(true: Integers, said: Integers, classes: int, weights: Floats | Integers) -> Floats | Integers:
    return np.bincount(true * classes + said, weights, classes**2).reshape(classes, classes)


def _f1(matrix: Floats | Integers) -> float:
    """Macro-F1 of a confusion matrix. On the hundreds of draws below, `f1_score` would take a second."""
    sizes = matrix.sum(axis=0) + matrix.sum(axis=1)
    return float(np.mean(2 * matrix.diagonal()[sizes > 0] / sizes[sizes > 0]))


def interval(true: Integers, said: Integers, group: Integers, matrix: Integers) -> tuple[float, float]:
    """A 95 % interval for macro-F1, by a Bayesian bootstrap of the groups that were held out together.

    As in Jeffreys' prior, half a group of errors is added, so that a few groups without a mistake still leave
    a wide interval.
    """
    classes, rng = len(matrix), np.random.default_rng(0)
    cells, counts = np.unique((group * classes + true) * classes + said, return_counts=True)
    group, true, said = np.unravel_index(cells, (group.max() + 1, classes, classes))
    member, seen = np.unique(group, return_inverse=True)[1], np.unique(true)
    errors = np.zeros((classes, classes))
    errors[np.ix_(seen, seen)] = (1 - np.eye(len(seen))) / (len(seen) - 1)
    errors[seen] *= (matrix.sum(axis=1)[seen] / groups_a_class(member, true)[seen])[:, None]
    scores = []
    for _ in range(_DRAWS):
        drawn = _confusion(true, said, classes, counts * rng.exponential(size=member.max() + 1)[member])
        scores.append(_f1(drawn + errors * rng.gamma(0.5 / len(seen), size=(classes, 1))))
    low, high = np.quantile(scores, [0.025, 0.975]).tolist()
    return min(low, _f1(matrix)), max(high, _f1(matrix))


def chance(true: Integers, group: Integers) -> float:
    """The macro-F1 that guessing exceeds only one time in twenty.

    The readings of one class in one group are near copies, so they share one guess. With four such sets or
    fewer, guesses are all right more often than that. The result is then the best score of an imperfect
    guess, so that a model which makes no mistake can still exceed it.
    """
    classes, rng = true.max() + 1, np.random.default_rng(0)
    cells, counts = np.unique(group * classes + true, return_counts=True)
    guesses = rng.choice(true, (_DRAWS, len(cells)))
    scores = np.array([_f1(_confusion(cells % classes, said, classes, counts)) for said in guesses])
    return float(min(np.quantile(scores, 0.95, method="higher"), scores[scores < 1].max()))
