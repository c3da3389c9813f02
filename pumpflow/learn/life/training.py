"""Learning remaining life from a fleet's lives, and testing it on units that were held out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np
from scipy import linalg, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from pumpflow.arrays import Floats
from pumpflow.errors import PumpflowError
from pumpflow.learn.conditions import condition_columns
from pumpflow.learn.life.lives import TAIL, Life
from pumpflow.learn.life.model import (
    IN_SIGHT,
    Clock,
    Intervals,
    LifeEvaluation,
    LifeModel,
    Network,
    network_inputs,
)
from pumpflow.learn.life.wear import Track, fit_scaling

LEAST_FAILURES = 5
"""The fewest failed lives from which a model is learnt. They must come from three units or more."""
_LEAST_UNITS = 3
_LEAST_READINGS = 5
_FOLDS = 8
_SAMPLES_A_LIFE = 60
_MOST_SAMPLES = 30_000
_EARLY, _LATE = 0.35, 0.1
"""The first and last shares of a life, between which its wear is measured."""
_MOST_DIRECTIONS = 5
_HIDDEN, _ITERATIONS = 16, 200
_PENALTY = 25
"""The penalty on a network's weights is this over the number of failed lives."""
_WANTED_LIVES, _STRETCH = 130, 0.3
"""A smaller fleet is filled up with copies of its lives that run slower or faster, by about this share."""
_KNOTS = 15
_AVERAGING = 0.92
"""Held-out errors are those of single networks. Their average, which forecasts, errs by about this share of that."""


@dataclass(frozen=True)
class _Samples:
    """Moments of one life to learn from, evenly spread over it."""

    track: Track
    fold: int
    summary: Floats
    age: Floats
    length: float | None
    """The age at the failure; None for an unfinished life."""


