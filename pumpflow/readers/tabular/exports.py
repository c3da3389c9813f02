"""Split an export that holds many units into one plain CSV file a unit."""

import csv
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.digest import sha256_of
from pumpflow.errors import PumpflowError, RecordingError
from pumpflow.readers import limits
from pumpflow.readers.files import IMPORTED, OF_THE_EXPORT, open_table
from pumpflow.readers.names import is_clutter
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import channel_key, is_placeholder, listed, names_units, role_of
from pumpflow.readers.tabular.long import Long, long_layout
from pumpflow.readers.tabular.roles import assign_roles
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time.column import TimeColumn, time_column
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|%]|^[.~]|\.$')
_RESERVED = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?|(?:labels|events)\.csv", re.IGNORECASE)


@dataclass(frozen=True)
class Split:
    unit_column: str
    rows: int
    units: int
    written: int
    """Files that were not there already."""
    findings: tuple[str, ...]


def split_export(
    export: Path, folder: Path, kind: Kind, options: ReadOptions, unit_columns: Sequence[str]
) -> Split:
    """Write each unit's rows to `folder`/unit/name.csv. Nothing is written if any file would change."""
    with open_table(export, kind, options) as table:
        names, _ = table.columns()
        first = table.first_block()
        roles = assign_roles(table, first, kind, options)
        long = long_layout(table, first, roles, time_column(table, first, roles, kind, options))
        keys = [_position(text, names) for text in unit_columns] or [
            _evident_column(names, roles, first, long)
        ]
    tag = long.tag if long and long.tag in keys else None
    # Ignored columns are read as text, which keeps the unit 007 apart from 7.
    options = options.model_copy(update={"ignore": (*options.ignore, *(names[i] for i in keys))})
    with TemporaryDirectory() as scratch:
        staged: dict[str, Path] = {}
        rows, findings = _stage(export, kind, options, keys, tag, Path(scratch), staged)
        name = f"{safe_name(export.stem)}.csv"
        targets = {folder / unit / name: source for unit, source in staged.items()}
        new = {target: source for target, source in targets.items() if not target.exists()}
        for target, source in targets.items():
            if target not in new and sha256_of(target) != sha256_of(source):
                raise PumpflowError(
                    f"{target} exists with other content, so nothing was imported; "
                    "give the export another name, or remove the earlier import"
                )
        for target, source in new.items():
            _publish(source, target)
    return Split(listed([names[i] for i in keys]), rows, len(targets), len(new), findings)


def safe_name(name: str) -> str:
    """A name that is one visible folder on every system. Different names stay different."""

    def escape(text: str) -> str:
        return "".join(f"%{byte:02X}" for byte in text.encode())

    safe = _UNSAFE.sub(lambda match: escape(match[0]), name)
    if _RESERVED.fullmatch(safe) or is_clutter(safe):
        safe = escape(safe[0]) + safe[1:-1] + escape(safe[-1])
    if len(safe.encode()) > 200:
        raise RecordingError(f"the name {name[:40]!r}... is too long for a file or folder")
    return safe


def _position(text: str, names: list[str]) -> int:
    for i, name in enumerate(names):
        if channel_key(name) == channel_key(text):
            return i
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return int(text) - 1
    raise RecordingError(f"it has no column {text!r}; its {len(names)} columns are {listed(names)}")


def _evident_column(names: list[str], roles: list[str], block: Block, long: Long | None) -> int:
    found = [i for i, name in enumerate(names) if names_units(name) and roles[i] != "channel"]
    found = [i for i in found if not long or i != long.measured_in]
    if not found and long:
        return long.tag
    if not found and is_placeholder(names[0]) and (roles[0] == "text" or roles[:2] == ["identifier"] * 2):
        return 0
    if not found:
        raise RecordingError(
            f"no column evidently names the unit: choose one of {listed(names)} with --unit-column"
        )
    texts = [_texts(block[i]) for i in found]
    if any(len(set(column)) != len(set(zip(*texts, strict=True))) for column in texts):
        raise RecordingError(
            f"{listed([names[i] for i in found])} could each name the unit: choose with --unit-column"
        )
    return found[0]


