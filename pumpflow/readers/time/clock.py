"""The sample rate and the gaps that a time column shows, and the rate that a header states."""

import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pumpflow.readers.tabular.cells import stated_number
from pumpflow.readers.units import in_seconds, is_unit

_NEIGHBOURS = 16
_VALUE = (
    r"(?![a-z])[\s_]*(?:in )?[\[(]?(?P<before>[a-zµμ/]{1,12})?[\])]?[\s:=;,]*"
    r"(?P<value>\.?\d[\d.,]*(?:e[+-]?\d+)?(?: \d{3}(?!\d))?)\s*[\[(]?(?P<after>[a-zµμ/]+)?"
)
_RATE = re.compile(
    r"(?<![a-z])(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|scan ?rate|abtastrate|fs(?= ?=)"
    rf"|^\W*(?:fs|sr|srate|(?P<bare>rate))){_VALUE}",
    re.IGNORECASE,
)
_STEP = re.compile(
    r"(?<![a-z])(?:sampl(?:e|ing)[ _]?(?:interval|period)|time[ _]?step|delta[ _]?[tx]"
    rf"|^\W*(?:x?increment|dt|(?P<bare>interval))){_VALUE}",
    re.IGNORECASE,
)
_HERTZ = re.compile(r"([km]?)(?:hz|sa?/s|sps|samples?(?:/s(?:ec(?:ond)?)?)?)|", re.IGNORECASE)


def stated_rates(notes: Iterable[str]) -> dict[float, bool]:
    """The rates in lines such as "fs = 25.6 kHz" or "dt (ms) = 0.5", and whether each is plainly of samples."""
    rates: dict[float, bool] = {}
    for note in notes:
        for pattern, rate_of in ((_RATE, _from_rate), (_STEP, _from_step)):
            if match := pattern.search(note[:300]):
                after = match["after"] or ""  # its unit, or the line's next item
                unit = match["before"] or (after if is_unit(after) or _HERTZ.fullmatch(after) else "")
                if rate := rate_of(match["value"].rstrip(",."), unit):
                    rates[rate] = rates.get(rate, False) or not match["bare"]
    return rates


def _from_rate(text: str, unit: str) -> float | None:
    hertz = _HERTZ.fullmatch(unit)
    if hertz is None:
        return None
    scale = {"k": 1e3, "m": 1e6}.get((hertz[1] or "").lower(), 1)
    rate = (stated_number(text, grouped=scale == 1) or 0) * scale  # no waveform is sampled at 25.600 Hz
    return float(f"{rate:.12g}") if 1e-15 < rate < 1e15 else None


def _from_step(text: str, unit: str) -> float | None:
    return rate_of_step((stated_number(text, grouped=False) or 0) * (in_seconds(unit or "s") or 0))


def rate_of_step(step_s: float) -> float | None:
    """The rate of a step that may have been rounded: 0.000977 s is 1,024 Hz."""
    if not 1e-15 < step_s < 1e15:
        return None
    digits = f"{step_s:.7e}".partition("e")[0].replace(".", "").rstrip("0")
    return _roundest(1 / step_s, 0.51 / int(digits) if len(digits) >= 3 else 1e-9)


def _roundest(rate: float, tolerance: float) -> float:
    """The number with the fewest digits within a relative tolerance of `rate`."""
    rounded = (float(f"{rate:.{digits}g}") for digits in range(1, 13))
    return next((value for value in rounded if abs(value - rate) <= tolerance * rate), rate)


class Clock:
    """Follows a time column block by block, without keeping it."""

    def __init__(self) -> None:
        self._last: NDArray[np.floating] = np.empty(0)
        self._rows = 0
        self._gaps = [np.empty(0, np.intp)]
        self._span = 0.0
        self._steps = 0
        self._doubt = 0.0

    def add(self, times: NDArray[np.floating]) -> None:
        first_row = self._rows - len(self._last)
        self._rows += len(times)
        times = np.concatenate([self._last, times])
        self._last = times[-1:].copy()
        steps = np.diff(times)
        if not len(steps):
            return
        low, high = steps.min(), steps.max()
        span, count = times[-1] - times[0], len(steps)
        if not 0 < low <= high < 1.5 * low:
            jumps = _jumps(times, steps)
            self._gaps.append(np.flatnonzero(jumps) + first_row + 1)
            steps = steps[~jumps]
            ticks = np.flatnonzero(steps)
            if len(ticks) > 1 and len(ticks) < len(steps) / 2:
                steps = steps[ticks[0] + 1 : ticks[-1] + 1]  # a coarse clock is exact only at its ticks
                low, high = 0, steps.mean()
            elif len(ticks):
                low, high = steps.min(), steps.max()
            else:
                return
            span, count = steps.sum(), len(steps)
        self._span += float(span)
        self._steps += count
        self._doubt = max(self._doubt, float(high - low))

    @property
    def gaps(self) -> NDArray[np.intp]:
        """The rows that follow a jump."""
        return np.concatenate(self._gaps)

    @property
    def rate(self) -> float | None:
        """Rows per unit of time, as round as the column's own rounding allows."""
        if (
            not 1e-200 < self._span < 1e200
            or self._steps < self._rows / 4
            or len(self.gaps) > max(1, self._rows / 10)
        ):
            return None
        doubt = self._doubt * math.sqrt(len(self.gaps) + 1) / self._span
        return _roundest(self._steps / self._span, min(max(doubt, 1e-7), 5e-3))


def _jumps(times: NDArray[np.floating], steps: NDArray[np.floating]) -> NDArray[np.bool_]:
    """The steps that go back, are unknown, or leave the clock ahead for good.

    Rounding and jitter make long steps too, but the steps around them make up for it.
    """
    jumps = ~(steps >= 0) | np.isinf(steps)
    forward = steps[~jumps & (steps > 0)]
    if not len(forward):
        return jumps
    usual = np.quantile(forward, 0.5, method="lower")
    long = np.flatnonzero(~jumps & (steps > 1.5 * usual))
    mean = steps[~jumps & (steps < 2.5 * usual)].mean()
    lead = np.concatenate([[0], np.cumsum(np.where(jumps, 0, steps - mean))])
    around = sliding_window_view(np.pad(lead, _NEIGHBOURS - 1, mode="edge"), _NEIGHBOURS)
    lasting = around[long + _NEIGHBOURS].min(axis=1) - around[long].max(axis=1)
    jumps[long[lasting > 0.6 * usual]] = True
    return jumps
