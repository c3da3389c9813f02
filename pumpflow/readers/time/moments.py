"""Arrays of times: from texts and numbers, between zones, and with their blanks filled in."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats
from pumpflow.errors import RecordingError
from pumpflow.readers.tabular.cells import NO_READING, as_text
from pumpflow.readers.time import times
from pumpflow.settings.reading import ReadOptions

Moments = NDArray[np.datetime64]

DAY_S = 86400.0
_NO_TIME = np.datetime64("NaT", "us")
_EARLIEST, _LATEST = np.datetime64("1900", "us"), np.datetime64("2200", "us")
_UNIX_EPOCH, _SPREADSHEET_EPOCH = np.datetime64(0, "us"), np.datetime64("1899-12-30", "us")
_SECOND = np.timedelta64(1_000_000, "us")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?|", re.ASCII)


def of_texts(cells: list[str], options: ReadOptions) -> Moments:
    """Dates and times as UTC, NaT where a cell holds none."""
    if all(map(_ISO.fullmatch, cells)):
        try:
            return local_to_utc(plausible(np.array(cells, "datetime64[us]")), options)
        except ValueError:  # such as a 31st of April, which the loop below leaves out
            pass
    distinct = dict.fromkeys(cells)
    order = options.date_order or times.order_shown_by(distinct)
    parsed: dict[str, datetime | None] = {}
    for cell in distinct:
        try:
            parsed[cell] = times.to_utc(times.as_written(cell, order), options).replace(tzinfo=None)
        except times.AmbiguousDateError:
            raise
        except RecordingError:
            parsed[cell] = None
    return np.array([parsed[cell] for cell in cells], "datetime64[us]")


def of_numbers(values: Floats, seconds: float, options: ReadOptions) -> Moments:
    """Unix times in units of `seconds` or, if the unit is a day, a spreadsheet's day numbers, as UTC."""
    if seconds != DAY_S:
        return plausible(_UNIX_EPOCH + _durations(np.where(values > 0, values * seconds, np.nan)))
    since = np.where(values > 367, values * DAY_S, np.nan)  # a spreadsheet shows an empty cell as day 0
    # Day numbers are saved with about ten decimals, which leaves a whole second a few microseconds off.
    since = np.where(np.abs(since - since.round()) < 1e-5, since.round(), since)
    return local_to_utc(plausible(_SPREADSHEET_EPOCH + _durations(since)), options)


def of_calendar(year: Floats, month: Floats, day: Floats) -> Moments:
    """The start of each day, NaT where the numbers are no date."""
    months = ((np.where(year < 100, year + 2000, year) - 1970) * 12 + month - 1).astype("m8[M]")
    first = np.datetime64(0, "M") + months
    days = first + (day - 1).astype("m8[D]")
    return plausible(np.where((month >= 1) & (month <= 12) & (days.astype("M8[M]") == first), days, _NO_TIME))


def _durations(seconds: Floats) -> NDArray[np.timedelta64]:
    return (seconds * 1e6).round().astype("m8[us]")


def plausible(moments: Moments) -> Moments:
    moments = moments.astype("M8[us]")
    return np.where((moments >= _EARLIEST) & (moments < _LATEST), moments, _NO_TIME)


def known(moments: Moments) -> Moments:
    return moments[~np.isnat(moments)]


def local_to_utc(local: Moments, options: ReadOptions) -> Moments:
    """Times on the clock of the fleet's zone, as UTC."""
    return local.astype("M8[us]") - _zone_offsets(local, options, lambda time, zone: zone.utcoffset(time))


def utc_to_local(moments: Moments, options: ReadOptions) -> Moments:
    return moments + _zone_offsets(
        moments, options, lambda time, zone: time.replace(tzinfo=UTC).astimezone(zone).utcoffset()
    )


