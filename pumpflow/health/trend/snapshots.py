"""The baseline of a sensor log."""

import re
from enum import IntEnum

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.trend import changes
from pumpflow.health.trend.evidence import Course, Evidence
from pumpflow.health.trend.sensors import Sensors, fit, without_sentinels
from pumpflow.health.trend.series import Flags, Series

_TEMPERATURE = re.compile(r"temp|therm|°|(?<![a-z])(deg_?[cf]|egt|t\d*)(?![a-z])", re.IGNORECASE)
_REFIT_GROWTH = 1.6
_UNSETTLED_REFIT_GROWTH = 1.2
_REFIT_NOVEL_ROWS = 3


class _Aspect(IntEnum):
    """What is followed of each of the m sensors. A track's number is `aspect * m + sensor`."""

    MEAN = 0
    RELATION = 1
    SCATTER = 2
    RELATION_SCATTER = 3
    STUCK = 4


_WORDS = {
    _Aspect.MEAN: "{amount} {side} its baseline",
    _Aspect.RELATION: "{amount} {side} what the other sensors imply",
    _Aspect.SCATTER: "scatters {size:.1f} times as much as in its baseline",
    _Aspect.RELATION_SCATTER: "scatters {size:.1f} times as much about what the other sensors imply",
    _Aspect.STUCK: "stuck at one value",
}


