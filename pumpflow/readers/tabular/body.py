"""A table's rows of cells as columns, without what stands between and below its readings."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from pumpflow.errors import RecordingError
from pumpflow.readers.tabular import cells, grid
from pumpflow.readers.tabular.columns import listed
from pumpflow.readers.tabular.grid import Row, Shape
from pumpflow.readers.tabular.head import Head
from pumpflow.readers.tabular.table import Block

_FOOTER_ROWS = 50


def body_block(rows: Iterable[Row], head: Head, findings: list[str], last: bool) -> Block:
    """Rows as columns of text, without empty rows, comments, a repeated head and, if `last`, a footer."""
    width, shape = len(head.headings), head.shape
    repeated = [
        row for row in (*head.above, grid.trimmed(head.headings)) if row and not shape.starts_with_value(row)
    ]
    kept: list[Row] = []
    headers, after_blank = [], False
    for row in map(grid.trimmed, rows):
        if not row:
            after_blank = True
        elif row[0][:1].isdigit() and row != head.headings:  # nearly every reading
            after_blank = False
            kept.append(row)
        else:
            if row not in repeated and not (grid.is_comment(row) and not shape.tally(row)[0]):
                headers += [len(kept)] * _is_new_header(row, after_blank, head)
                kept.append(row)
            after_blank = after_blank and len(row) == 1  # a title may stand above a header
    if headers:
        names = listed(kept[headers[0]])
        below = len(kept) - headers[0] - 1
        if not last or below > min(_FOOTER_ROWS, headers[0]) or any(map(shape.is_dated, kept[headers[0] :])):
            raise RecordingError(
                f"a second table begins below the first ({names}): save each in its own file"
            )
        if any(map(shape.starts_with_value, kept[headers[0] :])):
            findings.append(f"a second table ({names}) stands below the first, and is not read")
        del kept[headers[0] :]
    if last:
        del kept[_footer(kept, shape) :]
    misshapen = 0
    for i, row in enumerate(kept):
        if len(row) > width and any(map(cells.is_value, row[width:])):
            kept[i] = [""] * width  # its cells may have shifted, so none can be trusted
            misshapen += 1
        elif len(row) != width:
            kept[i] = (row + [""] * width)[:width]
    if misshapen:
        findings.append(f"{misshapen:,} rows have more cells than the table has columns")
    return list(np.array(kept, dtype=object).reshape(len(kept), width).T)


def _is_new_header(row: Row, after_blank: bool, head: Head) -> bool:
    """Whether a row names other columns than the header does, or the same ones in another order."""
    if len(row) < max(len(head.headings), 2) or not (
        after_blank or (row[0] in head.headings and set(row) == set(head.headings))
    ):
        return False
    return len(set(row)) == len(row) and not head.shape.tally(row)[0] and head.shape.is_header(row)


def _footer(rows: list[Row], shape: Shape) -> int:
    """The position of the first row below the readings: a total, a note, or a line of words above those."""
    start, starts = len(rows), Counter(row[0] for row in rows[-2 * _FOOTER_ROWS :])
    for at in range(len(rows) - 1, -1, -1):
        row = rows[at]
        values, text = shape.tally(row)
        is_words = not values and (bool(text) or (len(row) == 1 and 0 not in shape.measured))
        is_named = row[0][:1].isalpha() and 0 in shape.measured and row[0].lower() not in cells.NO_READING
        # A tag or a label may be called "peak" too, but then it has a time or comes more than once.
        is_total = grid.is_about_columns(row[0]) and not shape.is_dated(row) and starts[row[0]] == 1
        if is_words or is_total or (is_named and len(row) <= 2 < len(shape.measured)):
            start = at
        elif shape.is_dated(row) or (shape.is_full(row) and not is_named) or len(rows) - at > _FOOTER_ROWS:
            break
    return start