def _stage(
    export: Path,
    kind: Kind,
    options: ReadOptions,
    keys: list[int],
    tag: int | None,
    scratch: Path,
    staged: dict[str, Path],
) -> tuple[int, tuple[str, ...]]:
    """Write each unit's file into `scratch`. Returns the number of rows, and what is wrong with the export.

    `tag` is the one of the `keys` that holds tags, each of which names a unit and then a sensor.
    """
    total, spellings = 0, dict[str, str]()
    with open_table(export, kind, options) as table:
        first = table.first_block()
        roles = assign_roles(table, first, kind, options)
        if "channel" not in roles and "value" not in roles:
            raise RecordingError("it has no column of measurements")
        time = time_column(table, first, roles, kind, options)
        head = _head(table, roles, time, [i for i in keys if i != tag], options)
        for block in chain([first], table.blocks):
            rows_of = defaultdict(list)
            columns = _as_written(block, roles, time, table.decimal)
            naming = {i: columns[i] for i in keys}
            if tag is not None:
                halves = list(map(_halves, columns[tag]))
                naming[tag], columns[tag] = [unit for unit, _ in halves], [sensor for _, sensor in halves]
            inert = [
                c if role == "channel" else map(_inert, c) for c, role in zip(columns, roles, strict=True)
            ]
            for number, row in enumerate(zip(*inert, strict=True)):
                parts = [" ".join(naming[i][number].split()) for i in keys]
                if not all(parts):
                    raise RecordingError(f"data row {total} (counting from 0) names no unit")
                # Folders that differ only in case are one folder on Windows and macOS.
                unit = "-".join(parts)
                rows_of[spellings.setdefault(unit.casefold(), unit)].append(row)
                total += 1
            limits.check(len(spellings), limits.EXPORT_UNITS, "units or more")
            for unit, rows in rows_of.items():
                path = staged.setdefault(safe_name(unit), scratch / str(len(staged)))
                preamble = [] if path.exists() else head
                # The byte-order mark outranks a fleet's `encoding`.
                with path.open("a", encoding="utf-8-sig", newline="") as file:
                    csv.writer(file, lineterminator="\n").writerows(preamble + rows)
        return total, tuple(table.findings)


def _halves(tag: str) -> tuple[str, str]:
    """The unit and the sensor in a tag such as P7.PRESS or P7_OIL_TEMP."""
    match = re.fullmatch(r"[\\/]*(.+)[.:/\\|]([^.:/\\|]+)", tag) or re.fullmatch(r"([^_]+)_(.+)", tag)
    if match is None:
        raise RecordingError(
            f"the tag {tag!r} does not name a unit as P7.PRESS does: choose a column with --unit-column"
        )
    return match[1], match[2]


def _head(
    table: Table, roles: list[str], time: TimeColumn | None, keys: list[int], options: ReadOptions
) -> list[Any]:
    """The lines above a unit's rows. They spell out what only the whole export showed."""
    headings = []
    parts = {i: part for part, i in time.parts.items() if part != "clock"} if time else {}
    for i, (name, unit) in enumerate(zip(*table.columns(), strict=True)):
        if i in keys:
            name = name if names_units(name) else f"{name} id"
        elif roles[i] == "identifier" and role_of(name, options) != "identifier":
            name = f"{name} counter"
        elif roles[i] == "time" and is_placeholder(name):
            name = parts.get(i, "time")
        headings.append(f"{name} [{unit}]" if unit else name)
    rate = [[f"Sample rate: {table.sample_rate_hz:.6f} Hz"]] if table.sample_rate_hz else []
    start = [[f"Start time: {table.started}Z"]] if table.started is not None else []
    speed = [[f"Speed: {table.rpm:.2f} rpm"]] if table.rpm else []
    marked = any(getattr(options, key) != value for key, value in OF_THE_EXPORT.items())
    return [*[[IMPORTED]] * marked, *rate, *start, *speed, list(map(_inert, headings))]


def _as_written(block: Block, roles: list[str], time: TimeColumn | None, decimal: str) -> list[list[str]]:
    columns = list(block)
    for i, role in enumerate(roles):
        if role == "channel":
            columns[i] = cells.numbers(block[i], decimal)
    if time and time.start is not None and "year" not in time.parts:
        # One unit's dates may leave day and month open where the whole export did not.
        columns[(time.dates or time).position] = time.instants(block)
    return [_texts(column) for column in columns]


def _texts(column: NDArray[Any]) -> list[str]:
    if column.dtype.kind == "M":
        return [text.replace("NaT", "") for text in np.datetime_as_string(column, "us", "UTC").tolist()]
    if column.dtype.kind == "m":
        column = column / np.timedelta64(1, "s")
    return list(map(cells.as_text, column.tolist()))


def _inert(cell: str) -> str:
    """A cell that no spreadsheet takes for a formula. Readers strip the space again."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@")) and cells.number(cell) is None else cell


def _publish(source: Path, target: Path) -> None:
    """Copy under a hidden name, then rename, so that no half-written file is ever taken up."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with source.open("rb") as staged, partial.open("wb") as file:
            shutil.copyfileobj(staged, file)
        partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)
