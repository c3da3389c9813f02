"""Whether a new model is fit to serve, by its own score and by what it would do to the fleet's levels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pumpflow.health import thresholds
from pumpflow.health.judge import Level
from pumpflow.readers.tabular.columns import listed
from pumpflow.settings.base import NORMAL


class Shift(NamedTuple):
    """One unit's level under the serving model and under the new one."""

    unit: str
    before: Level
    after: Level
    label: str
    """The label of the unit's latest reading, or else its latest label if that is a fault."""
    named: bool
    """Whether the new model names a fault on it."""


def unfit(readings: Mapping[str, int], score: float | None, chance: float | None) -> str:
    """Why a model that learnt from so many readings of each label must not serve; "" if it may."""
    if (count := sum(readings.values())) < thresholds.FEWEST_READINGS:
        return (
            f"it learnt from only {count} reading{'s' * (count != 1)}, and needs {thresholds.FEWEST_READINGS}"
        )
    if len(readings) == 1:
        return "" if NORMAL in readings else "it knows no healthy reading to tell its fault from"
    if score is None:
        return "too little is labelled to test it"
    if chance is not None and score <= chance:
        return f"its held-out macro-F1 of {score:.2f} is no better than chance, which reaches {chance:.2f}"
    return ""


def disruptive(shifts: Sequence[Shift], replaces_labelled: bool) -> str:
    """Why a new model would change the units' levels more than its labels explain; "" if it would not.

    A fleet's first labelled model is meant to find faults that nothing has seen, so it is held back only if it
    fails to recognise most of the healthy fleet.
    """
    healthy = [shift for shift in shifts if shift.before == Level.OK]
    flipped = [shift for shift in healthy if shift.after >= Level.INSPECT]
    unexplained = [shift for shift in flipped if shift.label in ("", NORMAL)]
    if not replaces_labelled:
        strangers = [shift for shift in unexplained if not shift.named]
        many = len(strangers) > max(thresholds.MOST_RELABELLED * len(healthy), thresholds.SEVERAL)
        return _warns(strangers, healthy) if many else ""
    if len(unexplained) > thresholds.MOST_FLIPPED * len(healthy) or any(s.label == NORMAL for s in flipped):
        return _warns(unexplained, healthy)
    if len(flipped) >= thresholds.SEVERAL and len(flipped) > thresholds.MOST_RELABELLED * len(healthy):
        return _warns(flipped, healthy)
    cleared = [
        s.unit for s in shifts if s.before == Level.ALARM and s.after < Level.WATCH and s.label != NORMAL
    ]
    return f"it would clear the alarm on {listed(cleared)}, which no label calls healthy" if cleared else ""


def _warns(flipped: Sequence[Shift], healthy: Sequence[Shift]) -> str:
    units = listed([shift.unit for shift in flipped])
    return f"it would warn of {len(flipped)} of the {len(healthy)} units that are ok ({units})"
