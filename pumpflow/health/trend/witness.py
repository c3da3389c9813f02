"""Follows one measurement point over time.

The running readings are taken in blocks. Each block is judged against what the earlier blocks taught the
baseline, and then its healthy readings are learnt. A block's end depends only on the readings up to there,
so no reading is judged with hindsight. Blocks grow with the history, which keeps a long one cheap.
"""

from bisect import bisect
from collections.abc import Callable
from functools import partial

import numpy as np

from pumpflow.arrays import Integers
from pumpflow.health import thresholds
from pumpflow.health.symptoms import Severity, Testimony
from pumpflow.health.trend.departures import Departures
from pumpflow.health.trend.evidence import Baseline, Evidence
from pumpflow.health.trend.findings import JUST_ABOVE_ONE, Findings, Symptoms
from pumpflow.health.trend.series import Flags, Series, Trend
from pumpflow.health.trend.snapshots import SnapshotBaseline
from pumpflow.health.trend.spectra import decibels
from pumpflow.health.trend.stops import restarted, snapshot_stops, waveform_stops
from pumpflow.health.trend.waveforms import WaveformBaseline

_BLOCK_GROWTH = 0.3
_LARGEST_BLOCK = 4096
_LONGER_WAIT = 4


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
        new_baseline = partial(SnapshotBaseline, series, restarted(series.time, stopped), baseline_readings)
    baseline = new_baseline()
    count = len(stopped)
    severity = np.full(count, Severity.ABSTAINS, np.int8)
    symptoms: dict[int, Symptoms] = {}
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
        symptoms |= _Follower(series, before, new_baseline(), baseline_readings, trend).run()
        trend.departed[:started] = True
    symptoms |= _Follower(series, running[running >= started], baseline, baseline_readings, trend).run()
    return trend


