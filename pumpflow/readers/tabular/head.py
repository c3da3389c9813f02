"""Find what stands above and beside a table's body: its header, its units, and notes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from pumpflow.errors import RecordingError
from pumpflow.readers import limits, notes
from pumpflow.readers.tabular import cells, grid
from pumpflow.readers.tabular.columns import role_of, split_unit
from pumpflow.readers.tabular.grid import NO_TABLE, Row, Shape
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time import times
from pumpflow.readers.time.clock import stated_rates
from pumpflow.readers.units import in_seconds
from pumpflow.settings.reading import ReadOptions

_SMALL_TABLE = 24
"""The most rows of a table of settings that stands above or beside the real one."""
_UNDER_HEADER = 12
"""The most rows of units, settings and notes between a header and its body."""
WHOLE_ROW = slice(None)


@dataclass(frozen=True)
class Head:
    body: int
    """The position of the body's first row."""
    span: slice
    """The part of each row that belongs to the table, where notes stand beside it."""
    shape: Shape
    headings: Row
    units: Row
    above: list[Row]
    """The rows above the body."""
    notes: list[str]

    def table(
        self, blocks: Iterator[Block], options: ReadOptions, decimal: str, findings: list[str]
    ) -> Table:
        headings, units = self.headings, self.units
        if headings in ([""], ["", ""]):
            headings = [*headings[:-1], notes.stated_channel(self.notes)]
        if not units and (unit := notes.stated_unit(self.notes)):
            parts = map(split_unit, headings)
            units = [own or (unit if role_of(name, options) == "channel" else "") for name, own in parts]
        return Table(
            headings,
            blocks,
            units,
            sample_rate_hz=notes.stated_rate(self.notes, options, findings),
            started=notes.stated_start(self.notes, options),
            decimal=decimal,
            rpm=notes.stated_rpm(self.notes),
            skipped=["the notes above or beside the table"] if self.notes else [],
            findings=findings,
        )


def find_head(rows: Iterable[Row], sample: list[Row], header_line: int | None, spaced: bool = False) -> Head:
    """Where the body starts, and what its columns are called.

    `sample` holds some rows from further down. `spaced` says that the cells were split at spaces, so that
    a title has as many cells as words.
    """
    source = map(grid.trimmed, islice(rows, limits.PREAMBLE_LINES + _SMALL_TABLE))
    top, sample = list(islice(source, _SMALL_TABLE)), list(map(grid.trimmed, sample))
    shape = grid.shape_of(sample, spaced)
    span, beside = _span(top, sample, shape), []
    if span != WHOLE_ROW:
        top += source
        beside = [side for row in top if any(side := row[: span.start] + row[span.stop :])]
        top = [grid.trimmed(row[span]) for row in top]
        shape = grid.shape_of([grid.trimmed(row[span]) for row in sample], spaced)
    body = _find_body(top, source, shape, header_line)
    above = top[:body]
    at = _find_header(above, shape, spaced) if header_line is None else header_line - 1
    if header_line and not above[at]:
        raise RecordingError(f"header_line is {header_line}, but that line is empty")
    header = _uncommented(above[at], spaced) if at >= 0 else []
    units_at = _find_units(above, at, shape) if header else -1
    units = _uncommented(above[units_at], spaced) if units_at >= 0 else []
    if _labels_rows(above[at:], shape):
        header, units = header[1:], units[1:]
    headings = _headings(header, top[body], shape, spaced) if header else []
    if not headings and header_line is None and 2 * len(shape.measured) <= sum(map(bool, top[body])):
        raise RecordingError(f"{NO_TABLE}: it has no header, and as much text as numbers")
    if not headings and header_line:
        raise RecordingError(f"header_line names {len(header)} columns, but its rows have {shape.width}")
    used = (at, units_at) if headings else ()
    lines = _lines([row for i, row in enumerate(above) if i not in used]) + _lines(beside)
    # Oscilloscopes put settings beside the header: a name in its row, and a value in the row of units.
    while shape.width < len(headings) <= len(units) and cells.is_value(units[len(headings) - 1]):
        lines.append(f"{headings.pop()} {units[len(headings)]}")
    limits.check(len(headings), limits.COLUMNS, "columns")
    units = ["" if "unit" in cell.lower() else cell for cell in units] if headings else []
    return Head(body, span, shape, headings or [""] * shape.width, units, above, lines)


