"""The baseline of a sensor log.

Its signals are the m sensors and their relations. The tracks are, m numbers each: the sensors' means, the
relations' means, the sensors' scatters, the relations' scatters, and whether each sensor is stuck.
"""

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import trend_thresholds as thresholds
from pumpflow.health.trend.evidence import Evidence
from pumpflow.health.trend.moving import earlier, moving_sum
from pumpflow.health.trend.sensors import Sensors, fit
from pumpflow.health.trend.series import Flags, Series

_MEAN, _RELATION, _SCATTER, _RELATION_SCATTER, _STUCK = range(5)
_SHORT, _MIDDLE, _LONG = thresholds.WINDOW_ROWS
_LARGEST_STEP = 4.0  # In standard deviations. One jump of the mean must not pass for scatter.
_REFIT_GROWTH = 1.2


class SnapshotBaseline:
    """The sensors' healthy behaviour, refitted as the first healthy rows come in."""

    memory = _LONG
    lately = _MIDDLE
    longest_recovery = thresholds.RECOVERY_READINGS

    def __init__(self, series: Series, baseline_readings: int) -> None:
        self.sources = series.measures
        self.track_count = 5 * len(self.sources)
        self._series, self._baseline_readings = series, baseline_readings
        self._rows = np.empty(0, np.intp)
        self._fitted_rows = 0
        self._sensors: Sensors | None = None
        # The range of each track that a person has vouched for, in the unit of its size.
        self._vouched = np.zeros((2, self.track_count, 1), np.float32)

    def weigh(self, rows: Integers) -> Evidence:
        values, conditions = self._read(rows)
        count, sensors = len(values), self._sensors
        if sensors is None:
            return _unjudged(count, len(rows))
        signals, leverage = sensors.standardise(values, conditions)
        present = np.isfinite(signals)
        means = np.concatenate([np.arange(count), count + sensors.related])
        units = np.concatenate(
            [sensors.scale, sensors.scale[sensors.related] / _own_weights(sensors)]
        ).astype(np.float32)
        vouched = self._vouched[:, means] / units

        shift = _Shifts(signals, present, np.fmin(leverage, 1), sensors, vouched, self._least_shift())
        scatter, ratio = _scatters(
            shift.cleaned, present, sensors, self._vouched[1, _SCATTER * count + means]
        )
        lively = np.flatnonzero(sensors.lively & (self._vouched[1, _STUCK * count :, 0] == 0))
        stuck = _stuck(values[lively], present[lively])
        if self._fitted_rows < self._baseline_readings:
            scatter, stuck = 0 * scatter, 0 * stuck
        score = np.concatenate([shift.score, scatter, stuck])
        size = np.concatenate([shift.mean * units, ratio, stuck])
        unlearnt = np.isfinite(values[sensors.noise.rows[:count, 0] < self._baseline_readings / 2]).any(
            axis=0
        )
        return Evidence(
            tracks=np.concatenate([means, _SCATTER * count + means, _STUCK * count + lively]),
            score=score,
            single=shift.single,
            unrest=score,
            size=size,
            quiet=np.concatenate([shift.quiet, scatter < thresholds.CALM_SCORE / 2, stuck == 0]),
            grave=np.ones(len(rows), bool),
            novel=(leverage > thresholds.NOVEL_LEVERAGE) | unlearnt,
            suspect=_suspect(shift, scatter, stuck, lively, sensors),
            deviations=shift.smooth[:count] * units[:count],
        )

    def learn(self, rows: Integers, novel: Flags) -> None:
        room = max(thresholds.BASELINE_GROWTH * self._baseline_readings - len(self._rows), 0)
        # Rows in a state that was vouched for would blur the first state, so only novel ones are added then.
        wanted = novel | (np.arange(len(rows)) < (0 if self._vouched.any() else room))
        wanted &= np.isfinite(self._series.conditions[rows]).all(axis=1)
        self._rows = np.concatenate([self._rows, rows[wanted]])
        learning = self._fitted_rows < self._baseline_readings
        due = learning or novel[wanted].any() or len(self._rows) >= _REFIT_GROWTH * self._fitted_rows
        if due and len(self._rows) >= thresholds.FEWEST_ROWS:
            values, conditions = self._read(self._rows)
            self._sensors = fit(values.astype(float), conditions, self._baseline_readings)
            self._fitted_rows = len(self._rows)

    def accept(self, rows: Integers, before: Integers) -> None:
        if len(self._rows) < self._baseline_readings:
            self.learn(rows, np.ones(len(rows), bool))
            return
        evidence = self.weigh(rows)
        size, departs = evidence.size, evidence.score > thresholds.CALM_SCORE
        if len(rows) < _SHORT:
            # So few rows measure a departure poorly. The rows before them help, where the two agree.
            longer = self.weigh(np.concatenate([before, rows]))
            size, departs = longer.size[:, -1:], longer.score[:, -1:] > thresholds.CALM_SCORE
            means = slice(len(evidence.single))
            departs[means] &= evidence.single[:, -1:] > longer.score[means, -1:] / 4 - 0.5
        low, high = self._vouched[:, evidence.tracks]
        size = np.where(departs & (evidence.score > 1).any() if len(rows) >= _SHORT else departs, size, 0)
        self._vouched[0, evidence.tracks] = np.minimum(low, size.min(axis=1, keepdims=True))
        self._vouched[1, evidence.tracks] = np.maximum(high, size.max(axis=1, keepdims=True))
        self.learn(rows, evidence.novel)

    def comparable(self, track: int, accused: int, rows: Integers) -> Flags:
        return np.ones(len(rows), bool)

    def words(self, track: int, size: float, alone: bool) -> str:
        kind, sensor = divmod(track, len(self.sources))
        amount = np.format_float_positional(abs(size), 3, fractional=False, trim="-")
        side = "above" if size > 0 else "below"
        change = {
            _MEAN: f"{amount} {side} its baseline",
            _RELATION: f"{amount} {side} what the other sensors imply",
            _SCATTER: f"scatters {size:.1f} times as much as in its baseline",
            _RELATION_SCATTER: f"scatters {size:.1f} times as much about what the other sensors imply",
            _STUCK: "is stuck at one value",
        }[kind]
        return f"{self.sources[sensor]} {change}{' while the other sensors stay put' * alone}"

    def _least_shift(self) -> float:
        if self._fitted_rows < self._baseline_readings:
            return thresholds.LEARNING_SHIFT * (self._baseline_readings / self._fitted_rows) ** 0.5
        return thresholds.LEAST_SHIFT * max(thresholds.SETTLED_ROWS / self._fitted_rows, 1) ** 0.5

    def _read(self, rows: Integers) -> tuple[Floats, Floats]:
        values = np.ascontiguousarray(self._series.values[rows].T)
        if not (values > max(thresholds.SENTINELS)).all() or np.isinf(values).any():
            sentinels = np.array(thresholds.SENTINELS, values.dtype)
            values[np.isin(values, sentinels) | np.isinf(values)] = np.nan
        return values, self._series.conditions[rows].T.astype(float)


