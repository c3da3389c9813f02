"""The trend's symptoms, kept as numbers and put into words only when they are asked for."""

import math
from collections.abc import Iterator, Mapping
from datetime import UTC

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.symptoms import Severity, Symptom
from pumpflow.health.trend.evidence import Baseline, Course, Evidence

FINDING = np.dtype(
    [("track", "i4"), ("onset", "i4"), ("score", "f4"), ("size", "f4"), ("rising", "?"), ("alone", "?")]
)
"""One symptom of one reading. A score of 0 marks an empty place, and a NaN size a track that is not seen."""

JUST_ABOVE_ONE = np.float32(1.01)
"""The strength of a warning that is held while its track is unseen, or has not been calm for long enough."""


def strongest(
    evidence: Evidence,
    baseline: Baseline,
    lines: Integers,
    readings: Integers,
    scores: Floats,
    onsets: Integers,
) -> NDArray[np.void]:
    """The (readings, MOST_SYMPTOMS) findings: the strongest track of each of the strongest sources.

    `scores` and `onsets` are (lines, readings), and a score of 0 is no finding. A suspect sensor explains the
    relations that it breaks, so it is the only finding of its reading.
    """
    findings = np.zeros((len(readings), thresholds.MOST_SYMPTOMS), FINDING)
    scores, each = scores.T.copy(), np.arange(len(readings))
    sources = evidence.tracks[lines] % len(baseline.sources)
    suspect = evidence.suspects(readings) if evidence.suspects else np.full(len(readings), -1)
    suspected = sources == suspect[:, None]
    alone = (suspected & (scores > 0)).any(axis=1)
    scores[alone[:, None] & ~suspected] = 0
    # Damage shows first at the nearest sensor, which keeps the lead until another is far stronger.
    began = np.where(scores > 0, onsets.T, np.iinfo(np.int32).max)
    earliest = sources == sources[began.argmin(axis=1), None]
    for place in findings.T:
        best = np.where(earliest, thresholds.FIRST_COMER * scores, scores).argmax(axis=1)
        line = lines[best]
        size, before = (evidence.size[line, np.maximum(readings - lag, 0)] for lag in (0, baseline.lately))
        place["track"], place["onset"], place["score"] = (
            evidence.tracks[line],
            onsets[best, each],
            scores[each, best],
        )
        place["size"] = np.where(np.isnan(evidence.score[line, readings]), np.nan, size)
        place["rising"], place["alone"] = abs(size) > thresholds.RISING_RATIO * abs(before), alone
        scores[sources == sources[best, None]] = 0
    return findings


class Symptoms(Mapping[int, tuple[Symptom, ...]]):
    """The symptoms by reading. A long log can warn for a million rows, of which few are ever shown."""

    def __init__(
        self, findings: NDArray[np.void], severity: Integers, time: NDArray[np.datetime64], baseline: Baseline
    ) -> None:
        self._findings, self._severity, self._time, self._baseline = findings, severity, time, baseline

    def __len__(self) -> int:
        return int(np.count_nonzero(self._severity > Severity.HEALTHY))

    def __iter__(self) -> Iterator[int]:
        return iter(np.flatnonzero(self._severity > Severity.HEALTHY).tolist())

    def __getitem__(self, row: int) -> tuple[Symptom, ...]:
        if not 0 <= row < len(self._severity) or self._severity[row] <= Severity.HEALTHY:
            raise KeyError(row)
        severity, baseline = Severity(self._severity[row]), self._baseline
        symptoms = []
        for track, onset, score, size, rising, alone in self._findings[row].tolist():
            if not score:
                break
            source = baseline.sources[track % len(baseline.sources)]
            course = Course.HELD if score <= JUST_ABOVE_ONE else Course.RISING if rising else Course.STEADY
            if math.isnan(size):
                text = f"{source} had left its baseline, and this reading cannot show whether it is back"
            else:
                text = baseline.words(track, size, Course.NEW if severity == Severity.WATCH else course)
            if alone:
                text += "; the other sensors stay put"
            own = severity if score > thresholds.ALARM_SCORE else min(severity, Severity.INSPECT)
            since = self._time[onset].astype("datetime64[us]").item().replace(tzinfo=UTC)
            symptoms.append(Symptom("trend", "sensor" if alone else None, source, text, own, score, since))
        return tuple(symptoms)
