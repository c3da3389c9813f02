"""One recording, measured as an analyst would: its speed, and each channel's velocity and families of lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.readers.recording import Recording
from pumpflow.settings.machine import Machine, SeverityClass
from pumpflow.signal.machine import findings, spectra, velocity
from pumpflow.signal.machine.findings import Finding
from pumpflow.signal.machine.shaft import STATED_ERROR, Shaft, at_even_angles, find_shaft
from pumpflow.signal.machine.spectra import Spectrum
from pumpflow.signal.machine.speed import Rotation, Speed, SpeedChannel, split_speed, stated_speed

_FEWEST_SAMPLES = 1024
_FEWEST_FOR_KNOCKING = 4096
_MOST_SAMPLES = 2**20
_LONGEST_S, _MOST_REVOLUTIONS = 5.0, 100
"""The longer of these two is analysed. Beyond that, a wandering speed blurs the lines as fast as they grow."""
_KNOCKING_TOP_HZ = 750.0
_KNOCKING_STRIPS = 4


@dataclass(frozen=True, slots=True)
class ChannelExamination:
    """What one channel shows."""

    channel: str
    velocity_mm_s: float = np.nan
    """NaN if the unit is not one of motion, or the sound stretch is too short."""
    findings: tuple[Finding, ...] = ()
    complete: bool = False
    """Whether there were faults to look for, and the speed, length and rate allowed looking for all of them."""
    speed_measured: bool = False
    """Whether pulses or the signal's own lines confirm the speed."""

    def finding(self, fault: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.fault == fault), None)


@dataclass(frozen=True, slots=True)
class Examination:
    """What one recording shows."""

    speed: Speed
    channels: tuple[ChannelExamination, ...]
    severity_class: SeverityClass = "III"


@dataclass(frozen=True, slots=True)
class ExpectedFrequency:
    """Where a fault would show at a given speed."""

    fault: str
    part: str
    order: float
    hz: float


@dataclass(frozen=True)
class OrderSpectra:
    """A channel's spectra against multiples of the shaft's speed. Prominence is power over the noise floor."""

    orders: Floats
    rms: Floats
    prominence: Floats
    envelope_depth: Floats
    """At each order, in the band where that order stands out most."""
    envelope_prominence: Floats


@dataclass(frozen=True)
class _Channel:
    """A channel's analysed stretch, at even steps of the shaft's angle where those are known."""

    velocity_mm_s: float = np.nan
    plain: Spectrum | None = None
    envelope: Spectrum | None = None
    shaft_hz: float | None = None
    """The mean speed in this stretch, by the speed channel."""


def examine(recording: Recording, machine: Machine, name: str, usable: Sequence[slice]) -> Examination:
    """Measure a waveform as it was read.

    `name` is its path inside the unit. `usable` holds a stretch of sound samples for each channel that
    `split_speed` leaves. Of a long stretch, only the middle is analysed.
    """
    recording, tachometer = split_speed(recording, machine)
    speed, views = _survey(recording, tachometer, machine, name, usable)
    bearings = findings.bearing_candidates(machine)
    # Short records cannot show the slow cage, and a tone that is out of reach need not hide a sound bearing.
    wanted = {(c.fault, c.part) for c in bearings or findings.tone_candidates(machine) if c.fault != "cage"}
    examined = []
    for channel, unit, (view, shaft) in zip(recording.channels, recording.measured_in, views, strict=True):
        found = findings.knocking(view.envelope, shaft) if view.envelope else []
        if shaft and view.envelope and view.plain:
            found += findings.bearing_findings(view.envelope, shaft, bearings)
            if shaft.measured:
                found += findings.tone_findings(view.plain, shaft, machine, velocity.motion(unit))
        tested = {(finding.fault, finding.part) for finding in found}
        complete = tested >= wanted if wanted else ("unbalance", "") in tested and view.velocity_mm_s >= 0
        measured = bool(shaft and shaft.measured)
        examined.append(ChannelExamination(channel, view.velocity_mm_s, tuple(found), complete, measured))
    return Examination(speed, tuple(examined), machine.severity_class)


