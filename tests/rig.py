"""A simulated test rig, from whose parts a test adds up a signal in g."""

import numpy as np

from pumpflow.readers.recording import Recording
from pumpflow.settings.machine import Bearing
from pumpflow.signal.machine.examination import examine
from pumpflow.signal.machine.speed import split_speed

BEARING = Bearing(balls=8, ball_mm=6.75, pitch_mm=28.55)
"""A 6203, whose races lie close to 3 and 5 times the shaft's speed."""


class Rig:
    def __init__(self, rpm=1480, *, to_rpm=None, rate=12_000, seconds=3.0, seed=0, wander=0.0):
        self.rate, self.random = rate, np.random.default_rng(seed)
        self.t = np.arange(int(rate * seconds)) / rate
        self.rpm = np.linspace(rpm, to_rpm or rpm, len(self.t))
        self.rpm *= 1 + wander * np.sin(2 * np.pi * 0.4 * self.t + self.random.uniform(0, 7))
        self.revolutions = np.cumsum(self.rpm) / 60 / rate

    def noise(self, rms=0.02):
        return self.random.normal(0, rms, len(self.t))

    def order(self, order, peak):
        return peak * np.sin(2 * np.pi * order * self.revolutions + self.random.uniform(0, 7))

    def order_mm_s(self, order, rms):
        return self.order(order, rms * 2**0.5 * 2 * np.pi * order * self.rpm.mean() / 60 / 9806.65)

    def tone(self, hz, peak):
        return peak * np.sin(2 * np.pi * hz * self.t + self.random.uniform(0, 7))

    def running(self):
        """A sound machine: noise, and the shaft's first harmonics."""
        return self.noise() + self.order(1, 0.01) + self.order(2, 0.004) + self.order(3, 0.003)

    def knocks(self, order, peak, *, load_order=0.0, jitter=0.01, hz=3000, sizes=None):
        """A resonance struck `order` times a revolution, by a spot that passes the load `load_order` times."""
        count = int(self.revolutions[-1] * order)
        slip = np.cumsum(self.random.normal(0, jitter / 5, count)) + self.random.normal(0, jitter, count)
        at = (np.arange(count) + self.random.uniform() + slip) / order
        size = peak * self.random.lognormal(0, 0.2, count) * (1 if sizes is None else sizes(at))
        if load_order:
            size *= np.maximum(0.4 + 0.6 * np.cos(2 * np.pi * load_order * at), 0.1)
        strikes = np.zeros(len(self.t) + 1)
        strikes[np.searchsorted(self.revolutions, at)] = size
        t = self.t[: self.rate // 100]
        return np.convolve(strikes, np.exp(-900 * t) * np.sin(2 * np.pi * hz * t))[: len(self.t)]

    def fault(self, fault, peak, **how):
        load_order = {"inner race": 1.0, "rolling element": BEARING.orders["cage"]}.get(fault, 0.0)
        return self.knocks(BEARING.orders[fault], peak, load_order=load_order, **how)

    def pulses(self, per_revolution=1):
        return 5.0 * ((self.revolutions * per_revolution + 0.5) % 1 < 0.2) + self.noise(0.05)

    def recording(self, *signals, unit="g", **speed_channels):
        names = (*(f"acc {i + 1}" for i in range(len(signals))), *speed_channels)
        units = (unit,) * len(signals) + (None,) * len(speed_channels)
        return Recording(names, units, np.float32([*signals, *speed_channels.values()]), self.rate)

    def examine(self, machine, *signals, name="a.wav", **how):
        recording = self.recording(*signals, **how)
        return examine(
            recording, machine, name, [slice(None)] * len(split_speed(recording, machine)[0].channels)
        )
