"""What remains of a file's old content once the file has been overwritten.

New content corrects the old wherever it covers it. The rest is history, as when a logger always writes to the
same name, or an export holds only the latest week.
"""

from typing import NamedTuple

import numpy as np

from pumpflow.arrays import Flags, Integers, Times
from pumpflow.health import thresholds
from pumpflow.health.readings import as_times
from pumpflow.signal.rows import Measures, hash_rows
from pumpflow.store.manifest import Entry

_WIDEST_GAP = 10
"""An export covers the time between two of its rows, unless they are this many usual steps apart."""


class Overwritten(NamedTuple):
    outlasts: Flags
    """Which of the old rows still count."""
    old_time: Times
    new_time: Times
    """The rows of an undated log keep the time of the file in which they were first seen."""


def overwritten(old: Measures, was: Entry, new: Measures, now: Entry) -> Overwritten:
    ours, theirs = _shared(hash_rows(old.values), hash_rows(new.with_names(old.names).values))
    corrected = np.zeros(len(old), bool)
    if len(ours):
        corrected[max(ours.min() - theirs.min(), 0) : ours.max() + len(new) - theirs.max()] = True
    old_time, new_time = old.time, new.time.copy()
    if was.is_dated or was.time == now.time:
        corrected |= _covered(_times(old, was), np.unique(_times(new, now)))
    elif len(old) > 1:
        old_time = np.where(np.isnat(old.time), _times(old, was) + (old.row - was.rows), old.time)
        if len(ours) and not now.is_dated:
            new_time[theirs] = old_time[ours]
            before = slice(theirs.max(), None, -1)  # a row that was edited stays beside the next one
            new_time[before] = np.fmin.accumulate(new_time[before])
    arrived = np.datetime64(round(was.arrived_s), "s") + np.timedelta64(thresholds.CLOCK_AHEAD)
    return Overwritten(~corrected & (_times(old, was) <= arrived), old_time, new_time)


def _shared(old: Integers, new: Integers) -> tuple[Integers, Integers]:
    """The positions of the rows that two contents share, given their hashes. Coarse sensors repeat by chance."""
    if np.array_equal(old, new[: len(old)]):
        return np.arange(len(old)), np.arange(len(old))
    ours, theirs = _single(old), _single(new)
    _, left, right = np.intersect1d(old[ours], new[theirs], return_indices=True)
    is_chance = len(left) and 2 * len(left) <= np.ptp(ours[left])
    return (ours[:0], theirs[:0]) if is_chance else (ours[left], theirs[right])


def _single(hashes: Integers) -> Integers:
    _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
    return first[counts == 1]


def _covered(times: Times, by: Times) -> Flags:
    """A row with a wrong date does not stretch what an export covers."""
    gaps = np.diff(by)
    is_narrow = gaps <= _WIDEST_GAP * np.median(gaps) if len(gaps) else gaps.astype(bool)
    return np.isin(times, by) | np.r_[False, is_narrow, False][np.searchsorted(by, times)]


def _times(rows: Measures, entry: Entry) -> Times:
    return np.where(np.isnat(rows.time), as_times([entry.time]), rows.time)
