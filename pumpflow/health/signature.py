"""The signature witness: which part a recording's families of lines point to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pumpflow.health import thresholds
from pumpflow.health.limits import zone_limit
from pumpflow.health.symptoms import Severity, Symptom, Testimony
from pumpflow.signal.machine.examination import ChannelExamination, Examination
from pumpflow.signal.machine.findings import (
    BEARING_FAULTS,
    HALF_ORDERS,
    KNOCKING,
    MAINS_HZ,
    TONE_FAULTS,
    Finding,
)


def testify(examinations: Sequence[Examination]) -> Testimony:
    """Judge each reading by itself. A reading is healthy only if every channel could be searched for every part."""
    severity = np.full(len(examinations), Severity.ABSTAINS, np.int8)
    strength = np.full(len(examinations), np.nan)
    symptoms = {}
    for position, examination in enumerate(examinations):
        channels = examination.channels
        if found := symptoms_of(examination):
            symptoms[position] = found
            severity[position] = max(symptom.severity for symptom in found)
            strength[position] = max(symptom.strength for symptom in found)
        elif channels and all(channel.complete and not _may_be_missed(channel) for channel in channels):
            severity[position] = Severity.HEALTHY
            lines = [f.family_db for c in channels for f in c.findings if f.fault in BEARING_FAULTS]
            strength[position] = min(max(lines, default=0.0) / thresholds.BEARING_FAMILY_DB, 1.0)
    return Testimony(severity, strength, symptoms)


def symptoms_of(examination: Examination) -> tuple[Symptom, ...]:
    """One reading's symptoms: those that name a fault first, and the strongest first."""
    symptoms, knocks = [], []
    for channel in examination.channels:
        if not channel.findings:
            continue
        found = [*_shaft_symptoms(channel, examination), *_tone_symptoms(channel, examination)]
        finding, bearing = _bearing_symptom(channel)
        if finding and bearing and bearing.fault:
            knocks.append((finding.rms, bearing))
        elif bearing:
            found.append(bearing)
        explained = [
            s.severity for s in (*found, bearing) if s and s.fault in (*BEARING_FAULTS, *TONE_FAULTS)
        ]
        knocking = _knocking_symptom(channel)
        if knocking and knocking.severity > max(explained, default=Severity.HEALTHY):
            found.append(knocking)
        symptoms += found
    symptoms += _loudest_first(knocks)
    return tuple(sorted(symptoms, key=lambda symptom: (symptom.fault is None, -symptom.strength)))


def _loudest_first(knocks: list[tuple[float, Symptom]]) -> Iterator[Symptom]:
    """A knock travels along the shaft and may be clearest in a quiet channel, but it is loudest where it starts."""
    for rms, symptom in knocks:
        same = [(other_rms, other.strength) for other_rms, other in knocks if other.fault == symptom.fault]
        loudest, strongest = np.max(same, axis=0)
        yield replace(symptom, strength=float(1 + (strongest - 1) * rms / (loudest or 1)))


def _bearing_symptom(channel: ChannelExamination) -> tuple[Finding | None, Symptom | None]:
    """The channel's clearest bearing fault. Only one is named, since a strong family also fits weaker ones."""
    findings = [finding for finding in channel.findings if finding.fault in BEARING_FAULTS]
    knocking = _unusual_knocking(channel)
    findings = [_unhidden(finding, knocking) for finding in findings]
    best = max(filter(_is_family, findings), key=_evidence, default=None)
    clearest_db = knocking.family_db if knocking else 0.0
    if best and best.family_db < thresholds.ECHO_SHARE * clearest_db:
        best = None
    leading_db = clearest_db if best and knocking and _coincide(knocking, best) else 0.0
    faint = not best or max(best.family_db, leading_db) < thresholds.BEYOND_RIVALS_DB
    hump = next((f for f in findings if _is_hump(f, channel)), None)
    if hump and faint and clearest_db < thresholds.BEYOND_RIVALS_DB:
        # A damaged ball rolls over both races, so it also explains their faint lines.
        text = (
            f"bursts of knocks raise the envelope {hump.hump_db:.0f} dB around {hump.order:.1f} × shaft speed"
        )
        strength = hump.hump_significance / thresholds.HUMP_SIGNIFICANCE
        severity = Severity.INSPECT if hump.hump_significance >= thresholds.HUMP_INSPECT else Severity.WATCH
        return hump, _named(hump, channel, text, severity, strength)
    if not best:
        return None, None
    strength = best.family_db / thresholds.BEARING_FAMILY_DB
    if faint and (rival := next((f for f in findings if _is_rival(f, best)), None)):
        text = (
            f"faint signs of both the {best.fault} ({best.order:.2f} × shaft speed) and the {rival.fault} "
            f"({rival.order:.2f} ×), neither clearly ahead"
        )
        return best, Symptom("signature", None, channel.channel, text, Severity.WATCH, strength)
    severity = Severity.INSPECT if best.depth >= thresholds.BEARING_INSPECT_DEPTH else Severity.WATCH
    if best.depth >= thresholds.BEARING_ALARM_DEPTH and best.family_db >= thresholds.BEARING_ALARM_DB:
        severity = Severity.ALARM
    return best, _named(best, channel, _knocks(best), severity, strength)


