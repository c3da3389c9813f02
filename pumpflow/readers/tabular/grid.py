"""Find the table in rows of cells, as text files and workbooks hold it: preamble, header, units and body."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.speed import stated_rpm
from pumpflow.readers.tabular import cells
from pumpflow.readers.tabular.columns import role_of, split_unit
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time import moments, times
from pumpflow.readers.time.clock import stated_rate
from pumpflow.readers.units import in_seconds, is_unit, tidy_unit
from pumpflow.settings.reading import ReadOptions

Row = list[str]

NO_TABLE = "it holds no table of numbers"
_SUMMARY = re.compile(
    r"(?:grand )?(?:totals?|sum|summe|mean|average|avg|min|max|minimum|maximum|std|rms):?", re.I
)
_NO_SETTINGS = ReadOptions()
_UNIT = re.compile(r"\W*(?:(?:vertical|y|engineering)[ _-]?)?units?[\s:=]+(\S+)", re.IGNORECASE)
_WHEN = re.compile(
    r"\W*(?:(?:start|trigger|measurement|acquisition|recording|test)[ _]?)?"
    r"(?:date(?:[ _/&]*time)?|time(?:stamp)?|start(?:ed)?|recorded|acquired|measured|datum)(?: at| on)?[\s:=]+(.+)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Head:
    """What stands above a table's body."""

    body: int
    """The position of the body's first row."""
    headings: Row
    units: Row
    notes: list[str]
    """The preamble, a line each."""
    measured: list[int]
    """The columns that hold numbers or times."""

    def table(
        self, blocks: Iterator[Block], options: ReadOptions, decimal: str, findings: list[str]
    ) -> Table:
        rate, started = stated_rate(self.notes), stated_start(self.notes, options)
        skipped = [f"the preamble ({len(self.notes)} lines)"] if self.notes else []
        units = self.units
        stated = (match[1] for note in self.notes if (match := _UNIT.fullmatch(note)) and is_unit(match[1]))
        if not units and (unit := next(stated, None)) and not in_seconds(unit):
            parts = map(split_unit, self.headings)
            units = [own or (unit if role_of(name, options) == "channel" else "") for name, own in parts]
        return Table(
            self.headings,
            blocks,
            units,
            rate,
            started,
            decimal,
            stated_rpm(self.notes),
            skipped=skipped,
            findings=findings,
        )


