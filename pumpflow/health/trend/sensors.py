"""Fits what a log's sensors read when the machine is healthy: their means, their scatter and their relations."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import trend_thresholds as thresholds
from pumpflow.health.trend.moving import moving_sum, quantile
from pumpflow.health.trend.series import Flags

_RIDGE = 1e-8  # It only keeps the equations solvable: the conditions can move a sensor by 1,000 deviations.
_HIGHEST_DEGREE = 4
_MOST_TERMS = 40
_MOST_CURVED = 4
_FOLDS = 4


@dataclass(frozen=True)
class Polynomial:
    """The terms in the conditions on which the sensors are regressed."""

    centre: Floats
    scale: Floats
    degree: int

    def terms(self, conditions: Floats) -> Floats:
        """(terms, rows) from (conditions, rows). The first term is the constant."""
        scaled = (conditions - self.centre) / self.scale
        products = (combinations_with_replacement(range(len(scaled)), n) for n in range(self.degree + 1))
        return np.array([scaled[list(factors)].prod(axis=0) for some in products for factors in some])


@dataclass(frozen=True)
class Noise:
    """How standardised healthy deviations behave over time. Each array is (signals, 1)."""

    fast: Floats
    """The squared tolerance for one row's own noise. Averaging n rows divides it by n."""
    slow: Floats
    """The squared tolerance for slow wander, which averaging does not lessen."""
    step: Floats
    """The mean square of the step from one row to the next."""
    rows: Floats


@dataclass(frozen=True)
class Sensors:
    """The healthy behaviour of m sensors."""

    polynomial: Polynomial
    coefficients: Floats
    """(m, terms), and NaN for a sensor that has too few values to be judged."""
    uncertainty: Floats
    """(terms, terms): the covariance of the coefficients, in units of one row's variance."""
    scale: Floats
    """(m, 1): each sensor's standard deviation, in its own unit."""
    related: Integers
    """The sensors that the others predict well."""
    relations: Floats
    """(related, m): turns standardised deviations into the standardised errors of those predictions."""
    noise: Noise
    """Of the m sensors, and then of the relations."""
    lively: Flags
    """(m,): the sensor changes with almost every row."""

    def standardise(self, values: Floats, conditions: Floats) -> tuple[Floats, Floats]:
        """The (m + related, rows) deviations of sensors and relations, and each row's leverage."""
        terms = self.polynomial.terms(conditions)
        leverage = ((self.uncertainty @ terms) * terms).sum(axis=0)
        own = (
            ((values - self.coefficients @ terms[: self.coefficients.shape[1]]) / self.scale)
            .clip(-1e9, 1e9)
            .astype(np.float32)
        )
        own[:, ~(leverage <= thresholds.UNKNOWN_LEVERAGE)] = np.nan
        missing = np.isnan(own)
        errors = self.relations @ np.where(missing, 0, own)
        if missing.any():
            # A relation cannot be judged without a sensor that weighs in it.
            errors[self.relations**2 @ missing > 0.25] = np.nan
        return np.concatenate([own, errors]), leverage.astype(np.float32)


