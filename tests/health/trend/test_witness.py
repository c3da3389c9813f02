from dataclasses import replace

import numpy as np
import pytest

from pumpflow.health.trend.witness import follow
from tests.health.trend.points import LEAK, letters, log, marked, prefix, pump, rows, runs

pytestmark = pytest.mark.filterwarnings("error")


def eventful_pump():
    history = runs(2, gain=0, floor=0.0005) + runs(20) + runs(12, rpm=1100) + runs(3, gain=0.01)
    history += runs(15, knock=np.geomspace(0.02, 1, 15)) + runs(12) + runs(8, gain=2) + runs(8, rate_hz=8000)
    return marked(pump(history, speed_known=True), vouched=slice(68, 70), doubtful=slice(55, 57)), 10


def eventful_log():
    load = np.r_[np.random.default_rng(0).uniform(0, 1, 120), np.full(180, 3.0)][:, None]
    values = rows(300) + load * [10, 2, 1, 100]
    values[60:90] += np.linspace(0, 1, 30)[:, None] * LEAK
    values[170:180] *= 0.01
    values[200:, 2] += 2
    values[np.random.default_rng(1).random(values.shape) < 0.03] = np.nan
    return marked(log(values, load), vouched=slice(240, 260), doubtful=slice(100, 105)), 30


@pytest.fixture(scope="module", params=[eventful_pump, eventful_log])
def eventful(request):
    series, baseline_readings = request.param()
    return series, baseline_readings, follow(series, baseline_readings)


def test_no_reading_is_judged_with_hindsight(eventful):
    series, baseline_readings, whole = eventful
    total = len(series.time)
    for count in [*range(8), *range(8, total, total // 35)]:
        part = follow(prefix(series, count), baseline_readings)
        assert letters(part) == letters(whole)[:count]
        assert part.in_baseline.tolist() == whole.in_baseline[:count].tolist()
        assert part.stopped.tolist() == whole.stopped[:count].tolist()
        np.testing.assert_allclose(part.testimony.strength, whole.testimony.strength[:count], atol=1e-4)
        np.testing.assert_allclose(part.deviations, whole.deviations[:count], atol=1e-3)
        for reading, symptoms in part.testimony.symptoms.items():
            later = whole.testimony.symptoms[reading]
            assert [replace(s, strength=0) for s in symptoms] == [replace(s, strength=0) for s in later]


def test_strength_and_symptoms_agree_with_the_severity(eventful):
    series, _, trend = eventful
    severity, strength, symptoms = (
        trend.testimony.severity,
        trend.testimony.strength,
        trend.testimony.symptoms,
    )
    assert set(letters(trend)) == set("-.wIA")
    assert (np.isnan(strength) == (severity < 0)).all()
    assert ((strength > 1) == (severity > 0)).all()
    assert list(symptoms) == np.flatnonzero(severity > 0).tolist()
    assert symptoms.get(int(np.flatnonzero(severity == 0)[0])) is None
    for reading, found in symptoms.items():
        assert 1 <= len(found) <= 3
        assert max(symptom.severity for symptom in found) == severity[reading]
        if severity[reading] > 1:
            assert all(each.since.replace(tzinfo=None) <= series.time[reading].item() for each in found)


def test_readings_without_values_are_not_vouched_for(eventful):
    series, baseline_readings, _ = eventful
    blank = marked(replace(series, values=np.nan * series.values), vouched=slice(0))
    assert set(letters(follow(blank, baseline_readings))) == {"-"}
