"""Rows of cells, as text files and workbooks hold them: the shape of their table, and what each row is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import role_of, split_unit
from pumpflow.readers.time import times
from pumpflow.readers.units import in_seconds, is_unit, tidy_unit
from pumpflow.settings.reading import ReadOptions

Row = list[str]

NO_TABLE = "it holds no table of numbers"
_ABOUT_COLUMNS = re.compile(
    r"(?:grand |std\.? ?|standard |(?:low|high)(?:er)? |upper )?(?:totals?|summe|sum|count|mean|median|average|avg"
    r"|min|max|minimum|maximum|st(?:d|dev)|dev(?:iation)?|rms|peak"
    r"|gain|scale|offset|range|sensitivity|limit|span|zero|factor|calibration)[.:]?",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"(?<!Unnamed)[:=]\s*[-+.\d]")
_TIME_MARK = re.compile(r"[:/年]|\d-\d|[a-z]{3}\W*\d|\.\d\d?\.", re.IGNORECASE)
"""Tells a time from a number."""
_NO_SETTINGS = ReadOptions()


@dataclass(frozen=True)
class Shape:
    """What the rows of a table's body have in common."""

    width: int
    measured: list[int]
    """The columns that hold numbers or times."""
    dated: list[int]
    """Those of them that hold dates or times of day."""

    def tally(self, row: Row) -> tuple[int, int]:
        """How many of a row's measured columns hold a value, and how many hold words."""
        filled = [row[i] for i in self.measured if i < len(row) and row[i]]
        others = [cell for cell in filled if not cells.is_value(cell)]
        return len(filled) - len(others), sum(cell.lower() not in cells.NO_READING for cell in others)

    def is_full(self, row: Row) -> bool:
        return len(row) > self.measured[-1]

    def is_dated(self, row: Row) -> bool:
        """Whether a row has a time where the body has, which marks a reading even if no sensor answered."""
        return self.is_full(row) and any(times.is_time(row[i]) for i in self.dated)

    def starts_with_value(self, row: Row) -> bool:
        return len(row) > self.measured[0] and cells.is_value(row[self.measured[0]])

    def is_header(self, row: Row) -> bool:
        if numbers_columns(row):
            return True
        values, text = self.tally(row)
        if values >= text or (values and self.is_dated(row)):
            return False
        if _ASSIGNMENT.search(" ".join(row)):  # a note, such as "Sample rate: 1000"
            notes = sum(bool(_ASSIGNMENT.search(cell)) for cell in row)
            if len(row) <= max(self.measured[-1], 1) or 2 * notes > len(row):
                return False
        return len(row) > 1 or self.measured == [0]

    def is_units(self, row: Row) -> bool:
        filled = [row[i] for i in self.measured if i < len(row) and row[i] and row[i].lower() != "n/a"]
        return bool(filled) and 2 * sum(is_unit(cell) or cell[0] in "[(" for cell in filled) >= len(filled)

    def are_units_of(self, header: Row, row: Row) -> bool:
        """Whether two rows are a header and its units, rather than a title and a header."""
        if is_time_heading(header[0]) and in_seconds(tidy_unit(row[0])):
            return self.is_header(header)
        fits = self.is_units(row) and (not is_time_heading(row[0]) or is_unit(row[0]))
        return fits and self.is_header(header)


def shape_of(sample: list[Row], spaced: bool) -> Shape:
    """The shape of the body, from some of its rows."""
    limits.check(max(map(len, sample), default=0), limits.COLUMNS, "columns")
    found = [(row, [i for i, cell in enumerate(row) if cells.is_value(cell)]) for row in sample]
    most = max((len(values) for _, values in found), default=0)
    found = [(row, values) for row, values in found if 2 * len(values) > most]
    if not found:
        raise RecordingError(NO_TABLE)
    widths = Counter(len(row) for row, _ in found)
    width = max(widths, key=lambda w: (widths[w], w))
    if spaced and 2 * most <= min(widths) and (len(widths) > 1 or 2 * len(found) <= len(sample)):
        raise RecordingError(NO_TABLE)  # prose with a number here and there
    counts = Counter(i for _, values in found for i in values if i < width)
    measured = sorted(i for i, count in counts.items() if 2 * count >= len(found)) or sorted(counts) or [0]
    examples = {i: row[i] for row, values in found for i in values}
    return Shape(width, measured, [i for i in measured if _TIME_MARK.search(examples.get(i, ""))])


def probes(count: int) -> list[int]:
    """A few positions among `count` rows, mostly in the later half, where the body is."""
    return sorted({count * sixteenths // 16 for sixteenths in (6, 8, 10, 11, 12, 13, 14, 15)})


def trimmed(row: Sequence[str]) -> Row:
    """A row without spaces around its cells, and without the empty cells at its end."""
    row = list(map(str.strip, row))
    while row and not row[-1]:
        row.pop()
    return row


def is_comment(row: Row) -> bool:
    too_narrow = len(row) > 1 and row[0].startswith(
        "####"
    )  # a spreadsheet's cell that did not fit its column
    return row[0].startswith("#") and row[0].lower() not in cells.NO_READING and not too_narrow


def is_rule(row: Row) -> bool:
    """Whether a row is empty, or only underlines the one above."""
    return not "".join(row).strip("-=_*+|# ")


def is_about_columns(first_cell: str) -> bool:
    """Whether a row that starts so holds each column's total, mean or gain, and not a reading."""
    return bool(_ABOUT_COLUMNS.fullmatch(first_cell))


@lru_cache(maxsize=8192)
def is_time_heading(heading: str) -> bool:
    return heading == "t" or role_of(split_unit(heading)[0], _NO_SETTINGS) == "time"


def numbers_columns(row: Row) -> bool:
    """Whether a row numbers its columns, as in "time,1,2,3" or pandas' ",0,1,2"."""

    def counts_from(start: int, numbers: Row) -> bool:
        return bool(numbers) and all(cell == str(i) for i, cell in enumerate(numbers, start))

    if len(row) < 2 or row[1] not in ("0", "1"):
        return False
    if cells.is_value(row[0]):
        return counts_from(0, row)
    return counts_from(0, row[1:]) or (len(row) > 2 and counts_from(1, row[1:]))
