"""events.csv: the overhauls, sensor changes and failures that people recorded."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pumpflow.errors import RecordingError
from pumpflow.readers.handwritten import Form, Row, read_rows
from pumpflow.readers.tabular.columns import words
from pumpflow.readers.time import times
from pumpflow.settings.reading import ReadOptions

EventKind = Literal["overhaul", "sensor change", "failure"]

_FORM = Form(
    required=("unit", "time", "event"),
    optional=("point",),
    dated=("time", "date"),
    spellings={
        **dict.fromkeys(("date", "when", "timestamp", "time stamp", "datetime", "date time"), "time"),
        **dict.fromkeys(("events", "event type", "type", "what"), "event"),
        **dict.fromkeys(("measurement point", "measuring point"), "point"),
    },
)
_CHANGED = r"(?:changed?|replaced?|replacement|swap(?:ped)?|moved?|remount(?:ed)?|new)"
_SENSOR = r"(?:sensor|accelerometer|transducer)s?"
_SPELLINGS: dict[EventKind, re.Pattern[str]] = {
    "overhaul": re.compile(r"(?:major |full )?(?:over ?haul(?:ed|s)?|rebuil[dt]|refurbish(?:ed|ment))"),
    "sensor change": re.compile(rf"{_SENSOR} ?{_CHANGED}|{_CHANGED} (?:of )?{_SENSOR}"),
    "failure": re.compile(r"fail(?:ed|ures?)?|br(?:eak|oke|oken) ?down"),
}


@dataclass(frozen=True)
class Event:
    """One line of events.csv."""

    number: int
    unit: str
    time: datetime
    """In UTC. A date alone is the start of that day in the fleet's zone."""
    event: EventKind
    note: str = ""
    point: str = ""
    """Empty for an event that concerns the whole unit."""
    whole_day: bool = False
    """The line gives a date and no time of day."""


def read_events(path: Path, options: ReadOptions) -> tuple[list[Event], list[str]]:
    """The events in the file's order, and what is wrong with the lines that were left out.

    A file whose header cannot be used raises PumpflowError.
    """
    rows, options = read_rows(path, _FORM, options)
    events, problems = [], []
    for row in rows:
        try:
            events.append(_event(row, options))
        except RecordingError as error:
            problems.append(f"{path.name} line {row.number}: {error}")
    return events, problems


def _event(row: Row, options: ReadOptions) -> Event:
    if row.problem:
        raise RecordingError(row.problem)
    if not (unit := row.cells.get("unit")):
        raise RecordingError("it names no unit")
    text = row.cells.get("event", "")
    kind = next((kind for kind, spelling in _SPELLINGS.items() if spelling.fullmatch(words(text))), None)
    if kind is None:
        raise RecordingError(f"{text!r} is not an event; write overhaul, sensor change or failure")
    when = row.get("time")
    if not when or times.seconds_of_day(when) is not None:  # the date may have a column of its own
        when = f"{row.get('date')} {when}".strip()
    time = times.parse_time(when, options)
    point = row.get("point").rstrip(". ")
    return Event(row.number, unit, time, kind, row.get("note"), point, times.is_whole_day(when))
