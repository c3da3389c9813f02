"""What a file's notes state: its sample rate, start, speed, unit and channel.

A note is a line of a preamble, or a scalar or a property with its name, such as "Sample rate: 25.6 kHz".
"""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from pumpflow.readers.tabular.cells import stated_number
from pumpflow.readers.tabular.columns import words
from pumpflow.readers.time import moments, times
from pumpflow.readers.time.clock import stated_rates
from pumpflow.readers.units import in_seconds, is_unit, tidy_unit
from pumpflow.settings.reading import ReadOptions

_UNIT = re.compile(r"\W*(?:(?:vertical|y|engineering)[ _-]?)?units?[\s:=]+(\S+)", re.IGNORECASE)
_CHANNEL = re.compile(r"\W*(?:source|(?:channel|signal)(?:[ _]?name)?)[\s:=]+([a-z]\w*)", re.IGNORECASE)
_WHEN = re.compile(
    r"\W*(?:(?:start|trigger|measurement|acquisition|recording|test)[ _]?)?"
    r"(?:date(?:[ _/&]*time)?|time(?:stamp)?|start(?:ed)?|recorded|acquired|measured|datum)(?: at| on)?[\s:=]+(.+)",
    re.IGNORECASE,
)
_SPEED = (
    r"(?:(?:shaft|motor|pump|rotor|engine|drive|input|machine|running|rotat(?:ion|ional|ing)|actual|mean"
    r"|average|avg|tacho?|x\d+)[ _]?)*(?:speed(?:[ _]?rpm)?|rpm|drehzahl)"
)
_SPEED_COLUMN = re.compile(_SPEED)
_SPEED_NOTE = re.compile(
    rf"(?:^\W*|[,;] *|\d ){_SPEED}\s*(?:[\[(](?P<before>[^\])]{{1,8}})[\])])?[\s:=;,]+"
    r"(?P<value>\d[\d.,]*(?:e\+?\d+| \d{3}(?!\d)(?<!\d{3} \d{3}))?)\s*[\[(]?(?P<after>[\w/%-]*)",
    re.IGNORECASE,
)
_IN_RPM = {None: 1.0, "rpm": 1.0, "hz": 60.0, "rps": 60.0, "rad/s": 9.549296585513721}


def stated_rate(notes: Iterable[str], options: ReadOptions, findings: list[str]) -> float | None:
    """The sample rate. Where the notes leave it in doubt, the setting decides or a finding asks for it."""
    rates, setting = stated_rates(notes), options.sample_rate_hz
    # A bare "rate" or "interval" may be that of the shaft or of the captures.
    sure = [rate for rate, is_explicit in rates.items() if is_explicit]
    candidates = sure or list(rates)
    agree = bool(candidates) and max(candidates) < 1.01 * min(candidates)
    if setting and rates and (setting in rates or not (sure and agree)):
        return setting
    if candidates and not agree:
        shown = " and ".join(f"{rate:g}" for rate in candidates)
        findings.append(f"it states several sample rates ({shown} Hz): set sample_rate_hz to the right one")
    return candidates[0] if agree else None


def stated_start(notes: Iterable[str], options: ReadOptions) -> np.datetime64 | None:
    """The time in lines such as "Start time: 2024-03-31 14:30", or in a line each for date and time."""
    found = [match[1].strip() for note in notes if (match := _WHEN.fullmatch(note[:200]))]
    clocks = [text for text in found if times.seconds_of_day(text) is not None]
    for date in (text for text in found if text not in clocks and times.is_time(text)):
        moment = moments.of_texts([f"{date} {clocks[0]}" if clocks and ":" not in date else date], options)[0]
        return None if np.isnat(moment) else moment
    return None


def stated_unit(notes: Iterable[str]) -> str | None:
    """What the channels are measured in. "Unit: P-7" names a machine, so only a known unit counts."""
    stated = (match[1] for note in notes if (match := _UNIT.fullmatch(note)))
    return next((unit for unit in stated if is_unit(unit) and not in_seconds(unit)), None)


def stated_channel(notes: Iterable[str]) -> str:
    """The name of a file's only channel; empty if the notes give none."""
    return next((match[1] for note in notes if (match := _CHANNEL.fullmatch(note))), "")


def rpm_per(unit: str | None) -> float | None:
    """The rpm in one `unit`; None if it is no unit of rotation. A speed with no unit is in rpm."""
    unit = tidy_unit(unit)
    return _IN_RPM.get(unit and unit.lower())


@lru_cache(maxsize=8192)
def is_speed_column(name: str, unit: str | None) -> bool:
    return unit == "rpm" or (bool(_SPEED_COLUMN.fullmatch(words(name))) and rpm_per(unit) is not None)


def stated_rpm(notes: Iterable[str]) -> float | None:
    """The speed in lines such as "Speed: 1480 rpm" or "X105RPM 1797". None if they disagree."""
    found = set()
    for note in notes:
        if match := _SPEED_NOTE.search(note[:300]):
            after = match["after"]  # its unit, or the line's next item
            scale = rpm_per(match["before"] or (after if is_unit(after) or rpm_per(after) else None))
            found.add((stated_number(match["value"].rstrip(",."), grouped=scale == 1) or 0) * (scale or 0))
    # Loggers write 0 when no tachometer is connected, so it does not show that the machine stood still.
    found.discard(0)
    return found.pop() if len(found) == 1 else None