def fit(values: Floats, conditions: Floats, baseline_readings: int) -> Sensors:
    """Fit (m, rows) healthy values, taken at (k, rows) conditions, in time order."""
    polynomial = _best_polynomial(values, conditions, baseline_readings)
    terms, usual = polynomial.terms(conditions), _usual(values)
    coarse = (values == usual).sum(axis=1) > np.maximum(
        thresholds.COARSE_SHARE * np.isfinite(values).sum(axis=1), 1
    )
    step = np.fmax(
        _last_digit(usual), coarse * abs(usual[:, 0]) * thresholds.COARSE_STEP / thresholds.GLITCH_SPREADS
    )
    coefficients, residuals, freedom = _regress(values, terms, baseline_readings)
    while (glitches := _worst_glitches(residuals, step)).any():
        values = np.where(glitches, np.nan, values)
        coefficients, residuals, freedom = _regress(values, terms, baseline_readings)
        if np.isnan(residuals).mean() > 0.5:
            break
    resolution = _resolution(values)
    known = freedom >= thresholds.FEWEST_ROWS - 1.5
    coefficients[~known] = residuals[~known] = np.nan
    freedom = np.maximum(freedom, 1)
    scale = np.fmax(np.sqrt(np.nansum(residuals**2, axis=1) / freedom), resolution)[:, None]
    deviations = residuals / scale
    related, relations, errors = _relations(np.nan_to_num(deviations))
    errors[relations**2 @ np.isnan(deviations) > 0.25] = np.nan
    widening = thresholds.LEARNING_WIDENING if values.shape[1] < baseline_readings else 1
    noise = _noise(
        np.concatenate([deviations, errors]), np.concatenate([freedom, freedom[related]]), widening
    )
    # A straight fit through a few regimes would seem sure of every regime that lies between them.
    polynomial = replace(
        polynomial, degree=max(polynomial.degree, 2 if len(conditions) <= _MOST_CURVED else 1)
    )
    uncertainty = _inverse(_with_drift(polynomial.terms(conditions), baseline_readings))[:-1, :-1]
    changes = np.count_nonzero(abs(np.diff(values)) > 0, axis=1) / max(values.shape[1] - 1, 1)
    lively = (changes >= thresholds.STUCK_CHANGES) & (scale[:, 0] > resolution)
    if values.shape[1] < baseline_readings:
        coefficients[coarse] = np.nan  # It may not have shown its step yet.
    return Sensors(polynomial, coefficients, uncertainty, scale, related, relations, noise, lively)


def _worst_glitches(residuals: Floats, resolution: Floats) -> Flags:
    """Lesser outliers wait for the next fit, since a glitch drags the fit away from its sound neighbours."""
    distance = abs(residuals - quantile(residuals, 0.5)[:, None])
    limit = thresholds.GLITCH_SPREADS * np.fmax(quantile(distance, 0.85), resolution)
    return distance > np.fmax(limit, np.fmax.reduce(distance, axis=1) / 2)[:, None]