def order_spectra(
    recording: Recording, machine: Machine, name: str, usable: Sequence[slice], orders: Floats
) -> list[OrderSpectra | None]:
    """Each channel's highest line from each of the rising `orders` to the next; None where there is no speed.

    The other arguments are those of `examine`. Orders that the recording does not reach are 0.
    """
    recording, tachometer = split_speed(recording, machine)
    _, views = _survey(recording, tachometer, machine, name, usable, float(orders[-1]))
    return [
        OrderSpectra(
            orders, *_pooled(view.plain, orders * shaft.hz), *_pooled(view.envelope, orders * shaft.hz)
        )
        if shaft and view.plain and view.envelope
        else None
        for view, shaft in views
    ]


def expected_frequencies(machine: Machine, rpm: float) -> list[ExpectedFrequency]:
    """The shaft's frequency, and that of each part that is described."""
    shaft = findings.Candidate("shaft", "", 1.0)
    candidates = [shaft, *findings.bearing_candidates(machine), *findings.tone_candidates(machine)]
    return [ExpectedFrequency(c.fault, c.part, c.order, c.order * rpm / 60) for c in candidates]


def _survey(
    recording: Recording,
    tachometer: SpeedChannel | None,
    machine: Machine,
    name: str,
    usable: Sequence[slice],
    top_order: float = 0.0,
) -> tuple[Speed, list[tuple[_Channel, Shaft | None]]]:
    """The speed, and each channel's spectra with the shaft that they belong to."""
    speed = stated_speed(recording, machine, name)
    rate_hz = recording.sample_rate_hz
    if not rate_hz:
        return speed, [(_Channel(), None)] * len(usable)
    span = machine.rpm if speed.rpm is None and isinstance(machine.rpm, tuple) else None
    slowest = span[0] if span else speed.rpm
    most = min(int(rate_hz * max(_LONGEST_S, 60 * _MOST_REVOLUTIONS / (slowest or np.inf))), _MOST_SAMPLES)
    stretches = [_middle(stretch, recording.values.shape[1], max(most, 2**14)) for stretch in usable]

    rotations: dict[tuple[int, int], Rotation | None] = dict.fromkeys(stretches)
    counted = False
    if tachometer and stretches:
        rotations = {ends: tachometer.rotation(slice(*ends), rate_hz) for ends in rotations}
        if rotation := rotations[max(stretches, key=lambda ends: ends[1] - ends[0])]:
            speed, span = Speed(rotation.rpm(rate_hz), f"the channel {tachometer.name!r}"), None
            counted = rotation.counted
        else:
            rotations = dict.fromkeys(stretches)
            speed = Speed(speed.rpm, f"{speed.source} (the channel {tachometer.name!r} shows no speed)")

    low_rpm, high_rpm = span or (speed.rpm or 0.0, speed.rpm or 0.0)
    views = [
        _view(values[slice(*ends)], rate_hz, unit, rotations[ends], machine, high_rpm / 60, top_order)
        for values, unit, ends in zip(recording.values, recording.measured_in, stretches, strict=True)
    ]
    if speed.rpm == 0:
        return speed, [(_Channel(view.velocity_mm_s), None) for view in views]

    found_hz = None
    seen = [(view.plain, view.envelope) for view in views if view.plain and view.envelope]
    if seen and not counted:
        tones = [int(tone.order) for tone in findings.tone_candidates(machine)]
        found_hz = find_shaft(seen, low_rpm / 60, high_rpm / 60, tones)
    correction = found_hz * 60 / speed.rpm if found_hz and speed.rpm else 1.0
    if found_hz:
        speed = Speed(found_hz * 60, "the signal" if span else f"{speed.source}, refined from the signal")
    if not speed.rpm:
        return speed, [(view, None) for view in views]
    measured, hz = counted or found_hz is not None, speed.rpm / 60
    return speed, [(v, Shaft(v.shaft_hz * correction if v.shaft_hz else hz, measured)) for v in views]