def _unhidden(finding: Finding, knocking: Finding | None) -> Finding:
    """A ball's finding with the lines that were put down to the shaft, if the cage's sidebands flank them."""
    if (
        finding.fault == "rolling element"
        and finding.sidebands >= thresholds.HIDDEN_BALL_SIDEBANDS
        and knocking
        and _coincide(knocking, finding)
    ):
        return replace(knocking, fault=finding.fault, part=finding.part, sidebands=finding.sidebands)
    return finding


def _coincide(one: Finding, other: Finding) -> bool:
    return abs(one.order / other.order - 1) < thresholds.SAME_ORDER


def _evidence(finding: Finding) -> float:
    return finding.family_db + thresholds.SIDEBAND_DB * max(finding.sideband_support, 0)


def _is_family(finding: Finding) -> bool:
    """Whether a finding has the lines that its fault makes."""
    least_db = thresholds.CAGE_FAMILY_DB if finding.fault == "cage" else thresholds.BEARING_FAMILY_DB
    return (
        finding.family_db > least_db
        and finding.harmonics >= thresholds.BEARING_HARMONICS
        and finding.prominence_db >= thresholds.BEARING_FIRST_LINE_DB
        and (finding.fault != "rolling element" or finding.sidebands >= thresholds.ROLLING_ELEMENT_SIDEBANDS)
    )


def _is_hump(finding: Finding, channel: ChannelExamination) -> bool:
    return finding.hump_significance > thresholds.HUMP_SIGNIFICANCE and all(
        abs(tone.order / finding.order - 1) > thresholds.HUMP_CLEARANCE for tone in _tones(channel)
    )


def _tones(channel: ChannelExamination) -> list[Finding]:
    return [finding for finding in channel.findings if finding.fault in TONE_FAULTS]


def _is_rival(other: Finding, best: Finding) -> bool:
    """Whether another part's lines are nearly as strong, and are neither the same lines nor their sidebands."""
    apart = other.order - best.order
    related = abs(apart - round(apart)) < thresholds.SAME_ORDER * other.order / 2
    strong = other.family_db >= thresholds.RIVAL_SHARE * best.family_db
    present = other.prominence_db >= thresholds.RIVAL_FIRST_LINE_DB
    humped = other.hump_significance > thresholds.HUMP_RIVAL
    return other.fault != best.fault and (humped or (strong and present and not related))


def _named(
    finding: Finding, channel: ChannelExamination, text: str, severity: Severity, strength: float
) -> Symptom:
    name = f"{finding.fault} ({finding.part})" if finding.part else finding.fault
    return Symptom("signature", finding.fault, channel.channel, f"{name}: {text}", severity, strength)


def _unusual_knocking(channel: ChannelExamination) -> Finding | None:
    """The channel's clearest knocking, unless it is the ordinary beat of pistons, vanes or teeth."""
    knocking = channel.finding(KNOCKING)
    return (
        None if knocking and any(_is_multiple(knocking.order, t.order) for t in _tones(channel)) else knocking
    )


def _is_multiple(order: float, base: float) -> bool:
    return bool(abs(order - base * np.rint(order / base)) < thresholds.SAME_ORDER * order)


def _may_be_missed(channel: ChannelExamination) -> bool:
    """Whether clear knocking may be a bearing's, at an unconfirmed speed or hidden under a shaft harmonic."""
    ball = channel.finding("rolling element")
    if ball and ball.sidebands >= thresholds.HIDDEN_BALL_SIDEBANDS:
        return True
    knocking = _unusual_knocking(channel)
    if not knocking or knocking.family_db <= thresholds.BEARING_FAMILY_DB:
        return False
    hidden = any(
        f.fault in BEARING_FAULTS and f.fault != "cage" and _coincide(knocking, f) for f in channel.findings
    )
    return hidden or not channel.speed_measured


def _knocking_symptom(channel: ChannelExamination) -> Symptom | None:
    knocking = _unusual_knocking(channel)
    if not knocking or any(abs(knocking.hz - hz) < thresholds.MAINS_DRIFT_HZ for hz in MAINS_HZ):
        return None
    strength = min(
        knocking.family_db / thresholds.KNOCKING_FAMILY_DB, knocking.depth / thresholds.KNOCKING_WATCH_DEPTH
    )
    if strength <= 1:
        return None
    deep = knocking.depth >= thresholds.KNOCKING_INSPECT_DEPTH
    severity = Severity.INSPECT if deep else Severity.WATCH
    return Symptom("signature", None, channel.channel, f"regular {_knocks(knocking)}", severity, strength)


