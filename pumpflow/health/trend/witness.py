"""Follows one measurement point over time."""

import numpy as np

from pumpflow.health.symptoms import Severity, Symptom, Testimony
from pumpflow.health.trend.series import Series, Trend


def follow(series: Series, baseline_readings: int) -> Trend:
    """Judge each reading against the first ones."""
    count, vibration = len(series.time), series.kind == "vibration"
    columns = [i for i, name in enumerate(series.measures) if name == "rms" or not vibration]
    names = tuple(series.channels[i] for i in columns)
    values = series.values[:, columns].astype(float)
    stopped = np.zeros(count, bool)
    if vibration:
        values = 20 * np.log10(np.maximum(values, 1e-30))
        stopped = (series.conditions[:, 0] == 0) | (values < values[:1] - 20).all(axis=1)
    first = np.ma.masked_invalid(values[:baseline_readings])
    deviations = values - first.mean(axis=0).filled(np.nan)
    scores = np.nan_to_num(
        deviations / 1.5 if vibration else abs(deviations) / (5 * first.std(axis=0).filled(0) + 1e-9)
    )
    strength = scores.max(axis=1)
    odd = strength > 1
    severity = (odd.astype(np.int8) + (odd & np.r_[False, odd[:-1]])).astype(np.int8)
    silent = stopped | (~odd & (np.arange(count) < baseline_readings - 1))
    severity[silent], strength[silent] = Severity.ABSTAINS, np.nan
    symptoms = {
        int(i): (
            Symptom(
                "trend",
                None,
                names[scores[i].argmax()],
                "off its baseline",
                Severity(severity[i]),
                strength[i],
            ),
        )
        for i in np.flatnonzero(severity > 0)
    }
    healthy = ~odd & ~stopped & ~series.doubtful
    testimony = Testimony(severity, strength, symptoms)
    return Trend(testimony, healthy, severity > 1, stopped, deviations.astype(np.float32), names)
