"""The families of lines that each fault makes, and how clearly a channel shows them. Nothing is judged here."""

from dataclasses import dataclass, replace

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.settings.machine import Machine
from pumpflow.signal.machine.shaft import STATED_ERROR, Shaft
from pumpflow.signal.machine.spectra import BINS_PER_LINE, Spectrum, median

BEARING_FAULTS = ("outer race", "inner race", "rolling element", "cage")
TONE_FAULTS = ("piston", "vane pass", "gear mesh")
KNOCKING = "knocking"
HALF_ORDERS = "half orders"
HARMONICS = 5
LINE = 6.0
"""The prominence from which a line is counted. Noise reaches it at one frequency in 400."""
_FULL_LINE = 15.0
"""No line adds more than this to a family's support, so that one line alone is never a family."""
_SLIP = 0.02
"""How far slip and the contact angle under load move a bearing's lines from their computed place."""
_SKID = {"outer race": (0.05, _SLIP), "inner race": (_SLIP, 0.035)}
"""How far below and above. A lightly loaded cage lags, so balls pass the outer race less often and the inner more."""
MAINS_HZ = (100.0, 120.0)
"""Magnetic forces and rectifiers pulse at twice the mains frequency."""
_FEWEST_KNOCKS = 8
_NOISE_MEDIAN = 0.5
_LEAST_DUTY = 0.2
"""A single blow makes humps too, so bursts must recur through this share of the record."""
_SIDEBANDS = np.array([-3, -2, -1, 1, 2, 3])


@dataclass(frozen=True, slots=True)
class Candidate:
    """A fault that the machine can have, and where it would show."""

    fault: str
    part: str
    """The bearing's name, or ""."""
    order: float
    """Its frequency over the shaft's."""
    sideband_order: float = 0.0
    """The spacing of its sidebands, or 0 if it has none."""


@dataclass(frozen=True, slots=True)
class Finding:
    """What one channel shows at the lines of one candidate, however little that is."""

    fault: str
    """A fault's name, or `KNOCKING` for the clearest regular knocking at any rate, or `HALF_ORDERS`."""
    part: str
    order: float
    """Where the first line was found, over the shaft's speed; NaN if that is not known."""
    hz: float
    harmonics: int
    """How many multiples stand out, the first line among them."""
    sidebands: int
    prominence_db: float
    """The first line over the noise floor."""
    family_db: float
    """The sum of the harmonics' prominences, each in dB."""
    support: float
    """The sum of the harmonics' prominences, each capped at 15. Noise alone gives up to about 30."""
    sideband_support: float
    """The same for the sidebands, less what noise gives on average."""
    depth: float
    """Of knocking, how deeply the band's power is modulated. Of a tone, its sidebands' RMS over its own."""
    rms: float
    """The size of the knocking or of the tones, in the channel's unit."""
    velocity_mm_s: float = np.nan
    """Of tones, their RMS velocity where the unit is known."""
    band_low_hz: float = np.nan
    """Of knocking, the band in which it is clearest."""
    band_high_hz: float = np.nan
    hump_db: float = np.nan
    """Of a rolling element, how far the envelope's floor rises around its order."""
    hump_significance: float = np.nan
    """The same rise in standard errors."""


def bearing_candidates(machine: Machine) -> list[Candidate]:
    """A spot on the inner race passes through the load once a revolution, and a ball once a turn of the cage."""
    return [
        Candidate(fault, bearing.name or "", order, spacings.get(fault, 0.0))
        for bearing in machine.bearings
        for spacings in [{"inner race": 1.0, "rolling element": bearing.orders.get("cage", 0.0)}]
        for fault, order in bearing.orders.items()
    ]


def tone_candidates(machine: Machine) -> list[Candidate]:
    counts = zip(TONE_FAULTS, (machine.pistons, machine.vanes, machine.teeth), strict=True)
    return [Candidate(fault, "", count, 1.0) for fault, count in counts if count]


