"""Scores the changes in a log's standardised signals. The arrays are (signals, rows).

Each row draws on at most `past` of the rows before it, where that is given.
"""

from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.trend.moving import moving_sum
from pumpflow.health.trend.noise import Noise
from pumpflow.health.trend.series import Flags

_SHORT, _MIDDLE, _LONG = thresholds.WINDOW_ROWS


@dataclass(frozen=True)
class Shifts:
    """How far each signal's mean has moved."""

    cleaned: Floats
    """The signals, with 0 for glitches and for missing values."""
    smooth: Floats
    """Their mean over the middle window."""
    size: Floats
    """The longest mean that the latest rows still agree with."""
    score: Floats
    single: Floats
    jumped: Flags
    quiet: Flags


def shifts(
    signals: Floats, leverage: Floats, noise: Noise, vouched: Floats, least: Floats, past: Integers | None
) -> Shifts:
    """Score the signals' means beyond the (2, signals, 1) range `vouched`, with a tolerance of at least `least`."""
    present = np.isfinite(signals)
    # The baseline's own error is the same in every row, so averaging does not lessen it.
    lasting = noise.slow + noise.fast * _recent_mean(np.fmin(leverage, 1), past)

    def beyond(mean: Floats) -> Floats:
        return abs(mean - mean.clip(*vouched) if vouched.any() else mean)

    def tolerance(count: Floats | int) -> Floats:
        return np.sqrt(np.maximum(noise.fast / count + lasting, least**2))

    far = beyond(signals)
    single = far / tolerance(1)
    outlying = single > 1
    cleaned = signals
    if outlying.any() or not present.all():
        cleaned = _without_glitches(signals, outlying, present, past)
    few, many = _counts(present, _SHORT, past), _counts(present, _MIDDLE, past)
    sums = moving_sum(cleaned, _SHORT, past=past)
    short, smooth = sums / few, moving_sum(sums, _MIDDLE // _SHORT, stride=_SHORT, past=past) / many
    short_far, narrowest = beyond(short), tolerance(many)
    short_score = short_far / tolerance(few)
    score = np.maximum(short_score, beyond(smooth) / narrowest)
    # After a sudden change, such as a repair, the longer mean need not be waited for.
    sudden = (short - smooth) ** 2 * few > noise.fast / 4
    size = np.where(sudden, short, smooth)
    score = np.where(sudden, np.minimum(score, short_far / narrowest), score)
    if outlying.any():
        size = np.where(outlying & ((signals - size) ** 2 > noise.fast / 4), signals, size)
        score = np.maximum(score, np.where(_in_a_row(outlying, past), single, 0))
    jumped = np.zeros_like(present)
    if noise.wanders:
        # A sensor that wanders has a wide tolerance, but it moves slowly. So a fast change accuses well inside that.
        jumped = _jumps(short, short_far, _MIDDLE, np.maximum(noise.slide, least), past)
        if (
            leapt := _jumps(signals, far, thresholds.OUTLIER_ROWS, np.maximum(noise.jump, least), past)
        ).any():
            size, score = np.where(leapt, signals, size), np.where(leapt, np.maximum(single, score), score)
            jumped |= leapt
        jumped &= present
    quiet = (short_score < thresholds.CALM_SCORE / 2) & ~outlying & ~jumped
    return Shifts(cleaned, _seen(smooth, present), size, _seen(score, present), single, jumped, quiet)


def scatters(
    cleaned: Floats, present: Flags, noise: Noise, vouched: Floats, past: Integers | None
) -> tuple[Floats, Floats]:
    """The score of each signal's scatter from row to row, and its ratio to the healthy scatter.

    The score counts from the ratio `vouched`, where that is above 1.
    """
    healthy = np.maximum(vouched, 1)
    steps = np.diff(cleaned, prepend=cleaned[:, :1]) ** 2 / noise.step
    np.minimum(steps, (thresholds.LARGEST_STEP * healthy) ** 2, out=steps)
    paired = present
    if not present.all():
        paired = present & np.concatenate([present[:, :1], present[:, :-1]], axis=1)
        steps *= paired
    if past is not None:
        steps *= past > 0

    def measure(sums: Floats, width: int) -> tuple[Floats, Floats]:
        count = _counts(paired, width, past)
        # The logarithm of the RMS of n steps of white noise has a variance of 0.75 / n.
        error = noise.tails * np.sqrt(0.75 / count + 0.75 / noise.rows)
        tolerance = np.maximum(
            thresholds.DEVIATIONS * error * (1 + error), thresholds.LEAST_SCATTER_RATIO - 1
        )
        return np.sqrt(sums / count), healthy * tolerance

    sums = moving_sum(steps, _MIDDLE, past=past)
    ratio, tolerance = measure(sums, _MIDDLE)
    long_ratio, long_tolerance = measure(moving_sum(sums, _LONG // _MIDDLE, stride=_MIDDLE, past=past), _LONG)
    growth = ratio - healthy
    # The long window counts only while the middle one bears it out, so that it does not delay a recovery.
    score = np.maximum(growth / tolerance, np.minimum(long_ratio - healthy, 2 * growth) / long_tolerance)
    return _seen(score, present), ratio


def stuck(values: Floats, past: Integers | None) -> Floats:
    """A score of 2 where a sensor has held one value for the middle window, and 0 where it moves."""
    still = np.zeros(values.shape, bool)
    still[:, 1:] = values[:, 1:] == values[:, :-1]
    held = moving_sum(still.view(np.int8), _MIDDLE, past=past) == _MIDDLE
    return _seen(
        np.maximum(held * np.float32(2), still * np.float32(thresholds.CALM_SCORE)), values == values
    )


def suspects(own: Floats, leaning: Floats, errors: Floats, relations: Floats) -> Integers:
    """For each row, the sensor that has moved while at least two others stay put, or -1.

    `own` is each sensor's highest score, and `leaning` is its mean in standard errors. `errors` are the means
    of the `relations`.
    """
    rows, known = np.arange(own.shape[1]), np.isfinite(own)
    own, leaning = np.where(known, own, 0).clip(0), np.where(known, leaning, 0) ** 2
    worst = own.argmax(axis=0)
    alone = own[worst, rows] > thresholds.CALM_SCORE
    if len(relations):
        # A bias on one sensor breaks the relations in a pattern of its own.
        errors = np.nan_to_num(errors)
        broken = (errors**2).sum(axis=0)
        unexplained = broken - (relations.T @ errors) ** 2 / ((relations**2).sum(axis=0)[:, None] + 1e-12)
        fits = unexplained < thresholds.UNEXPLAINED_SHARE * broken + len(relations)
        worst = np.where(alone, worst, unexplained.argmin(axis=0))
        alone = fits[worst, rows] & (alone | (fits.sum(axis=0) == 1))
    own[worst, rows] = leaning[worst, rows] = 0
    others = known.sum(axis=0) - 1
    alone &= (others >= 2) & (own.max(axis=0) < thresholds.ALONE_SCORE)
    # Wear moves many sensors a little. By chance, the sum of n squares is n, give or take the root of 2n.
    alone &= leaning.sum(axis=0) < others + thresholds.LEANING_DEVIATIONS * np.sqrt(2 * others.clip(0))
    return np.where(alone, worst, -1)


def _jumps(signals: Floats, far: Floats, lag: int, tolerance: Floats, past: Integers | None) -> Flags:
    """Where a signal has lately changed by more than the `tolerance` in `lag` rows, to twice as `far` from healthy."""
    jumped = far > thresholds.LEAST_JUMP
    if not jumped.any():
        return jumped
    jumped &= (np.arange(far.shape[1]) if past is None else past) >= lag + _SHORT
    jumped[:, lag:] &= (abs(signals[:, lag:] - signals[:, :-lag]) > tolerance) & (
        far[:, lag:] > 2 * far[:, :-lag]
    )
    return _in_a_row(jumped, past)


def _in_a_row(flags: Flags, past: Integers | None) -> Flags:
    return moving_sum(flags.view(np.int8), thresholds.OUTLIER_ROWS, past=past) == thresholds.OUTLIER_ROWS


def _seen(values: Floats, present: Flags) -> Floats:
    return values if present.all() else np.where(present, values, np.nan)


def _recent_mean(leverage: Floats, past: Integers | None) -> Floats:
    if (leverage == leverage[0]).all():
        return leverage[:1]
    return moving_sum(leverage, _SHORT, past=past) / _counts(np.ones((1, len(leverage)), bool), _SHORT, past)


def _counts(present: Flags, width: int, past: Integers | None) -> Floats:
    """How many values each window holds, and at least 1. With nothing missing, one line serves every signal."""
    if present.all():
        return np.minimum(np.arange(1, present.shape[1] + 1) if past is None else past + 1, width).astype(
            np.float32
        )
    return np.maximum(moving_sum(present.view(np.int8), width, past=past), 1).astype(np.float32)


def _without_glitches(signals: Floats, outlying: Flags, present: Flags, past: Integers | None) -> Floats:
    """Tame the outliers that are too few, in every window, to be more than bad samples."""
    glitches = outlying.copy()
    for width in (thresholds.OUTLIER_ROWS, *thresholds.WINDOW_ROWS):
        count = moving_sum(outlying.view(np.int8), width, past=past)
        glitches &= (count < thresholds.OUTLIER_ROWS) | (count < _counts(present, width, past) / 2)
    sound = np.where(present & ~glitches, signals, 0)
    if not glitches.any():
        return sound
    # A mean that lies near the tolerance makes outliers of its own, and dropping those would understate it.
    reach = 3 * abs(moving_sum(sound, _SHORT, past=past)) / _counts(present, _SHORT, past)
    return np.where(glitches & (abs(signals) < reach), signals, sound)
