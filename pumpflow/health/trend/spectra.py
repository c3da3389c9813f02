"""Waveform readings as levels in dB, and the healthy spectrum of one operating state."""

from dataclasses import dataclass, field

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.trend.moving import quantile
from pumpflow.health.trend.series import Flags, Series
from pumpflow.signal.levels import BANDS_HZ, NAMES, SHAPES

RMS = NAMES.index("rms")
KURTOSIS = NAMES.index("kurtosis")
BANDS = slice(len(NAMES) - len(BANDS_HZ), None)
IS_SHAPE = np.isin(NAMES, SHAPES)
_LOW_HZ, _HIGH_HZ = np.array(list(BANDS_HZ.values()), np.float32).T

_RECENT_READINGS = 200
_SWING_READINGS = 5
_MOST_FAMILIAR = 6
_DEPTH_DB = 80  # Further below the overall level than this, a band holds only rounding errors.


def decibels(series: Series) -> tuple[Floats, tuple[str, ...]]:
    """The series in dB as (channels, readings, measures), and the channels' names."""
    channels = tuple(dict.fromkeys(series.channels))
    levels = np.full((len(channels), len(series.time), len(NAMES)), np.nan, np.float32)
    where = [channels.index(name) for name in series.channels]
    usable = np.isfinite(series.values) & (series.values > 0)
    in_db = 20 * np.log10(np.where(usable, series.values, np.nan))
    levels[where, :, [NAMES.index(name) for name in series.measures]] = in_db.T
    overall = levels[..., RMS, None]
    levels[..., BANDS] = np.clip(levels[..., BANDS], overall - _DEPTH_DB, overall + _DEPTH_DB)
    return levels, channels


def is_white(levels: Floats) -> Flags:
    """Which (channels, readings) hold nothing but white noise: most bands are alike, and no tone stands out."""
    bands, widths = levels[..., BANDS], _HIGH_HZ - _LOW_HZ
    density = bands - 10 * np.log10(widths)
    excess = density - quantile(density, 0.5)[..., None]
    covered = np.isfinite(bands) @ widths
    toneless = (
        np.nansum(10 ** (excess.astype(float) / 10) * widths, axis=-1)
        < 10 ** (thresholds.WHITE_NOISE_DB / 10) * covered
    )
    return toneless & (quantile(abs(excess), 0.75) < thresholds.WHITE_NOISE_DB)


def states(levels: Floats, speed: Floats, rate_hz: Floats) -> Integers:
    """Number the operating states. Readings of one state share their speed, sample rate and channels."""
    present = np.isfinite(levels[..., RMS]).T
    numbers, number = np.full(len(speed), -1), 0
    while len(left := np.flatnonzero(numbers < 0)):
        same = (present[left] == present[left[0]]).all(axis=1)
        for values in (speed, rate_hz):
            same &= np.isclose(values[left], values[left[0]], thresholds.SAME_SPEED, equal_nan=True)
        numbers[left[same]] = number
        number += 1
    return numbers


