"""The `model` witness: what the classifier, and the labels that it has not learnt, say of each reading."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from pumpflow.arrays import Flags, Floats, Integers, Texts
from pumpflow.health import thresholds
from pumpflow.health.symptoms import Severity, Symptom, Testimony
from pumpflow.settings.base import NORMAL, UNKNOWN


@dataclass(frozen=True)
class Opinions:
    """A model's answers, an entry for each reading. Texts are None and numbers NaN where it gave none."""

    model: Texts
    verdict: Texts
    best_match: Texts
    confidence: Floats
    health_index: Floats
    evidence: Texts
    nearest: Texts
    counts: Flags
    """Whether the answer is evidence. If it is not, `evidence` says why."""

    @classmethod
    def none(cls, count: int) -> Self:
        model, verdict, best_match, evidence, nearest = np.full((5, count), None)
        confidence, index = np.full((2, count), np.nan)
        return cls(model, verdict, best_match, confidence, index, evidence, nearest, np.zeros(count, bool))

    def take(self, rows: Integers | Flags) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def withhold(self, why: str) -> None:
        """Keep the best matches, and take back the verdicts."""
        self.verdict[self.counts], self.evidence[self.counts] = UNKNOWN, why
        self.counts[:] = False

    def put(self, rows: Integers | Flags, other: Self) -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(other, name)


def testify(opinions: Opinions, recall: Mapping[str, float | None], heard: Flags) -> Testimony:
    """The opinions on the readings that are `heard`. `recall` says how well the model knows each label."""
    counts, healthy = opinions.counts & heard, opinions.verdict == NORMAL
    severity = np.where(counts, Severity.HEALTHY, Severity.ABSTAINS).astype(np.int8)
    # An early fault may lie inside the healthy range and still be told from health, so the index cannot be
    # the distance alone.
    distance, beyond = opinions.health_index, 1 + np.fmax(opinions.confidence, 0.01)
    strength = np.where(healthy, np.fmin(distance, 1), np.where(distance > 1, distance, beyond))
    strength[~counts] = np.nan

    rows = np.flatnonzero(counts & ~healthy)
    caveats = {label: _caveat(share) for label, share in recall.items()}
    columns = (opinions.verdict, opinions.confidence, opinions.evidence, strength, distance <= 1)
    symptoms: dict[int, tuple[Symptom, ...]] = {}
    for row, verdict, confidence, evidence, size, inside in zip(
        rows.tolist(), *(c[rows].tolist() for c in columns), strict=True
    ):
        caveat = caveats.get(verdict, "")
        sure = verdict != UNKNOWN and confidence >= thresholds.ALARM_CONFIDENCE and not caveat
        # Inside the healthy range, "unknown" means only that a sensor is missing or out of line.
        level = (
            Severity.ALARM if sure else Severity.WATCH if verdict == UNKNOWN and inside else Severity.INSPECT
        )
        severity[row] = level
        fault = None if verdict == UNKNOWN else verdict
        text = f"{fault}, {confidence:.2f}{caveat}" if fault else "unlike anything that was labelled"
        symptoms[row] = (Symptom("model", fault, None, f"{text}: {evidence}", level, size),)
    return Testimony(severity, strength, symptoms)


def _caveat(recall: float | None) -> str:
    if recall is None:
        return " (the model could not be tested on this fault)"
    return (
        f" (in testing the model found {recall:.0%} of this fault)"
        if recall < thresholds.ALARM_RECALL
        else ""
    )


def unlearnt(labels: Texts, opinions: Opinions, known: Collection[str]) -> Testimony:
    """A reading that is labelled with a fault is never `ok` just because no model knows that fault yet."""
    severity = np.full(len(labels), Severity.ABSTAINS, np.int8)
    symptoms: dict[int, tuple[Symptom, ...]] = {}
    severity[opinions.counts | (labels == "") | (labels == NORMAL)] = Severity.HEALTHY
    for label in set(labels) - {"", NORMAL}:
        rows = np.flatnonzero((labels == label) & ~(opinions.counts & (label in known)))
        text = f"labelled {label!r}, which no serving model can check"
        severity[rows] = Severity.WATCH
        symptoms |= dict.fromkeys(rows.tolist(), (Symptom("model", label, None, text, Severity.WATCH, 1.01),))
    return Testimony(severity, np.where(severity == Severity.WATCH, 1.01, np.nan), symptoms)
