"""How sensors follow the operating conditions, so that a change of load is not taken for damage."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.errors import PumpflowError
from pumpflow.learn.splitting import means

ROWS_A_TERM = 5
"""The fewest rows that a polynomial needs for each of its terms."""
_MOST_TERMS = 200
_REACH = 1.2
"""How far from the middle of its range, in half ranges, a condition still counts as seen."""


@dataclass(frozen=True)
class Conditions:
    """What sensors read, as a polynomial in the operating conditions."""

    columns: Integers
    middle: Floats
    half_range: Floats
    degree: int
    coefficients: Floats
    """Shape (terms, sensors)."""

    def effect(self, values: Floats) -> Floats:
        """What each row's conditions add to each sensor, against the middle of their ranges."""
        return _terms(self._scaled(values), self.degree) @ self.coefficients

    def unseen(self, values: Floats) -> NDArray[np.bool_]:
        """Which rows lie outside the conditions that the polynomial was fitted on."""
        return np.abs(self._scaled(values)).max(axis=1) > _REACH

    def _scaled(self, values: Floats) -> Floats:
        return (values[:, self.columns] - self.middle) / self.half_range


def condition_columns(names: Sequence[str], conditions: Sequence[str]) -> NDArray[np.bool_]:
    """Which of the columns `names` the setting `conditions` refers to."""
    folded = [name.casefold() for name in names]
    wanted = [name.strip().casefold() for name in conditions]
    for name, key in zip(conditions, wanted, strict=True):
        if key not in folded:
            raise PumpflowError(f"`conditions` names {name!r}, which is none of {', '.join(names)}")
    is_condition = np.isin(folded, wanted)
    if is_condition.all():
        raise PumpflowError("`conditions` names every column, which leaves no sensor to judge health by")
    return is_condition


def fit_conditions(values: Floats, group: Integers, columns: Integers, sensors: Integers) -> Conditions:
    """The `sensors` as a polynomial in the `columns`, with the degree chosen by BIC.

    Each group of rows is fitted about its own mean, so that differences between groups do not bend the fit.
    """
    low, high = values[:, columns].min(axis=0), values[:, columns].max(axis=0)
    middle = (low + high) / 2
    half_range = np.where(high > low, (high - low) / 2, np.maximum(1e-2 * np.abs(middle), 1e-30))
    targets = values[:, sensors] - means(values[:, sensors], group)[group]
    n, fits = len(targets), []
    for degree in (1, 2, 3):
        if degree > 1 and comb(len(columns) + degree, degree) > min(n / ROWS_A_TERM, _MOST_TERMS):
            break
        terms = _terms((values[:, columns] - middle) / half_range, degree)
        centred = terms - means(terms, group)[group]
        # Where conditions take a few set values, some terms differ only by jitter. The cut-off ignores those.
        coefficients = np.linalg.lstsq(centred, targets, rcond=1e-3)[0]
        error = (targets - centred @ coefficients).var(axis=0) + 1e-12 * targets.var(axis=0) + 1e-300
        bic = n * np.log(error).mean() + terms.shape[1] * np.log(n)
        fits.append((bic, Conditions(columns, middle, half_range, degree, coefficients)))
    return min(fits, key=lambda fit: fit[0])[1]


def _terms(x: Floats, degree: int) -> Floats:
    """Every product of up to `degree` columns. With no constant term, a residual keeps its sensor's level."""
    products = (c for d in range(degree) for c in combinations_with_replacement(range(x.shape[1]), d + 1))
    return np.column_stack([x[:, factors].prod(axis=1) for factors in products])
