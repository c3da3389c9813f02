"""The one type that every format is read into."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats


@dataclass(frozen=True)
class Recording:
    """A file's channels, in the units that the file states. Times are UTC."""

    channels: tuple[str, ...]
    measured_in: tuple[str | None, ...]
    """The physical unit of each channel, if the file states one."""
    values: NDArray[np.floating]
    """Shape (channels, samples); a snapshot is one sample. NaN where a value is missing."""
    sample_rate_hz: float | None = None
    started: np.datetime64 | None = None
    """When the first sample was taken, if the content says so."""
    times: NDArray[np.datetime64] | None = None
    """Each snapshot's time, if the file has dates. A row with none gets one from the rows beside it."""
    labels: NDArray[np.object_] | None = None
    """The `label` column, tidied, with "" where a row has none."""
    rpm: float | None = None
    """The shaft's speed, if the file states a single one."""
    counter: Floats | None = None
    """Each snapshot's cycles or operating hours, NaN where it has none."""
    counter_name: str | None = None
    gaps: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    """The samples that follow a jump in time."""
    skipped: tuple[str, ...] = ()
    """What the file holds that is not a channel, each with its reason."""
    findings: tuple[str, ...] = ()
    """What is wrong with the file, though the rest of it can be used."""

    def channel(self, place: int) -> "Recording":
        """One channel alone. Its samples are not copied."""
        one = slice(place, place + 1)
        return replace(
            self, channels=self.channels[one], measured_in=self.measured_in[one], values=self.values[one]
        )
