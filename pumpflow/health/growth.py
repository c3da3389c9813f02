"""How fast a departure grows. It describes a level, and never changes one."""

import numpy as np

from pumpflow.arrays import Floats

_FEWEST = 5
_FEWEST_RECENT = 10
_BLOCKS = 20
_CLEAR = 2.5
"""In standard deviations of Mann and Kendall's statistic, which noise passes about one time in a hundred."""


def growth(days: Floats, index: Floats) -> float | None:
    """The health index's change a day over the later half of an episode, by Theil and Sen's slope.

    It is 0 if there is no clear trend, and None if the readings are too few to tell.
    """
    known = np.flatnonzero(np.isfinite(index))
    recent = known[-max(len(known) // 2, _FEWEST_RECENT) :]
    if len(recent) < _FEWEST:
        return None
    # Neighbouring snapshots share their noise, and would pass for a trend if each were counted.
    blocks = np.array_split(recent, min(len(recent), _BLOCKS))
    x, y = (np.array([np.median(values[block]) for block in blocks]) for values in (days, index))
    earlier, later = np.triu_indices(count := len(blocks), 1)
    run, rise = x[later] - x[earlier], y[later] - y[earlier]
    if not (apart := run > 0).any():
        return None
    scatter = np.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    is_clear = abs(np.sign(rise[apart]).sum()) > min(_CLEAR * scatter, len(rise) - 1)
    return float(np.median(rise[apart] / run[apart])) if is_clear else 0.0