def bearing_findings(
    envelope: Spectrum, shaft: Shaft, candidates: list[Candidate], *, lenient: bool = False
) -> list[Finding]:
    """The best comb near each candidate's order, for those that the record is long and fast enough to show.

    A line at a harmonic of the shaft is put down to the shaft. If `lenient`, it still counts by as much as it
    exceeds the harmonics on either side.
    """
    if not candidates:
        return []
    prominence = envelope.prominence / _masking(envelope, shaft.hz, lenient)
    for hz in MAINS_HZ:
        prominence = prominence / _masking(envelope, hz)
    envelope = replace(envelope, prominence=prominence)
    findings = []
    for candidate in candidates:
        hz = candidate.order * shaft.hz
        if hz >= _FEWEST_KNOCKS * envelope.resolution_hz and 2 * hz <= envelope.top_hz:
            below, above = (
                _SKID.get(candidate.fault, (_SLIP, _SLIP)) if shaft.measured else (STATED_ERROR,) * 2
            )
            rates = np.arange(hz * (1 - below), hz * (1 + above), envelope.step_hz / HARMONICS)
            finding = _comb(envelope, rates, candidate, shaft)
            if candidate.fault == "rolling element":
                finding = _with_hump(finding, envelope, hz, shaft)
            findings.append(finding)
    return findings


def knocking(envelope: Spectrum, shaft: Shaft | None) -> list[Finding]:
    """The clearest comb at any rate, sought where the strongest low line is one of its first eight harmonics."""
    lowest_hz, highest_hz = _FEWEST_KNOCKS * envelope.resolution_hz, envelope.top_hz / 3
    first, last = int(lowest_hz / envelope.step_hz), int(highest_hz / envelope.step_hz)
    if lowest_hz >= highest_hz:
        return []
    strongest = first + envelope.prominence[:, first : max(last, first + 1)].max(axis=0).argmax()
    near = (strongest + np.linspace(-0.6, 0.6, 7)) * envelope.step_hz
    rates = (near / np.arange(1, 9)[:, None]).ravel()
    rates = np.clip(rates, lowest_hz, highest_hz)
    return [_comb(envelope, rates, Candidate(KNOCKING, "", np.nan), shaft)]


def tone_findings(
    plain: Spectrum, shaft: Shaft, machine: Machine, motion: tuple[float, int] | None
) -> list[Finding]:
    """The shaft's own harmonics, and the tones of pistons, vanes and teeth with their sidebands."""
    if shaft.hz < _FEWEST_KNOCKS * plain.resolution_hz:
        return []
    tones = tone_candidates(machine)
    free = [n for n in range(3, 11) if all(n % tone.order for tone in tones)]
    families = [
        (Candidate("unbalance", "", 1), [1]),
        (Candidate("misalignment", "", 2), [2]),
        (Candidate("looseness", "", 3), free or [3]),
        (Candidate(HALF_ORDERS, "", 0.5), [0.5, 1.5, 2.5, 3.5, 4.5]),
        *((tone, [tone.order * n for n in (1, 2, 3)]) for tone in tones),
    ]
    findings = []
    for candidate, orders in families:
        hz = shaft.hz * np.array(orders, np.float64)
        if hz[0] > plain.top_hz:
            continue
        prominence, amplitude = _peaks(plain, hz)
        reach = _SIDEBANDS[np.abs(_SIDEBANDS) < candidate.order / 2 * candidate.sideband_order]
        beside, beside_amplitude = _peaks(plain, (hz[:, None] + shaft.hz * reach).ravel())
        rms = float(np.linalg.norm(amplitude))
        velocity = motion[0] * np.linalg.norm(amplitude * (2 * np.pi * hz) ** motion[1]) if motion else np.nan
        depth = float(np.linalg.norm(beside_amplitude[beside >= LINE])) / (rms or np.inf)
        finding = _finding(candidate, hz[0], shaft, prominence, beside, depth, rms)
        findings.append(replace(finding, velocity_mm_s=float(velocity)))
    return findings


def _comb(envelope: Spectrum, rates: Floats, candidate: Candidate, shaft: Shaft | None) -> Finding:
    """The rate and band at which a candidate's harmonics stand out most."""
    multiples = np.arange(1, HARMONICS + 1)
    bins = envelope.bins(np.outer(multiples, rates))
    heights = np.log1p(envelope.prominence[:, bins] / np.float32(LINE))
    fit = (
        heights.sum(axis=1) + heights[:, 0]
    )  # counting the first line twice keeps half the rate from winning
    band, best = np.unravel_index(fit.argmax(), fit.shape)
    hz, lines = float(rates[best]), bins[:, best]
    beside = np.empty(0)
    if shaft and candidate.sideband_order:
        spacing = candidate.sideband_order * (shaft.hz if shaft.measured else hz / candidate.order)
        spacings = spacing * np.linspace(1 - _SLIP, 1 + _SLIP, 9)
        places = hz * multiples[:3, None, None] + np.array([-1, 1])[:, None] * spacings
        tried = envelope.prominence[band, envelope.bins(places.reshape(6, -1))]
        beside = tried[:, np.log1p(tried / LINE).sum(axis=0).argmax()]
    depth = float(np.linalg.norm(envelope.amplitude[band, lines[lines > 0]]))
    rms = float(envelope.band_rms[band]) * depth**0.5
    finding = _finding(candidate, hz, shaft, envelope.prominence[band, lines], beside, depth, rms)
    low, high = envelope.bands_hz[band].tolist()
    return replace(finding, band_low_hz=low, band_high_hz=high)