class _Shifts:
    """How far the mean of each signal has moved. The arrays are (signals, rows)."""

    def __init__(
        self,
        signals: Floats,
        present: Flags,
        leverage: Floats,
        sensors: Sensors,
        vouched: Floats,
        least: float,
    ) -> None:
        noise = sensors.noise
        # The baseline's own error is the same in every row, so averaging does not lessen it.
        lasting = noise.slow + noise.fast * (moving_sum(leverage, _SHORT) / _counts(present[:0], _SHORT))

        def score(mean: Floats, count: Floats | int) -> Floats:
            tolerance = np.sqrt(np.maximum(noise.fast / count + lasting, least**2))
            return abs(mean - mean.clip(*vouched) if vouched.any() else mean) / tolerance

        self.single = score(signals, 1)
        outlying = self.single > 1
        self.cleaned = np.where(present & ~_glitches(outlying, present), signals, 0)
        counts = [_counts(present, width) for width in (_SHORT, _MIDDLE)]
        short, self.smooth = (
            moving_sum(self.cleaned, w) / n for w, n in zip((_SHORT, _MIDDLE), counts, strict=True)
        )
        short_score, self.lasting_score = score(short, counts[0]), score(self.smooth, counts[1])
        self.score = np.maximum(short_score, self.lasting_score)
        self.quiet = (short_score < thresholds.CALM_SCORE / 2) & ~outlying
        # The symptom gives the longest mean that the latest rows still agree with.
        self.mean = np.where(score(short - self.smooth, counts[0]) > 0.5, short, self.smooth)
        if outlying.any():
            self.mean = np.where(outlying & (score(signals - self.mean, 1) > 0.5), signals, self.mean)
            in_a_row = moving_sum(outlying.view(np.int8), thresholds.OUTLIER_ROWS) == thresholds.OUTLIER_ROWS
            self.score = np.where(in_a_row, np.maximum(self.score, self.single), self.score)
        self.score[~present] = self.smooth[~present] = np.nan


