"""From a recording to its speed, and to each channel's velocity and spectra at that speed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.readers.recording import Recording
from pumpflow.settings.machine import Machine
from pumpflow.signal.machine import findings, spectra, velocity
from pumpflow.signal.machine.shaft import CLEAR, STATED_ERROR, Shaft, find_shaft
from pumpflow.signal.machine.spectra import Spectrum
from pumpflow.signal.machine.speed import Rotation, Speed, split_speed, stated_speed
from pumpflow.signal.machine.tracking import at_even_angles, follow

_FEWEST_SAMPLES = 1024
_FEWEST_FOR_KNOCKING = 4096
_MOST_SAMPLES = 2**20
_LONGEST_S, _MOST_REVOLUTIONS = 5.0, 100
"""The longer of these two is analysed. In a longer stretch even a sound bearing's faint lines grow prominent."""
_KNOCKING_TOP_HZ = 750.0
_KNOCKING_STRIPS = 4
_ABOVE_ROUNDING = 1.3
"""Noise of a quarter of a step raises the error of rounding by this factor, and begins to make it random."""
_SHAFT_ORDERS = 12
_ELSEWHERE = (0.55, 1.45)
"""Where the signal does not show the stated speed, another is sought between these multiples of it."""


@dataclass(frozen=True)
class View:
    """A channel's analysed stretch, at even steps of the shaft's angle where those are known."""

    channel: str
    measured_in: str | None
    velocity_mm_s: float = np.nan
    plain: Spectrum | None = None
    envelope: Spectrum | None = None
    shaft: Shaft | None = None


def survey(
    recording: Recording, machine: Machine, name: str, usable: Sequence[slice], top_order: float = 0.0
) -> tuple[Speed, list[View]]:
    """The speed, and a view of each channel that is not a speed channel. Spectra reach at least `top_order`."""
    recording, tachometer = split_speed(recording, machine)
    speed = stated_speed(recording, machine, name)
    views = [View(*pair) for pair in zip(recording.channels, recording.measured_in, strict=True)]
    rate_hz = recording.sample_rate_hz
    if not rate_hz or not views:
        return speed, views
    ranged = speed.rpm is None and isinstance(machine.rpm, tuple)
    low, high = machine.rpm if ranged and isinstance(machine.rpm, tuple) else (speed.rpm or 0.0,) * 2
    most = rate_hz * max(_LONGEST_S, 60 * _MOST_REVOLUTIONS / (low or np.inf))
    most = min(max(int(most), _FEWEST_FOR_KNOCKING), _MOST_SAMPLES)
    stretches = [_middle(stretch, recording.values.shape[1], most) for stretch in usable]
    samples = [values[slice(*ends)] for values, ends in zip(recording.values, stretches, strict=True)]
    longest = max(stretches, key=lambda ends: ends[1] - ends[0])

    rotations: dict[tuple[int, int], Rotation | None] = {}
    if tachometer:
        rotations = {ends: tachometer.rotation(slice(*ends), rate_hz) for ends in set(stretches)}
        source = f"the channel {tachometer.name!r}"
        if not rotations[longest]:
            speed = Speed(speed.rpm, f"{speed.source} ({source} shows no speed)")
    if ranged and not rotations.get(longest) and longest[1] - longest[0] >= _FEWEST_SAMPLES:
        whole = [_normalised(row)[0] for row, ends in zip(samples, stretches, strict=True) if ends == longest]
        rotations = {longest: follow(np.array(whole), rate_hz, low / 60, high / 60, _tones(machine))}
        source = "the signal, in which it changes"
    if rotation := rotations.get(longest):
        low = high = rotation.rpm(rate_hz)
        speed = Speed(high, source)

    for position, (row, ends) in enumerate(zip(samples, stretches, strict=True)):
        own = rotations.get(ends) if rotation else None
        fastest_hz = 0.0 if rotation and not own else high / 60
        views[position] = _view(views[position], row, rate_hz, own, machine, fastest_hz, top_order)
    if speed.rpm == 0:
        return speed, [replace(view, envelope=None) for view in views]
    if rotation and rotation.counted:
        return speed, views
    return _refined(speed, views, low / 60, high / 60, _tones(machine))


def _refined(
    speed: Speed, views: list[View], low_hz: float, high_hz: float, tones: list[int]
) -> tuple[Speed, list[View]]:
    """The speed that the signal shows within a range or near a stated speed, and the views with their shafts."""
    shafts_hz = [view.shaft.hz for view in views if view.shaft]
    if shafts_hz and low_hz == high_hz:  # of a run-up only the faster part may have been kept
        low_hz = high_hz = float(np.median(shafts_hz))
    seen = [(view.plain, view.envelope) for view in views if view.plain and view.envelope]
    if not seen:
        return speed, views
    if hz := find_shaft(seen, low_hz, high_hz, tones):
        source = f"{speed.source}, refined from the signal" if speed.rpm else "the signal"
        shafts = [view.shaft and Shaft(view.shaft.hz * hz / high_hz, measured=True) for view in views]
        rpm = 60 * hz * (speed.rpm / 60 / high_hz if speed.rpm else 1)
        return Speed(rpm, source), [replace(view, shaft=s) for view, s in zip(views, shafts, strict=True)]
    if speed.rpm:
        # At a speed far from the stated one, one part's lines would be taken for another's.
        hz = find_shaft(seen, low_hz * _ELSEWHERE[0], high_hz * _ELSEWHERE[1], tones, 2 * CLEAR)
        if not hz or abs(hz / high_hz - 1) <= STATED_ERROR:
            return speed, views
        speed = Speed(
            None, f"the signal shows {60 * hz:,.0f} r/min, not the {speed.rpm:,.0f} of {speed.source}"
        )
    return speed, [replace(view, shaft=None) for view in views]


