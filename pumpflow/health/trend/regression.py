"""Regresses a log's sensors on its conditions, leaving glitches out. Arrays are (sensors or terms, rows)."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.health import thresholds
from pumpflow.health.trend.moving import quantile

_RIDGE = 1e-8  # It only keeps the equations solvable: conditions can move a sensor by 1,000 deviations.
_HIGHEST_DEGREE = 4
_MOST_TERMS = 40
_MOST_CURVED_CONDITIONS = 4
_MOST_GLITCH_PASSES = 8


@dataclass(frozen=True)
class Polynomial:
    """The terms in the conditions on which the sensors are regressed."""

    centre: Floats
    scale: Floats
    degree: int

    def terms(self, conditions: Floats) -> Floats:
        """The terms in order of degree, beginning with the constant."""
        scaled = (conditions - self.centre) / self.scale
        products = (combinations_with_replacement(range(len(scaled)), n) for n in range(self.degree + 1))
        return np.array([scaled[list(factors)].prod(axis=0) for some in products for factors in some])


@dataclass(frozen=True)
class Regression:
    """What each of m sensors reads at given conditions."""

    polynomial: Polynomial
    coefficients: Floats
    """(m, the first terms)."""
    creep: Floats
    """(m,): how far each sensor had crept by the last row."""
    uncertainty: Floats
    """(terms, terms): the covariance of a full set of coefficients, in units of one row's variance."""

    def predict(self, conditions: Floats) -> tuple[Floats, Floats]:
        """The sensors' healthy values, and each row's leverage: their variance as a share of a row's own."""
        terms = self.polynomial.terms(conditions)
        leverage = ((self.uncertainty @ terms) * terms).sum(axis=0)
        if not len(conditions):
            return self.coefficients, leverage
        return self.coefficients @ terms[: self.coefficients.shape[1]], leverage


def regress(
    values: Floats, conditions: Floats, steps: Floats, first_rows: int
) -> tuple[Regression, Floats, Floats]:
    """The regression, its residuals with NaN for glitches, and each sensor's degrees of freedom.

    A sensor's scatter is taken to be at least its entry in `steps`. After the `first_rows`, a term that grows
    with time takes up any creep. Predictions leave that term out, so a creep cannot drag them along.
    """
    polynomial = _best_polynomial(values, conditions, steps, first_rows)
    terms = polynomial.terms(conditions)
    for _ in range(_MOST_GLITCH_PASSES):
        coefficients, residuals, freedom = _least_squares(values, terms, first_rows)
        distance = abs(residuals - quantile(residuals, 0.5)[:, None])
        limit = thresholds.GLITCH_SPREADS * np.fmax(quantile(distance, 0.85), steps)
        # A glitch drags the fit away from sound values, so lesser outliers wait for the next pass.
        glitches = distance > np.fmax(limit, np.fmax.reduce(distance, axis=1) / 2)[:, None]
        if not glitches.any():
            break
        values = np.where(glitches, np.nan, values)
    if len(conditions) <= _MOST_CURVED_CONDITIONS:
        # A straight fit through a few regimes would seem sure of every regime that lies between them.
        polynomial = replace(polynomial, degree=max(polynomial.degree, 2))
    uncertainty = _inverse(_with_creep(polynomial.terms(conditions), first_rows))[:-1, :-1]
    coefficients[freedom < thresholds.FEWEST_ROWS - 1.5] = np.nan
    return Regression(polynomial, coefficients[:, :-1], coefficients[:, -1], uncertainty), residuals, freedom


def creeping(rows: int, first_rows: int) -> Floats:
    """The term for a creep: 0 in the first rows, and then rising steadily to 1."""
    return np.maximum(np.arange(rows) + 1 - first_rows, 0) / max(rows - first_rows, 1)


def _with_creep(terms: Floats, first_rows: int) -> Floats:
    return np.vstack([terms, creeping(terms.shape[1], first_rows)])


def _inverse(terms: Floats) -> Floats:
    return np.linalg.inv(terms @ terms.T + _RIDGE * np.eye(len(terms)))


def _least_squares(values: Floats, terms: Floats, first_rows: int) -> tuple[Floats, Floats, Floats]:
    """Each sensor's coefficients, residuals and degrees of freedom. Sensors with like gaps share the work."""
    coefficients = np.full((len(values), len(terms) + 1), np.nan)
    residuals, freedom = np.full(values.shape, np.nan), np.zeros(len(values))
    present = np.isfinite(values)
    groups: dict[bytes, list[int]] = {}
    for sensor in np.flatnonzero(present.any(axis=1)).tolist():
        groups.setdefault(present[sensor].tobytes(), []).append(sensor)
    for sensors in groups.values():
        cells = np.ix_(sensors, present[sensors[0]])
        design = _with_creep(terms[:, present[sensors[0]]], first_rows)
        projection, means = _inverse(design) @ design, values[cells].mean(axis=1, keepdims=True)
        centred = values[cells] - means
        solution = centred @ projection.T
        residuals[cells] = centred - solution @ design
        solution[:, :1] += means
        coefficients[sensors] = solution
        freedom[sensors] = design.shape[1] - (projection * design).sum()
    return coefficients, residuals, freedom


def _best_polynomial(values: Floats, conditions: Floats, steps: Floats, first_rows: int) -> Polynomial:
    """The degree is chosen by generalised cross-validation, over all sensors together."""
    centre, scale = conditions.mean(axis=1, keepdims=True), conditions.std(axis=1, keepdims=True)
    scale = np.where(scale > 1e-9 * abs(centre), scale, 1e-3 * abs(centre) + 1e-9)
    best, least_error = Polynomial(centre, scale, 1), np.inf
    for degree in range(1, _HIGHEST_DEGREE + 1) if len(conditions) else ():
        polynomial = Polynomial(centre, scale, degree)
        if len(terms := polynomial.terms(conditions)) > _MOST_TERMS:
            break
        _, residuals, freedom = _least_squares(values, terms, first_rows)
        squares = np.nansum(residuals**2, axis=1) + steps**2
        error = np.nansum(np.log(squares / np.maximum(freedom, 1e-3) ** 2))
        if error >= least_error:
            break
        best, least_error = polynomial, error
    return best
