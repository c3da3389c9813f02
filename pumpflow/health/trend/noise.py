"""How healthy signals vary over time. The arrays are (signals, rows), in standard deviations."""

from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.health import thresholds
from pumpflow.health.trend.moving import moving_sum

_SHORT, _MIDDLE, _ = thresholds.WINDOW_ROWS
_TINY = 1e-12
_WIDER = 3
_FEWEST_MEANS = 6


@dataclass(frozen=True)
class Noise:
    """The tolerances that some signals' own noise calls for. Each array is (signals, 1)."""

    fast: Floats
    """The squared tolerance for one row's own noise. Averaging n rows divides it by n."""
    slow: Floats
    """The squared tolerance for slow wander, which averaging does not lessen."""
    unseen: Floats
    """The part of `slow` that allows for more wander than the baseline has shown."""
    jump: Floats
    """The tolerance for the change over `OUTLIER_ROWS` rows."""
    slide: Floats
    """The same for the change of the short window's mean over the middle window, where noise can hide a jump."""
    step: Floats
    """The mean square of the step from one row to the next."""
    tails: Floats
    """The factor, from 1 up, by which heavy tails widen a tolerance."""
    rows: Floats
    """The degrees of freedom that all this rests on."""

    @property
    def wanders(self) -> bool:
        return bool(self.slow.max() > thresholds.SETTLED_WANDER**2)


def measure_noise(signals: Floats, creep: Floats, freedom: Floats, first_rows: int) -> Noise:
    """Split each signal into noise and wander. The `creep` after the `first_rows` has been taken out of it."""
    variance, step = mean_square(signals), mean_square(np.diff(signals))
    # White noise seems to have a memory by chance, so one standard error is taken off.
    renewed = turnover(signals)
    memory = np.clip(1 - renewed - 1 / np.sqrt(freedom), 0, 1)
    kurtosis = mean_square(signals**2) / np.maximum(variance**2, _TINY)
    tails = np.clip((kurtosis - 1) / 2, 1, 9) ** 0.25
    fast = (1 - memory**2) * (thresholds.DEVIATIONS * tails * (1 + thresholds.FEW_ROWS / freedom)) ** 2
    seen, most = _wander(signals, creep, memory, first_rows)
    slide = _jump(
        moving_sum(np.where(signals == signals, signals, 0), _SHORT) / _SHORT, _MIDDLE, freedom / (2 * _SHORT)
    )
    # A coarse signal (whose variance is below 1) or a smooth one has tiny steps. Twice those mean nothing.
    coarse = 2 * np.maximum(1 - variance, 0)
    arrays = (
        fast,
        most * thresholds.WANDER_DEVIATIONS**2,
        (most - seen) * thresholds.WANDER_DEVIATIONS**2,
        _jump(signals, thresholds.OUTLIER_ROWS, freedom) + coarse,
        np.where(renewed > thresholds.NOISY_TURNOVER, slide + coarse, np.inf),
        np.maximum(step + coarse, thresholds.LEAST_STEP),
        tails,
        freedom,
    )
    return Noise(*np.array(arrays, np.float32)[..., None])


def mean_square(values: Floats) -> Floats:
    """Of each signal's values that are not NaN, and 0 if it has none."""
    total = np.einsum("ij,ij->i", values, values)
    if not np.isnan(total).any():
        return total / max(values.shape[1], 1)
    return np.nansum(values**2, axis=1) / np.maximum((values == values).sum(axis=1), 1)


def turnover(signals: Floats) -> Floats:
    """One less the correlation of neighbouring rows. A sensor logged too seldom to tell gets 1."""
    step = mean_square(np.diff(signals))
    return np.where(step > 0, step / np.maximum(2 * mean_square(signals), _TINY), 1)


def _jump(signals: Floats, lag: int, freedom: Floats) -> Floats:
    """The tolerance for a change over `lag` rows."""
    change = signals[:, lag:] - signals[:, :-lag]
    change[change == 0] = np.nan  # A sensor that holds its value between samples moves all at once.
    usual = thresholds.JUMP_DEVIATIONS * np.sqrt(mean_square(change)) * (1 + thresholds.FEW_ROWS / freedom)
    largest = np.fmax.reduce(abs(change), axis=1, initial=0)
    return np.where(largest > 0, np.maximum(usual, thresholds.JUMP_MARGIN * largest), np.inf).clip(
        thresholds.LEAST_JUMP
    )


