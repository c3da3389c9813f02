"""What to do about a unit, by its fault and its level."""

from collections.abc import Iterable, Mapping

from pumpflow.readers.matching import fold

_BEARING = "Check the bearing's lubrication and temperature, and plan to replace it."
ACTIONS = {
    "outer race": _BEARING,
    "inner race": _BEARING,
    "rolling element": _BEARING,
    "cage": "Replace the bearing soon, since a damaged cage can fail without further warning.",
    "unbalance": "Look for deposits, erosion or a lost part on the rotor, and balance it.",
    "misalignment": "Check the coupling, soft foot and pipe strain, and align the shafts.",
    "looseness": "Check the hold-down bolts, the foundation and the bearing fits.",
    "piston": "Measure the case drain flow, and inspect the slippers and the valve plate.",
    "vane pass": "Check the operating point and the suction, and inspect the impeller.",
    "gear mesh": "Sample the oil for debris, and inspect the teeth.",
    "sensor": "Check the sensor against a reference. If it reads true, inspect the machine.",
    "alarm": "Send a mechanic now, and consider taking the unit out of service.",
    "inspect": "Inspect the unit at the next opportunity, and record what is found.",
    "watch": "Take another reading soon.",
    "no data": "Check the sensor and the logger, and whether the machine runs.",
    "learning": "Nothing yet. Keep recording until the unit has a baseline.",
    "ok": "Nothing.",
}


def action(level: str, faults: Iterable[str | None], own: Mapping[str, str]) -> str:
    """For the first fault that has one. `own` holds the user's by label, fault or level, which replace ours."""
    actions = ACTIONS | {fold(name): text for name, text in own.items()}
    fault = next((fault for fault in faults if fault in actions), None)
    if level not in ("alarm", "inspect") or not fault:
        return actions[level]
    is_ours = actions[fault] is ACTIONS.get(fault)
    return (
        f"{actions[level]} {actions[fault]}"
        if level == "alarm" and is_ours and fault != "sensor"
        else actions[fault]
    )