def _tone_symptoms(channel: ChannelExamination, examination: Examination) -> Iterator[Symptom]:
    """Pistons, vanes and teeth always hum. A fault makes one of them differ, or makes the hum shake the machine."""
    for tone in _tones(channel):
        text = _lines(tone)
        uneven = tone.sidebands >= thresholds.SIDEBAND_LINES and tone.depth > thresholds.SIDEBAND_RATIO
        if uneven:
            text += f"; the sidebands are {tone.depth:.1f} times as large as the tones"
        knocking, knocks = _unusual_knocking(channel), _knocking_symptom(channel)
        severity, strength = _shaking(channel, examination)
        if strength > 1 and tone.velocity_mm_s >= thresholds.DOMINANT_SHARE * channel.velocity_mm_s:
            text += f"; {_share(tone, channel)}"
        elif uneven and knocking and knocks and _is_multiple(knocking.order, 1):
            text += f", with knocks at {knocking.order:.0f} × shaft speed"
            severity, strength = knocks.severity, knocks.strength
        elif (
            uneven
            and tone.depth > thresholds.SIDEBAND_RATIO_ALONE
            and tone.prominence_db >= thresholds.TONE_DB
        ):
            severity, strength = Severity.WATCH, tone.depth / thresholds.SIDEBAND_RATIO_ALONE
        else:
            continue
        yield _named(tone, channel, text, severity, strength)


def _shaft_symptoms(channel: ChannelExamination, examination: Examination) -> Iterator[Symptom]:
    """Every shaft has some harmonics, so they are named only as the cause of a velocity that is too high."""
    severity, strength = _shaking(channel, examination)
    once, twice, higher, halves = map(
        channel.finding, ("unbalance", "misalignment", "looseness", HALF_ORDERS)
    )
    if not (strength > 1 and once and twice and higher and halves):
        return
    dominant = thresholds.DOMINANT_SHARE * channel.velocity_mm_s
    has_halves = halves.harmonics >= thresholds.HALF_ORDER_LINES
    loose = thresholds.LOOSENESS_SHARE * channel.velocity_mm_s / (2 if has_halves else 1)
    if higher.harmonics >= thresholds.LOOSENESS_HARMONICS and higher.velocity_mm_s >= loose:
        cause, text = higher, f"{higher.harmonics} harmonics of the shaft from 3 to 10 × its speed"
        text += f" and {halves.harmonics} half orders" if has_halves else ""
    elif has_halves:  # a rub or a whirl, which these lines do not tell apart
        return
    elif twice.velocity_mm_s >= thresholds.MISALIGNMENT_RATIO * once.velocity_mm_s:
        two_vanes = any(tone.order < 3 for tone in _tones(channel))
        if two_vanes or np.hypot(once.velocity_mm_s, twice.velocity_mm_s) < dominant:
            return
        cause, text = twice, f"{_lines(twice)}, larger than the line at 1 ×"
    elif once.velocity_mm_s >= dominant and twice.velocity_mm_s < once.velocity_mm_s / 2:
        cause, text = once, _lines(once)
    else:
        return
    if cause.prominence_db >= thresholds.TONE_DB:
        yield _named(cause, channel, f"{text}; {_share(cause, channel)}", severity, strength)


def _shaking(channel: ChannelExamination, examination: Examination) -> tuple[Severity, float]:
    """The severity of the channel's velocity if it is too high, and its strength, which is NaN with no velocity."""
    inspect, alarm = zone_limit(examination.severity_class)
    return (
        Severity.ALARM if channel.velocity_mm_s > alarm else Severity.INSPECT,
        channel.velocity_mm_s / inspect,
    )


def _share(finding: Finding, channel: ChannelExamination) -> str:
    return f"{finding.velocity_mm_s:.1f} of the overall {channel.velocity_mm_s:.1f} mm/s"


def _lines(finding: Finding) -> str:
    """Such as "3.58 × shaft speed (88.4 Hz) with 3 harmonics and 2 sidebands"."""
    hz = f"{finding.hz:,.1f} Hz"
    place = hz if np.isnan(finding.order) else f"{finding.order:.2f} × shaft speed ({hz})"
    counts = {"harmonic": finding.harmonics - 1, "sideband": finding.sidebands}
    company = " and ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n > 0)
    return f"{place} with {company}" if company else place


def _knocks(finding: Finding) -> str:
    return (
        f"knocks at {_lines(finding)}, {finding.prominence_db:.0f} dB above the floor in the envelope of "
        f"{finding.band_low_hz:,.0f} to {finding.band_high_hz:,.0f} Hz"
    )
