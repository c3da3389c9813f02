"""Puts the trend's evidence into words.

A long log can warn for a million rows. Rows that would say much the same share the symptoms of the first of
them, so that few have to be worded and stored.
"""

from datetime import UTC

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.symptoms import SENSOR, Severity, Symptom
from pumpflow.health.trend.evidence import Baseline, Course, Evidence

JUST_ABOVE_ONE = np.float32(1.01)
"""The strength of a warning that is held while its track is unseen, or has not been calm for long enough."""

Symptoms = tuple[Symptom, ...]


class Findings:
    """Words the symptoms of one point. `readings` are columns of the evidence."""

    def __init__(self, baseline: Baseline, time: NDArray[np.datetime64]) -> None:
        self._baseline, self._time = baseline, time
        self._oddities: dict[tuple[int, float, float], Symptoms] = {}

    def of_oddities(self, evidence: Evidence, readings: Integers) -> list[Symptoms]:
        """The oddest track of each reading. One reading is too little to date a change or to blame a sensor."""
        lines = np.fmax(evidence.single[:, readings], 0).argmax(axis=0)
        tracks, sizes = evidence.tracks[lines], evidence.size[lines, readings]
        kinds = zip(tracks.tolist(), np.sign(sizes).tolist(), _grade(sizes).tolist(), strict=True)
        found = []
        for kind, size, score in zip(kinds, sizes.tolist(), evidence.single[lines, readings], strict=True):
            if kind not in self._oddities or self._baseline.longest_wording == 1:
                source, text = self._source(kind[0]), self._baseline.words(kind[0], size, Course.NEW)
                self._oddities[kind] = (Symptom("trend", None, source, text, Severity.WATCH, float(score)),)
            found.append(self._oddities[kind])
        return found

    def of_warnings(
        self,
        evidence: Evidence,
        readings: Integers,
        lines: Integers,
        onsets: Integers,
        severity: Integers,
        positions: Integers,
    ) -> list[Symptoms]:
        """`onsets` are (lines, readings), as `Departures.advance` gives them for these `positions`."""
        warns, score = onsets >= 0, evidence.score[lines][:, readings]
        scores = np.fmax(score, JUST_ABOVE_ONE) * warns
        # Each line warns upwards, warns downwards, warns unseen, or does not warn.
        ways = warns * (1 + (evidence.size[lines][:, readings] < 0) + 2 * np.isnan(score)).astype(np.uint8)
        began = np.where(warns, onsets, len(self._time)).min(axis=0)
        # The older a departure is, the longer its words stand before they are renewed.
        span = 2 ** np.log2(np.clip((positions - began) // 4, 1, self._baseline.longest_wording)).astype(int)
        numbers = np.array(
            [severity, began, positions - positions % span, _grade(scores.max(axis=0))], np.int32
        )
        kinds = np.hstack([numbers.T.copy().view(np.uint8), ways.T]).copy()
        _, firsts, same = np.unique(kinds.view(f"V{kinds.shape[1]}")[:, 0], True, True)
        worded = self._strongest(
            evidence, readings[firsts], lines, scores[:, firsts].T, onsets[:, firsts].T, severity[firsts]
        )
        return [worded[index] for index in same.tolist()]

    def _strongest(
        self,
        evidence: Evidence,
        readings: Integers,
        lines: Integers,
        scores: Floats,
        onsets: Integers,
        severity: Integers,
    ) -> list[Symptoms]:
        """The strongest track of each of the strongest sources. `scores` and `onsets` are (readings, lines).

        A suspect sensor explains the relations that it breaks, so it is the only symptom of its reading.
        """
        sources = evidence.tracks[lines] % len(self._baseline.sources)
        suspect = evidence.suspects(readings) if evidence.suspects else np.full(len(readings), -1)
        suspected = sources == suspect[:, None]
        alone = (suspected & (scores > 0)).any(axis=1)
        scores[alone[:, None] & ~suspected] = 0
        # Damage shows first at the nearest sensor, which keeps the lead until another is far stronger.
        earliest = sources == sources[np.where(scores > 0, onsets, len(self._time)).argmin(axis=1), None]
        found: list[Symptoms] = [()] * len(readings)
        for _ in range(thresholds.MOST_SYMPTOMS):
            best = np.where(earliest, thresholds.FIRST_COMER * scores, scores).argmax(axis=1)
            for each in np.flatnonzero(scores.any(axis=1)).tolist():
                line, score = lines[best[each]], scores[each, best[each]].item()
                text = self._text(evidence, line, readings[each], score)
                worst = Severity(severity[each]) if score > thresholds.ALARM_SCORE else Severity.INSPECT
                since = self._time[onsets[each, best[each]]].astype("datetime64[us]").item()
                fault, text = (SENSOR, f"{text}; the other sensors stay put") if alone[each] else (None, text)
                source = self._source(evidence.tracks[line])
                found[each] += (
                    Symptom("trend", fault, source, text, worst, score, since.replace(tzinfo=UTC)),
                )
            scores[sources == sources[best, None]] = 0
        return found

    def _text(self, evidence: Evidence, line: int, reading: int, score: float) -> str:
        track = evidence.tracks.item(line)
        if np.isnan(evidence.score[line, reading]):
            return f"{self._source(track)} had left its baseline, and this reading cannot show whether it is back"
        size, before = (evidence.size.item(line, max(reading - lag, 0)) for lag in (0, self._baseline.lately))
        course = Course.RISING if abs(size) > thresholds.RISING_RATIO * abs(before) else Course.STEADY
        return self._baseline.words(track, size, Course.HELD if score <= JUST_ABOVE_ONE else course)

    def _source(self, track: int) -> str:
        return self._baseline.sources[track % len(self._baseline.sources)]


def _grade(sizes: Floats) -> Floats:
    """Sizes of one grade are too much alike to be worded apart."""
    return np.floor(np.log(np.fmax(abs(sizes), 1e-30)) / np.log(thresholds.SAME_SIZE_RATIO))
