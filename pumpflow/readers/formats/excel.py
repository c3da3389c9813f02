"""Workbooks, through python-calamine."""

import datetime
import re
import zipfile
from typing import Any, BinaryIO

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.tabular import cells, grid
from pumpflow.readers.tabular.body import body_block
from pumpflow.readers.tabular.columns import listed
from pumpflow.readers.tabular.head import find_head
from pumpflow.readers.tabular.table import Table
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    """The sheet that the settings name, or else the first visible one that holds a table of numbers."""
    if zipfile.is_zipfile(file):
        _check_size(zipfile.ZipFile(file))
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is None:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [s.name for s in sheets if s.name.strip().casefold() == options.sheet.strip().casefold()]
        if not names:
            raise RecordingError(
                f"it has no sheet {options.sheet!r}, only {listed([s.name for s in sheets])}"
            )

    tables, errors = {}, []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = _rows(sheet, options)
        try:
            filled = list(filter(any, rows))
            sample = [filled[i] for i in grid.probes(len(filled))] if filled else []
            # A sheet's rows are handed over from its first filled one on.
            top = [[""]] * sheet.start[0] if options.header_line and sheet.start else []
            tables[name] = (top + rows, find_head(top + rows, sample, options.header_line))
        except RecordingError as error:
            errors.append(f"{error} (sheet {name!r})")
    if not tables:
        raise RecordingError(errors[0] if errors else "it has no visible sheet")
    # A cover sheet's few numbers must not win, but among real tables the first does, in every file alike.
    sizes = {
        name: (len(rows) - head.body) * len(head.shape.measured) for name, (rows, head) in tables.items()
    }
    name = next(name for name, size in sizes.items() if size >= max(sizes.values()) / 10)
    rows, head = tables[name]

    findings: list[str] = []
    block = body_block((row[head.span] for row in rows[head.body :]), head, findings, last=True)
    table = head.table(iter([block]), options, ".", findings)
    table.skipped.extend(f"sheet {other}: the setting sheet chooses it" for other in tables if other != name)
    return table


def _check_size(archive: zipfile.ZipFile) -> None:
    """calamine allocates a sheet's whole rectangle, so one stray cell in a far corner would end the process."""
    members = archive.infolist()
    limits.check(
        sum(member.file_size for member in members), limits.UNPACKED_WORKBOOK_BYTES, "bytes when unpacked"
    )
    for member in members:
        if "worksheets/" in member.filename and (corner := _CORNER.search(archive.open(member).read(4096))):
            columns = sum(26**place * (letter - 64) for place, letter in enumerate(reversed(corner[1])))
            limits.check(columns * int(corner[2]), limits.CELLS, "cells in a sheet")


def _rows(sheet: CalamineSheet, options: ReadOptions) -> list[grid.Row]:
    limits.check(sheet.height * sheet.width, limits.CELLS, "cells in a sheet")
    rows = sheet.to_python()
    # Only numbers that were typed as text can have a decimal comma.
    decimal = options.decimal or cells.decimal_mark(
        cell for row in rows for cell in row if isinstance(cell, str)
    )
    return [[_text(cell, decimal) for cell in row] for row in rows]


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    elif (
        isinstance(cell, str)
        and ("," in cell or "." in cell)
        and (value := cells.number(cell, decimal)) is not None
    ):
        cell = value
    return cells.as_text(cell)
