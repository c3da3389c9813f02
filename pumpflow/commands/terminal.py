"""What the commands share: their common parameters, and printing that keeps users' text as text."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pumpflow.errors import PumpflowError

if TYPE_CHECKING:
    import pyarrow as pa

ProjectArgument = Annotated[Path, typer.Argument(metavar="PROJECT", help="The folder with pumpflow.toml.")]
FleetOption = Annotated[str | None, typer.Option("--fleet", metavar="NAME", help="One fleet of the project.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print a flat table as CSV, with times in UTC.")]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text with the characters that a terminal would obey spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def echo(text: object = "") -> None:
    print(printable(text))


def warn(text: object) -> None:
    print(printable(text), file=sys.stderr)


def exit_if_broken(mistakes: Mapping[str, str]) -> None:
    """Ends a command that has done what it could for the fleets whose settings are sound."""
    for mistake in mistakes.values():
        warn(f"error: {mistake}")
    if mistakes:
        raise typer.Exit(1)


def print_json(line: Mapping[str, object]) -> None:
    print(json.dumps(_plain(line), allow_nan=False))


def _plain(value: object) -> object:
    """The value in JSON's own types. JSON has no NaN and no infinity, so those become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.isoformat() if isinstance(value, datetime) else value


def one_format(json: bool, csv: bool) -> None:
    if json and csv:
        raise PumpflowError("choose either --json or --csv")


def print_csv(names: Sequence[str], tables: Iterable["pa.Table"]) -> None:
    """One header and then all rows. No cell is one that a spreadsheet would take for a formula."""
    from pumpflow.report.health import as_text

    def cell(value: object) -> object:
        return as_text(printable(value)) if isinstance(value, str) else _plain(value)

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(names)
    for batch in (batch for table in tables for batch in table.to_batches(10_000)):
        writer.writerows(zip(*(map(cell, column.to_pylist()) for column in batch.columns), strict=True))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Aligned columns, a line a row whatever the terminal's width, so that `grep` works on them."""
    from rich.cells import cell_len

    lines = [list(headers), *(["" if cell is None else printable(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * min(width, 40) for width in widths])
    if title:
        echo(title)
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
