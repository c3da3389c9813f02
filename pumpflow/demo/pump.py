"""A simulated axial piston pump, at the pump paper's speed, sample rate, record length and amplitude.

Forces from the shaft, the pistons and the flow drive the housing's modes, which an accelerometer reads.
The paper states none of the pump's dimensions: those here are assumed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats
from pumpflow.demo.papers import SLIPPER, VALVE_PLATE

RATE_HZ = 1000
SAMPLES = 500

_SHAFT_HZ = 528 / 60
_PISTONS = 7
_SHAFT_ORDERS = np.arange(1, 4)
_PISTON_ORDERS = np.arange(1, 7)
_MODES_HZ = np.array([185.0, 340.0])
_DAMPING = 0.06
_ANTI_ALIAS_HZ = 420
_LEAD_IN = 140
"""Samples before the record, in which the housing is already ringing."""


@dataclass(frozen=True)
class Pump:
    """What sets one pump apart from others of its type."""

    shaft_hz: float
    modes_hz: Floats
    shaft_forces: Floats
    """Unbalance and misalignment, at the first orders of the shaft."""
    ripple: Floats
    """The pressure ripple's complex amplitude at each order of the piston frequency."""
    gain: float
    """Of the sensor and its mounting."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """A pump within ordinary tolerances of build and installation."""
        phases = np.exp(2j * np.pi * rng.random(len(_PISTON_ORDERS)))
        return cls(
            shaft_hz=_SHAFT_HZ * rng.normal(1, 0.005),
            modes_hz=_MODES_HZ * rng.normal(1, 0.04, len(_MODES_HZ)),
            shaft_forces=0.3 / _SHAFT_ORDERS * rng.lognormal(0, 0.25, len(_SHAFT_ORDERS)),
            ripple=phases / _PISTON_ORDERS**2 * rng.lognormal(0, 0.12, len(_PISTON_ORDERS)),
            gain=1e-3 * rng.lognormal(0, 0.15),
        )

    def record(self, label: str, severity: float, rng: np.random.Generator) -> NDArray[np.float32]:
        """Half a second of acceleration. A fault's `severity` is 0 when absent and 1 when well developed."""
        slack, wear = (severity * (label == fault) for fault in (SLIPPER, VALVE_PLATE))
        pressure = rng.lognormal(0, 0.08)
        shaft_hz = self.shaft_hz * (1 - 0.02 * (pressure - 1))  # the motor slips under load
        turns = rng.random() + shaft_hz * np.arange(_LEAD_IN + SAMPLES) / RATE_HZ
        force = _harmonics(self.shaft_forces, turns) + pressure * (
            self._flow(wear, _PISTONS * turns, rng) + slack * _slipper_impacts(turns, rng)
        )
        acceleration = self._housing(force)[_LEAD_IN:] + rng.normal(0, 0.08, SAMPLES)
        return (self.gain * acceleration).astype(np.float32)

    def _flow(self, wear: float, strokes: Floats, rng: np.random.Generator) -> Floats:
        """Pressure ripple and turbulence.

        A worn valve plate leaks across its lands, so a cylinder meets the delivery port before it is
        compressed. The backflow sharpens the ripple, and jets at every stroke.
        """
        ripple = _harmonics(self.ripple * (1 + wear * (_PISTON_ORDERS - 0.7)), strokes)
        jets = wear * np.cos(np.pi * strokes) ** 8
        return ripple + (0.12 + 0.25 * jets) * rng.normal(size=len(strokes))

    def _housing(self, force: Floats) -> Floats:
        """The force through the housing's damped modes and the recorder's anti-alias filter."""
        hz = np.fft.rfftfreq(len(force), 1 / RATE_HZ)
        ratio = hz / self.modes_hz[:, None]
        modes = -(ratio**2) / (1 - ratio**2 + 2j * _DAMPING * ratio)
        response = (1 + 0.3 * modes.sum(axis=0)) / np.sqrt(1 + (hz / _ANTI_ALIAS_HZ) ** 24)
        return np.fft.irfft(np.fft.rfft(force) * response, len(force))


def _harmonics(amplitudes: Floats, cycles: Floats) -> Floats:
    orders = np.arange(1, len(amplitudes) + 1)
    return (amplitudes @ np.exp(2j * np.pi * np.outer(orders, cycles))).real


def _slipper_impacts(turns: Floats, rng: np.random.Generator) -> Floats:
    """A loose slipper strikes once a turn as its piston takes the pressure, and softly as it is let go."""
    halves = np.arange(np.ceil(2 * turns[0]), 2 * turns[-1])
    strengths = np.where(halves % 2, -3.0, 9.0) * rng.lognormal(0, 0.25, len(halves))
    at = np.interp(halves / 2 + rng.normal(0, 0.004, len(halves)), turns, np.arange(len(turns)))
    # A sinc is an impulse that falls between samples.
    return strengths @ np.sinc(np.arange(len(turns)) - at[:, None])