def probes(count: int) -> list[int]:
    """A few positions among `count` rows, mostly in the later half, where the body is."""
    return sorted({count * sixteenths // 16 for sixteenths in (6, 8, 10, 11, 12, 13, 14, 15)})


def trimmed(row: Sequence[str]) -> Row:
    """A row without spaces around its cells, and without the empty cells at its end."""
    row = [cell.strip() for cell in row]
    while row and not row[-1]:
        row.pop()
    return row


def find_head(rows: Iterable[Row], sample: list[Row], spaced: bool = False) -> Head:
    """Where the body starts, and what its columns are called.

    `sample` holds some rows from further down. `spaced` says that the cells were split at spaces, so that
    a title has as many cells as words.
    """
    width, measured = _shape(sample, spaced)
    above: list[Row] = []
    upcoming = map(trimmed, islice(rows, limits.PREAMBLE_LINES + 4))
    ahead = list(islice(upcoming, 4))
    while ahead and not _starts_body(ahead, width, measured, above):
        above.append(ahead.pop(0))
        ahead.extend(islice(upcoming, 1))
    if not ahead or len(above) > limits.PREAMBLE_LINES:
        raise RecordingError(
            f"{NO_TABLE} in its first {limits.PREAMBLE_LINES:,} lines" if ahead else NO_TABLE
        )

    body = len(above)
    above = [row for row in above if not _is_rule(row)]
    if len(above) > 2 and not above[-1][0] and _has_units(above[-3], above[-2], measured):
        above.pop()  # some loggers add a row that says how each column was sampled
    has_units = len(above) > 1 and _has_units(above[-2], above[-1], measured)
    units = _uncommented(above.pop(), spaced) if has_units else []
    headings: Row = []
    if above and _is_header(above[-1], measured):
        headings = _headings(_uncommented(above[-1], spaced), ahead[0], width, measured, spaced)
    if headings:
        above.pop()
    elif 2 * len(measured) <= sum(map(bool, ahead[0])):
        raise RecordingError(f"{NO_TABLE}: it has no header, and as much text as numbers")
    notes = [" ".join(filter(None, row)) for row in above]
    # Oscilloscopes put settings beside the header: a name in its row, and a value in the row of units.
    while width < len(headings) <= len(units) and cells.is_value(units[len(headings) - 1]):
        notes.append(f"{headings.pop()} {units[len(headings)]}")
    limits.check(len(headings), limits.COLUMNS, "columns")
    return Head(body, headings or [""] * width, units, notes, measured)


def _headings(row: Row, first: Row, width: int, measured: list[int], spaced: bool) -> Row:
    """The headings in the line of words above a body whose first row is `first`; none if it is a title."""
    if _numbers_columns(row) and not any(map(str.isalpha, row[0])):
        return [f"column {i + bool(row[0])}" if cell else "index" for i, cell in enumerate(row)]
    if len(row) == width - 1 and first[0] in ("0", "1") and first[1:] and not first[1].isdigit():
        return ["", *row]  # R leaves its row numbers without a heading
    for i, (day, clock) in enumerate(pairwise(first[: len(row) + 1]) if spaced else ()):
        if ":" in clock and times.is_time(f"{day} {clock}") and not any(map(_is_time, row[i + 1 : i + 2])):
            return [*row[: i + 1], "time", *row[i + 1 :]]  # one timestamp, split at its space
    if len(row) > measured[-1] and not (spaced and len(row) > width):
        return row
    # Decimal commas in a file of commas would also make rows longer than the header, but leave no points.
    if (spaced or "." in "".join(first)) and not _is_time(row[0]):
        return []
    raise RecordingError(f"its header names {len(row)} columns, but its rows have {width}")


def _shape(sample: list[Row], spaced: bool) -> tuple[int, list[int]]:
    """The body's width, and its columns of values."""
    rows = [trimmed(row) for row in sample]
    limits.check(max(map(len, rows), default=0), limits.COLUMNS, "columns")
    found = [(row, [i for i, cell in enumerate(row) if cells.is_value(cell)]) for row in rows]
    most = max((len(values) for _, values in found), default=0)
    found = [(row, values) for row, values in found if 2 * len(values) > most]
    if not found:
        raise RecordingError(NO_TABLE)
    widths = Counter(len(row) for row, _ in found)
    width = max(widths, key=lambda w: (widths[w], w))
    if spaced and 2 * most <= min(widths) and (len(widths) > 1 or 2 * len(found) <= len(rows)):
        raise RecordingError(NO_TABLE)  # prose with a number here and there
    counts = Counter(i for _, values in found for i in values if i < width)
    return width, sorted(i for i, count in counts.items() if 2 * count >= len(found)) or sorted(counts) or [0]


def _tally(row: Row, measured: list[int]) -> tuple[int, int]:
    """How many of a row's measured columns hold a value, and how many hold words."""
    filled = [row[i] for i in measured if i < len(row) and row[i]]
    others = [cell for cell in filled if not cells.is_value(cell)]
    return len(filled) - len(others), sum(cell.lower() not in cells.NO_READING for cell in others)


def _is_comment(row: Row) -> bool:
    return row[0].startswith("#") and row[0].lower() not in cells.NO_READING


def _starts_body(ahead: list[Row], width: int, measured: list[int], above: list[Row]) -> bool:
    """Whether the first of the rows `ahead` is a reading, though perhaps a faulty one."""
    row, following = ahead[0], [row for row in ahead[1:] if row]
    if not row or _is_comment(row) or (row[0][:1].isalpha() and _is_setting(" ".join(row))):
        return False
    values, text = _tally(row, measured)
    previous = next(filter(None, reversed(above)), [])
    under_header = len(previous) >= width and _is_header(previous, measured)
    if not values:
        return under_header and not text and not _is_units(row, measured) and not _is_rule(row)
    if following and not under_header and _numbers_columns(row):
        whole = all(cell.lstrip("-").isdigit() or not cells.is_value(cell) for cell in following[0][1:])
        return whole and row[0].isdigit()
    if text and not _tally(row, measured[:1])[0]:  # as in "Attenuation,10,1"
        clean_below = not any(_tally(later, measured)[1] for later in following[:1])
        return (
            under_header
            and values >= text
            and (clean_below or _is_time(previous[0]))
            and not _is_units(row, measured)
        )
    # A short line of numbers, with a header still to come, is part of the preamble.
    doubtful = len(row) < width or text or not (under_header or cells.is_value(row[0]))
    return not (doubtful and any(_is_header(later, measured) for later in following))


def _is_setting(line: str) -> bool:
    return bool(stated_rate([line]) or stated_rpm([line]))


def _is_rule(row: Row) -> bool:
    """Whether a row is empty, or only underlines the one above."""
    return not "".join(row).strip("-=_*+|# ")


def _numbers_columns(row: Row) -> bool:
    """Whether a row numbers its columns, as in "time,1,2,3" or pandas' ",0,1,2"."""

    def counts_from(start: int, numbers: Row) -> bool:
        return bool(numbers) and all(cell == str(i) for i, cell in enumerate(numbers, start))

    if len(row) < 2 or cells.is_value(row[0]):
        return len(row) > 1 and counts_from(0, row)
    return counts_from(0, row[1:]) or (len(row) > 2 and counts_from(1, row[1:]))


def _is_header(row: Row, measured: list[int]) -> bool:
    if _numbers_columns(row):
        return True
    if len(row) <= max(measured[-1], 1) and re.search(r"(?<!Unnamed)[:=]\s*[-+.\d]", " ".join(row)):
        return False  # a note, such as "Sample rate: 1000"
    values, text = _tally(row, measured)
    return values < text and (len(row) > 1 or measured == [0])


def _has_units(header: Row, below: Row, measured: list[int]) -> bool:
    """Whether two rows are a header and its units, rather than a title and a header."""
    if not _is_header(header, measured):
        return False
    if _is_time(header[0]) and in_seconds(tidy_unit(below[0])):
        return True
    return _is_units(below, measured) and (not _is_time(below[0]) or is_unit(below[0]))


def _is_time(heading: str) -> bool:
    return heading == "t" or role_of(split_unit(heading)[0], _NO_SETTINGS) == "time"


def _is_units(row: Row, measured: list[int]) -> bool:
    filled = [row[i] for i in measured if i < len(row) and row[i] and row[i].lower() != "n/a"]
    return bool(filled) and 2 * sum(is_unit(cell) or cell[0] in "[(" for cell in filled) >= len(filled)


def _uncommented(row: Row, spaced: bool) -> Row:
    """A header without the mark that makes it a comment, as `numpy.savetxt` writes it."""
    first = row[0].lstrip("#%").strip()
    return row[1:] if spaced and not first else [first or row[0], *row[1:]]


def stated_start(notes: Iterable[str], options: ReadOptions) -> np.datetime64 | None:
    """The time in lines such as "Start time: 2024-03-31 14:30", or in a line each for date and time."""
    found = [match[1].strip() for note in notes if (match := _WHEN.fullmatch(note[:200]))]
    clocks = [text for text in found if times.seconds_of_day(text) is not None]
    for date in (text for text in found if text not in clocks and times.is_time(text)):
        moment = moments.of_texts([f"{date} {clocks[0]}" if clocks and ":" not in date else date], options)[0]
        return None if np.isnat(moment) else moment
    return None


def body_block(rows: Iterable[Row], head: Head, findings: list[str], last: bool) -> Block:
    """Rows of cells as columns of text, without empty rows, comments, repeated headers and a footer."""
    width = len(head.headings)
    repeated = [trimmed(head.headings), head.units]
    kept = [
        row
        for row in map(trimmed, rows)
        if row and not (_is_comment(row) and not _tally(row, head.measured)[0]) and row not in repeated
    ]
    while last and kept and _is_footer(kept[-1], head):
        kept.pop()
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


def _is_footer(row: Row, head: Head) -> bool:
    values, text = _tally(row, head.measured)
    words = bool(text) or (len(row) == 1 and 0 not in head.measured)
    is_note = len(row) <= 2 < len(head.measured) and row[0][:1].isalpha() and 0 in head.measured
    return (words and not values) or is_note or is_summary(row[0])


def is_summary(first_cell: str) -> bool:
    """Whether a row that starts so holds totals or means, not a reading."""
    return bool(_SUMMARY.fullmatch(first_cell))