def _view(
    view: View,
    samples: Floats,
    rate_hz: float,
    rotation: Rotation | None,
    machine: Machine,
    shaft_hz: float,
    top_order: float,
) -> View:
    """A view with its stretch's velocity and spectra. `shaft_hz` is the highest speed that is stated, or 0."""
    has_velocity = velocity.motion(view.measured_in) and len(samples) >= velocity.SHORTEST_S * rate_hz
    has_lines = len(samples) >= (_FEWEST_SAMPLES if shaft_hz else _FEWEST_FOR_KNOCKING)
    if not (has_velocity or has_lines) or len(samples) < 2:
        return view
    signal, scale = _normalised(samples)
    if not scale:
        return view
    power = None
    if has_velocity:
        power = spectra.tone_power(signal)
        view = replace(view, velocity_mm_s=scale * velocity.velocity_mm_s(power, rate_hz, view.measured_in))
    if not has_lines:
        return view
    if not shaft_hz:
        envelope = spectra.envelope_spectrum(signal, rate_hz, _KNOCKING_TOP_HZ, _KNOCKING_STRIPS)
        return replace(view, envelope=_in_units(envelope, scale, samples))

    if rotation:
        if not rotation.rpm(rate_hz):
            return view
        steady, rate_hz, shaft_hz = at_even_angles(signal, rate_hz, rotation)
        if len(steady) < _FEWEST_SAMPLES:
            return view
        signal, power = steady, power if steady is signal else None
    reach_hz = shaft_hz * (1 + STATED_ERROR)
    top_order = max(top_order, _SHAFT_ORDERS)
    knocks = [findings.HARMONICS * candidate.order for candidate in findings.bearing_candidates(machine)]
    top_hz = max(reach_hz * max([top_order, *knocks]), 0 if knocks else _KNOCKING_TOP_HZ)
    envelope = spectra.envelope_spectrum(signal, rate_hz, top_hz)
    power = spectra.tone_power(signal) if power is None else power
    top_hz = reach_hz * max([top_order, *(3 * order + 4 for order in _tones(machine))])
    plain = spectra.plain_spectrum(power[None], rate_hz, top_hz)
    return replace(
        view,
        plain=replace(plain, amplitude=plain.amplitude * scale, band_rms=plain.band_rms * scale),
        envelope=_in_units(envelope, scale, samples),
        shaft=Shaft(shaft_hz, measured=bool(rotation and rotation.counted)),
    )


def _in_units(envelope: Spectrum, scale: float, samples: Floats) -> Spectrum:
    """The envelope with its bands' RMS in the channel's unit, and with no lines if its only noise is rounding.

    Where there is no other noise to randomise it, the error of rounding a tone to a converter's steps pulses regularly.
    """
    envelope = replace(envelope, band_rms=envelope.band_rms * scale)
    steps = np.diff(np.unique(samples[:_FEWEST_FOR_KNOCKING]))
    # The median passes over the band into which the tone itself leaks.
    noise = np.median(
        envelope.band_rms * np.sqrt(envelope.bands_hz.max() / np.ptp(envelope.bands_hz, axis=1))
    )
    if len(steps) and noise < _ABOVE_ROUNDING * steps.min() / 12**0.5:
        return replace(envelope, prominence=np.zeros_like(envelope.prominence))
    return envelope


def _tones(machine: Machine) -> list[int]:
    return [int(candidate.order) for candidate in findings.tone_candidates(machine)]


def _middle(stretch: slice, samples: int, most: int) -> tuple[int, int]:
    """The ends of a stretch's middle part, of at most `most` samples and of a length that suits an FFT."""
    start, stop, _ = stretch.indices(samples)
    length = spectra.fast_length(max(min(stop - start, most), 0))
    start += max(stop - start - length, 0) // 2
    return start, start + length


def _normalised(samples: Floats) -> tuple[Floats, float]:
    """The samples without offset and slope and with a peak of 1, which suits float32, and their scale.

    Samples that are constant or not all finite give zeros and a scale of 0.
    """
    half = len(samples) // 2
    with np.errstate(invalid="ignore", over="ignore"):
        first, second = samples[:half].mean(), samples[half:].mean()
        signal = (samples - (first + second) / 2).astype(np.float32, copy=False)
        signal -= (np.arange(len(signal), dtype=np.float32) - half) * np.float32((second - first) / half)
        scale = float(max(signal.max(), -signal.min()))
    if not 0 < scale < np.inf or samples.max() == samples.min():
        return np.zeros(len(samples), np.float32), 0.0
    return signal / np.float32(scale), scale
