"""The baseline of a sensor log."""

from enum import IntEnum

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.trend import changes
from pumpflow.health.trend.evidence import Course, Evidence
from pumpflow.health.trend.sensors import Sensors, fit, without_sentinels
from pumpflow.health.trend.series import Flags, Series

_REFIT_GROWTH = 1.2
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

    def __init__(self, series: Series, baseline_readings: int) -> None:
        self.sources = series.measures
        self.track_count = len(_Aspect) * len(self.sources)
        self._series, self._baseline_readings = series, baseline_readings
        self._sensors: Sensors | None = None
        self._rows = np.empty(0, np.intp)
        self._healthy_rows = self._fitted_rows = self._novel_rows = 0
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

        shift = changes.shifts(
            signals, leverage, noise, self._vouched[:, means] / units, self._least_shift(), past
        )
        scatter, ratio = changes.scatters(
            shift.cleaned, np.isfinite(signals), noise, self._vouched[1, scatters], past
        )
        stuck = changes.stuck(values[lively], past)
        if self._fitted_rows < self._baseline_readings:
            scatter, stuck = 0 * scatter, 0 * stuck

        def suspects(readings: Integers) -> Integers:
            spread = scatter[:count, readings]
            spread[lively] = np.fmax(spread[lively], 2 * (stuck[:, readings] > 1))
            own, stirring = (
                np.maximum(score[:count, readings], spread) for score in (shift.score, shift.stirring)
            )
            return changes.suspects(own, stirring, shift.smooth[count:, readings], sensors.relations)

        score = np.concatenate([shift.score, scatter, stuck])
        unlearnt = noise.rows[:count, 0] < self._baseline_readings / 2
        return Evidence(
            tracks=np.concatenate([means, scatters, _Aspect.STUCK * count + lively]),
            score=score,
            single=shift.single,
            unrest=score,
            size=np.concatenate([shift.size * units, ratio, stuck]),
            quiet=np.concatenate([shift.quiet, scatter < thresholds.CALM_SCORE / 2, stuck == 0]),
            grave=np.ones(len(rows), bool),
            novel=(leverage > thresholds.NOVEL_LEVERAGE) | np.isfinite(values[unlearnt]).any(axis=0),
            suspects=suspects,
            deviations=shift.smooth[:count] * units[:count],
        )

    def learn(self, rows: Integers, novel: Flags) -> None:
        self._healthy_rows += len(rows)
        full = thresholds.BASELINE_GROWTH * self._baseline_readings
        # Rows in a second state that was vouched for would blur the first, so the baseline then stops growing.
        room = 0 if self._vouched.any() else full - len(self._rows)
        wanted = novel | (np.arange(len(rows)) < room)
        wanted &= np.isfinite(self._series.conditions[rows]).all(axis=1)
        self._rows = np.sort(np.concatenate([self._rows, rows[wanted]]))
        self._novel_rows += int(novel[wanted].sum())
        grown = len(self._rows) >= min(_REFIT_GROWTH * self._fitted_rows, full) > self._fitted_rows
        due = grown or self._fitted_rows < self._baseline_readings or self._novel_rows >= _REFIT_NOVEL_ROWS
        if due and len(self._rows) >= thresholds.FEWEST_ROWS:
            values, conditions = self._read(self._rows)
            self._sensors = fit(values.astype(float), conditions, self._baseline_readings)
            self._fitted_rows, self._novel_rows = len(self._rows), 0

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
