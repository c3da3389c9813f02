"""labels.csv: which unit, recording or stretch of time has which label."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Texts
from pumpflow.errors import PumpflowError, RecordingError
from pumpflow.readers.handwritten import Form, Row, read_rows
from pumpflow.readers.matching import Names
from pumpflow.readers.tabular.cells import tidy_label
from pumpflow.readers.time import times
from pumpflow.settings.base import BAD_DATA, NORMAL, UNKNOWN
from pumpflow.settings.reading import ReadOptions

_FORM = Form(
    required=("unit", "label"),
    optional=("recording", "from", "until"),
    dated=("from", "until"),
    spellings={
        **dict.fromkeys(("file", "filename", "file name", "recordings"), "recording"),
        **dict.fromkeys(("since", "start", "start date", "start time", "from date", "date from"), "from"),
        **dict.fromkeys(("to", "end", "end date", "end time", "to date", "date to"), "until"),
    },
)
# An unknown time is the least integer, so that it lies in no interval.
_EARLIEST, _LATEST = np.iinfo(np.int64).min + 1, np.iinfo(np.int64).max


@dataclass(frozen=True)
class Line:
    """One line of labels.csv. Times are UTC, and both ends are included."""

    number: int
    unit: str
    label: str
    recording: str = ""
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class Labels:
    lines: tuple[Line, ...] = ()

    def of(self, units: Collection[str]) -> tuple[dict[str, tuple[Line, ...]], list[str]]:
        """The lines of each unit that has any, and a problem for each line whose unit does not exist.

        `units` may be a mapping from each former or present name to the present one.
        """
        names, by_unit, problems = Names(units), defaultdict(list), []
        for line in self.lines:
            if (unit := names.exactly(line.unit)) is None:
                problems.append(f"labels.csv line {line.number} {_unmatched(line)}")
            else:
                by_unit[units[unit] if isinstance(units, Mapping) else unit].append(line)
        return {unit: tuple(lines) for unit, lines in by_unit.items()}, problems


@dataclass(frozen=True)
class Labelled:
    """What the labels say of one unit's readings."""

    label: Texts
    """Empty where a reading has no label, or has two that contradict each other."""
    vouched: NDArray[np.bool_]
    """Where the label is `normal` and comes with an end, so that someone has vouched for the reading."""
    problems: list[str]


def label_readings(
    lines: Sequence[Line],
    files: Texts,
    times: NDArray[np.datetime64],
    own: Texts,
    overhauls: Sequence[datetime] = (),
) -> Labelled:
    """Label one unit's readings, given each one's file, UTC time and label from the file itself.

    A line is open-ended unless it has `until` or names one recording. An open-ended `normal` yields to
    every other label, and an open-ended fault ends where a later line of another label begins. If it has
    a start, it also ends at the next overhaul.
    """
    label = np.array(own, dtype=object)
    vouched = label == NORMAL
    if not lines:
        return Labelled(label, vouched, [])
    readings = _Readings(lines, files, times)
    source = np.zeros(len(label), np.int64)
    contradicted = np.zeros(len(label), bool)
    problems, fallbacks = {}, []
    for line in lines:
        rows = readings.covered(line, overhauls)
        if not len(rows):
            problems[line.number] = readings.why_none(line)
        if line.label == NORMAL and readings.is_open(line):
            fallbacks.append(rows)
            continue
        held = label[rows]
        free = held == ""
        if len(clash := rows[~free & (held != line.label)]):
            contradicted[clash] = True
            first = clash[0]
            other = f"line {source[first]}" if source[first] else f"the label column of {files[first]}"
            problems[line.number] = f"contradicts {other} ({label[first]!r} against {line.label!r})"
        label[rows[free]], source[rows[free]] = line.label, line.number
    vouched = (label == NORMAL) & ~contradicted
    for rows in fallbacks:
        label[rows[label[rows] == ""]] = NORMAL
    label[contradicted] = ""
    return Labelled(label, vouched, [f"labels.csv line {n} {problems[n]}" for n in sorted(problems)])