def _span(top: list[Row], sample: list[Row], shape: Shape) -> slice:
    """The table's columns. What an empty column parts from them, and ends near the top, is a note."""
    starts = sorted(next((i for i, cell in enumerate(row) if cell), 0) for row in sample)
    left = starts[(len(starts) - 1) // 2]

    def is_empty(column: int) -> bool:
        return not any(row[column] for row in top if len(row) > column)

    on_left = left > 1 and is_empty(left - 1) and any(any(row[:left]) for row in top if len(row) > left)
    on_right = max(map(len, top)) > shape.width and is_empty(shape.width)
    if not (on_left or on_right):
        return WHOLE_ROW
    return slice(left if on_left else 0, shape.width if on_right else limits.COLUMNS)


def _find_body(top: list[Row], source: Iterator[Row], shape: Shape, header_line: int | None) -> int:
    """The position of the first reading. `top` grows from `source` as far as is needed."""
    at, previous = 0, list[str]()
    while at <= limits.PREAMBLE_LINES:
        top += islice(source, max(at + _SMALL_TABLE - len(top), 0))
        if at >= len(top):
            raise RecordingError(f"{NO_TABLE} below header_line" if header_line else NO_TABLE)
        below = top[at + 1 : at + _SMALL_TABLE]
        if at >= (header_line or 0) and _starts_body(top[at], previous, below, shape):
            skip = 0 if header_line is not None else _small_table(top[: at + 1], below, shape)
            if not skip:
                return at
            at += skip
        at, previous = at + 1, top[at] or previous
    raise RecordingError(f"{NO_TABLE} in its first {limits.PREAMBLE_LINES:,} lines")


def _starts_body(row: Row, previous: Row, below: list[Row], shape: Shape) -> bool:
    """Whether `row` is a reading, though perhaps a faulty one."""
    if not row or grid.is_comment(row):
        return False
    values, text = shape.tally(row)
    if text and not values:
        return False
    following = list(islice(filter(None, below), 3))
    under_header = len(previous) >= shape.width and shape.is_header(previous)
    # Where the body's rows start with a tag or a label, a first word such as "speed" marks no setting.
    if row[0][:1].isalpha() and not shape.is_dated(row) and (0 in shape.measured or not under_header):
        line = [" ".join(row)]
        if grid.is_about_columns(row[0]) or stated_rates(line) or notes.stated_rpm(line):
            return False
    if not values:
        return under_header and not shape.is_units(row) and not grid.is_rule(row)
    if following and not under_header and grid.numbers_columns(row):
        whole = all(cell.lstrip("-").isdigit() or not cells.is_value(cell) for cell in following[0][1:])
        return whole and row[0].isdigit()
    if text and not shape.starts_with_value(row) and not shape.is_dated(row):  # as in "Attenuation,10,1"
        if not under_header or values < text or any(map(cells.is_value, row[shape.width :])):
            return False
        clean_below = not any(shape.tally(later)[1] for later in following[:1])
        return (clean_below or grid.is_time_heading(previous[0])) and not shape.is_units(row)
    # A short line of numbers, with a header still to come, is part of the preamble.
    doubtful = len(row) < shape.width or text or not (under_header or cells.is_value(row[0]))
    return not (
        doubtful and not (under_header and shape.is_full(row)) and any(map(shape.is_header, following))
    )


def _small_table(above: list[Row], below: list[Row], shape: Shape) -> int:
    """If the numbers that end `above` are only a small table over the real one, the rows to its header."""
    first = shape.measured[0]
    for distance, row in enumerate(below, 1):
        if len(row) <= first or row[first][:1].isdigit() or not shape.is_full(row) or row in above:
            continue
        previous = below[distance - 2] if distance > 1 else above[-1]
        is_apart = len(previous) != len(row) or any(map(grid.is_time_heading, row))
        longer = len(below) == _SMALL_TABLE - 1 or 2 * distance < len(below)
        if longer and not shape.starts_with_value(row) and is_apart and shape.is_header(row):
            reordered = any(sorted(row) == sorted(earlier) for earlier in above)
            return 0 if reordered or len(row) < shape.width or grid.is_comment(row) else distance
    return 0


def _find_header(above: list[Row], shape: Shape, spaced: bool) -> int:
    """The position of the row that names the columns, or -1.

    Rows of units, settings and notes may stand below it. Of several rows of words, the header is the one
    that names the time, has units below it, has no name twice, or is nearest, in that order.
    """
    near = [at for at, row in enumerate(above) if not grid.is_rule(row)][::-1][:_UNDER_HEADER]
    pairs = {
        upper: lower for lower, upper in pairwise(near) if shape.are_units_of(above[upper], above[lower])
    }
    last = next((at for at in near[:1] if shape.is_header(above[at])), -1)
    if near[1:] and near[1] in pairs:
        last = near[1]
    if spaced or len(near) < 2 or (shape.width < 3 and len(above[near[0]]) > 1 and not pairs):
        return last  # a title or a setting can have as many cells as such a header has
    found: list[int] = []
    is_plain = shape.width > 2 or (shape.width == 2 and grid.is_comment(above[near[0]]))
    for at in near:
        row = above[at]
        is_wide = len(row) >= shape.width and shape.is_full(row)
        if is_wide and shape.is_header(row):
            if at not in pairs.values() and (is_plain or at in pairs or grid.is_time_heading(row[0])):
                found.append(at)
        elif found or (is_wide and shape.starts_with_value(row)):
            break
        if found and not above[at - 1]:
            break

    def merit(at: int) -> tuple[bool, bool, bool, int]:
        names = list(filter(None, above[at]))
        return any(map(grid.is_time_heading, names)), at in pairs, 2 * len(set(names)) > len(names), at

    return max(found, key=merit, default=last)


def _find_units(above: list[Row], header: int, shape: Shape) -> int:
    """The position of the row of units below the header or just above it, or -1."""
    for at in range(header + 1, len(above)):
        if not grid.is_rule(above[at]) and shape.are_units_of(above[header], above[at]):
            return at
    row = above[header - 1] if header else []
    # With two columns such a row could be a setting, unless it starts with the unit of the time.
    wide = len(row) >= shape.width > 2 or (len(row) == shape.width == 2 and bool(in_seconds(row[0])))
    fits = wide and shape.is_units(row) and not all(map(in_seconds, row[1:]))
    return header - 1 if fits and not grid.is_rule(row) else -1


def _labels_rows(rows: list[Row], shape: Shape) -> bool:
    """Whether a header and the settings below it each start with a word that the body has no column for."""
    wide = [row for row in rows if len(row) == shape.width + 1 and row[0][:1].isalpha()]
    return len(wide) > 1 and wide[0] is rows[0] and any(all(map(cells.is_value, row[1:])) for row in wide)


def _headings(row: Row, first: Row, shape: Shape, spaced: bool) -> Row:
    """The headings in the line of words above a body whose first row is `first`; none if it is a title."""
    if grid.numbers_columns(row) and not any(map(str.isalpha, row[0])):
        return [f"column {i + bool(row[0])}" if cell else "index" for i, cell in enumerate(row)]
    if len(row) == shape.width - 1 and first[0] in ("0", "1") and first[1:] and not first[1].isdigit():
        return ["", *row]  # R leaves its row numbers without a heading
    for i, (day, clock) in enumerate(pairwise(first[: len(row) + 1]) if spaced else ()):
        named = any(map(grid.is_time_heading, row[i + 1 : i + 2]))
        if ":" in clock and times.is_time(f"{day} {clock}") and not named:
            return [*row[: i + 1], "time", *row[i + 1 :]]  # one timestamp, split at its space
    if shape.is_full(row) and not (spaced and len(row) > shape.width):
        return list(row)
    # Decimal commas in a file of commas would also make rows longer than the header, but leave no points.
    if (spaced or "." in "".join(first)) and not grid.is_time_heading(row[0]):
        return []
    raise RecordingError(
        f"its header names {len(row)} columns, but its rows have {shape.width}; "
        "if that line is no header, set header_line"
    )


def _uncommented(row: Row, spaced: bool) -> Row:
    """A header without the mark that makes it a comment, as `numpy.savetxt` writes it."""
    first = row[0].lstrip("#%").strip()
    return row[1:] if spaced and not first else [first or row[0], *row[1:]]


def _lines(rows: list[Row]) -> list[str]:
    """Rows as notes. A row of names with their values below it gives a note for each name."""
    rows = [list(filter(None, row)) for row in rows if not grid.is_rule(row)]
    lines = list(map(" ".join, rows))
    for names, values in pairwise(rows):
        is_table = len(names) == len(values) > 1 and (len(names) > 2 or cells.is_value(values[0]))
        if is_table and not any(map(cells.is_value, names)):
            lines += map("{}: {}".format, names, values)
    return lines