def _counts(present: Flags, width: int) -> Floats:
    """How many values each window holds, and at least 1. With nothing missing, one line serves every signal."""
    if present.all():
        return np.minimum(np.arange(1, present.shape[1] + 1, dtype=np.float32), width)
    return np.maximum(moving_sum(present.view(np.int8), width), 1).astype(np.float32)


def _glitches(outlying: Flags, present: Flags) -> Flags:
    """The outliers that are too few, in every window, to be more than bad samples."""
    glitches = outlying.copy()
    for width in (thresholds.OUTLIER_ROWS, *thresholds.WINDOW_ROWS) if outlying.any() else ():
        count = moving_sum(outlying.view(np.int8), width)
        glitches &= (count < thresholds.OUTLIER_ROWS) | (count < _counts(present, width) / 2)
    return glitches


def _scatters(cleaned: Floats, present: Flags, sensors: Sensors, vouched: Floats) -> tuple[Floats, Floats]:
    """The score of each signal's scatter from row to row, and its ratio to the healthy scatter."""
    paired = present & np.roll(present, 1, axis=1)
    steps = np.diff(cleaned, prepend=cleaned[:, :1]) ** 2 / sensors.noise.step
    healthy = np.maximum(vouched, 1)
    steps = np.minimum(steps, (_LARGEST_STEP * healthy) ** 2) * paired
    scores, ratios = [], []
    for width in (_MIDDLE, _LONG):
        count = _counts(paired, width)
        # The logarithm of an RMS of n steps has a variance of 0.75 / n.
        error = np.sqrt(0.75 / count + 0.75 / sensors.noise.rows)
        tolerance = np.maximum(
            thresholds.NOISE_DEVIATIONS * error * (1 + error), thresholds.LEAST_SCATTER_RATIO - 1
        )
        ratios.append(np.sqrt(moving_sum(steps, width) / count))
        scores.append((ratios[-1] / healthy - 1) / tolerance)
    # The long window counts only while the middle one bears it out, so that it does not delay a recovery.
    score = np.maximum(scores[0], np.minimum(scores[1], (ratios[0] / healthy - 1) / tolerance * 2))
    score[~present] = np.nan
    return score, ratios[0]


def _stuck(values: Floats, present: Flags) -> Floats:
    """A score of 2 where a sensor has held one value for a window while others moved, and 0 where it moves."""
    still = values == earlier(values, 1)
    held = moving_sum(still.view(np.int8), _MIDDLE) == _MIDDLE
    score = np.where(held, np.float32(2), still * np.float32(thresholds.CALM_SCORE))
    score[~present] = np.nan
    return score


def _own_weights(sensors: Sensors) -> Floats:
    return sensors.relations[np.arange(len(sensors.related)), sensors.related, None]


def _suspect(shift: _Shifts, scatter: Floats, stuck: Floats, lively: Integers, sensors: Sensors) -> Integers:
    """The sensor that has moved while at least two others, and their relations, stay put; otherwise -1."""
    count, related = len(sensors.scale), sensors.related
    suspect = np.full(scatter.shape[1], -1)
    scores = np.fmax(shift.score, scatter)
    scores[lively] = np.fmax(scores[lively], stuck)
    rows = (
        np.flatnonzero((scores > thresholds.CALM_SCORE).any(axis=0))
        if (scores > thresholds.CALM_SCORE).any()
        else []
    )
    if not len(rows):
        return suspect
    own, relations = np.split(np.nan_to_num(scores[:, rows]), [count])
    worst, lines = own.argmax(axis=0), np.arange(len(rows))
    if len(related):
        worst = np.where(own.max(axis=0) > 1, worst, related[relations.argmax(axis=0)])
    own[worst, lines] = 0
    lasting = np.nan_to_num(shift.lasting_score[:count, rows])
    lasting[worst, lines] = 0
    others = np.isfinite(scores[:count, rows]).sum(axis=0) - 1
    together, each = thresholds.ALONE_SCORES
    alone = (others >= 2) & (own.max(axis=0) < each) & ((lasting**2).sum(axis=0) < together**2 * others)
    # A broken relation must be one that the suspect weighs in.
    weighs = abs(sensors.relations[:, worst]) > 0.1
    alone &= ((relations < 1) | weighs).all(axis=0)
    suspect[rows[alone]] = worst[alone]
    return suspect


def _unjudged(sensors: int, rows: int) -> Evidence:
    unknown, always = np.full((sensors, rows), np.nan, np.float32), np.ones(rows, bool)
    quiet = np.ones((sensors, rows), bool)
    return Evidence(
        np.arange(sensors),
        unknown,
        unknown,
        unknown,
        unknown,
        quiet,
        always,
        always,
        np.full(rows, -1),
        unknown,
    )