class _Readings:
    """Finds the readings that each of a unit's lines covers."""

    def __init__(self, lines: Sequence[Line], files: Texts, times: NDArray[np.datetime64]) -> None:
        self.moments = times.astype("datetime64[us]").view(np.int64)
        self.order = np.argsort(self.moments, kind="stable")
        self.dated = sorted((line for line in lines if line.since), key=lambda line: _bounds(line)[0])
        places = defaultdict(list)
        patterns = {line.recording for line in lines} - {""}
        for place, name in enumerate(files[self.order].tolist() if patterns else ()):
            places[name].append(place)
        self.names = Names(places)
        self.rows = {"": self.order}
        """The readings that each line's `recording` matches, in time order."""
        for pattern in patterns:
            matched = sorted(place for name in self.names.matching(pattern) for place in places[name])
            self.rows[pattern] = self.order[matched]
        self.times = {pattern: self.moments[rows] for pattern, rows in self.rows.items()}

    def is_open(self, line: Line) -> bool:
        return line.until is None and not (line.recording and self.names.one(line.recording))

    def covered(self, line: Line, overhauls: Sequence[datetime]) -> NDArray[np.intp]:
        since, until = _bounds(line)
        partial, timed = [], bool(line.since or line.until)
        for later in self.dated if line.label != NORMAL and self.is_open(line) else ():
            if later.label == line.label or (line.since and later.since and later.since <= line.since):
                continue
            if later.recording in ("", line.recording):
                until, timed = _bounds(later)[0] - 1, True
                break
            partial.append(later)
        if line.since and line.label != NORMAL and self.is_open(line):
            until = min([until, *(_microseconds(time) - 1 for time in overhauls if time > line.since)])
        rows, moments = self.rows[line.recording], self.times[line.recording]
        if timed:
            rows = rows[moments.searchsorted(since) : moments.searchsorted(until, "right")]
        for later in partial:  # a line about some recordings ends the fault in those only
            taken = np.isin(rows, self.rows[later.recording]) & (self.moments[rows] >= _bounds(later)[0])
            rows = rows[~taken]
        return rows

    def why_none(self, line: Line) -> str:
        if len(self.rows[line.recording]):
            return f"{_unmatched(line)} in that interval"
        return _unmatched(line) + (f" named {line.recording!r}" if line.recording else "")


def _unmatched(line: Line) -> str:
    return f"matches no recording: the unit {line.unit!r} has none"


def _bounds(line: Line) -> tuple[int, int]:
    """A line's first and last microsecond."""
    return _microseconds(line.since) if line.since else _EARLIEST, _microseconds(
        line.until
    ) if line.until else _LATEST


def _microseconds(moment: datetime) -> int:
    return int(np.datetime64(moment.replace(tzinfo=None), "us").astype(np.int64))


def read_labels(path: Path, options: ReadOptions) -> Labels:
    """Read labels.csv. Lines with no label are left out."""
    rows, options = read_rows(path, _FORM, options)
    lines = []
    for row in rows:
        try:
            lines.append(_line(row, options))
        except RecordingError as error:
            raise PumpflowError(f"{path}, line {row.number}: {error}") from None
    return Labels(tuple(filter(None, lines)))


def _line(row: Row, options: ReadOptions) -> Line | None:
    if row.problem:
        raise RecordingError(row.problem)
    label = tidy_label(row.cells.get("label", ""))
    if not label:
        return None
    if label in (UNKNOWN, BAD_DATA):
        raise RecordingError(f"{label!r} is a verdict and cannot be a label; leave the label empty")
    if not (unit := row.cells.get("unit")):
        raise RecordingError("it names no unit")
    since, until = row.get("from"), row.get("until")
    start = times.parse_time(since, options) if since else None
    end = times.parse_until(until, options) if until else None
    if start and end and end < start:
        raise RecordingError(f"until ({until}) is before from ({since})")
    return Line(row.number, unit, label, row.get("recording"), start, end)
