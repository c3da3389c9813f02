"""How a fleet's files are read, and the form that they are brought to."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, NonNegativeInt, PositiveFloat, field_validator

from pumpflow.settings.base import Settings


class ReadOptions(Settings):
    """What files do not say about themselves. These are keys of a fleet's table."""

    sample_rate_hz: PositiveFloat | None = None
    """The rate of files that state none, or that state several."""
    channels: tuple[str, ...] | dict[str, str | tuple[str, ...]] | None = None
    """The channels to use: names or patterns, or a table from each name to its aliases or patterns."""
    ignore: tuple[str, ...] = ()
    """Names or patterns of columns that are not channels."""
    time_column: str | None = None
    """The column that holds the time, where its name does not say so."""
    header_line: NonNegativeInt | None = None
    """The line or worksheet row that names the columns, counted from 1; 0 if there is none."""
    column_names: tuple[str, ...] = ()
    """A name for every column in turn, perhaps with a unit in brackets, in place of the file's own."""
    roles: dict[str, Literal["channel", "time", "label", "counter", "tag", "value", "quality"]] = Field({})
    """The role of each column, by name or pattern, where neither its name nor its content shows it."""
    sheet: str | None = None
    """The sheet of a workbook; by default the first visible one that holds a table of numbers."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of text files whose numbers, such as 1,234, leave it open."""
    encoding: str | None = None
    """The encoding of text that is not UTF-8, UTF-16 or Windows-1252."""
    date_order: Literal["day-first", "month-first"] | None = None
    timezone: str = "UTC"
    """The zone of times that state none, and of the schedule."""
    sentinels: tuple[float, ...] = ()
    """Values that a logger writes in place of a reading, such as 999.0."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode("utf-8" if name is None else name)
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not a text encoding; examples are 'gbk' and 'cp1251'") from None
        return name

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone; examples are 'UTC' and 'Europe/Berlin'") from None
        return name


class Layout(Settings):
    """The channels, their units and the sample rate that all of a fleet's recordings are brought to."""

    channels: tuple[str, ...]
    measured_in: tuple[str | None, ...]
    """The physical unit of each channel, if the files state one."""
    rate_hz: float | None = None
    """None for a snapshot fleet."""
