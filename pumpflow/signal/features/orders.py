"""The features of a whole recording in orders, which are multiples of the shaft's speed.

They are read from the spectra that the search for signatures has made, so they need no decomposition. `groups`
has their names and versions.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.settings.machine import Machine
from pumpflow.signal.features.groups import in_orders, meaning
from pumpflow.signal.machine.examination import ChannelExamination, highest_lines
from pumpflow.signal.machine.findings import (
    KNOCKING,
    Finding,
    bearing_candidates,
    bearing_findings,
    tone_candidates,
)
from pumpflow.signal.machine.spectra import BINS_PER_TONE, Spectrum
from pumpflow.signal.machine.survey import View
from pumpflow.signal.rows import Rows

MEANING = "shaft__description"
"""The column of a reading's measures that holds the `meaning` of its features in orders."""
_STEPS = 4
_FINE_ORDERS = 2 ** (np.arange(-13 * _STEPS, 29 * _STEPS + 1) / (8 * _STEPS))
"""From a cage's rate to 12 × shaft speed, in `_STEPS` steps to each eighth of an octave."""
_CHANCE_PROMINENCE = 12.0
"""The best of many bands and bins stands out this far by chance."""
_FAINT = 0.15
"""The depth of modulation that stands for no line at all."""
_LEVEL_ORDERS = np.r_[0.5:3:0.5, 3:12]
_NO_FAMILY_DB, _SOUND_FAMILY_DB = 30.0, 50.0
"""The summed prominence of a part's lines in noise, and about the most that a sound bearing shows."""
_DOUBT_DB = 8.0
"""A part whose lines lead another's by this much gets e times its share."""
_FEWEST_REVOLUTIONS = 40
"""Races often knock within a twentieth of an order of a shaft harmonic. A shorter record cannot tell the two apart."""
_SIDEBAND_DB = 0.2
_FLOOR = 1e-10
"""Below this share of a recording's power, float32 holds only rounding."""

R = TypeVar("R", bound=Rows)


def order_features(view: View, found: ChannelExamination, machine: Machine, gain: float) -> dict[str, float]:
    """One channel's features by name; none if its speed is not known. `gain` brings it to the fleet's unit."""
    if not (view.shaft and view.plain and view.envelope):
        return {}
    levels = _levels(view.plain, view.shaft.hz, machine)
    knocking = found.finding(KNOCKING)
    findings: Sequence[Finding] = found.findings
    if view.shaft.hz < _FEWEST_REVOLUTIONS * view.envelope.resolution_hz:
        findings = bearing_findings(view.envelope, view.shaft, bearing_candidates(machine), lenient=True)
    return (
        _signatures(findings, machine)
        | {"knocking_lines_db": _clarity(knocking.family_db if knocking else 0.0)}
        | _envelope_lines(view.envelope, view.shaft.hz)
        | {name: level + 20 * np.log10(abs(gain)) for name, level in levels.items()}
    )


def meanings(machine: Machine) -> list[int]:
    """The meaning at each point that a unit may have."""
    points = {"", *(bearing.point or "" for bearing in machine.bearings)}
    return [meaning(machine), *(meaning(machine.at(point)) for point in points)]


def without_stale_orders(measures: R, machine: Machine) -> R:
    """The measures with NaN for features that had another meaning. A file that is gone cannot be measured again."""
    if MEANING not in measures.names:
        return measures
    stale = ~np.isin(measures.values[:, measures.names.index(MEANING)], meanings(machine))
    blanked = stale[:, None] & np.array([in_orders(name) for name in measures.names])
    return replace(measures, values=np.where(blanked, np.nan, measures.values))


def _signatures(findings: Sequence[Finding], machine: Machine) -> dict[str, float]:
    """How clear each bearing part's lines are, and its share of the evidence.

    Both level off, so that faint damage lies nearer to severe damage of the same part than to a sound bearing.
    They are named after the part and not its order, and so mean the same on bearings of different sizes.
    """
    clarity = dict.fromkeys((candidate.fault for candidate in bearing_candidates(machine)), 0.0)
    for finding in findings:
        if finding.fault in clarity:
            evidence = finding.family_db + _SIDEBAND_DB * max(finding.sideband_support, 0)
            clarity[finding.fault] = max(clarity[finding.fault], evidence)
    odds = {fault: np.exp((db - _SOUND_FAMILY_DB) / _DOUBT_DB) for fault, db in clarity.items()}
    features = {}
    for fault, db in clarity.items():
        name = fault.replace(" ", "_")
        features[f"{name}_lines_db"] = _clarity(db)
        features[f"{name}_evidence"] = odds[fault] / (1 + sum(odds.values()))
    return features


def _clarity(family_db: float) -> float:
    return 20 * np.log10(max(family_db / _NO_FAMILY_DB, 1))


def _envelope_lines(envelope: Spectrum, shaft_hz: float) -> dict[str, float]:
    """The deepest line near each eighth of an octave. Unlike its prominence, a line's depth is the same in a
    record of any length."""
    depth, prominence = highest_lines(envelope, _FINE_ORDERS * shaft_hz)
    lines = depth * np.sqrt(1 - _CHANCE_PROMINENCE / np.maximum(prominence, _CHANCE_PROMINENCE))
    near = np.lib.stride_tricks.sliding_window_view(lines, 2 * _STEPS)[::_STEPS]
    taper = np.minimum(2 - 2 * np.abs(np.arange(2 * _STEPS) + 0.5 - _STEPS) / _STEPS, 1)
    decibels = 20 * np.log10((near * taper).max(axis=1) + _FAINT)
    orders = _FINE_ORDERS[_STEPS:-1:_STEPS]
    return {f"envelope_order_{order:.3g}_db": db for order, db in zip(orders, decibels, strict=True)}


def _levels(plain: Spectrum, shaft_hz: float, machine: Machine) -> dict[str, float]:
    """The power around the shaft's harmonics, and in the tones and sidebands of pistons, vanes and teeth."""
    total = np.cumsum(np.square(plain.amplitude[0], dtype=np.float64)) / BINS_PER_TONE
    orders = (np.arange(len(total)) + 0.5) * plain.step_hz / shaft_hz

    def between(low: Floats, high: Floats) -> Floats:
        return np.interp(high, orders, total) - np.interp(low, orders, total)

    edges = np.r_[0.25, np.convolve(_LEVEL_ORDERS, [0.5, 0.5], "valid"), _LEVEL_ORDERS[-1] + 0.5]
    power = dict(zip((f"order_{n:g}_db" for n in _LEVEL_ORDERS), between(edges[:-1], edges[1:]), strict=True))
    for tone in tone_candidates(machine):
        name, harmonics, reach = tone.fault.replace(" ", "_"), tone.order * np.arange(1, 4), tone.order / 2
        tones = between(harmonics - 0.5, harmonics + 0.5).sum()
        families = between(harmonics - min(reach, 3.5), harmonics + min(reach, 3.5)).sum()
        power |= {f"{name}_tones_db": tones, f"{name}_sidebands_db": families - tones}
    floor = _FLOOR * float(plain.band_rms[0]) ** 2
    return {name: 10 * np.log10(each + floor) for name, each in power.items()}
