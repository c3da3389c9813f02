"""Follows one measurement point over time.

The running readings are taken in blocks. Each block is judged against what the earlier blocks taught the
baseline, and then its healthy readings are learnt. A block's end depends only on the readings up to there,
so no reading is judged with hindsight. Blocks grow with the history, which keeps a long one cheap.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from pumpflow.arrays import Integers
from pumpflow.health import thresholds
from pumpflow.health.symptoms import Severity, Testimony
from pumpflow.health.trend.departures import Departures
from pumpflow.health.trend.evidence import Baseline, Evidence
from pumpflow.health.trend.findings import FINDING, JUST_ABOVE_ONE, Symptoms, strongest
from pumpflow.health.trend.series import Flags, Series, Trend
from pumpflow.health.trend.snapshots import SnapshotBaseline
from pumpflow.health.trend.spectra import decibels
from pumpflow.health.trend.stops import snapshot_stops, waveform_stops
from pumpflow.health.trend.waveforms import WaveformBaseline

_BLOCK_GROWTH = 0.3
_LARGEST_BLOCK = 2048


def follow(series: Series, baseline_readings: int) -> Trend:
    """Judge each reading of a point against the healthy readings before it.

    The witness says HEALTHY only from the `baseline_readings`-th running reading on, but it accuses a large
    departure sooner.
    """
    new_baseline: Callable[[], Baseline]
    if series.kind == "vibration":
        levels, channels = decibels(series)
        speed = series.conditions[:, 0]
        rate_hz = np.full(len(speed), np.nan) if series.rate_hz is None else series.rate_hz
        stopped, started = waveform_stops(levels, speed)
        new_baseline = partial(WaveformBaseline, levels, channels, speed, rate_hz, baseline_readings)
    else:
        stopped, started = snapshot_stops(series)
        new_baseline = partial(SnapshotBaseline, series, baseline_readings)
    baseline = new_baseline()
    count = len(stopped)
    severity = np.full(count, Severity.ABSTAINS, np.int8)
    findings = np.zeros((count, thresholds.MOST_SYMPTOMS), FINDING)
    symptoms = Symptoms(findings, severity, series.time, baseline)
    trend = Trend(
        Testimony(severity, np.full(count, np.nan, np.float32), symptoms),
        in_baseline=np.zeros(count, bool),
        departed=np.zeros(count, bool),
        stopped=stopped,
        deviations=np.full((count, len(baseline.sources)), np.nan, np.float32),
        deviation_names=baseline.sources,
    )
    running = np.flatnonzero(~stopped)
    if started:
        # These readings passed for a running machine at the time. They are no baseline for the real one.
        before = running[running < started]
        _Follower(series, before, new_baseline(), baseline_readings, trend, findings).run()
        trend.departed[:started] = True
    _Follower(series, running[running >= started], baseline, baseline_readings, trend, findings).run()
    return trend


class _Follower:
    """Fills in a trend for some running readings. Positions count those readings, and rows the whole series."""

    def __init__(
        self,
        series: Series,
        rows: Integers,
        baseline: Baseline,
        baseline_readings: int,
        trend: Trend,
        findings: np.ndarray,
    ) -> None:
        self._rows, self._baseline, self._baseline_readings = rows, baseline, baseline_readings
        self._trend, self._findings = trend, findings
        self._trusted = ~series.doubtful[rows]
        self._vouched = series.vouched[rows] & self._trusted
        self._departures = Departures(baseline, rows, self._trusted)
        self._learnt = 0
        self._novel = 0
        self._first_evidence = 0

    def run(self) -> None:
        changes = np.append(np.flatnonzero(np.diff(self._vouched)) + 1, len(self._rows))
        start = 0
        while start < len(self._rows):
            length = min(max(int(_BLOCK_GROWTH * start), 1 if start == 0 else 2), _LARGEST_BLOCK)
            if self._learnt < self._baseline_readings:
                # End where the baseline is complete, but keep blocks growing if it never is.
                length = min(length, max(self._baseline_readings - self._learnt, length // 8))
            stop = min(start + length, changes[np.searchsorted(changes, start, "right")])
            start = self._vouch(start, stop) if self._vouched[start] else self._judge(start, stop)

    def _vouch(self, start: int, stop: int) -> int:
        """Accept a block that a person vouched for, and return its end."""
        rows = self._rows[start:stop]
        evidence = self._baseline.weigh(rows)
        self._baseline.accept(rows, evidence, self._rows[self._remembered(start) : start])
        self._trend.deviations[rows] = evidence.deviations.T
        self._departures.reset(stop - 1)
        self._learnt += len(rows)
        self._first_evidence = stop
        self._trend.testimony.severity[rows] = Severity.HEALTHY
        self._trend.testimony.strength[rows] = np.minimum(np.fmax.reduce(evidence.score, initial=0), 1)
        self._trend.in_baseline[rows] = True
        return stop

    def _remembered(self, start: int) -> int:
        """The first position whose reading still counts as evidence at `start`."""
        return max(start - self._baseline.memory - self._baseline.lately, self._first_evidence)

    def _judge(self, start: int, stop: int) -> int:
        """Judge a block and learn its healthy readings. Return its end, which may come before `stop`."""
        first = self._remembered(start)
        evidence = self._baseline.weigh(self._rows[first:stop])
        stop = self._after_enough_novelty(evidence.novel[start - first :], start)
        block, rows, trend = slice(start - first, stop - first), self._rows[start:stop], self._trend

        lines, onsets = self._departures.advance(evidence, block, start)
        warned = (onsets >= 0).any(axis=0)
        gathered = np.fmax.reduce(evidence.score[:, block])
        single = np.fmax.reduce(evidence.single[:, block])
        odd = ~warned & (single > 1)
        healthy = ~warned & ~odd & self._trusted[start:stop]
        seasoned = self._learnt + np.cumsum(healthy) >= self._baseline_readings
        vouching = healthy & seasoned & np.isfinite(gathered)
        alarming = warned & (gathered > thresholds.ALARM_SCORE) & evidence.grave[block]
        cases = [alarming, warned, odd, vouching]
        grades = [Severity.ALARM, Severity.INSPECT, Severity.WATCH, Severity.HEALTHY]
        trend.testimony.severity[rows] = np.select(cases, grades, Severity.ABSTAINS)
        strengths = [np.fmax(gathered, JUST_ABOVE_ONE), single, np.fmax(gathered, 0)]
        trend.testimony.strength[rows] = np.select(cases[1:], strengths, np.nan)
        trend.deviations[rows] = evidence.deviations[:, block].T
        trend.in_baseline[rows] = vouching | (healthy & ~seasoned)
        if warned.any():
            self._note_warnings(evidence, first, start + np.flatnonzero(warned), lines, onsets[:, warned])
        if odd.any():
            self._note_oddities(evidence, first, start + np.flatnonzero(odd))

        learnt = healthy & ~trend.departed[rows]
        if stop < len(self._rows) and learnt.any():
            self._baseline.learn(rows[learnt], evidence.novel[block][learnt])
        self._learnt += int(learnt.sum())
        return stop

    def _after_enough_novelty(self, novel: Flags, start: int) -> int:
        """End a block early once it holds some readings in a new state, so that they are soon learnt."""
        positions = np.flatnonzero(novel)
        enough = max(thresholds.FEWEST_ROWS, int(_BLOCK_GROWTH * self._novel))
        if self._learnt < self._baseline_readings or len(positions) < enough:
            return start + len(novel)
        self._novel += enough
        return start + int(positions[enough - 1]) + 1

    def _note_warnings(
        self, evidence: Evidence, first: int, positions: Integers, lines: Integers, onsets: Integers
    ) -> None:
        readings = positions - first
        scores = np.where(onsets >= 0, np.fmax(evidence.score[lines][:, readings], JUST_ABOVE_ONE), 0)
        findings = strongest(evidence, self._baseline, lines, readings, scores, onsets)
        findings["onset"] = self._rows[findings["onset"]]
        self._findings[self._rows[positions]] = findings
        earliest = np.where(onsets >= 0, onsets, len(self._rows)).min(axis=0)
        self._trend.departed[self._rows[positions]] = True
        for index in np.flatnonzero(np.diff(earliest, prepend=-1)):
            self._trend.departed[self._rows[earliest[index] : positions[index]]] = True

    def _note_oddities(self, evidence: Evidence, first: int, positions: Integers) -> None:
        single = evidence.single[:, positions - first]
        lines, onsets = np.arange(len(single)), np.broadcast_to(self._rows[positions], single.shape)
        scores = np.where(single > 1, single, 0)
        findings = strongest(evidence, self._baseline, lines, positions - first, scores, onsets)
        self._findings[self._rows[positions]] = findings