class SnapshotBaseline:
    """The sensors' healthy behaviour, refitted as the first healthy rows come in."""

    memory = thresholds.WINDOW_ROWS[2]
    lately = thresholds.WINDOW_ROWS[1]
    longest_wording = 1024
    longest_recovery = thresholds.RECOVERY_READINGS

    def __init__(self, series: Series, restarted: Flags, baseline_readings: int) -> None:
        self.sources = series.measures
        self.track_count = len(_Aspect) * len(self.sources)
        self._series, self._baseline_readings = series, baseline_readings
        self._restarted, self._first_day, self._unsettled = restarted, False, False
        self._is_temperature = np.array([bool(_TEMPERATURE.search(name)) for name in self.sources], bool)
        self._sensors: Sensors | None = None
        self._rows = np.empty(0, np.intp)
        self._healthy_rows = self._fitted_rows = self._novel_rows = self._fresh_until = 0
        # The lowest and the highest size of each track that a person has vouched for.
        self._vouched = np.zeros((2, self.track_count, 1), np.float32)

    def weigh(self, rows: Integers, past: Integers | None = None) -> Evidence:
        count, sensors = len(self.sources), self._sensors
        if sensors is None:
            return _unjudged(count, len(rows))
        values, conditions = self._read(rows)
        signals, leverage = sensors.standardise(values, conditions)
        units, noise = sensors.units, sensors.noise
        means = np.concatenate([np.arange(count), _Aspect.RELATION * count + sensors.related])
        scatters = _Aspect.SCATTER * count + means
        lively = np.flatnonzero(sensors.lively & (self._vouched[1, _Aspect.STUCK * count :, 0] == 0))

        least = np.full_like(units, self._least_shift())
        if self._first_day:
            least = np.maximum(
                least, self._is_temperature[means % count, None] * (thresholds.FIRST_DAY_DEGREES / units)
            )
        shift = changes.shifts(signals, leverage, noise, self._vouched[:, means] / units, least, past)
        scatter, ratio = changes.scatters(
            shift.cleaned, np.isfinite(signals), noise, self._vouched[1, scatters], past
        )
        stuck = changes.stuck(values[lively], past)
        if self._fitted_rows < self._baseline_readings:
            scatter, stuck = 0 * scatter, 0 * stuck

        def suspects(readings: Integers) -> Integers:
            spread = scatter[:count, readings]
            spread[lively] = np.fmax(spread[lively], 2 * (stuck[:, readings] > 1))
            own = np.maximum(moved[:count, readings], spread)
            error = np.sqrt(noise.fast * (1 / self.lately + leverage[readings]) + noise.slow - noise.unseen)
            leaning = thresholds.DEVIATIONS * shift.smooth[:count, readings] / error[:count]
            return changes.suspects(own, leaning, shift.smooth[count:, readings], sensors.relations)

        moved = shift.score
        if noise.wanders and rows[-1] > self._fresh_until:
            # A sensor may wander on while nothing is learnt. That raises no new warning, but it clears none.
            stale = (rows - self._rows[0]) / (self._fresh_until - self._rows[0])
            unseen = noise.unseen / (noise.slow + noise.fast / self.lately + least**2)
            moved = moved / np.sqrt(1 + unseen * (stale.clip(1, thresholds.STALEST) - 1).astype(np.float32))
        if shift.jumped.any() and self._fitted_rows >= self._baseline_readings:
            moved = np.where(shift.jumped, np.maximum(moved, 2), moved)
        score = np.concatenate([moved, scatter, stuck])
        unrest, single, warming = np.concatenate([shift.score, scatter, stuck]), shift.single, None
        if self._restarted[rows].any():
            # Cold oil moves pressures and currents too, so the whole row waits.
            cold = (shift.size < 0) & (shift.score > thresholds.CALM_SCORE / 2) | (signals < 0) & (single > 1)
            warming = self._restarted[rows] & cold[:count][self._is_temperature].any(axis=0)
            score[:, warming] = unrest[:, warming] = single[:, warming] = np.nan
        unlearnt = noise.rows[:count, 0] < self._baseline_readings / 2
        return Evidence(
            tracks=np.concatenate([means, scatters, _Aspect.STUCK * count + lively]),
            score=score,
            single=single,
            unrest=unrest,
            warming=warming,
            size=np.concatenate([shift.size * units, ratio, stuck]),
            quiet=np.concatenate([shift.quiet, scatter < thresholds.CALM_SCORE / 2, stuck == 0]),
            grave=np.ones(len(rows), bool),
            novel=(leverage > thresholds.NOVEL_LEVERAGE) | np.isfinite(values[unlearnt]).any(axis=0),
            suspects=suspects,
            deviations=shift.smooth[:count] * units[:count],
        )

    def learn(self, rows: Integers, novel: Flags) -> None:
        self._healthy_rows += len(rows)
        needed, full = self._baseline_readings, thresholds.BASELINE_GROWTH * self._baseline_readings
        if self._unsettled:
            full = max(full, thresholds.LONGEST_BASELINE)
        # Rows in a second state that was vouched for would blur the first, so the baseline then stops growing.
        room = 0 if self._vouched.any() else full - len(self._rows)
        wanted = novel | (np.arange(len(rows)) < room)
        wanted &= np.isfinite(self._series.conditions[rows]).all(axis=1)
        if not wanted.any():
            return
        self._rows = np.sort(np.concatenate([self._rows, rows[wanted]]))
        founded = self._fitted_rows >= needed
        self._novel_rows += int(novel[wanted].sum()) * founded
        growth = _UNSETTLED_REFIT_GROWTH if self._unsettled else _REFIT_GROWTH
        grown = (
            len(self._rows)
            >= min(growth * self._fitted_rows, full if founded else needed)
            > self._fitted_rows
        )
        if (grown or self._novel_rows >= _REFIT_NOVEL_ROWS or self._sensors is None) and len(
            self._rows
        ) >= thresholds.FEWEST_ROWS:
            self._refit()

    def accept(self, rows: Integers, evidence: Evidence, before: Integers) -> None:
        if len(self._rows) >= self._baseline_readings:
            self._widen_vouched(rows, evidence, before)
        elif (evidence.single > 1).any(axis=0).all():
            # The few rows learnt so far were of another state, so learning begins again.
            self._sensors, self._rows, self._fitted_rows = None, self._rows[:0], 0
        self.learn(rows, evidence.novel)

    def comparable(self, track: int, accused: int, rows: Integers) -> Flags:
        return np.ones(len(rows), bool)

    def words(self, track: int, size: float, course: Course) -> str:
        aspect, sensor = divmod(track, len(self.sources))
        amount = np.format_float_positional(abs(size), 3, fractional=False, trim="-")
        side = "above" if size > 0 else "below"
        change = _WORDS[_Aspect(aspect)].format(amount=amount, size=size, side=side)
        if aspect == _Aspect.STUCK:
            return f"{self.sources[sensor]} {'was' if course == Course.HELD else 'is'} {change}"
        # A sensor that sinks further is not "rising".
        heading = "still growing" if course == Course.RISING else course.value
        return f"{self.sources[sensor]} {change}, {heading}"

    def _widen_vouched(self, rows: Integers, evidence: Evidence, before: Integers) -> None:
        size, score = evidence.size, evidence.score
        if len(rows) < thresholds.WINDOW_ROWS[0]:
            # So few rows measure a departure poorly. The rows before them help, where the two agree.
            longer = self.weigh(np.append(before, rows[-1]))
            size, score = longer.size[:, -1:], longer.score[:, -1:]
            means = slice(len(evidence.single))
            own_size, own_score = evidence.size[means, -1:], evidence.single[:, -1:]
            agree = abs(own_size - size[means]) < thresholds.AGREEING_SHARE * abs(size[means])
            size[means] = np.where(agree, size[means], own_size)
            score[means] = np.where(agree, score[means], own_score * (own_score > 1))
        # A limit may warn of a shift before it is confirmed here. Once answered, it must not be raised later.
        questioned = self._series.questioned
        if (score > 1).any() or (questioned is not None and questioned[rows].any()):
            size = np.where(score > thresholds.CALM_SCORE, size, 0)
            low, high = self._vouched[:, evidence.tracks]
            self._vouched[0, evidence.tracks] = np.minimum(low, size.min(axis=1, keepdims=True))
            self._vouched[1, evidence.tracks] = np.maximum(high, size.max(axis=1, keepdims=True))

    def _refit(self) -> None:
        rows, time = self._rows, self._series.time[self._rows]
        day = time[: np.searchsorted(time, time[0] + np.timedelta64(thresholds.FIRST_DAY))]
        # Rows that have no time of their own share their file's.
        dated = 2 * np.count_nonzero(np.diff(day) >= np.timedelta64(1, "ms")) >= len(day)
        daily = dated and time[-1] - time[0] >= np.timedelta64(thresholds.FIRST_HOUR)
        first_rows = max(self._baseline_readings, len(day) if daily else 0)
        values, conditions = self._read(rows)
        self._sensors = fit(values.astype(float), conditions, first_rows, len(rows) < self._baseline_readings)
        self._fitted_rows, self._novel_rows = len(rows), 0
        self._fresh_until = rows[-1] + (rows[-1] - rows[0]) // 3
        self._first_day = bool(dated) and len(day) == len(rows)
        self._unsettled = self._first_day or self._sensors.noise.wanders

    def _least_shift(self) -> float:
        if self._fitted_rows < self._baseline_readings:
            return thresholds.LEARNING_SHIFT * (self._baseline_readings / self._fitted_rows) ** 0.5
        return thresholds.LEAST_SHIFT * max(thresholds.SETTLED_ROWS / self._healthy_rows, 1) ** 0.5

    def _read(self, rows: Integers) -> tuple[Floats, Floats]:
        values = np.ascontiguousarray(without_sentinels(self._series.values[rows]).T)
        return values, self._series.conditions[rows].T.astype(float)


def _unjudged(sensors: int, rows: int) -> Evidence:
    unknown, always = np.full((sensors, rows), np.nan, np.float32), np.ones((sensors, rows), bool)
    return Evidence(
        np.arange(sensors), unknown, unknown, unknown, unknown, always, always[0], always[0], unknown
    )
