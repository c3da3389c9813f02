"""A unit's history: all witnesses are heard, and each reading gets a level, a verdict and its evidence."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from pumpflow.arrays import Flags, Texts
from pumpflow.health import opinions as model
from pumpflow.health import sisters as sister_units
from pumpflow.health import thresholds
from pumpflow.health.baselines import Watched
from pumpflow.health.excuses import excused
from pumpflow.health.judge import Heard, Judged, judge
from pumpflow.health.opinions import Opinions
from pumpflow.health.readings import Readings, Stretch, stretches
from pumpflow.health.symptoms import Severity, Symptom
from pumpflow.readers.events import Event
from pumpflow.settings.base import BAD_DATA, LEARNING, NORMAL, STOPPED, UNKNOWN
from pumpflow.settings.project import Fleet


@dataclass(frozen=True)
class History:
    readings: Readings
    stretches: Sequence[Stretch]
    stopped: Flags
    opinions: Opinions
    judged: Judged
    verdict: Texts
    evidence: Texts


def unit_history(
    readings: Readings,
    events: Sequence[Event],
    watched: Watched,
    sisters: Sequence[sister_units.Loudness],
    opinions: Opinions,
    recall: Mapping[str, float | None],
    fleet: Fleet,
) -> History:
    """`recall` has an entry for each label that the serving model knows."""
    kind, parts = fleet.kind, stretches(readings, events)
    running = readings.usable & ~watched.stopped
    labelled = model.unlearnt(np.where(running, readings.label, ""), opinions, recall)
    # A baseline that someone has labelled with a fault can still show a change, but it cannot show health.
    tainted = np.zeros(len(readings), bool)
    for rows in (part.rows for part in parts):
        tainted[rows] = np.logical_or.accumulate((labelled.severity[rows] > 0) & watched.in_baseline[rows])
    signature, limit, classified = (
        excused(each, readings, parts, kind)
        for each in (watched.signature, watched.limit, model.testify(opinions, recall, running))
    )
    witnesses = [
        Heard(watched.trend, thresholds.ACCUMULATED, vouches=~tainted | readings.vouched),
        Heard(signature, thresholds.MEASURED[kind]),
        Heard(limit, thresholds.MEASURED[kind]),
        Heard(sister_units.testify(readings, running, sisters), thresholds.INFERRED[kind]),
        Heard(classified, thresholds.INFERRED[kind], vouches=True, uses_labels=True),
        Heard(labelled, thresholds.ACCUMULATED, uses_labels=True),
    ]
    silent_after = timedelta(days=fleet.settings.silent_after_days)
    judged = judge(readings, parts, witnesses, watched.stopped, kind, silent_after)
    healthy = (watched.trend.severity == Severity.HEALTHY) | watched.in_baseline
    verdict, evidence = verdicts(
        readings, watched.stopped, opinions, judged.severity, judged.symptoms, healthy
    )
    overruled = (classified.severity == Severity.HEALTHY) & (opinions.verdict != NORMAL)
    overruled &= (judged.severity == Severity.HEALTHY) & readings.sound
    verdict[overruled], evidence[overruled] = NORMAL, "like readings that a person found to be normal"
    return History(readings, parts, watched.stopped, opinions, judged, verdict, evidence)


def verdicts(
    readings: Readings,
    stopped: Flags,
    opinions: Opinions,
    severity: np.ndarray,
    symptoms: Texts,
    healthy: Flags,
) -> tuple[Texts, Texts]:
    """Each reading's verdict and its evidence in words. `healthy` says where its baseline finds nothing wrong.

    A fault that the model names comes first, and then one that another witness names. The model's `normal`
    outweighs a single odd reading, but not a warning.
    """
    answered = opinions.verdict != None  # noqa: E711 - elementwise
    verdict = np.where(answered, opinions.verdict, LEARNING)
    evidence = np.where(
        answered, opinions.evidence, "nothing is wrong, but there is no baseline or model yet"
    )
    by_baseline = healthy & ~opinions.counts
    verdict[by_baseline], evidence[by_baseline] = NORMAL, "within its own baseline"
    in_doubt = (readings.doubt != "") & (~opinions.counts | (verdict == NORMAL))
    verdict[in_doubt], evidence[in_doubt] = BAD_DATA, readings.doubt[in_doubt]

    outweighed = opinions.counts & (opinions.verdict == NORMAL) & (severity < Severity.INSPECT)
    words: dict[int, tuple[str | None, str, bool]] = {}  # long runs of snapshots share their symptoms
    for row in np.flatnonzero((severity > Severity.HEALTHY) & ~outweighed).tolist():
        if (key := id(symptoms[row])) not in words:
            words[key] = _in_words(symptoms[row])
        fault, text, by_model_alone = words[key]
        if not (opinions.counts[row] and opinions.verdict[row] not in (NORMAL, UNKNOWN)):
            verdict[row] = fault or UNKNOWN
        if not (by_model_alone and opinions.counts[row] and opinions.verdict[row] != NORMAL):
            evidence[row] = text
    verdict[stopped], evidence[stopped] = STOPPED, "the machine is not running"
    verdict[~readings.usable], evidence[~readings.usable] = BAD_DATA, readings.problem[~readings.usable]
    return verdict, evidence


def _in_words(symptoms: Collection[Symptom]) -> tuple[str | None, str, bool]:
    symptoms = [symptom for symptom in symptoms if not symptom.earlier]
    fault = next((symptom.fault for symptom in symptoms if symptom.fault), None)
    return fault, "; ".join(map(str, symptoms)), all(symptom.witness == "model" for symptom in symptoms)