def _with_hump(finding: Finding, envelope: Spectrum, hz: float, shaft: Shaft) -> Finding:
    """A ball turns about changing axes, so its damage knocks in short bursts. Those make a hump and not a line.

    Medians ignore sharp lines. A narrow hump must stand above the floor on both sides and one order away, where
    the family of a shaft harmonic or of an inner race would have humps too. A broad one must recur at twice the rate.
    """
    best = (0.0, 0.0)
    for share, multiples, asides in ((0.02, [1], [0.1 * hz, shaft.hz]), (0.1, [1, 2], [0.35 * hz])):
        reach = np.arange(-share * hz, share * hz, envelope.resolution_hz)
        places = (hz * np.array(multiples)[:, None] + reach).ravel()
        shifts = np.r_[0, asides, np.negative(asides)]
        if len(places) >= _FEWEST_KNOCKS and places[-1] + max(asides) < envelope.top_hz:
            amplitudes = envelope.amplitude[:, envelope.bins(shifts[:, None] + places)]
            floors = median(amplitudes.reshape(-1, len(shifts), len(multiples), len(reach)))
            levels = 2 * np.log(floors + 1e-30).mean(axis=2)
            # A hump is noise. The skirt of a masked line is not, and neither is what pure tones leave.
            noisy = median(envelope.prominence[:, envelope.bins(places)]) >= _NOISE_MEDIAN
            rises = np.where(
                noisy & (envelope.duty >= _LEAST_DUTY), levels[:, 0] - levels[:, 1:].max(axis=1), 0
            )
            # A log ratio of two medians of n independent lines has a standard error of 2 / √n.
            errors = rises * np.sqrt(len(places) * envelope.duty) / 2
            best = max(best, (float(errors.max()), float(rises[errors.argmax()])))
    return replace(finding, hump_significance=best[0], hump_db=float(10 * best[1] / np.log(10)))


def _finding(
    candidate: Candidate,
    hz: float,
    shaft: Shaft | None,
    lines: Floats,
    beside: Floats,
    depth: float,
    rms: float,
) -> Finding:
    decibels = 10 * np.log10(np.maximum(lines, 1))
    return Finding(
        fault=candidate.fault,
        part=candidate.part,
        order=float(hz / shaft.hz) if shaft else np.nan,
        hz=float(hz),
        harmonics=int((lines >= LINE).sum()),
        sidebands=int((beside >= LINE).sum()),
        prominence_db=float(decibels[0]),
        family_db=float(decibels.sum()),
        support=float(np.minimum(lines, _FULL_LINE).sum()),
        sideband_support=float(np.minimum(beside, _FULL_LINE).sum() - len(beside)),
        depth=depth,
        rms=rms,
    )


def _masking(envelope: Spectrum, hz: float, lenient: bool = False) -> Floats:
    """The factor by which lines at the multiples of `hz`, and their skirts, raise the floor at each bin."""
    frequencies = np.arange(envelope.prominence.shape[1]) * envelope.step_hz
    nearest = np.maximum(np.rint(frequencies / hz), 1) * hz
    width = 0.7 * envelope.resolution_hz + 0.001 * nearest  # no speed is steadier than 0.1 %
    skirt = (1 / (1 + np.square(np.square((frequencies - nearest) / width)))).astype(np.float32)
    heights = envelope.prominence[:, envelope.bins(nearest)]
    if lenient:
        below, above = (envelope.prominence[:, envelope.bins(nearest + step)] for step in (-hz, hz))
        heights = np.minimum(heights, np.sqrt(below * above))
    return 1 + heights * skirt


def _peaks(plain: Spectrum, hz: Floats) -> tuple[Floats, Floats]:
    """The prominence and RMS of the highest bin within half a line of each frequency."""
    bins = plain.bins(hz[:, None] + plain.resolution_hz * np.array([-1, 0, 1]) / BINS_PER_LINE)
    return plain.prominence[0, bins].max(axis=1), np.where(bins, plain.amplitude[0, bins], 0).max(
        axis=1
    ).astype(np.float64)
