"""Tables that are made from recordings, as arrays."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Flags, Floats, Integers, Texts


@dataclass(frozen=True)
class Rows:
    """Named values, and columns that describe each row. Every field but `names` has an entry a row."""

    names: tuple[str, ...]
    values: Floats
    """Shape (rows, names). NaN stands for a value that the recording does not have."""
    recording: Texts
    """The hash of the file's content."""
    row: Integers
    """The number of the window or snapshot within its recording."""
    problem: Texts
    """Why the row is set aside. It is empty if the row is usable."""
    made_with: Texts
    """The versions and settings that the row was computed with."""

    def __len__(self) -> int:
        return len(self.row)

    @property
    def usable(self) -> Flags:
        return self.problem == ""

    def take(self, rows: slice | Integers | Flags) -> Self:
        columns = {name: column[rows] for name, column in vars(self).items() if name != "names"}
        return type(self)(self.names, **columns)

    def among(self, recordings: Set[str]) -> Flags:
        return np.fromiter(map(recordings.__contains__, self.recording), bool, len(self))

    def of(self, recordings: Set[str]) -> Self:
        """The rows of those recordings."""
        return self.take(self.among(recordings))

    def starts(self) -> NDArray[np.intp]:
        """Where each recording's rows begin, in a table that keeps them together."""
        return np.flatnonzero(np.r_[len(self) > 0, self.recording[1:] != self.recording[:-1]])

    def with_names(self, names: tuple[str, ...]) -> Self:
        """The same rows with exactly these values, and NaN for those that the table lacks."""
        if names == self.names:
            return self
        place = {name: column for column, name in enumerate(self.names)}
        known = [column for column, name in enumerate(names) if name in place]
        values = np.full((len(self), len(names)), np.nan, self.values.dtype)
        values[:, known] = self.values[:, [place[names[column]] for column in known]]
        return replace(self, names=names, values=values)

    def without_empty_columns(self) -> Self:
        return self.with_names(tuple(compress(self.names, ~np.isnan(self.values).all(axis=0))))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One table after another, with all the names that any of them has."""
        if len(parts) == 1:
            return parts[0]
        names = tuple(
            dict.fromkeys(name for names in dict.fromkeys(p.names for p in parts) for name in names)
        )
        columns = [vars(part.with_names(names)) for part in parts]
        joined = {
            key: np.concatenate([each[key] for each in columns]) for key in columns[0] if key != "names"
        }
        return cls(names, **joined)


@dataclass(frozen=True)
class Measures(Rows):
    """A row a reading, at the recording's own rate and with all its channels. No model is needed to judge it.

    A snapshot's values are its sensors. A waveform's are named `<channel>__<measure>`.
    """

    identity: Integers
    """The same for one snapshot in exports that overlap, or in a log that has grown."""
    time: NDArray[np.datetime64]
    """A snapshot's own time, or NaT."""
    label: Texts
    """From the file's label column."""
    doubt: Texts
    """Why a usable reading may show a fault, but cannot show health."""
    rate_hz: Floats
    rpm: Floats
    counter: Floats
    """The cycles or hours that a log counts."""
    counted: Texts
    """The name of that counter."""
    examination: Texts
    """What the search for signatures found in a waveform, as JSON."""


@dataclass(frozen=True)
class Features(Rows):
    """A row for each window of a waveform, brought to the layout of the fleet's model.

    Until the windows are decomposed, `names` is empty and `values` holds samples, (rows, channels, samples).
    """

    channel: Texts
    """Empty, unless a model of one channel judges each of the file's channels. It then names all but the first."""
    caveat: Texts
    """Why a usable row is neither trained on nor evidence of anything."""
    imfs: Texts
    """The name of the file that holds the window's IMFs."""


def texts(text: str, count: int) -> Texts:
    """A column of equal texts, which share one object."""
    column = np.empty(count, object)
    column.fill(text)
    return column


def hash_rows(values: Floats, seed: Integers | None = None) -> Integers:
    """A 64-bit hash of each row's values and its seed."""
    mixed = (np.zeros(len(values), np.int64) if seed is None else seed).view(np.uint64)
    for column in (np.zeros(len(values)), *values.T):
        bits = np.where(np.isnan(column), np.nan, column).astype(np.float64).view(np.uint64)
        mixed = (mixed ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return mixed.view(np.int64)