def _view(
    samples: Floats,
    rate_hz: float,
    unit: str | None,
    rotation: Rotation | None,
    machine: Machine,
    fastest_hz: float,
    top_order: float,
) -> _Channel:
    """A stretch's velocity and spectra. `fastest_hz` is the highest speed that the shaft may have, or 0."""
    has_velocity = velocity.motion(unit) is not None and len(samples) >= velocity.SHORTEST_S * rate_hz
    has_lines = len(samples) >= (_FEWEST_SAMPLES if fastest_hz else _FEWEST_FOR_KNOCKING)
    if not (has_velocity or has_lines):
        return _Channel()
    signal, scale = _normalised(samples)
    if not 0 < scale < np.inf:
        return _Channel()
    power = spectra.tone_power(signal) if has_velocity else None
    mm_s = np.nan if power is None else scale * velocity.velocity_mm_s(power, rate_hz, unit)
    if not has_lines:
        return _Channel(mm_s)
    if not fastest_hz:
        envelope = spectra.envelope_spectrum(signal, rate_hz, _KNOCKING_TOP_HZ, _KNOCKING_STRIPS)
        return _Channel(mm_s, None, replace(envelope, band_rms=envelope.band_rms * scale))

    shaft_hz = None
    if rotation and rotation.rpm(rate_hz):
        steady, rate_hz, shaft_hz = at_even_angles(signal, rate_hz, rotation)
        if len(steady) < _FEWEST_SAMPLES:
            return _Channel(mm_s)
        signal, power = steady, power if steady is signal else None
    reach_hz = (shaft_hz or fastest_hz) * (1 + STATED_ERROR)
    knocks = [findings.HARMONICS * candidate.order for candidate in findings.bearing_candidates(machine)]
    tones = [3 * candidate.order + 4 for candidate in findings.tone_candidates(machine)]
    envelope_top_hz = (
        reach_hz * max(11, top_order, *knocks)
        if knocks
        else max(reach_hz * max(11, top_order), _KNOCKING_TOP_HZ)
    )
    envelope = spectra.envelope_spectrum(signal, rate_hz, envelope_top_hz)
    power = spectra.tone_power(signal) if power is None else power
    plain = spectra.plain_spectrum(power, rate_hz, reach_hz * max(12, top_order, *tones))
    plain = replace(plain, amplitude=plain.amplitude * scale, band_rms=plain.band_rms * scale)
    return _Channel(mm_s, plain, replace(envelope, band_rms=envelope.band_rms * scale), shaft_hz)


def _middle(stretch: slice, samples: int, most: int) -> tuple[int, int]:
    """The ends of a stretch's middle part, of at most `most` samples and of a length that suits an FFT."""
    start, stop, _ = stretch.indices(samples)
    length = spectra.fast_length(max(min(stop - start, most), 0))
    start += max(stop - start - length, 0) // 2
    return start, start + length


def _normalised(samples: Floats) -> tuple[Floats, float]:
    """The samples without offset and slope and with a peak near 1, which suits float32, and their scale."""
    half = len(samples) // 2
    with np.errstate(invalid="ignore", over="ignore"):
        first, second = samples[:half].mean(), samples[half:].mean()
        signal = (samples - (first + second) / 2).astype(np.float32, copy=False)
        signal -= (np.arange(len(signal), dtype=np.float32) - half) * np.float32((second - first) / half)
        scale = float(max(signal.max(), -signal.min()))
        return signal / np.float32(scale or 1), scale


def _pooled(spectrum: Spectrum, hz: Floats) -> tuple[Floats, Floats]:
    """The highest amplitude and prominence from each frequency to the next, each bin in its clearest band."""
    clearest = spectrum.prominence.argmax(axis=0)[None]
    rows = [np.take_along_axis(a, clearest, axis=0)[0] for a in (spectrum.amplitude, spectrum.prominence)]
    starts = np.minimum(np.rint(np.r_[hz, hz[-1]] / spectrum.step_hz).astype(np.intp), len(rows[0]))
    amplitude, prominence = (np.maximum.reduceat(np.r_[row, 0], starts)[:-1] for row in rows)
    return amplitude, prominence
