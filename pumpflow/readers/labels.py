"""labels.csv: which unit, recording or stretch of time has which label."""

import csv
import io
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from fnmatch import translate
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import PumpflowError, RecordingError
from pumpflow.readers import limits
from pumpflow.readers.formats.text import decode
from pumpflow.readers.tabular.cells import MISSING, tidy_label
from pumpflow.readers.tabular.columns import words
from pumpflow.readers.time import times
from pumpflow.settings.base import BAD_DATA, UNKNOWN
from pumpflow.settings.reading import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = {
    **{name: name for name in ("unit", "label", "recording", "from", "until")},
    **dict.fromkeys(("file", "filename", "file name", "recordings"), "recording"),
    **dict.fromkeys(("since", "start"), "from"),
    **dict.fromkeys(("to", "end"), "until"),
}
_EARLIEST, _LATEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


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

    def assign(self, readings: "pd.DataFrame") -> tuple[NDArray[np.object_], list[str]]:
        """Each reading's label, "" if it has none or is contradicted, and what is wrong with the lines.

        `readings` has the columns unit, file, time (UTC) and label (from the file itself).
        """
        own = readings["label"].to_numpy(dtype=object, copy=True)
        if not self.lines:
            return own, []
        moments = readings["time"].to_numpy("datetime64[us]").view(np.int64)
        files = readings["file"].to_numpy(dtype=object)
        rows_of = readings.groupby("unit", sort=False, observed=True).indices
        units = _Names(rows_of)
        by_unit = defaultdict(list)
        problems = {}
        for line in self.lines:
            if unit := units.exactly(line.unit):
                by_unit[unit].append(line)
            else:
                problems[line.number] = f"matches no recording: the unit {line.unit!r} has none"
        labels = own.copy()
        for name, lines in by_unit.items():
            rows = rows_of[name][np.argsort(moments[rows_of[name]], kind="stable")]
            labels[rows] = _label_unit(lines, files[rows], moments[rows], own[rows], problems)
        return labels, [f"labels.csv line {number} {problems[number]}" for number in sorted(problems)]


class _Names:
    """Names that are found as they are written or, failing that, whatever their case and spacing."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names

    def exactly(self, name: str) -> str | None:
        if name in self.names:
            return name
        similar = self._folded.get(_fold(name), [])
        return similar[0] if len(similar) == 1 else None

    def matching(self, pattern: str) -> Collection[str]:
        """Recordings by path, by folder, by name with or without its ending, or by glob."""
        if name := self.exactly(pattern):
            return [name]
        key = _fold(pattern)
        prefix = re.split(r"[*?\[]", key)[0]
        # Only the names that start as the pattern does are looked at.
        start = bisect_left(self._keys, (prefix,))
        near = self._keys[start : bisect_left(self._keys, (prefix + "\U0010ffff",), start)]
        if prefix != key:
            fits = re.compile(translate(key)).match
            return {name for known, name in near if fits(known)}
        return {
            name
            for known, name in near
            if key in (known, known.rpartition(".")[0]) or known.startswith(key + "/")
        }

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded = defaultdict(list)
        for name in self.names:
            folded[_fold(name)].append(name)
        return folded

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        """Each name under its folded path and under its last part, sorted."""
        pairs = ((path, name) for path, names in self._folded.items() for name in names)
        return sorted((key, name) for path, name in pairs for key in {path, path.rpartition("/")[2]})


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _label_unit(
    lines: list[Line],
    files: NDArray[np.object_],
    moments: NDArray[np.int64],
    own: NDArray[np.object_],
    problems: dict[int, str],
) -> NDArray[np.object_]:
    """The labels of one unit's rows, which are in time order."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    by_pattern = defaultdict(list)
    for line in lines:
        by_pattern[line.recording].append(line)
    if any(by_pattern):
        for row, name in enumerate(files.tolist()):
            rows_of[name].append(row)
    recordings = _Names(rows_of)

    labels, source = own.copy(), np.zeros(len(own), np.int64)
    contradicted = np.zeros(len(own), bool)
    for pattern, same in by_pattern.items():
        if pattern:
            rows = np.array(
                sorted(row for name in recordings.matching(pattern) for row in rows_of[name]), np.intp
            )
        else:
            rows = np.arange(len(own))
        for line, part in _stretches(same, moments[rows], problems):
            claimed = rows[part]
            held = labels[claimed]
            free = held == ""
            clash = claimed[~free & (held != line.label)]
            if len(clash):
                contradicted[clash] = True
                other = int(source[clash[0]])
                first, second = sorted((other, line.number))
                what = f"line {first}" if other else f"the label column of {files[clash[0]]}"
                problems[second] = f"contradicts {what} ({labels[clash[0]]!r} against {line.label!r})"
            labels[claimed[free]], source[claimed[free]] = line.label, line.number
    labels[contradicted] = ""
    return labels


