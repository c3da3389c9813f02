"""How the pages put a unit's figures into words."""

import math
from datetime import datetime

from pumpflow.health.standing import Margin, Standing
from pumpflow.health.symptoms import Symptom
from pumpflow.report.charts import number
from pumpflow.settings.base import BAD_DATA, NORMAL, STOPPED, UNKNOWN

LEVEL_KEYS = {
    "alarm": ("▲", "a known fault, or severe damage"),
    "inspect": ("◆", "a lasting departure"),
    "watch": ("■", "an odd reading or two"),
    "no data": ("○", "silent, stopped or bad data"),
    "learning": ("…", "no baseline or model yet"),
    "ok": ("✓", "healthy"),
}
"""Each level's sign and meaning, the worst first."""


def is_known(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def figure(value: float | None, form: str = ".2f") -> str:
    return format(value, form) if is_known(value) else "–"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}." if text else ""


def trouble(unit: Standing) -> str:
    """What is wrong, in a word or two. It never says `normal` of a unit that is not ok."""
    if not unit.is_warned:
        return {"watch": "odd readings", "no data": "no data", "learning": "nothing so far"}.get(
            unit.level, "healthy"
        )
    if unit.verdict not in (None, NORMAL, UNKNOWN, BAD_DATA, STOPPED):
        return str(unit.verdict)
    return next((symptom.fault for symptom in unit.symptoms if symptom.fault), "unnamed departure")


def seen(unit: Standing) -> Symptom | None:
    """The symptom to list. At the leading point, a measured one says more to a mechanic than the model's."""
    there = [symptom for symptom in unit.symptoms if symptom.point == unit.symptoms[0].point]
    return min(there, key=lambda symptom: symptom.witness == "model", default=None)


def where(unit: Standing) -> str:
    return ", ".join(filter(None, (symptom.point, symptom.channel))) if (symptom := seen(unit)) else ""


def began(unit: Standing) -> datetime | None:
    """When its trouble began. A file's date is never given as that."""
    if unit.level == "no data":
        return unit.last_seen if unit.silent and len(unit.points) == 1 else None
    return unit.since if unit.is_warned or unit.level == "watch" else None


def span(middle: float | None, low: float | None, high: float | None, measure: str | None = "days") -> str:
    """An estimate with its 90 % interval."""
    if middle is None or low is None or high is None:
        return ""
    ends = f"{_amount(low)}\xa0to\xa0{_amount(high)}" if math.isfinite(high) else f"at least {_amount(low)}"
    measure = (measure or "counts").lower()
    return f"{_amount(middle)} {measure}{'s' * measure.endswith(('cycle', 'hour'))} ({ends})"


def margin(found: Margin) -> str:
    if found.margin <= 0:
        return f"{number(-found.margin)} beyond its limit of {found.limit:g}"
    left = span(found.days, found.days_low, found.days_high)
    return f"margin {number(found.margin)} to its limit of {found.limit:g}" + (
        left and f", used up in {left}"
    )


def measure_name(channel: str, measure: str) -> str:
    return (
        channel
        if channel == measure
        else f"{channel}, {measure.replace('_mm_s', ' in mm/s').replace('_', ' ')}"
    )


def pace(per_day: float | None) -> str:
    """How fast the health index moves, as `health.growth` gives it."""
    if not per_day:
        return "too early to tell" if per_day is None else "no clear trend"
    size, period = (per_day, "a\xa0day") if abs(per_day) < 24 else (per_day / 24, "an\xa0hour")
    return f"index {'up' if per_day > 0 else 'down'} {number(abs(size), 2)}\xa0{period}"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 3 else f"{value:.1f}"
