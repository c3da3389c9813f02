"""Folds for cross-validation. Similar rows are held out together: by unit, recording or block of time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Integers
from pumpflow.learn.dataset import Dataset

LEVELS = ("units", "recordings", "blocks of time")
"""What can be held out, from the strictest test to the weakest."""
UNITS, RECORDINGS, BLOCKS, NOTHING = range(4)


@dataclass(frozen=True)
class Folds:
    """Where each row is held out."""

    fold: Integers
    """-1 for the rows of a class too small to split, which every fold trains on."""
    group: Integers
    """The unit, recording or block that a row is held out with."""
    level: Integers
    """For each class, in sorted order: its index in `LEVELS`, or `NOTHING`."""

    def __iter__(self) -> Iterator[tuple[Integers, Integers]]:
        """Each fold's training rows and held-out rows."""
        for number in np.unique(self.fold[self.fold >= 0]):
            yield np.flatnonzero(self.fold != number), np.flatnonzero(self.fold == number)


def encode(texts: NDArray[np.object_]) -> tuple[tuple[str, ...], Integers]:
    """The distinct texts, sorted, and each row's index among them. `np.unique` would sort every row."""
    distinct = tuple(sorted(set(texts)))
    index = {text: i for i, text in enumerate(distinct)}
    return distinct, np.fromiter(map(index.__getitem__, texts), np.intp, len(texts))


def make_folds(readings: Dataset, most: int = 5) -> Folds:
    """At most `most` folds, with each class split at the strictest level at which it has two groups."""
    classes, label = encode(readings.label)
    unit, recording = encode(readings.unit)[1], recordings(readings)
    counts = np.stack([groups_a_class(g, label) for g in (unit, recording)] + [np.bincount(label)])
    level = np.where((counts > 1).any(0), (counts > 1).argmax(0), NOTHING)
    whole = [counts[level[c], c] for c in range(len(classes)) if level[c] < BLOCKS]
    n_folds = min(most, int(np.median(whole))) if whole else most

    fold, group = np.full((2, len(label)), -1, np.intp)
    for at, owner in ((UNITS, unit), (RECORDINGS, recording)):
        rows = np.flatnonzero(level[label] == at)
        member = np.unique(owner[rows], return_inverse=True)[1]
        # Dealing the groups out in order of their rarest class spreads every class over the folds.
        rarest = np.full(member.max(initial=-1) + 1, len(classes))
        np.minimum.at(rarest, member, _ranks(counts[at])[label[rows]])
        fold[rows] = _ranks(rarest)[member] % n_folds
        group[rows] = group.max() + 1 + member
    for c in np.flatnonzero(level == BLOCKS):
        rows = np.flatnonzero(label == c)
        fold[rows] = _ranks(readings.row[rows]) * n_folds // len(rows)
        group[rows] = group.max() + 1 + fold[rows]
    return Folds(fold, group, level)


def hold_out(readings: Dataset, candidates: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """About half of the candidate rows: every other recording, or the later half of the only one."""
    held = np.zeros(len(candidates), bool)
    if candidates.any():
        rows = readings.take(candidates)
        recording = recordings(rows)
        if recording.any():
            first = np.unique(recording, return_index=True)[1]
            held[candidates] = _ranks(encode(rows.label[first])[1])[recording] % 2 == 1
        else:
            label = encode(rows.label)[1]
            held[candidates] = _ranks_within(label) >= (np.bincount(label)[label] + 1) // 2
    return held


def thin(readings: Dataset, most: int) -> Dataset:
    """At most about `most` rows, evenly spaced within each class. The largest classes give up rows first."""
    return readings if len(readings.label) <= most else readings.take(spread(encode(readings.label)[1], most))


def spread(label: Integers, most: int) -> Integers:
    """The indices of the rows that `thin` keeps, given each row's class number."""
    if len(label) <= most:
        return np.arange(len(label))
    ordered = np.sort(np.bincount(label))
    quota = ((most - np.cumsum(ordered) + ordered) // np.arange(len(ordered), 0, -1)).max()
    kept, rng = [], np.random.default_rng(0)
    for rows in members(label):
        # One row at random from each stretch: a fixed stride could fall in step with a duty cycle.
        edges = np.linspace(0, len(rows), min(len(rows), max(quota, 2)) + 1).astype(np.intp)
        kept.append(rows[rng.integers(edges[:-1], edges[1:])])
    return np.sort(np.concatenate(kept))


def members(label: Integers) -> list[Integers]:
    """Each class's rows."""
    return np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label))[:-1])


def means(x: NDArray[np.floating], label: Integers) -> NDArray[np.floating]:
    """Each class's mean row."""
    return np.stack([x[rows].mean(axis=0, dtype=np.float64) for rows in members(label)])


def recordings(readings: Dataset) -> Integers:
    """A number for each row's recording, from 0, in order of unit and file."""
    files, file = encode(readings.file)
    return np.unique(encode(readings.unit)[1] * len(files) + file, return_inverse=True)[1]


def groups_a_class(group: Integers, label: Integers) -> Integers:
    """How many groups hold rows of each class."""
    n_classes = label.max() + 1
    return np.bincount(np.unique(group * n_classes + label) % n_classes)


def _ranks(keys: NDArray[np.integer]) -> Integers:
    return np.argsort(np.argsort(keys, kind="stable"))


def _ranks_within(label: Integers) -> Integers:
    counts = np.bincount(label)
    return _ranks(label) - (np.cumsum(counts) - counts)[label]
