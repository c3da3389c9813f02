"""The rows of features that models learn from and judge."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pumpflow.settings.base import Kind


@dataclass(frozen=True)
class Dataset:
    """One row for each window or snapshot, sorted by unit and then by time.

    A *reading* is what gets one verdict: a waveform's windows together, or one snapshot.
    """

    kind: Kind
    names: tuple[str, ...]
    """The features' names; for a snapshot fleet, the sensors'."""
    values: NDArray[np.floating]
    """Shape (rows, features). In a snapshot, NaN is a missing sensor."""
    reading: NDArray[np.integer]
    """The number of the reading that each row belongs to. It never decreases."""
    unit: NDArray[np.object_]
    """Empty text where the unit is not known."""
    file: NDArray[np.object_]
    """The recording's name within its unit's folder."""
    row: NDArray[np.integer]
    """The window's or snapshot's number within its recording."""
    label: NDArray[np.object_]
    """Empty text where there is none."""

    def take(self, rows: NDArray[np.integer] | NDArray[np.bool_] | slice) -> Self:
        """A dataset of only the given rows."""
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)[2:]})

    def with_names(self, names: tuple[str, ...]) -> Self:
        """The same rows with exactly these columns, and NaN for those that they lack."""
        if names == self.names:
            return self
        place = {name: i for i, name in enumerate(self.names)}
        columns = np.array([place.get(name, -1) for name in names])
        return replace(self, names=names, values=np.where(columns < 0, np.nan, self.values[:, columns]))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One after another. All have the same columns."""
        names = [field.name for field in fields(cls)[2:]]
        columns: dict[str, Any] = {
            name: np.concatenate([vars(part)[name] for part in parts]) for name in names
        }
        return replace(parts[0], **columns)

    def starts(self) -> NDArray[np.intp]:
        """Each reading's first row."""
        return np.flatnonzero(np.diff(self.reading, prepend=self.reading[:1] - 1))

    def pool(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Each reading's mean of `values`, which has an entry for each row."""
        first = self.starts()
        if len(first) == len(values):
            return values
        return (np.add.reduceat(values, first).T / np.diff(first, append=len(values))).T

    def unpool(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each row, its reading's entry of `values`."""
        return np.repeat(values, np.diff(self.starts(), append=len(self.reading)))