def _usual(values: Floats) -> Floats:
    """(m, 1): each sensor's median, which is always one of its values."""
    return np.take_along_axis(np.sort(values), (np.isfinite(values).sum(axis=1, keepdims=True) - 1) // 2, 1)


def _last_digit(usual: Floats) -> Floats:
    """The worth of the last decimal digit that each of these values is written with."""
    digits = 10.0 ** -np.arange(13)
    whole = abs(usual - np.round(usual / digits) * digits) <= 1e-7 * abs(usual)
    return np.where(whole.any(axis=1), digits[whole.argmax(axis=1)], 1e-7 * abs(usual[:, 0]))


def _resolution(values: Floats) -> Floats:
    """The least scatter to assume, so that one step of a coarse or constant sensor is no departure."""
    gaps = np.diff(np.sort(values))
    smallest = np.where(gaps > 0, gaps, np.inf).min(axis=1, initial=np.inf)
    return np.where(np.isfinite(smallest), smallest, _last_digit(_usual(values)))


def _with_drift(terms: Floats, baseline_readings: int) -> Floats:
    """Add a term that grows after the first rows. It takes up any creep, and predictions leave it out."""
    drift = np.maximum(np.arange(terms.shape[1]) + 1 - baseline_readings, 0)
    return np.vstack([terms, drift / max(drift[-1], 1)])


def _inverse(terms: Floats) -> Floats:
    return np.linalg.inv(terms @ terms.T + _RIDGE * np.eye(len(terms)))


def _regress(values: Floats, terms: Floats, baseline_readings: int) -> tuple[Floats, Floats, Floats]:
    """Each sensor's coefficients, residuals and degrees of freedom. Sensors with the same gaps share the work."""
    coefficients = np.full((len(values), len(terms)), np.nan)
    residuals, freedom = np.full(values.shape, np.nan), np.zeros(len(values))
    present = np.isfinite(values)
    groups: dict[bytes, list[int]] = {}
    for sensor in np.flatnonzero(present.any(axis=1)):
        groups.setdefault(present[sensor].tobytes(), []).append(sensor)
    for sensors in groups.values():
        cells = np.ix_(sensors, present[sensors[0]])
        design = _with_drift(terms[:, present[sensors[0]]], baseline_readings)
        projection, means = _inverse(design) @ design, values[cells].mean(axis=1, keepdims=True)
        solution = (values[cells] - means) @ projection.T
        residuals[cells] = values[cells] - means - solution @ design
        solution[:, :1] += means
        coefficients[sensors], freedom[sensors] = (
            solution[:, :-1],
            design.shape[1] - (projection * design).sum(),
        )
    return coefficients, residuals, freedom


def _best_polynomial(values: Floats, conditions: Floats, baseline_readings: int) -> Polynomial:
    """The degree is chosen by generalised cross-validation, over all sensors together."""
    centre, scale = conditions.mean(axis=1, keepdims=True), conditions.std(axis=1, keepdims=True)
    scale = np.where(scale > 1e-9 * abs(centre), scale, 1e-3 * abs(centre) + 1e-9)
    best, least_error = Polynomial(centre, scale, 1), np.inf
    for degree in range(1, _HIGHEST_DEGREE + 1) if len(conditions) else ():
        polynomial = Polynomial(centre, scale, degree)
        if len(terms := polynomial.terms(conditions)) > _MOST_TERMS:
            break
        _, residuals, freedom = _regress(values, terms, baseline_readings)
        error = np.log(
            (np.nansum(residuals**2, axis=1) + _resolution(values) ** 2) / np.maximum(freedom, 1e-3) ** 2
        )
        if np.nansum(error) >= least_error:
            break
        best, least_error = polynomial, np.nansum(error)
    return best


def _relations(deviations: Floats) -> tuple[Integers, Floats, Floats]:
    """The related sensors, their relations, and the errors that those make on rows they were not fitted to."""
    sensors, rows = deviations.shape
    errors, products = deviations.copy(), deviations @ deviations.T

    def weights(products: Floats, count: int) -> Floats:
        # The ridge grows where there are few rows for each sensor.
        precision = np.linalg.inv(
            products / count + (0.1 * sensors / count) ** 2 * np.eye(sensors) + 1e-6 * np.eye(sensors)
        )
        return precision / np.diag(precision)[:, None]

    if rows >= _FOLDS * thresholds.FEWEST_ROWS:
        for fold in np.array_split(np.arange(rows), _FOLDS):
            held = deviations[:, fold]
            errors[:, fold] = weights(products - held @ held.T, rows - len(fold)) @ held
    left = (errors**2).mean(axis=1)
    related = np.flatnonzero(
        (left < (1 - thresholds.RELATED_SHARE) * np.diag(products) / rows) & (np.diag(products) > rows / 4)
    )
    # A sensor that is computed from others would otherwise be accused of its rounding.
    scale = np.sqrt(left[related, None] + 1e-4)
    return related, np.float32(weights(products, rows)[related] / scale), errors[related] / scale


def _noise(deviations: Floats, freedom: Floats, widening: float) -> Noise:
    """Split each signal's variance into noise and wander, by how much of it survives averaging."""
    width = thresholds.WINDOW_ROWS[0]
    step = _mean_square(np.diff(deviations))
    variance = _mean_square(deviations)
    smooth = moving_sum(np.nan_to_num(deviations), width)[:, width - 1 :] / width
    surviving = (_mean_square(smooth) - variance / width) / (1 - 1 / width)
    correlation = np.maximum(1 - step / np.maximum(2 * variance, 1e-12), 0)
    wander = np.clip(np.maximum(surviving, variance * correlation**2) - 0.4 / np.sqrt(freedom), 0, 1)
    # The slower the wander, the fewer independent values of it the baseline has seen.
    width = max(width, deviations.shape[1] // 16)
    smooth = moving_sum(np.nan_to_num(deviations), width)[:, width - 1 :] / width
    turnover = _mean_square(smooth[:, width:] - smooth[:, :-width]) / np.maximum(
        2 * _mean_square(smooth), 1e-12
    )
    independent = np.maximum(freedom / width * np.minimum(turnover, 1), 1)
    fast = (1 - wander) * (thresholds.NOISE_DEVIATIONS * (1 + thresholds.FEW_ROWS / freedom)) ** 2
    slow = wander * (widening * thresholds.WANDER_DEVIATIONS * (1 + thresholds.FEW_ROWS / independent)) ** 2
    step = np.maximum(step, np.maximum(2 * (1 - wander), 0.5))
    return Noise(*(np.float32(array[:, None]) for array in (fast, slow, step, freedom)))


def _mean_square(values: Floats) -> Floats:
    return np.nansum(values**2, axis=1) / np.maximum(np.isfinite(values).sum(axis=1), 1)
