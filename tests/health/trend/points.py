"""Simulated measurement points."""

from dataclasses import fields, replace
from datetime import UTC

import numpy as np

from pumpflow.health.trend.series import Series
from pumpflow.signal.levels import NAMES, pooled, window_levels

SENSORS = ("pressure", "temperature", "flow", "power")
LEAK = np.array([-6, 3, -1, 0])


def letters(trend):
    """A letter a reading: - abstains, . healthy, w watch, I inspect, A alarm."""
    return "".join("-.wIA"[severity + 1] for severity in trend.testimony.severity)


def warned(trend):
    return trend.testimony.severity >= 2


def first_symptom(trend, reading=-1):
    return trend.testimony.symptoms[reading % len(trend.stopped)][0]


def position(series, moment):
    return [time.replace(tzinfo=UTC) for time in series.time.tolist()].index(moment)


def marked(series, **readings):
    """The series with the given slices flagged as `vouched` or `doubtful`."""
    flags = {name: np.zeros(len(series.time), bool) for name in readings}
    for name, where in readings.items():
        flags[name][where] = True
    return replace(series, **flags)


def prefix(series, count):
    values = {field.name: getattr(series, field.name) for field in fields(series)}
    return replace(series, **{name: v[:count] for name, v in values.items() if isinstance(v, np.ndarray)})


def _series(kind, values, measures, channels, conditions, rate_hz):
    time = np.datetime64("2026-01-01", "us") + np.arange(len(values)) * np.timedelta64(1, "h")
    return Series(
        kind, time, values, measures, channels, conditions, rate_hz, *np.zeros((2, len(values)), bool)
    )


def runs(count, **how):
    """`count` recordings of a pump. Each keyword of `_recording` may be one value, or one a recording."""
    spread = {name: np.broadcast_to(value, count) for name, value in how.items()}
    return [{name: values[i].item() for name, values in spread.items()} for i in range(count)]


def _recording(rng, rpm=1480, gain=1.0, knock=0.0, rate_hz=4000, floor=0.0):
    """Shaft and piston tones in noise, all growing with the speed. The knocks are a spalled race."""
    t, shaft, phase = np.arange(2 * rate_hz) / rate_hz, rpm / 60, rng.uniform(0, 6, 3)
    x = 0.01 * np.sin(2 * np.pi * shaft * t + phase[0]) + 0.05 * np.sin(14 * np.pi * shaft * t + phase[1])
    x += rng.normal(0, 0.02 * (rate_hz / 4000) ** 0.5, len(t))
    if knock:
        since = (t + phase[2]) % (1 / (3.585 * shaft))
        x += knock * np.exp(-500 * since) * np.sin(2 * np.pi * 1200 * since)
    x = gain * rng.normal(1, 0.02) * rpm / 1480 * x + floor * rng.normal(size=len(t))
    return pooled(window_levels(np.float32(x).reshape(4, -1), rate_hz), np.array([0]))[0]


def pump(*channels, speed_known=False, seed=0):
    """A series from one list of `runs` for each channel."""
    rng = np.random.default_rng(seed)
    values = np.hstack([[_recording(rng, **how) for how in channel] for channel in channels])
    names = tuple(f"channel {i + 1}" for i in range(len(channels)) for _ in NAMES)
    speed = np.array([[how.get("rpm", 1480) if speed_known else np.nan] for how in channels[0]], float)
    rate_hz = np.array([how.get("rate_hz", 4000) for how in channels[0]], float)
    return _series("vibration", values, NAMES * len(channels), names, speed, rate_hz)


def rows(count, seed=0):
    """A healthy pump's `SENSORS`."""
    return np.random.default_rng(seed).normal([160, 45, 9, 2500], [0.5, 0.4, 0.1, 10], (count, 4)).round(3)


def wandering(count, sensors, memory, seed=0):
    """Noise of unit variance in which each row keeps the share `memory` of the last."""
    values = np.random.default_rng(seed).normal(size=(count, sensors))
    for row in range(1, count):
        values[row] = memory * values[row - 1] + (1 - memory**2) ** 0.5 * values[row]
    return values


def log(values, conditions=None):
    names = SENSORS if values.shape[1] == len(SENSORS) else tuple(f"s{i}" for i in range(values.shape[1]))
    conditions = np.empty((len(values), 0)) if conditions is None else conditions
    return _series("snapshot", values, names, names, conditions, None)
