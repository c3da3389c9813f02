"""The shaft speed that a file states, in a note or in a column's name."""

import re
from collections.abc import Iterable

from pumpflow.readers.tabular.cells import stated_number
from pumpflow.readers.tabular.columns import words
from pumpflow.readers.units import is_unit, tidy_unit

_NAME = (
    r"(?:(?:shaft|motor|pump|rotor|engine|drive|input|machine|running|rotat(?:ion|ional|ing)|actual|mean"
    r"|average|avg|tacho?|x\d+)[ _]?)*(?:speed(?:[ _]?rpm)?|rpm|drehzahl)"
)
_COLUMN = re.compile(_NAME)
_NOTE = re.compile(
    rf"(?:^\W*|[,;] *|\d )(?P<name>{_NAME})\s*(?:[\[(](?P<before>[^\])]{{1,8}})[\])])?[\s:=;,]+"
    r"(?P<value>\d[\d.,]*(?:e\+?\d+| \d{3}(?!\d)(?<!\d{3} \d{3}))?)\s*[\[(]?(?P<after>[\w/%-]*)",
    re.IGNORECASE,
)
_IN_RPM = {None: 1.0, "rpm": 1.0, "hz": 60.0, "rps": 60.0, "rad/s": 9.549296585513721}


def rpm_per(unit: str | None) -> float | None:
    """The rpm in one `unit`; None if it is no unit of rotation. A speed with no unit is in rpm."""
    unit = tidy_unit(unit)
    return _IN_RPM.get(unit and unit.lower())


def is_speed_column(name: str, unit: str | None) -> bool:
    return unit == "rpm" or (bool(_COLUMN.fullmatch(words(name))) and rpm_per(unit) is not None)


def stated_rpm(notes: Iterable[str]) -> float | None:
    """The speed in lines such as "Speed: 1480 rpm" or "X105RPM 1797". None if they disagree."""
    found = set()
    for note in notes:
        if match := _NOTE.search(note[:300]):
            after = match["after"]  # its unit, or the line's next item
            scale = rpm_per(match["before"] or (after if is_unit(after) or rpm_per(after) else None))
            found.add((stated_number(match["value"].rstrip(",."), grouped=scale == 1) or 0) * (scale or 0))
    # Loggers write 0 when no tachometer is connected, so it does not show that the machine stood still.
    found.discard(0)
    return found.pop() if len(found) == 1 else None
