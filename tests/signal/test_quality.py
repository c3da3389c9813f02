import numpy as np
import pytest

from pumpflow.signal.quality import snapshot_problems, waveform_problems

NOISE = np.random.default_rng(0).normal(size=2000)
AT = np.arange(2000)


def problem(signal):
    return waveform_problems(np.stack([NOISE[: len(signal)], signal])[None].astype(np.float32), "xy")[0]


def tone(period, phase=0.0):
    return np.sin(2 * np.pi * AT / period + phase)


@pytest.mark.parametrize("steps", [1, 2, 3, 7.3, 20, 127, 1000, 32767, 1e9])
def test_tones_and_noise_are_sound_however_coarse(steps):
    periods = [3, 4, 8, 12, 20, 33.3, 40, 100, 240, 500, 1000, 2000]
    signals = [tone(period, phase) for period in periods for phase in (0, 0.3, np.pi / period)]
    signals += [
        NOISE / 3,
        tone(50) + NOISE / 50,
        tone(40) + tone(8) / 2,
        AT % 100 / 100,
        np.sign(tone(100, 0.1)),
    ]
    for length in (500, 2000):
        found = {
            i: problem(np.round(signal[:length] * steps) * 0.013 + 0.5) for i, signal in enumerate(signals)
        }
        assert {i: why for i, why in found.items() if why} == {}


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        (np.where(AT == 7, np.nan, NOISE), "missing values"),
        (np.where(AT == 7, -np.inf, NOISE), "missing values"),
        (np.where(AT == 7, 9.9e37, NOISE), "missing values"),
        (np.full(2000, 3.0), "flat signal"),
        (np.where(AT == 7, 1.0, 0.0), "flat signal"),
        (np.where(AT > 1500, 0, NOISE), "flat signal"),
        (np.clip(NOISE, -2, 2), "clipped signal"),
        (np.clip(NOISE, -0.05, 0.05), "clipped signal"),
        (np.clip(NOISE, -1.5, None), "clipped signal"),
        (np.clip(np.round(NOISE * 100), -128, 127), "clipped signal"),
        (np.clip(tone(20), -0.7, 0.7), "clipped signal"),
        (np.clip(tone(20), -0.5, 0.5), "clipped signal"),
        (np.clip(tone(20), -0.2, 0.2), ""),  # three levels are a coarse signal, for all one can tell
        (np.clip(tone(33.3), -0.9, 0.9), "clipped signal"),
        (np.clip(tone(100) + NOISE / 10, -0.8, 0.8), "clipped signal"),
    ],
)
def test_faults_are_named_with_their_channel(signal, reason):
    assert problem(signal) == (reason and f"{reason} in y")


def test_a_snapshot_may_lack_some_sensors_but_not_all():
    values = np.array([[1, 2], [1, np.nan], [np.nan, np.nan], [1, 2]])
    assert snapshot_problems(values).tolist() == ["", "", "every sensor is missing", ""]


def test_a_log_is_frozen_once_it_repeats_itself_against_its_habit():
    lively, coarse = NOISE[:80].reshape(40, 2), np.repeat(NOISE[:40].reshape(20, 2), 2, axis=0)
    for log, frozen_rows in ((lively, 6), (coarse, 0), (lively[:1], 6)):
        problems = snapshot_problems(np.vstack([log, np.tile(log[-1], (10, 1))]))
        assert np.flatnonzero(problems).tolist() == list(range(len(problems)))[len(problems) - frozen_rows :]
