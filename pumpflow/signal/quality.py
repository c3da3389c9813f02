"""Why a window or a snapshot cannot be judged. Each rule is meant to leave all sound data alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_DROPOUT_SHARE, _DROPOUT_SAMPLES = 0.1, 32
_RAIL_SHARE, _RAIL_SAMPLES = 0.005, 5
_FROZEN_ROWS = 5
_USUAL_REPEATS = 0.05
_PILE_UP = 4
"""A quantised tone holds its top level up to 1 / (√2 − 1) = 2.4 times as often as the next."""
_LEVELS = 10_000
CLIPPED = "clipped signal"
FROZEN = "frozen: every sensor repeats the row before"
OVERRANGE = 1e30
"""Instruments write 9.9e37 for a reading that is out of range."""


def snapshot_problems(values: NDArray[np.floating]) -> NDArray[np.object_]:
    """Why each of the (rows, sensors) is set aside, or "". A row with some sensors missing is still usable."""
    problems = np.full(len(values), "", object)
    problems[frozen(values)[1]] = FROZEN
    problems[np.isnan(values).all(axis=1)] = "every sensor is missing"
    return problems


def frozen(values: NDArray[np.floating]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The rows that repeat the row before in a log that seldom does so; and those among them in a long run.

    A log of few, coarse sensors repeats itself all the time, and that is no fault. Only earlier rows decide.
    """
    same = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    repeats = np.r_[False, same.all(axis=1)][: len(values)]
    place = np.arange(len(values))
    run_start = np.maximum.accumulate(np.where(repeats, 0, place))
    # Counting runs, not rows, keeps one earlier freeze from passing for the log's habit.
    earlier_runs = np.cumsum(repeats & (place == run_start + 1))[run_start]
    unusual = repeats & (earlier_runs <= _USUAL_REPEATS * np.cumsum(~repeats))
    return unusual, unusual & (place - run_start >= _FROZEN_ROWS)


def waveform_problems(windows: NDArray[np.floating], channels: Sequence[str]) -> NDArray[np.object_]:
    """For windows of the shape (n, channels, samples), as recorded: why each is set aside, or ""."""
    samples = windows.shape[-1]
    low, high = windows.min(axis=-1, keepdims=True), windows.max(axis=-1, keepdims=True)
    missing = ~((high < OVERRANGE) & (low > -OVERRANGE))[..., 0]
    repeats = (windows[..., 1:] == windows[..., :-1]).sum(axis=-1)
    at_rail = np.maximum((windows == low).sum(axis=-1), (windows == high).sum(axis=-1))
    may_be_flat = repeats >= _DROPOUT_SHARE * samples - 1
    may_be_clipped = at_rail >= max(_RAIL_SHARE * samples, _RAIL_SAMPLES)

    problems = np.full(len(windows), "", dtype=object)
    for window, channel in np.argwhere(missing | may_be_flat | may_be_clipped):
        signal = windows[window, channel]
        if problems[window]:
            continue
        if missing[window, channel]:
            problems[window] = f"missing values in {channels[channel]}"
        elif may_be_flat[window, channel] and _is_flat(signal):
            problems[window] = f"flat signal in {channels[channel]}"
        elif may_be_clipped[window, channel] and (_is_clipped(signal) or _is_clipped(-signal)):
            problems[window] = f"{CLIPPED} in {channels[channel]}"
    return problems


def _is_flat(signal: NDArray[np.floating]) -> bool:
    """Whether a signal stands still almost throughout, or drops out for a while though it is otherwise lively."""
    changes = np.flatnonzero(signal[1:] != signal[:-1])
    longest = np.diff(changes, prepend=-1, append=len(signal) - 1).max()
    if longest >= 0.9 * len(signal):
        return True
    lively = len(changes) > (len(signal) - longest) / 2
    return bool(lively and longest >= max(_DROPOUT_SHARE * len(signal), _DROPOUT_SAMPLES))


def _is_clipped(signal: NDArray[np.floating]) -> bool:
    """Whether samples pile up at the signal's maximum, more than a tone or coarse steps would explain."""
    at_top = signal == signal.max()
    count = int(at_top.sum())
    if count < max(_RAIL_SHARE * len(signal), _RAIL_SAMPLES):
        return False
    depth = signal.max().astype(np.float64) - signal
    # Values that differ only by rounding are one level.
    _, first, counts = np.unique(
        np.round(depth * (_LEVELS / depth.max())), return_index=True, return_counts=True
    )
    if len(counts) < 5:
        return False
    if count > _PILE_UP * counts[1:9].max():
        return True
    # A clipped tone that repeats exactly has few levels, all well filled. Its plateaus give it away: a
    # sound tone has them only where they are the top of a staircase of even steps.
    plateau = count / max(int((at_top[1:] & ~at_top[:-1]).sum()), 1)
    steps = np.diff(depth[first[:5]])
    multiples = steps / steps.min()
    return bool(
        plateau >= 2.9
        and steps.max() > 0.01 * depth.max()
        and np.abs(multiples - multiples.round()).max() > 0.05
    )