def _stretches(
    lines: list[Line], moments: NDArray[np.int64], problems: dict[int, str]
) -> Iterator[tuple[Line, slice]]:
    """The rows that each line covers, less those that a line with the same label has covered already."""
    spans = []
    for line in lines:
        start, stop = 0, len(moments)
        if line.since or line.until:
            # An unknown time is the least integer, and lies in no interval.
            start = int(moments.searchsorted(_microseconds(line.since, _EARLIEST + 1)))
            stop = int(moments.searchsorted(_microseconds(line.until, _LATEST), "right"))
        if start < stop:
            spans.append((start, line.number, stop, line))
        else:
            why = "in that interval" if len(moments) else f"named {line.recording!r}"
            problems[line.number] = f"matches no recording: the unit {line.unit!r} has none {why}"
    reached: dict[str, int] = {}
    for start, _, stop, line in sorted(spans):
        start = max(start, reached.get(line.label, 0))
        if start < stop:
            reached[line.label] = stop
            yield line, slice(start, stop)


def _microseconds(moment: datetime | None, default: int) -> int:
    return (
        default if moment is None else int(np.datetime64(moment.replace(tzinfo=None), "us").astype(np.int64))
    )


def read_labels(path: Path, options: ReadOptions) -> Labels:
    """Read labels.csv. Lines with no label are left out."""
    with path.open("rb") as file:
        data = file.read(limits.LABELS_BYTES + 1)
    if len(data) > limits.LABELS_BYTES:
        raise PumpflowError(f"{path}: it is larger than the limit of {limits.LABELS_BYTES:,} bytes")
    text = decode(data, options).unicode_markup or ""
    if not text.strip():
        return Labels()
    try:
        rows = list(_rows(text))
        order = options.date_order or times.order_shown_by(
            {row.get(end, "") for _, row in rows for end in ("from", "until")}
        )
        options = options.model_copy(update={"date_order": order})
        return Labels(tuple(line for number, row in rows if (line := _line(number, row, options))))
    except _LineError as error:
        raise PumpflowError(f"{path}, line {error.args[0]}: {error.args[1]}") from None


class _LineError(Exception):
    """A line's number, and what is wrong with it."""


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = io.StringIO(text, newline=None).readlines()
    at, delimiter, header = _header(lines)
    reader = csv.reader(lines[at:], delimiter=delimiter, skipinitialspace=True, strict=True)
    number = at + 1
    try:
        for row in reader:
            row = [cell.strip() for cell in row]
            if any(row[len(header) :]):
                raise _LineError(
                    number,
                    f"it has more cells than the header; put quotes around text that holds {delimiter!r}",
                )
            if any(row) and not row[0].startswith("# ") and _columns(row) != header:
                yield number, dict(zip(header, row, strict=False))
            number = at + reader.line_num + 1
    except csv.Error as error:
        raise _LineError(number, f"its quotes do not pair up ({error})") from None


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its columns."""
    for number, line in enumerate(lines[: limits.PREAMBLE_LINES], 1):
        for delimiter in ",;\t| ":
            header = _columns(
                next(csv.reader([line[:4096].rstrip()], delimiter=delimiter, skipinitialspace=True), [])
            )
            if (
                "unit" not in header
                or "label" not in header
                or (delimiter == " " and not set(header) <= set(_COLUMNS))
            ):
                continue
            for name in header:
                if header.count(name) > 1 and name in _COLUMNS:
                    raise _LineError(number, f"there are two columns for {name!r}")
                # Ignoring a misspelled column would spread its labels over whole units.
                near = get_close_matches(name, {"recording", "from", "until"} - set(header), 1, 0.75)
                if near and name not in _COLUMNS:
                    raise _LineError(number, f"unknown column {name!r}; did you mean {near[0]!r}?")
            return number, delimiter, header
    raise _LineError(
        1, "it needs a header with the columns unit and label; recording, from and until are optional"
    )


def _columns(row: list[str]) -> list[str]:
    names = [words(cell.lstrip("# ")) for cell in row]
    return [_COLUMNS.get(name, name) for name in names]


def _line(number: int, row: dict[str, str], options: ReadOptions) -> Line | None:
    label = tidy_label(row.get("label", ""))
    if not label:
        return None
    if label in (UNKNOWN, BAD_DATA):
        raise _LineError(number, f"{label!r} is a verdict and cannot be a label; leave the label empty")
    if not row.get("unit"):
        raise _LineError(number, "it names no unit")
    recording, since, until = (
        "" if row.get(name, "").lower() in MISSING else row[name] for name in ("recording", "from", "until")
    )
    try:
        start = times.parse_time(since, options) if since else None
        end = times.parse_until(until, options) if until else None
    except RecordingError as error:
        raise _LineError(number, str(error)) from None
    if start and end and end < start:
        raise _LineError(number, f"until ({until}) is before from ({since})")
    return Line(
        number, row["unit"], label, recording.replace("\\", "/").removeprefix("./").rstrip("/"), start, end
    )
