"""The limit witness: the zones of ISO 10816 on vibration velocity, and the user's own limits on any measure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.health import thresholds
from pumpflow.health.symptoms import Severity, Symptom, Testimony
from pumpflow.settings.machine import Limit, SeverityClass

VELOCITY = "velocity_mm_s"


@dataclass(frozen=True)
class _Column:
    """A column that has a limit. A bound that the limit leaves open is infinite."""

    measure: str
    channel: str
    alarm_low: float
    low: float
    high: float
    alarm_high: float
    zones: SeverityClass | None
    """The class whose zones the bounds are, or None for a limit of the user's."""


def testify(
    values: Floats,
    measures: Sequence[str],
    channels: Sequence[str],
    limits: Mapping[str, Limit],
    severity_class: SeverityClass,
) -> Testimony:
    """Judge values of the shape (readings, columns), where each column is one measure of one channel.

    A reading is healthy only if it has a value for every limited column, since the missing one may be the high one.
    The zones are no such demand on a channel that has never had a velocity.
    """
    by_key = {_key(name): limit for name, limit in limits.items()}
    severity = np.full(len(values), Severity.ABSTAINS, np.int8)
    strength = np.full(len(values), np.nan)
    incomplete = np.zeros(len(values), bool)
    found: dict[int, list[Symptom]] = {}
    for series, measure, channel in zip(np.asarray(values).T, measures, channels, strict=True):
        if not (column := _column(measure, channel, by_key, severity_class)):
            continue
        if measure == VELOCITY and np.isnan(series).all():
            continue
        known = np.isfinite(series)
        series = np.where(known, series, np.nan)
        incomplete |= ~known & (np.logical_or.accumulate(known) if measure == VELOCITY else True)
        levels = np.select(
            [
                (series < column.alarm_low) | (series > column.alarm_high),
                (series < column.low) | (series > column.high),
                known,
            ],
            [Severity.ALARM, Severity.INSPECT, Severity.HEALTHY],
            Severity.ABSTAINS,
        ).astype(np.int8)
        strengths = _strength(series, column)
        severity, strength = np.maximum(severity, levels), np.fmax(strength, strengths)
        for position in np.flatnonzero(levels > Severity.HEALTHY).tolist():
            level = Severity(levels[position])
            text = _text(float(series[position]), level, column)
            which = f"{measure} {'high' if series[position] > column.high else 'low'}"
            symptom = Symptom("limit", None, channel, text, level, float(strengths[position]), limit=which)
            found.setdefault(position, []).append(symptom)
    unsure = incomplete & (severity == Severity.HEALTHY)
    severity[unsure], strength[unsure] = Severity.ABSTAINS, np.nan
    symptoms = {p: tuple(sorted(found[p], key=lambda s: (-s.severity, -s.strength))) for p in sorted(found)}
    return Testimony(severity, strength, symptoms)


def unmatched(limits: Mapping[str, Limit], measures: Sequence[str], channels: Sequence[str]) -> list[str]:
    """The keys of `limits` that match none of these columns, and are probably misspelt."""
    known = {key for pair in zip(measures, channels, strict=True) for key in _keys(*pair)}
    return [name for name in limits if _key(name) not in known]


def bounds(
    measure: str, channel: str, limits: Mapping[str, Limit], severity_class: SeverityClass
) -> list[tuple[float, int]]:
    """A column's limits, each with 1 if values must stay below it and -1 if above. The upper ones come first."""
    column = _column(measure, channel, {_key(name): limit for name, limit in limits.items()}, severity_class)
    sides = (
        [(column.high, 1), (column.alarm_high, 1), (column.low, -1), (column.alarm_low, -1)] if column else []
    )
    return [(limit, side) for limit, side in dict(sides).items() if np.isfinite(limit)]


def zone(velocity_mm_s: float, severity_class: SeverityClass) -> str:
    """The zone of ISO 10816-1, from A for a new machine to D for one that is being damaged."""
    return "ABCD"[sum(velocity_mm_s > border for border in thresholds.ZONE_BORDERS_MM_S[severity_class])]


def zone_limit(severity_class: SeverityClass) -> tuple[float, float]:
    """The velocities above which a machine is to be inspected, and is in alarm."""
    return thresholds.ZONE_BORDERS_MM_S[severity_class][1:]


def _key(name: str) -> str:
    return re.sub(r"[\s_\-./()\[\]]", "", name.casefold())


def _keys(measure: str, channel: str) -> list[str]:
    """The keys that match a column, the most specific first."""
    names = [measure, "velocity"] if measure == VELOCITY else [measure]
    return [_key(channel + name) for name in names] + [_key(name) for name in names]


def _column(
    measure: str, channel: str, by_key: Mapping[str, Limit], severity_class: SeverityClass
) -> _Column | None:
    limit = next((by_key[key] for key in _keys(measure, channel) if key in by_key), None) if by_key else None
    if limit is None:
        zones = _Column(measure, channel, -np.inf, -np.inf, *zone_limit(severity_class), severity_class)
        return zones if measure == VELOCITY else None
    alarm_low = -np.inf if limit.alarm_low is None else limit.alarm_low
    alarm_high = np.inf if limit.alarm_high is None else limit.alarm_high
    low = alarm_low if limit.low is None else limit.low
    high = alarm_high if limit.high is None else limit.high
    return _Column(measure, channel, alarm_low, low, high, alarm_high, None)


def _strength(series: Floats, column: _Column) -> Floats:
    """1 at the limit. Between two bounds it is 0 in the middle; with one, the bound's own size is the scale."""
    low, high = column.low, column.high
    if np.isfinite(high - low) and high > low:
        return np.abs(series - (low + high) / 2) / ((high - low) / 2)
    bound = high if np.isfinite(high) else low
    return np.maximum(1 + np.maximum(series - high, low - series) / (abs(bound) or 1.0), 0)


def _text(value: float, severity: Severity, column: _Column) -> str:
    alarm = severity == Severity.ALARM
    above = value > column.high
    bound = (
        (column.alarm_high if alarm else column.high)
        if above
        else (column.alarm_low if alarm else column.low)
    )
    digits = next(
        (n for n in range(3, 17) if abs(float(f"{value:.{n}g}") - value) < abs(value - bound) / 2), 17
    )
    shown = np.format_float_positional(
        value, max(digits, len(f"{abs(value):.0f}")), fractional=False, trim="-"
    )
    if column.zones:
        letter = zone(value, column.zones)
        return f"{shown} mm/s, zone {letter} of ISO 10816 class {column.zones} (above {bound:g} mm/s)"
    name, unit = ("velocity", " mm/s") if column.measure == VELOCITY else (column.measure, "")
    side, kind = "above" if above else "below", "alarm limit" if alarm else "limit"
    return f"{name} is {shown}{unit}, {side} its {kind} of {bound:.12g}{unit}"