class _Follower:
    """Fills in a trend for some running readings. Positions count those readings, and rows the whole series."""

    def __init__(
        self, series: Series, rows: Integers, baseline: Baseline, baseline_readings: int, trend: Trend
    ) -> None:
        self._rows, self._baseline, self._baseline_readings = rows, baseline, baseline_readings
        self._trend, self._findings = trend, Findings(baseline, series.time[rows])
        self._trusted = ~series.doubtful[rows]
        self._vouched = series.vouched[rows] & self._trusted
        # Where each reading's evidence begins: after the latest earlier reading that was vouched for.
        self._anew = np.maximum.accumulate(np.append(0, self._vouched * np.arange(1, len(rows) + 1)))
        self._departures = Departures(baseline, rows, self._trusted)
        self._symptoms: dict[int, Symptoms] = {}
        self._learnt = self._novel = 0

    def run(self) -> dict[int, Symptoms]:
        """Follow the readings, and return their symptoms by row."""
        ends, start = _ends_of_vouching(self._vouched), 0
        while start < len(self._rows):
            length = min(max(int(_BLOCK_GROWTH * start), 1 if start == 0 else 2), _LARGEST_BLOCK)
            if self._learnt < self._baseline_readings:
                # End where the baseline is complete, but keep blocks growing if it never is.
                length = min(length, max(self._baseline_readings - self._learnt, length // 8))
            start = self._follow(start, min(start + length, ends[bisect(ends, start)]))
        return self._symptoms

    def _follow(self, start: int, stop: int) -> int:
        """Judge a block and learn its healthy readings. Return its end, which may come before `stop`."""
        positions = start + np.flatnonzero(~self._vouched[start:stop])
        learnt, novel = positions, np.zeros(0, bool)
        if len(positions):
            weighed = np.concatenate([self._remembered(positions[0]), positions])
            past = np.minimum(weighed - self._anew[weighed], np.arange(len(weighed)))
            evidence = self._baseline.weigh(self._rows[weighed], None if past[-1] == len(past) - 1 else past)
            first = len(weighed) - len(positions)
            stop = self._after_enough_novelty(positions[evidence.novel[first:]], stop)
            positions = positions[positions < stop]
            block = slice(first, first + len(positions))
            healthy = self._judge(
                evidence, block, positions, self._learnt + positions - start - np.arange(len(positions))
            )
            learnt, novel = positions[healthy], evidence.novel[block][healthy]
        self._vouch(start + np.flatnonzero(self._vouched[start:stop]))
        if stop < len(self._rows) and len(learnt):
            self._baseline.learn(self._rows[learnt], novel)
        self._learnt += len(learnt)
        return stop

    def _remembered(self, position: int) -> Integers:
        """The earlier positions whose readings still count as evidence."""
        return np.arange(
            max(position - self._baseline.memory - self._baseline.lately, self._anew[position]), position
        )

    def _vouch(self, positions: Integers) -> None:
        if not len(positions):
            return
        rows = self._rows[positions]
        evidence = self._baseline.weigh(rows)
        before = np.concatenate([self._remembered(positions[0]), positions[:-1]])
        self._baseline.accept(rows, evidence, self._rows[before])
        self._learnt += len(rows)
        self._trend.deviations[rows] = evidence.deviations.T
        self._trend.testimony.severity[rows] = Severity.HEALTHY
        self._trend.testimony.strength[rows] = np.minimum(np.fmax.reduce(evidence.score, initial=0), 1)
        self._trend.in_baseline[rows] = True

    def _judge(self, evidence: Evidence, block: slice, positions: Integers, known: Integers) -> Flags:
        """Judge readings that follow so many `known` healthy ones, and say which of them may be learnt."""
        rows, trend = self._rows[positions], self._trend
        lines, onsets = self._departures.advance(evidence, block, positions, self._anew[positions])
        warned = (onsets >= 0).any(axis=0)
        gathered = np.fmax.reduce(evidence.score[:, block])
        single = np.fmax.reduce(evidence.single[:, block])
        odd = ~warned & (single > 1)
        healthy = ~warned & ~odd & self._trusted[positions]
        if evidence.warming is not None:
            healthy &= ~evidence.warming[block]
        seasoned = known + np.cumsum(healthy) >= self._baseline_readings
        vouching = healthy & seasoned & np.isfinite(gathered)
        severity = np.where(vouching, Severity.HEALTHY.value, Severity.ABSTAINS.value)
        severity[odd], severity[warned] = Severity.WATCH, Severity.INSPECT
        severity[warned & (gathered > thresholds.ALARM_SCORE) & evidence.grave[block]] = Severity.ALARM
        strength = np.where(odd, single, np.fmax(gathered, warned * JUST_ABOVE_ONE))
        trend.testimony.severity[rows] = severity
        trend.testimony.strength[rows] = np.where(warned | odd | vouching, strength, np.nan)
        trend.deviations[rows] = evidence.deviations[:, block].T
        trend.in_baseline[rows] = vouching | (healthy & ~seasoned)

        found: dict[int, Symptoms] = {}
        if warned.any():
            readings, onsets = block.start + np.flatnonzero(warned), onsets.compress(warned, axis=1)
            said = self._findings.of_warnings(
                evidence, readings, lines, onsets, severity[warned], positions[warned]
            )
            found.update(zip(rows[warned].tolist(), said, strict=True))
            self._date_back(positions[warned], onsets)
        if odd.any():
            said = self._findings.of_oddities(evidence, block.start + np.flatnonzero(odd))
            found.update(zip(rows[odd].tolist(), said, strict=True))
        self._symptoms.update(sorted(found.items()) if odd.any() else found)
        return healthy & ~trend.departed[rows]

    def _date_back(self, positions: Integers, onsets: Integers) -> None:
        """Mark these warned readings as departed, and with them the readings since their onsets."""
        earliest = np.where(onsets >= 0, onsets, len(self._rows)).min(axis=0)
        self._trend.departed[self._rows[positions]] = True
        for index in np.flatnonzero(np.diff(earliest, prepend=-1)):
            self._trend.departed[self._rows[earliest[index] : positions[index]]] = True

    def _after_enough_novelty(self, novel: Integers, stop: int) -> int:
        """End a block early once it holds some readings in a new state, so that they are soon learnt."""
        enough = max(thresholds.FEWEST_ROWS, int(_BLOCK_GROWTH * self._novel))
        if self._learnt < self._baseline_readings or len(novel) < enough:
            return stop
        self._novel += enough
        return int(novel[enough - 1]) + 1


def _ends_of_vouching(vouched: Flags) -> list[int]:
    """The positions at which a block must end, so that what was just vouched for is learnt at once.

    A labelled log may hold thousands of runs of such readings. So each early end needs a longer wait since the
    run before than the last one did, and the other runs are learnt with the rest of their block.
    """
    runs = np.flatnonzero(vouched[:-1] & ~vouched[1:]) + 1
    ends: list[int] = []
    for end, wait in zip(runs.tolist(), np.diff(runs, prepend=0).tolist(), strict=True):
        if wait > _LONGER_WAIT * len(ends):
            ends.append(end)
    return [*ends, len(vouched)]
