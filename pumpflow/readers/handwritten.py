"""The small tables that people keep by hand, labels.csv and events.csv, however they were saved."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from pathlib import Path

from pumpflow.errors import PumpflowError
from pumpflow.readers import limits
from pumpflow.readers.tabular.cells import MISSING
from pumpflow.readers.tabular.columns import words
from pumpflow.readers.time import times
from pumpflow.settings.reading import ReadOptions

_SHARED_SPELLINGS = {
    **dict.fromkeys(("unit id", "unit name", "asset", "equipment"), "unit"),
    **dict.fromkeys(("note", "notes", "comment", "comments", "remark", "remarks", "description"), "note"),
}


@dataclass(frozen=True)
class Form:
    """The columns of one kind of table. Any of them may also have a `note`."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    dated: tuple[str, ...]
    """The columns that hold dates."""
    spellings: Mapping[str, str]
    """Other headings that people use, each with the column that it means."""

    def columns(self, row: list[str]) -> list[str]:
        """The column that each heading means. A column's own name outranks its other spellings."""
        names = [words(cell.lstrip("# ")) for cell in row]
        meant = [self.spellings.get(name) or _SHARED_SPELLINGS.get(name, name) for name in names]
        return [name if column in names else column for name, column in zip(names, meant, strict=True)]


@dataclass(frozen=True)
class Row:
    number: int
    """The number of its line, from 1."""
    cells: Mapping[str, str]
    problem: str = ""
    """Why the line could not be split into cells."""

    def get(self, column: str) -> str:
        """A cell's text; empty where it only marks a missing value, as n/a does."""
        text = self.cells.get(column, "")
        return "" if text.lower() in MISSING else text


def read_rows(path: Path, form: Form, options: ReadOptions) -> tuple[list[Row], ReadOptions]:
    """A table's rows, and the options with the order of day and month that its dates show."""
    from pumpflow.readers.formats.text import decode  # a verdict on a WAV file need not load it

    with path.open("rb") as file:
        data = file.read(limits.LABELS_BYTES + 1)
    if len(data) > limits.LABELS_BYTES:
        raise PumpflowError(f"{path}: it is larger than the limit of {limits.LABELS_BYTES:,} bytes")
    text = (decode(data, options).unicode_markup or "").rstrip("\x1a") if data else ""
    if not text.strip():
        return [], options
    lines = io.StringIO(text, newline=None).readlines()
    rows = [_with_dates(row, form) for row in _rows(lines, form, *_header(path, lines, form))]
    order = options.date_order or times.order_shown_by({row.get(c) for row in rows for c in form.dated})
    return rows, options.model_copy(update={"date_order": order})


def _with_dates(row: Row, form: Form) -> Row:
    """A row with a date in place of each day number, which a spreadsheet saves for a cell with no format."""
    dates = {}
    for column in form.dated:
        if re.fullmatch(r"[3-5]\d{4}(?:[.,]\d+)?", text := row.get(column)):
            days = float(text.replace(",", "."))
            moment = datetime(1899, 12, 30) + timedelta(seconds=round(days * 86400))
            dates[column] = str(moment if days % 1 else moment.date())
    return replace(row, cells={**row.cells, **dates}) if dates else row


def _rows(lines: list[str], form: Form, at: int, delimiter: str, header: list[str]) -> Iterator[Row]:
    while at < len(lines):
        number = at + 1
        rest = (lines[i] for i in range(at, len(lines)))  # a quoted cell may run over several lines
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            row = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            at += 1
            yield Row(number, {}, f"its quotes do not pair up ({error})")
            continue
        at += reader.line_num
        if not any(row) or row[0].startswith("# ") or form.columns(row) == header:
            continue
        if header[-1] == "note":  # a note in the last column may hold the delimiter
            note = f"{delimiter.strip()} ".join(filter(None, row[len(header) - 1 :]))
            row = [*row[: len(header) - 1], note]
        if any(row[len(header) :]):
            advice = f"put quotes around text that holds {delimiter!r}"
            yield Row(number, {}, f"it has more cells than the header; {advice}")
        else:
            yield Row(number, dict(zip(header, row, strict=False)))


def _header(path: Path, lines: list[str], form: Form) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its columns."""
    known = {*form.required, *form.optional}
    for number, line in enumerate(lines[: limits.PREAMBLE_LINES], 1):
        for delimiter in ",;\t| ":
            cells = csv.reader([line[:4096].rstrip()], delimiter=delimiter, skipinitialspace=True)
            header = form.columns(next(cells, []))
            if not set(form.required) <= set(header) or (delimiter == " " and set(header) - known - {"note"}):
                continue
            for name in header:
                if header.count(name) > 1 and name in known:
                    raise PumpflowError(f"{path}, line {number}: there are two columns for {name!r}")
                # Ignoring a misspelled column would spread what its lines say over whole units.
                near = get_close_matches(name, set(form.optional) - set(header), 1, 0.75)
                if near and name not in known:
                    raise PumpflowError(
                        f"{path}, line {number}: unknown column {name!r}; did you mean {near[0]!r}?"
                    )
            return number, delimiter, header
    raise PumpflowError(
        f"{path}, line 1: it needs a header with the columns {', '.join(form.required)}; "
        f"it may also have {', '.join(form.optional)} and note"
    )