def fit_life(lives: Sequence[Life], names: Sequence[str], conditions: Sequence[str] = ()) -> LifeModel | None:
    """A model of the lives, whose columns are `names`. None with fewer than `LEAST_FAILURES` usable failures."""
    columns = np.flatnonzero(condition_columns(names, conditions))
    if odd := [life.unit for life in lives if life.values.shape[1] != len(names)]:
        raise PumpflowError(f"the life of {odd[0]} needs the columns {', '.join(names)}")
    lives = [life for life in map(_until_failure, lives) if len(np.unique(life.days)) >= _LEAST_READINGS]
    failed = [life for life in lives if life.ended_day is not None]
    if not _enough(failed):
        return None
    clock, scaling = _clock(failed), fit_scaling(np.vstack([life.values for life in lives]), columns)
    if scaling is None:
        return None
    tracks = [(life, scaling.track(clock.ages(life), life.values)) for life in lives]
    usable = [(life, track) for life, track in tracks if track and len(track.age) >= _LEAST_READINGS]
    failed = [life for life, _ in usable if life.ended_day is not None]
    if not _enough(failed):
        return None

    folds = {unit: i % _FOLDS for i, unit in enumerate(sorted({life.unit for life in failed}))}
    each = int(np.clip(_MOST_SAMPLES // len(usable), 10, _SAMPLES_A_LIFE))
    samples = [
        _sample(track, folds.get(life.unit, -1), life.ended_day and clock.length(life, life.ended_day), each)
        for life, track in usable
    ]
    lengths = [one.length for one in samples if one.length is not None]
    # Every new unit has about the shortest life ahead of it, so its sensors say little of what lies beyond.
    horizon = float(np.clip(min(lengths), 0.5, 0.65))
    networks = tuple(
        _fit_network([one for one in samples if one.fold != fold], horizon, fold)
        for fold in sorted(set(folds.values()))
    )
    held_out = [
        (
            networks[one.fold](one.summary, one.age),
            (one.length - one.age) / horizon,
            np.full(len(one.age), one.fold),
        )
        for one in samples
        if one.length is not None
    ]
    forecast, truth, fold = map(np.concatenate, zip(*held_out, strict=True))
    days = horizon * clock.typical / clock.pace
    rmse, coverage, width = _scores(forecast, truth, fold, len(failed))
    evaluation = LifeEvaluation(
        len(failed), len(usable) - len(failed), rmse * days, coverage, width * days, days
    )
    intervals = _fit_intervals(forecast, truth, len(failed), _AVERAGING)
    return LifeModel(tuple(names), clock, horizon, scaling, networks, intervals, evaluation)


def _enough(failed: list[Life]) -> bool:
    return len(failed) >= LEAST_FAILURES and len({life.unit for life in failed}) >= _LEAST_UNITS


def _until_failure(life: Life) -> Life:
    """The life without any readings that were taken after its failure."""
    kept = life.days <= (np.inf if life.ended_day is None else life.ended_day)
    counter = None if life.counter is None else life.counter[kept]
    return replace(life, days=life.days[kept], values=life.values[kept].astype(np.float64), counter=counter)


def _clock(failed: list[Life]) -> Clock:
    """Wear follows use more closely than it follows the calendar, so a counter is preferred."""
    paces = [usage[-1] / np.ptp(life.days) for life in failed if (usage := life.usage()) is not None]
    counts = len(paces) > len(failed) / 2
    clock = Clock(counts, float(np.median(paces)) if counts else 1.0, 1.0)
    return replace(
        clock, typical=float(np.median([clock.length(life, life.ended_day or 0) for life in failed]))
    )


def _sample(track: Track, fold: int, length: float | None, count: int) -> _Samples:
    steps = np.unique(np.searchsorted(track.age, np.linspace(track.age[0], track.age[-1], count)))
    return _Samples(track, fold, track.summary(steps), track.age[steps], length)


def _stretched(failed: list[_Samples], seed: int) -> list[_Samples]:
    """Copies of the lives at other speeds. Without them, a network would learn the few lives' lengths by heart."""
    copies, rng = [], np.random.default_rng(seed)
    for one in islice(cycle(failed), max(_WANTED_LIVES - len(failed), 0)):
        factor = rng.lognormal(0, _STRETCH)
        track = replace(one.track, age=factor * one.track.age)
        copies.append(_sample(track, one.fold, one.length and factor * one.length, len(one.age)))
    return copies


def _directions(samples: list[_Samples]) -> Floats:
    """The combinations of sensors that change most on the way to failure, against their scatter when new."""
    scatter, changes, noise = [], [], []
    for one in samples:
        age, z = one.track.age, one.track.deviations
        share = (age - age[0]) / (age[-1] - age[0])
        early, late = z[: max(np.count_nonzero(share <= _EARLY), 2)], z[share >= 1 - _LATE]
        scatter.append((early - early.mean(axis=0)) * np.sqrt(len(early) / (len(early) - 1)))
        if one.length is not None:
            changes.append(late.mean(axis=0) - early.mean(axis=0))
            noise.append(1 / len(early) + 1 / len(late))
    residuals, change = np.vstack(scatter), np.array(changes)
    rows, sensors = residuals.shape
    within = residuals.T @ residuals / rows
    within += np.diag(within.diagonal() * sensors / rows + 1e-4)
    sizes, directions = linalg.eigh(change.T @ change / len(change), within)
    # Noise alone reaches the edge of the Marchenko-Pastur law. A direction must stand well clear of that.
    floor = max(3 * np.mean(noise) * (1 + np.sqrt(sensors / len(change))) ** 2, 0.01 * sizes[-1])
    return directions[:, -np.clip(np.count_nonzero(sizes > floor), 1, _MOST_DIRECTIONS) :]


def _fit_network(samples: list[_Samples], horizon: float, seed: int) -> Network:
    """A network that learns from the failed lives first, and then from all lives.

    An unfinished life is taken to end when the network says it will at its last reading (Buckley and James,
    1979). Without these lives, a young fleet would learn from its shortest lives alone.
    """
    directions = _directions(samples)
    failed = [one for one in samples if one.length is not None]
    samples = samples + _stretched(failed, seed)
    inputs = [network_inputs(one.summary, one.age, directions) for one in samples]
    centre, whitening = _half_whitening(np.vstack(inputs))
    regressor = MLPRegressor(
        hidden_layer_sizes=(_HIDDEN,),
        activation="tanh",
        solver="lbfgs",
        alpha=_PENALTY / len(failed),
        max_iter=_ITERATIONS,
        warm_start=True,
        random_state=seed,
    )

    def fit(lengths: list[float | None]) -> Network:
        known = [
            (x, end - one.age)
            for x, one, end in zip(inputs, samples, lengths, strict=True)
            if end is not None
        ]
        x, left = map(np.concatenate, zip(*known, strict=True))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the last digits do not change a forecast
            regressor.fit(((x - centre) @ whitening).astype("f"), np.minimum(left / horizon, 1).astype("f"))
        (first, second), (biases, bias) = regressor.coefs_, regressor.intercepts_
        weights = whitening @ first
        return Network(directions, weights, biases - centre @ weights, second[:, 0], float(bias[0]))

    network = fit([one.length for one in samples])
    if all(one.length is not None for one in samples):
        return network
    return fit([one.length or one.age[-1] + horizon * network(one.summary, one.age)[-1] for one in samples])


def _half_whitening(x: Floats) -> tuple[Floats, Floats]:
    """The centre, and a linear map that goes half way to whitening the inputs.

    The averages are nearly collinear, which slows the fit. Full whitening would stress their noise.
    """
    scale = np.maximum(x.std(axis=0), 1e-9)
    variances, axes = np.linalg.eigh(np.cov((x / scale).T))
    return x.mean(axis=0), axes / (variances + 1e-2) ** 0.25 / scale[:, None]


def _fit_intervals(forecast: Floats, truth: Floats, lives: int, narrowing: float = 1) -> Intervals:
    """The bounds for each size of forecast, from the held-out readings that had the most similar forecasts."""
    knots = np.linspace(forecast.min(), forecast.max(), _KNOTS)
    count = max(len(forecast) // 30, min(len(forecast) // 4, 100))
    near = np.argsort(np.abs(forecast - knots[:, None]), axis=1, kind="stable")[:, :count]
    low, middle, high = np.quantile((truth - forecast)[near], [TAIL, 0.5, 1 - TAIL], axis=1)
    # The errors of one life go together, so few lives understate the spread. Student's t allows for that.
    wider = special.stdtrit(lives - 1, 1 - TAIL) / special.ndtri(1 - TAIL) * np.sqrt(1 + 3 / lives)
    wider *= narrowing
    low, high = (knots + middle + wider * (bound - middle) for bound in (low, high))
    return Intervals(knots, np.maximum(low, 0), high)


def _scores(forecast: Floats, truth: Floats, fold: Floats, lives: int) -> tuple[float, float, float]:
    """The RMSE, coverage and width. Each fold's intervals come from the other folds."""
    low, high, folds = np.empty_like(truth), np.empty_like(truth), np.unique(fold)
    for test in fold == folds[:, None]:
        others = lives - lives // len(folds)
        low[test], high[test] = _fit_intervals(forecast[~test], truth[~test], others)(forecast[test])
    near = truth <= max(1, truth.min())
    given = forecast <= max(IN_SIGHT, forecast.min())
    covered = (low <= truth) & (truth <= high)
    rmse = np.sqrt(np.mean((forecast - truth)[near] ** 2))
    return float(rmse), float(covered[given].mean()), float((high - low)[given].mean())
