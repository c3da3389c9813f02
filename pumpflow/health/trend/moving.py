"""Statistics over the latest readings. Time runs along the last axis, and no result looks ahead."""

import numpy as np
from numpy.typing import NDArray


def moving_sum(values: NDArray, count: int, stride: int = 1, past: NDArray | None = None) -> NDArray:
    """The sum of each value and the `count - 1` before it, `stride` apart, or of as many as there are.

    Where `past` is given, each sum reaches back at most that far.

    Sums are built by doubling. Unlike differences of a cumulative sum, they lose no digits to an earlier
    huge value.
    """
    if count == 1:
        return values
    half = moving_sum(values, count // 2, stride, past)
    total = _add_earlier(half, half, count // 2 * stride, past)
    return _add_earlier(total, values, (count - 1) * stride, past) if count % 2 else total


def quantile(values: NDArray, share: float) -> NDArray:
    """The quantile along the last axis of the values that are not NaN. It is many times faster than NumPy's."""
    ordered = np.sort(values, axis=-1).reshape(-1, values.shape[-1])
    position = share * np.maximum(np.count_nonzero(ordered == ordered, axis=-1) - 1, 0)
    lines, below = np.arange(len(ordered)), position.astype(np.intp)
    low, high = ordered[lines, below], ordered[lines, np.ceil(position).astype(np.intp)]
    return (low + (high - low) * (position - below)).astype(values.dtype).reshape(values.shape[:-1])


def _add_earlier(now: NDArray, before: NDArray, lag: int, past: NDArray | None) -> NDArray:
    if past is not None:
        reaches = past[lag:] >= lag
        if not reaches.any():
            return now
        return np.concatenate([now[..., :lag], now[..., lag:] + before[..., :-lag] * reaches], axis=-1)
    total = np.empty_like(now)
    total[..., :lag] = now[..., :lag]
    np.add(now[..., lag:], before[..., :-lag], out=total[..., lag:])
    return total
