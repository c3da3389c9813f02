"""One recording, measured as an analyst would: its speed, and each channel's velocity and families of lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.readers.recording import Recording
from pumpflow.settings.machine import Machine, SeverityClass
from pumpflow.signal.machine import findings, velocity
from pumpflow.signal.machine.findings import Finding
from pumpflow.signal.machine.spectra import Spectrum
from pumpflow.signal.machine.speed import Speed
from pumpflow.signal.machine.survey import View, survey


@dataclass(frozen=True, slots=True)
class ChannelExamination:
    """What one channel shows."""

    channel: str
    velocity_mm_s: float = np.nan
    """NaN if the unit is not one of motion, or the sound stretch is too short."""
    findings: tuple[Finding, ...] = ()
    complete: bool = False
    """Whether the speed, length and rate allowed looking for every described part, or for knocking if none is."""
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


def examine(recording: Recording, machine: Machine, name: str, usable: Sequence[slice]) -> Examination:
    """Measure a waveform as it was read.

    `name` is its path inside the unit. `usable` holds a stretch of sound samples for each channel that
    `split_speed` leaves. Of a long stretch, only the middle is analysed.
    """
    return examination_of(*survey(recording, machine, name, usable), machine)


def examination_of(speed: Speed, views: Sequence[View], machine: Machine) -> Examination:
    """What the views of a `survey` show."""
    return Examination(speed, tuple(_examined(view, machine) for view in views), machine.severity_class)


def order_spectra(
    recording: Recording, machine: Machine, name: str, usable: Sequence[slice], orders: Floats
) -> list[OrderSpectra | None]:
    """Each channel's highest line from each of the rising `orders` to the next; None where there is no speed.

    The other arguments are those of `examine`. Orders that the recording does not reach are 0.
    """
    _, views = survey(recording, machine, name, usable, float(orders[-1]))
    return [
        OrderSpectra(
            orders,
            *highest_lines(v.plain, orders * v.shaft.hz),
            *highest_lines(v.envelope, orders * v.shaft.hz),
        )
        if v.shaft and v.plain and v.envelope
        else None
        for v in views
    ]


def expected_frequencies(machine: Machine, rpm: float) -> list[ExpectedFrequency]:
    """The shaft's frequency, and that of each part that is described."""
    shaft = findings.Candidate("shaft", "", 1.0)
    candidates = [shaft, *findings.bearing_candidates(machine), *findings.tone_candidates(machine)]
    return [ExpectedFrequency(c.fault, c.part, c.order, c.order * rpm / 60) for c in candidates]


def _examined(view: View, machine: Machine) -> ChannelExamination:
    shaft = view.shaft
    found = findings.knocking(view.envelope, shaft) if view.envelope else []
    bearings, knocking_sought = findings.bearing_candidates(machine), bool(found)
    if not (shaft and view.envelope and view.plain):
        has_parts = bool(bearings or findings.tone_candidates(machine))
        return ChannelExamination(
            view.channel, view.velocity_mm_s, tuple(found), knocking_sought and not has_parts
        )
    found += findings.bearing_findings(view.envelope, shaft, bearings)
    if shaft.measured:
        found += findings.tone_findings(view.plain, shaft, machine, velocity.motion(view.measured_in))
    tested = {(finding.fault, finding.part) for finding in found}
    # A short record cannot show the slow cage, and a tone that is out of reach need not hide a sound bearing.
    wanted = {(c.fault, c.part) for c in bearings or findings.tone_candidates(machine) if c.fault != "cage"}
    complete = tested >= wanted if wanted else knocking_sought
    return ChannelExamination(view.channel, view.velocity_mm_s, tuple(found), complete, shaft.measured)


def highest_lines(spectrum: Spectrum, hz: Floats) -> tuple[Floats, Floats]:
    """The highest amplitude and prominence from each frequency to the next, each bin in its clearest band."""
    clearest = spectrum.prominence.argmax(axis=0)[None]
    rows = [np.take_along_axis(a, clearest, axis=0)[0] for a in (spectrum.amplitude, spectrum.prominence)]
    starts = np.minimum(np.rint(np.r_[hz, hz[-1]] / spectrum.step_hz).astype(np.intp), len(rows[0]))
    amplitude, prominence = (np.maximum.reduceat(np.r_[row, 0], starts)[:-1] for row in rows)
    return amplitude, prominence
