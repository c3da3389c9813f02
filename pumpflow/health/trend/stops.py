"""Tells when a machine stands, from its readings alone. Such readings are neither judged nor learnt."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.trend.moving import quantile
from pumpflow.health.trend.sensors import without_sentinels
from pumpflow.health.trend.series import Flags, Series
from pumpflow.health.trend.spectra import BANDS, KURTOSIS, RMS, is_white

_DRIVE = re.compile(r"rpm|speed|power|current|(?<![a-z])(amps?|kw|n1|n2)(?![a-z])", re.IGNORECASE)
_FIRST_READINGS = 5
_BLOCK_READINGS = 8192

Comparison = Callable[[Integers, Integers], tuple[Flags, Flags]]
"""Given some readings and the first ones, it says which of them have stopped, and which have started."""


def waveform_stops(levels: Floats, speed: Floats) -> tuple[Flags, int]:
    """Which readings are of a standing machine, and the first at which it is known to run.

    `levels` are in dB, as (channels, readings, measures). The position is above 0 only if the first
    readings were taken for a running machine, until a real start showed that they were not.
    """
    absent = np.isnan(levels[..., RMS])
    white = is_white(levels)
    faint = levels[..., RMS] < 20 * np.log10(thresholds.IDLE_RMS)
    idle = (speed == 0) | ((white & faint) | absent).all(axis=0) & ~absent.all(axis=0)

    def compare(rows: Integers, first: Integers) -> tuple[Flags, Flags]:
        change = levels[:, rows] - quantile(levels[:, first].swapaxes(1, 2), 0.75)[:, None]
        slower = np.fmin(np.log10(speed[rows] / quantile(speed[first], 0.5)), 0)
        change -= 20 * thresholds.SPEED_EXPONENTS[1] * slower[:, None]
        overall, bands = change[..., RMS], quantile(change[..., BANDS], 0.5)
        fell = (overall < -thresholds.STOPPED_DB) & ~(bands > -thresholds.STOPPED_BANDS_DB)
        rose = (overall > thresholds.STOPPED_DB) & (bands > thresholds.STOPPED_BANDS_DB) & ~white[:, rows]
        rose &= levels[:, rows, KURTOSIS] < 20 * np.log10(thresholds.STARTING_KURTOSIS)
        was_noise = white[:, first].mean() > 0.5
        return (fell | np.isnan(overall)).all(axis=0) & fell.any(axis=0), rose.any(axis=0) & was_noise

    return _stops(idle, compare)


def snapshot_stops(series: Series) -> tuple[Flags, int]:
    """The same for a sensor log.

    A machine stands when a sensor of its drive, known by its name, drops out together with another sensor.
    Where no drive is logged, most sensors must drop out. A burst hose, which takes pressure and flow away
    while the drive runs on, is therefore a departure.
    """
    drives = np.array([bool(_DRIVE.search(name)) for name in series.measures])

    def dropped_out(low: Flags, known: Flags) -> Flags:
        driven = known[..., drives].any(axis=-1)
        drive_stands = (low | ~known)[..., drives].all(axis=-1) & (low.sum(axis=-1) >= 2)
        return np.where(driven, drive_stands, low.sum(axis=-1) > np.maximum(known.sum(axis=-1) / 2, 1))

    def compare(rows: Integers, first: Integers) -> tuple[Flags, Flags]:
        values, firsts = without_sentinels(series.values[rows]), without_sentinels(series.values[first]).T
        level = quantile(firsts, 0.75)
        # A sensor that swings about zero cannot be seen to drop out.
        steady = (quantile(firsts, 0.25) > level / 2) & (len(first) > 1 or drives.any())
        known, size = np.isfinite(values), abs(values)
        fell = steady & (size < thresholds.STOPPED_SHARE * level)
        rose = quantile(abs(firsts), 0.75) < thresholds.STOPPED_SHARE * values
        started = dropped_out(rose, known) & rose[:, drives].any(axis=1)
        return dropped_out(fell, known & steady), started

    zero = series.values == 0
    idle = zero[:, drives].all(axis=1) & drives.any() & (2 * zero.sum(axis=1) > len(drives))
    return _stops(idle, compare)


def restarted(time: NDArray[np.datetime64], stopped: Flags) -> Flags:
    """Which rows of a log come so soon after a stop that the machine may still be warming up."""
    gaps, rows = np.diff(time, prepend=time[:1]), np.arange(len(time))
    restart = np.zeros(len(time), bool)
    restart[2:] = (gaps[2:] >= np.timedelta64(thresholds.LONG_PAUSE)) & (gaps[2:] > 5 * gaps[1:-1])
    restart[2:] &= gaps[1:-1] > np.timedelta64(0)
    restart[1:] |= stopped[:-1]
    if not restart.any():
        return restart
    last = np.maximum.accumulate(restart * rows)
    return (last > 0) & (
        (rows - last < thresholds.WARM_UP_ROWS) | (time - time[last] < np.timedelta64(thresholds.WARM_UP))
    )


def _stops(idle: Flags, compare: Comparison) -> tuple[Flags, int]:
    stopped, rows = idle.copy(), np.flatnonzero(~idle)
    stopped[rows], started = _against_the_first(rows, compare)
    # One wild reading is a glitch. A start takes two in a row.
    starts = np.flatnonzero(started[1:] & started[:-1]) + 1
    if not len(starts):
        return stopped, 0
    rows = rows[starts[0] :]
    stopped[rows] = _against_the_first(rows, compare)[0]
    return stopped, int(rows[0])


def _against_the_first(rows: Integers, compare: Comparison) -> tuple[Flags, Flags]:
    stopped, started = np.zeros((2, len(rows)), bool)
    edges = [1, *range(_FIRST_READINGS, len(rows), _BLOCK_READINGS)][: max(len(rows) - 1, 0)]
    for start, stop in zip(edges, [*edges[1:], len(rows)], strict=False):
        stopped[start:stop], started[start:stop] = compare(
            rows[start:stop], rows[: min(start, _FIRST_READINGS)]
        )
    return stopped, started
