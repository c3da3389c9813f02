"""A chart's axes: the range of each, and ticks at round values."""

import math
from dataclasses import dataclass
from datetime import datetime, tzinfo

import numpy as np
from numpy.typing import ArrayLike

from pumpflow.arrays import Floats

_DECADES = 5
"""The most that a logarithmic axis spans. What lies below is drawn on its floor."""
_CALENDAR = (
    ("m", 60, (1, 5, 15, 30), "%H:%M"),
    ("h", 3600, (1, 3, 6), "%H:%M"),
    ("D", 86_400, (1, 2, 4, 7, 14), "%d %b"),
    ("M", 2_630_000, (1, 2, 3, 6), "%b %Y"),
    ("Y", 31_560_000, (1, 2, 5, 10, 50, 200, 3000), "%Y"),
)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...] = ()
    title: str = ""
    log: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """How far along each value lies, from 0 to 1."""
        along = np.log if self.log else np.asarray
        low, high = along([self.low, self.high])
        return (along(np.clip(np.asarray(values, float), self.low, self.high)) - low) / (high - low)


def linear(values: ArrayLike, title: str = "", *, margin: float = 0, least_step: float = 0) -> Axis:
    """An axis over the finite values, with two to five ticks."""
    low, high = _extent(np.asarray(values, float))
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    spare = margin * (high - low)
    low, high = low and low - spare, high + spare  # a chart that starts at zero stays there
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = max(next(k * power for k in (1, 2, 5, 10, 20) if (high - low) / (k * power) < 5), least_step)
    ticks = (k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1))
    return Axis(low, high, tuple((tick, number(tick, step)) for tick in ticks), title)


def logarithmic(values: ArrayLike, title: str = "") -> Axis:
    """An axis over the positive values that spans a decade or more."""
    values = np.asarray(values, float)
    low, high = _extent(values[values > 0])
    high = 1.2 * (high or 1)
    low = min(max(low / 1.2, high / 10**_DECADES), high / 10)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [k * 10.0**power for power in powers for k in ((1, 3) if high < 100 * low else (1,))]
    return Axis(low, high, tuple((tick, number(tick)) for tick in ticks if low <= tick <= high), title, True)


def calendar(first_s: float, last_s: float, zone: tzinfo) -> Axis:
    """An axis of Unix times, with ticks at round local times. Its title gives what the ticks leave out."""
    unit, step, form = next(
        (unit, step, form)
        for unit, seconds, steps, form in _CALENDAR
        for step in steps
        if last_s - first_s < 5 * step * seconds
    )
    ends = [datetime.fromtimestamp(end, zone).replace(tzinfo=None) for end in (first_s, last_s)]
    first, last = np.array(ends, f"M8[{unit}]").astype(np.int64)
    marks = np.arange(first - first % step, last + 1, step).astype(f"M8[{unit}]").astype("M8[s]").tolist()
    ticks = ((mark.replace(tzinfo=zone).timestamp(), f"{mark:{form}}") for mark in marks)
    title = " to ".join(dict.fromkeys(f"{end:%Y-%m-%d}" for end in ends))
    return Axis(first_s, last_s, tuple(tick for tick in ticks if first_s <= tick[0] <= last_s), title)


def number(value: float, resolution: float = 0) -> str:
    """Three significant figures, or as many as show a change of `resolution`."""
    if not value or not math.isfinite(value):
        return f"{abs(value):g}"
    exponent = math.floor(math.log10(abs(value)))
    digits = max(3, exponent + 1 - math.floor(math.log10(resolution)) if resolution > 0 else 0)
    if -4 <= exponent < 6:
        return np.format_float_positional(value, max(digits, exponent + 1), False, False, "-")
    return np.format_float_scientific(value, digits - 1, False, "-", exp_digits=1).replace(".e", "e")


def _extent(values: Floats) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
