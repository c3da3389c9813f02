"""How a fleet's files are read, and the form that they are brought to."""

from typing import Literal

from pydantic import PositiveFloat

from pumpflow.settings.base import Settings


class ReadOptions(Settings):
    """What files do not say about themselves. These are keys of a fleet's table."""

    sample_rate_hz: PositiveFloat | None = None
    """The rate of files that state none."""
    channels: tuple[str, ...] | dict[str, str | tuple[str, ...]] | None = None
    """The channels to use: names or patterns, or a table from each name to its aliases or patterns."""
    encoding: str | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    timezone: str = "UTC"
    """The zone of times that state none, and of the schedule."""
    sentinels: tuple[float, ...] = ()


class Layout(Settings):
    """The channels, their units and the sample rate that all of a fleet's recordings are brought to."""

    channels: tuple[str, ...]
    units: tuple[str | None, ...]
    rate_hz: float | None = None
    """None for a snapshot fleet."""