def _wander(signals: Floats, creep: Floats, memory: Floats, first_rows: int) -> tuple[Floats, Floats]:
    """The variance of the wander that the rows and their means show, and the most that it may really be.

    A signal that forgets its past c times in n values has the variance `n * step / (2 * c)`, where `step` is
    its mean square step. A short baseline overstates c, so a lower confidence bound is used. Where that is near
    0 the signal may be a random walk, and its tolerance grows with the root of the baseline's length.
    """
    counts, variances, steps = _ladder(signals, creep, first_rows)
    turns = counts * steps / np.maximum(2 * variances, _TINY)
    # Longer means that keep most of the variance show the same wander, and count a smooth one's turns better.
    same = np.triu(np.ones((len(counts),) * 2, bool))[..., None] & (2 * variances >= variances[:, None])
    turns = (same * turns).max(axis=1)
    noisy = steps[0] > 2 * thresholds.NOISY_TURNOVER * variances[0]
    sure = min(signals.shape[1] / thresholds.SETTLED_ROWS, 1) ** 2
    floor = np.maximum(thresholds.FEWEST_TURNS, noisy * sure * thresholds.FEWEST_NOISY_TURNS)
    fewest = np.maximum(turns**4 / (turns**3 + thresholds.ENOUGH_TURNS**3), floor)
    # Averaging leaves a third of the faster noise, and by chance somewhat more.
    faster = steps[:-1] / _WIDER * (1 + thresholds.CHANCE_WANDER / counts[1:] ** 0.5)
    by_steps, by_variance = (1 - faster / np.maximum(each[1:], _TINY) for each in (steps, 2 * variances))
    # A creep adds to the means' variance too, so later that counts only where the rows themselves have a memory.
    if signals.shape[1] > first_rows:
        by_variance *= np.minimum(memory / thresholds.CLEAR_MEMORY, 1) ** 2
    # A memory that is beyond chance is taken at its upper bound.
    by_rows = np.minimum(2 * memory * counts[0] ** 0.5, 1) * np.maximum(1 - fewest[0] / counts[0], 0) ** 2
    seen = np.vstack([by_rows, np.maximum(by_steps, by_variance)]) * variances
    return seen.max(axis=0), (seen * np.maximum(turns / fewest, 1)).max(axis=0)


def _ladder(signals: Floats, creep: Floats, first_rows: int) -> tuple[Floats, Floats, Floats]:
    """For the rows and for ever longer means: their number, their variance, and their mean square step.

    Wander goes both ways, and wear goes one way. So after the `first_rows`, only the means' steps in the rarer
    direction count, and a creep cannot widen its own tolerance.
    """
    present, rows = signals == signals, signals.shape[1]
    sums, known = np.where(present, signals, 0), (present[:1] if present.all() else present).astype(float)
    widths, variances = [1], [mean_square(signals)]
    steps = [2 * turnover(signals) * variances[0]]
    while rows >= _FEWEST_MEANS * _WIDER * widths[-1]:
        sums, known = (moving_sum(each, _WIDER, widths[-1]) for each in (sums, known))
        kept = slice(_WIDER * widths[-1] - 1, None, widths[-1])
        means = sums[:, kept] / np.where(known[:, kept] > 0, known[:, kept], np.nan)
        levels, early = means + creep[:, kept], np.arange(rows)[kept][_WIDER:] < first_rows
        step = levels[:, _WIDER:] - levels[:, :-_WIDER]
        ways = (mean_square(np.where(early, step / 2**0.5, way(step, 0))) for way in (np.maximum, np.minimum))
        steps.append(2 * np.minimum(*ways))
        variances.append(mean_square(means))
        widths.append(_WIDER * widths[-1])
    return rows / np.array(widths)[:, None], np.array(variances), np.array(steps)
