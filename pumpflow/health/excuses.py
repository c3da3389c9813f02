"""What a person has looked into and found to be normal is not raised again, unless it is clearly worse.

The trend and the sister comparison learn from such readings themselves. The other witnesses judge each reading
alone, so their symptoms are compared here with those of the readings that were cleared.
"""

from collections.abc import Sequence

import numpy as np

from pumpflow.health import thresholds
from pumpflow.health.readings import Readings, Stretch
from pumpflow.health.symptoms import Severity, Symptom, Testimony
from pumpflow.settings.base import Kind


def clearly_worse(symptom: Symptom, kind: Kind) -> float:
    """The strength from which a symptom is no longer the same."""
    if symptom.witness == "limit" and kind == "snapshot":
        # A temperature or a pressure never grows by half, so it is the excess over the limit that counts.
        return 1 + thresholds.CLEARLY_WORSE * (symptom.strength - 1)
    return thresholds.CLEARLY_WORSE * symptom.strength


def excused(testimony: Testimony, readings: Readings, stretches: Sequence[Stretch], kind: Kind) -> Testimony:
    """The testimony without the symptoms that were cleared at the same point, since its last overhaul."""
    cleared = readings.entered & readings.vouched
    if not cleared.any():
        return testimony
    severity, strength, symptoms = (
        testimony.severity.copy(),
        testimony.strength.copy(),
        {**testimony.symptoms},
    )
    for rows in (stretch.rows for stretch in stretches):
        known: dict[tuple[str | None, str | None, str], tuple[Severity, float]] = {}
        for row in rows[
            np.logical_or.accumulate(cleared[rows]) & (severity[rows] > Severity.HEALTHY)
        ].tolist():
            left = []
            for symptom in symptoms.pop(row):
                key = (symptom.fault, symptom.channel, symptom.limit)
                worst, edge = known.get(key, (Severity.HEALTHY, 0.0))
                if cleared[row]:
                    known[key] = max(worst, symptom.severity), max(edge, clearly_worse(symptom, kind))
                elif symptom.severity > worst or symptom.strength > edge:
                    left.append(symptom)
            severity[row] = max((symptom.severity for symptom in left), default=Severity.HEALTHY)
            strength[row] = max((symptom.strength for symptom in left), default=1)
            symptoms |= {row: tuple(left)} if left else {}
    return Testimony(severity, strength, symptoms)