@dataclass
class Spectrum:
    """The healthy levels of one operating state. The arrays are (channels, measures), in dB."""

    speed: float
    rate_hz: float
    first: Floats
    """The levels of the first readings, or of later and louder ones that a person vouched for."""
    centre: Floats
    """The present baseline. It follows a falling level down from `first`, and never rises by itself."""
    spread: Floats
    """The tolerance that the healthy readings' own scatter and swings call for."""
    reshaped: float = 0.0
    """The most that the typical band has moved, up or down, while the machine was healthy."""
    count: int = 0
    rows: Integers = field(default_factory=lambda: np.empty(0, np.intp))
    """The readings learnt since the levels were last vouched for."""
    familiar: list[Floats] = field(default_factory=list)
    """Healthy levels that the machine may return to, such as those of a higher load."""

    def expected(self, levels: Floats, speed: Floats) -> Floats:
        """The most that healthy readings would show in place of these (channels, readings, measures)."""
        healthy = np.repeat(self.centre[:, None], len(speed), axis=1)
        for known in self.familiar:
            change = abs(levels - known[:, None])
            alike = np.fmax(change[..., RMS], quantile(change[..., BANDS], 0.5)) < thresholds.FAMILIAR_DB
            healthy = np.where(alike[..., None], np.fmax(healthy, known[:, None]), healthy)
        ratio = np.where(np.isnan(speed / self.speed), 1, speed / self.speed)
        if abs(ratio[0] - 1) > thresholds.SAME_SPEED:
            # Tones move with the speed and resonances stay, so a band may hold what either of them gave.
            sources = (_LOW_HZ * ratio[0] < _HIGH_HZ[:, None]) & (_HIGH_HZ * ratio[0] > _LOW_HZ[:, None])
            moved = np.fmax.reduce(np.where(sources, self.centre[:, None, BANDS], np.nan), axis=-1)
            healthy[..., BANDS] += np.fmax(moved[:, None] - healthy[..., BANDS], 0)
        faster_db = np.max(np.outer(thresholds.SPEED_EXPONENTS, 20 * np.log10(ratio)), axis=0)
        return healthy + (faster_db[:, None] * ~IS_SHAPE).astype(np.float32)

    def tolerance(self) -> Floats:
        """How far each measure may rise."""
        youth = max(thresholds.SETTLED_READINGS / self.count, 1) ** 0.5
        detail = thresholds.DETAIL_DB * max(youth, self.reshaped / thresholds.STEADY_DB)
        least = np.full(len(NAMES), min(detail, thresholds.WIDEST_DETAIL_DB), np.float32)
        least[RMS] = min(thresholds.OVERALL_DB * youth, thresholds.WIDEST_OVERALL_DB)
        return np.fmax(least * (2 if self.count < thresholds.FIRST_READINGS else 1), self.spread)

    def learn(self, levels: Floats, rows: Integers, baseline_readings: int) -> None:
        """Add healthy readings, given the levels of the whole series."""
        founding = self.count < baseline_readings and not self.familiar
        self.rows = np.sort(np.concatenate([self.rows, rows]))
        self.count += len(rows)
        if founding:
            self.first = self.centre = _median(levels[:, self.rows[:baseline_readings]])
        elif len(self.rows) < baseline_readings:
            return
        else:
            # Running in is gradual. An abrupt fall is a change of speed or load, which may be undone.
            drops = -np.diff(levels[:, self.rows[-len(rows) - 1 :], RMS])
            if (drops > np.fmax(self.spread[:, RMS, None], thresholds.FAMILIAR_DB)).any():
                self._remember(self.centre)
            self._follow_down(_median(levels[:, self.rows[-max(baseline_readings, len(rows) // 2) :]]))
        self.spread = _spread(levels[:, self.rows[-_RECENT_READINGS:]])

    def lift(self, vouched: Floats) -> None:
        """Raise the baseline to the levels of some readings that a person vouched for."""
        self._remember(_median(vouched))
        self.first = self.centre = np.fmax(self.centre, self.familiar[-1])
        self.rows = self.rows[:0]

    def _remember(self, healthy: Floats) -> None:
        others = [known for known in self.familiar if (abs(known - healthy) > thresholds.FAMILIAR_DB).any()]
        self.familiar = [*others[-_MOST_FAMILIAR:], healthy]

    def _follow_down(self, recent: Floats) -> None:
        change = recent - self.first
        self.reshaped = np.fmax(quantile(abs(change[:, BANDS]).ravel(), 0.5).item(), self.reshaped)
        fall = np.clip(change, -thresholds.RUNNING_IN_DB, 0)
        # A band that falls further than the overall level has lost a tone, which may come back.
        fall[:, BANDS] = np.maximum(fall[:, BANDS], fall[:, RMS, None])
        self.centre = np.fmin(self.centre, np.fmax(self.first + fall, recent))


def _median(levels: Floats) -> Floats:
    return quantile(levels.swapaxes(1, 2), 0.5)


def _spread(levels: Floats) -> Floats:
    """Neither a steady fall nor a steady creep adds to the result, so a creep cannot widen its own tolerance."""
    channels, count, measures = levels.shape
    if count < thresholds.FIRST_READINGS:
        return np.zeros((channels, measures), np.float32)
    # The mean step between two normal values is 1.13 standard deviations.
    scatter = abs(np.diff(levels, axis=1)).mean(axis=1) / 1.13
    width = min(_SWING_READINGS, count)
    smooth = levels[:, count % width :].reshape(channels, -1, width, measures).mean(axis=2)
    lowest_before = np.minimum.accumulate(smooth, axis=1)
    lowest_after = np.minimum.accumulate(smooth[:, ::-1], axis=1)[:, ::-1]
    swing = (smooth - np.maximum(lowest_before, lowest_after)).max(axis=1)
    return np.maximum(thresholds.SCATTERS * scatter, thresholds.SWINGS * swing)
