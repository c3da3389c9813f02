"""What a recording, its name and the settings say of the shaft's speed."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.readers.recording import Recording
from pumpflow.readers.units import tidy_unit
from pumpflow.settings.machine import FASTEST_RPM, Machine

_SPEED_NAME = re.compile(
    r"(shaft|motor|rotor|engine|pump|drive|spindle|actual|rot(ation(al)?|ating)?)?"
    r"(?:(?P<pulses>tach(o|ometer)?|keyphasor)(signal|pulses?)?|speed|drehzahl|rpm)(?P<rpm>rpm)?\d?"
)
_RPM_IN_NAME = re.compile(
    r"(?<![\d.])(\d{1,6}(?:\.\d+)?)[ _-]?rpm(?![a-z\d])|(?<![a-z\d])rpm[ _=-]?(\d{2,6})(?!\d|-\d)",
    re.IGNORECASE,
)
_RPM_PER_UNIT = {"rpm": 1.0, "rev/min": 1.0, "u/min": 1.0, "hz": 60.0, "rps": 60.0, "rad/s": 30 / np.pi}
_STANDING_RPM = 1.0
_FEWEST_PULSES = 4
_UNEVEN_PULSES = 1.3
"""No shaft changes its speed by this factor from one pulse to the next, so a pulse was lost or added."""


@dataclass(frozen=True)
class Speed:
    """The speed at which a recording was taken."""

    rpm: float | None
    """None if it is not established, and 0 if the file says that the machine stands."""
    source: str
    """Where it came from, or why it is not established."""


@dataclass(frozen=True)
class Rotation:
    """How far a shaft has turned at some moments of a stretch of samples."""

    samples: Floats
    revolutions: Floats
    counted: bool
    """Whether the revolutions were counted from pulses, which leaves no doubt about the speed."""

    @property
    def unsteadiness(self) -> float:
        """How many revolutions the shaft strays from a steady rotation."""
        steady = np.interp(self.samples, self.samples[[0, -1]], self.revolutions[[0, -1]])
        return float(np.abs(self.revolutions - steady).max())

    def rpm(self, rate_hz: float) -> float:
        """The mean speed."""
        return float(60 * rate_hz * np.ptp(self.revolutions) / np.ptp(self.samples))


@dataclass(frozen=True)
class SpeedChannel:
    """A tachometer's pulses, or a column of speeds."""

    name: str
    values: Floats
    rpm_per_unit: float | None
    """None if the values cannot be read as speeds, as when they are volts."""
    pulses: int

    def rotation(self, stretch: slice, rate_hz: float) -> Rotation | None:
        """The shaft's rotation in a stretch; None if the channel does not show it."""
        values = self.values[stretch]
        known = np.flatnonzero(np.abs(values) < 1e30)  # a slow column may have a value only now and then
        if not len(known) or len(values) < 2:
            return None
        values = values[known].astype(np.float64)
        edges = _rising_edges(values)
        if len(edges) >= _FEWEST_PULSES:
            edges = np.interp(edges, np.arange(len(known)), known)
            if (revolutions := _count(edges, self.pulses)) is not None:
                return Rotation(edges[:: self.pulses], revolutions, counted=True)
        if self.rpm_per_unit is None:
            return None
        samples = np.arange(len(self.values[stretch]), dtype=np.float64)
        revolutions = np.cumsum(np.interp(samples, known, values)) * self.rpm_per_unit / 60 / rate_hz
        step = max(len(samples) // 256, 1)
        rotation = Rotation(samples[::step], np.abs(revolutions[::step]), counted=False)
        if rotation.rpm(rate_hz) < _STANDING_RPM:
            return replace(rotation, revolutions=np.zeros_like(rotation.samples))
        return rotation if len(edges) < _FEWEST_PULSES and rotation.rpm(rate_hz) <= FASTEST_RPM else None


def split_speed(recording: Recording, machine: Machine) -> tuple[Recording, SpeedChannel | None]:
    """A waveform without its speed channels, and the best of those. A recording's only channel stays."""
    declared = machine.tachometer
    found = _speed_channels(recording.channels, recording.measured_in, declared and declared.channel)
    if not found or len(found) == len(recording.channels):
        return recording, None
    kept = [i for i in range(len(recording.channels)) if i not in dict(found)]
    adjacent = kept[-1] - kept[0] == len(kept) - 1  # then a view saves copying a long recording
    rest = replace(
        recording,
        channels=tuple(recording.channels[i] for i in kept),
        measured_in=tuple(recording.measured_in[i] for i in kept),
        values=recording.values[kept[0] : kept[-1] + 1] if adjacent else recording.values[kept],
    )
    best, rpm_per_unit = found[0]
    pulses = declared.pulses if declared else 1
    return rest, SpeedChannel(recording.channels[best], recording.values[best], rpm_per_unit, pulses)


def rpm_in_name(name: str) -> float | None:
    """The speed in a path such as `2027-01-04_1480rpm.wav`. The file's own name comes before its folders."""
    for part in reversed(name.split("/")) if "rpm" in name.lower() else ():
        if (match := _RPM_IN_NAME.search(part)) and (rpm := float(match[1] or match[2])) <= FASTEST_RPM:
            return rpm
    return None


def stated_speed(recording: Recording, machine: Machine, name: str) -> Speed:
    """The speed that the file, else its name, else the settings state."""
    if (rpm := getattr(recording, "rpm", None)) is not None and abs(rpm) <= FASTEST_RPM:
        return Speed(abs(rpm) if abs(rpm) >= _STANDING_RPM else 0.0, "the file")
    if (rpm := rpm_in_name(name)) is not None:
        return Speed(rpm, "the file's name")
    if isinstance(machine.rpm, tuple):
        return Speed(None, "the signal shows no clear speed from {:g} to {:g} r/min".format(*machine.rpm))
    if machine.rpm:
        return Speed(machine.rpm, "the settings")
    return Speed(None, "neither the file, its name nor the settings state a speed")


@lru_cache(maxsize=256)
def _speed_channels(
    channels: tuple[str, ...], measured_in: tuple[str | None, ...], declared: str | None
) -> tuple[tuple[int, float | None], ...]:
    """Each speed channel's position and its r/min a unit: the declared one first, then tachometers."""
    found = []
    for position, (channel, unit) in enumerate(zip(channels, measured_in, strict=True)):
        unit = (tidy_unit(unit) or "").lower()
        match = _SPEED_NAME.fullmatch(_letters(channel))
        is_declared = declared is not None and _letters(declared) == _letters(channel)
        named = match and unit in ("", "v", "mv", "%", *_RPM_PER_UNIT)  # a "speed" in mm/s is a vibration
        if is_declared or named or unit == "rpm":
            pulsed = bool(match and match["pulses"] and not match["rpm"])
            says_speed = match is not None and not pulsed
            rpm_per_unit = 1.0 if says_speed and not unit else _RPM_PER_UNIT.get(unit)
            found.append((not is_declared, not pulsed, position, rpm_per_unit))
    return tuple(entry[2:] for entry in sorted(found))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _rising_edges(values: Floats) -> Floats:
    """Where a pulse train rises through its upper threshold, having been below the lower, in samples."""
    low, high = values.min(), values.max()
    if high - low <= 0.5 * max(abs(low), abs(high)):  # a speed with some noise on it
        return np.empty(0)
    upper, lower = low + 0.6 * (high - low), low + 0.4 * (high - low)
    decided = np.flatnonzero((values > upper) | (values < lower))
    above = values[decided] > upper
    after = decided[1:][above[1:] & ~above[:-1]]
    return after - (values[after] - upper) / (values[after] - values[after - 1])


def _count(edges: Floats, pulses: int) -> Floats | None:
    """The revolutions at every `pulses`-th edge, allowing for lost pulses; None if the edges are not a shaft's."""
    gaps = np.diff(edges)
    usual = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(gaps, 2, "reflect"), 5), axis=1)
    steps = np.round(gaps / usual)
    even = np.abs(np.log(gaps / usual)) < np.log(_UNEVEN_PULSES)
    if even.mean() < 0.9 or steps.min() < 1 or len(edges) <= pulses:
        return None
    return np.r_[0, np.cumsum(steps)][::pulses] / pulses
