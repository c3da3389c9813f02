"""What people have entered in labels.csv, events.csv and the record, sorted out by unit.

The record keeps a copy of each state of the two files. While one of them cannot be read, its last good copy
stands in, so that a typing mistake undoes no label and no overhaul.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pumpflow.errors import PumpflowError, cause_of
from pumpflow.health.alerts import Entry, Span, in_force
from pumpflow.pipeline.survey import Survey
from pumpflow.readers.events import Event, read_events
from pumpflow.readers.labels import Labels, Line, read_labels
from pumpflow.readers.matching import Names
from pumpflow.settings.reading import ReadOptions
from pumpflow.store.alerts import read_entries
from pumpflow.store.files import entries_in, moment_name, next_moment, write_bytes
from pumpflow.store.listing import EVENTS, LABELS

T = TypeVar("T")


@dataclass(frozen=True)
class Entered:
    labels: Mapping[str, tuple[Line, ...]] = field(default_factory=dict)
    events: Mapping[str, tuple[Event, ...]] = field(default_factory=dict)
    planned: datetime | None = None
    """The time of the next overhaul or sensor change that is yet to come. Until then it has no effect."""
    problems: tuple[str, ...] = ()
    """What is wrong with single lines."""
    errors: tuple[str, ...] = ()
    """Why a whole file cannot be read."""
    spans: Mapping[str, tuple[Span, ...]] = field(default_factory=dict)
    """The labels in the record. They outrank labels.csv, and a later one outranks an earlier one."""


def read_entered(survey: Survey) -> Entered:
    units = _present_names(survey)
    errors: list[str] = []
    labels, problems = (_read(survey, LABELS, read_labels, errors) or Labels()).of(units)
    found, mistakes = _read(survey, EVENTS, read_events, errors) or ([], [])
    spans: dict[str, tuple[Span, ...]] = {}
    for entry in in_force(present_entries(survey, errors)):
        if entry.unit in units:
            own = entry.finding.spans if entry.finding else filter(None, [entry.span])
            spans[entry.unit] = (*spans.get(entry.unit, ()), *own)
            found += _events(entry)

    now, names = datetime.now(UTC), Names(units)
    events: dict[str, list[Event]] = {}
    planned = []
    for event in found:
        if (unit := names.exactly(event.unit)) is None:
            mistakes.append(f"{EVENTS} line {event.number}: there is no unit {event.unit!r}")
        elif event.time > now and event.event != "failure":
            planned.append(event.time)
        else:
            events.setdefault(units[unit], []).append(event)
    unknown = sorted(survey.store.fleet.settings.units.keys() - set(survey.units))
    mistakes += [
        f"pumpflow.toml describes the unit {name!r}, but there is no such folder" for name in unknown
    ]
    by_unit = {unit: tuple(own) for unit, own in events.items()}
    return Entered(labels, by_unit, min(planned, default=None), (*problems, *mistakes), tuple(errors), spans)


def present_entries(survey: Survey, errors: list[str] | None = None) -> list[Entry]:
    """The record's entries, each under the name that its unit has today."""
    entries = read_entries(survey.store, errors)
    names = _present_names(survey) if entries else {}
    return [replace(entry, unit=names.get(entry.unit, entry.unit)) for entry in entries]


def _present_names(survey: Survey) -> dict[str, str]:
    former = {former: name for name, summary in survey.summaries.items() for former in summary.former_names}
    return former | {name: name for name in survey.units}


def _events(entry: Entry) -> list[Event]:
    if entry.event:
        return [Event(0, entry.unit, entry.event.time, entry.event.event, entry.note, entry.event.point)]
    overhauled = entry.finding and entry.finding.overhauled
    return [Event(0, entry.unit, overhauled, "overhaul", entry.note)] if overhauled else []


def _read(survey: Survey, name: str, parse: Callable[[Path, ReadOptions], T], errors: list[str]) -> T | None:
    store, options = survey.store, survey.store.fleet.read_options
    if survey.top:
        file = survey.top.entered.get(name)
        path = store.fleet.recordings / (file.name if file else name)
        try:
            content, parsed = (path.read_bytes(), parse(path, options)) if file else (b"", None)
        except OSError as error:
            errors.append(f"{path}: {cause_of(error)}")
        except PumpflowError as error:
            errors.append(str(error))
        else:
            _keep(store.entered, name, content)
            return parsed
    copies = entries_in(store.entered, name)
    return parse(store.entered / copies[-1], options) if copies else None


def _keep(folder: Path, name: str, content: bytes) -> None:
    copies = entries_in(folder, name)
    if content != ((folder / copies[-1]).read_bytes() if copies else b""):
        write_bytes(folder / f"{moment_name(next_moment(copies))}-{name}", content)