def _zone_offsets(
    moments: Moments, options: ReadOptions, offset_at: Callable[[datetime, ZoneInfo], timedelta | None]
) -> NDArray[np.timedelta64]:
    if options.timezone == "UTC":
        return np.zeros((), "m8[us]")
    zone = ZoneInfo(options.timezone)
    # Zones change their offsets on a quarter of an hour, so few need looking up.
    quarters, which = np.unique(moments.astype("M8[us]").astype("M8[15m]"), return_inverse=True)
    found = [offset_at(q, zone) if isinstance(q, datetime) else None for q in quarters.tolist()]
    return np.array(found, "m8[us]")[which]


def offsets(column: NDArray[Any]) -> NDArray[np.timedelta64]:
    """Offsets from UTC, written as -05:00, UTC+2 or 5.5 hours."""
    cells = list(map(as_text, column.tolist()))
    found = {cell: times.offset_in(cell) for cell in set(cells)}
    if unread := [
        cell for cell, offset in found.items() if offset is None and cell.lower() not in NO_READING
    ]:
        raise RecordingError(
            f"{min(unread)!r} is not an offset from UTC such as -05:00: name its column in ignore, and set timezone"
        )
    return np.array([found[cell] for cell in cells], "m8[us]")


def are_days(moments: Moments, options: ReadOptions) -> bool:
    """Whether all times are midnight in the fleet's zone, as dates with no time of day are."""
    local = utc_to_local(moments, options)
    return bool((local == local.astype("M8[D]")).all())


def on_days(days: Moments, clock: Floats, last_day: list[np.datetime64]) -> Moments:
    """Join dates and seconds since midnight.

    A row with no date is on the day of the row above, or on the next one if its clock has passed midnight.
    `last_day` carries that day from one block of rows to the next.
    """
    days = days.astype("M8[D]")
    if (blank := np.isnat(days)).any():
        if blank[0] and last_day:
            days[0], blank[0] = last_day[0], False
        steps = np.nan_to_num(np.diff(clock[_last_known(np.isnan(clock))], prepend=np.nan))
        direction = -1 if (steps < 0).sum() > (steps > 0).sum() else 1
        # A step back of an hour is the end of summer time, not midnight.
        midnights = np.cumsum(blank & (steps * direction < -7200))
        above = _last_known(blank)
        days = days[above] + (midnights - midnights[above]).astype("m8[D]") * direction
    last_day[:] = days[-1:]
    return days + _durations(clock)


def _last_known(unknown: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each row, the nearest known row at or above it; row 0 if there is none."""
    return np.maximum.accumulate(np.where(unknown, 0, np.arange(len(unknown))))


def filled_in(moments: Moments, name: str, options: ReadOptions, findings: list[str]) -> Moments:
    """A log's times, with one for each row that has none, so that every row keeps its place in the order."""
    if not (blank := np.isnat(moments)).any():
        return moments
    findings.append(
        f"{name} is blank or unreadable in {blank.sum():,} of {len(moments):,} rows, "
        "which take their times from the rows beside them"
    )
    rows, dated = np.arange(len(moments)), np.flatnonzero(~blank)
    micros = (moments[dated] - moments[dated[0]]).astype(np.int64)
    steps = np.diff(micros)
    direction = -1 if (steps < 0).sum() > (steps > 0).sum() else 1
    if not blank[0] and blank.mean() >= 1 / 3 and are_days(moments[dated], options):
        # The date is written on each day's first row only. The day's rows are put a second apart.
        above = _last_known(blank)
        ends = np.append(dated[1:], len(rows))[np.searchsorted(dated, above)]
        return moments[above] + (rows - above if direction > 0 else ends - 1 - rows) * _SECOND
    # Rows beyond the dated ones stay close to them: going on at the log's pace could reach into the future.
    beyond = (rows - np.clip(rows, dated[0], dated[-1])) * direction * 1000
    guessed = moments[dated[0]] + (np.interp(rows, dated, micros) + beyond).round().astype("m8[us]")
    return np.where(blank, guessed, moments)
