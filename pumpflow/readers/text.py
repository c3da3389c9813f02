"""CSV, TSV and TXT files. Regular blocks go to pyarrow; any other is read cell by cell."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from pumpflow.errors import RecordingError
from pumpflow.readers import cells, grid, limits
from pumpflow.readers.arrow import to_numpy
from pumpflow.readers.columns import role_of, split_unit
from pumpflow.readers.table import Block, Table
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**23
_NO_DELIMITER = "\x1f"
_WORD = re.compile(r'"([^"]*)"|(\S+(?: ?[\[(][^\])]*[\])](?=\s|$))?)')
_DATE_THEN_CLOCK = re.compile(r"(?<!\S)(\d{1,4}[-/.]\d\d?[-/.]\d{2,4} \d\d?:\d\d\S*)")


def decode(data: bytes, options: ReadOptions) -> UnicodeDammit:
    """Bytes as text (`unicode_markup`), with the encoding that they were in (`original_encoding`)."""
    return UnicodeDammit(data, user_encodings=[options.encoding] if options.encoding else ["utf-8", "cp1252"])


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    chunks = _chunks(file, options)
    first = next(chunks)
    if b"\0" in first[:1024]:
        raise RecordingError("it is not text; if it is, set encoding")
    lines = first.splitlines(keepends=True) if len(first) < 2**16 else _first_lines(first)
    filled = [line for line in lines if line.strip(b" \t\r\n,;")]
    if not filled:
        raise RecordingError("it is empty")
    sample = [_line(filled[i]) for i in grid.probes(len(filled))]
    delimiter = _delimiter(sample, _line(filled[0]), options)
    rows = [split(line, delimiter) for line in sample]
    head = grid.find_head((split(_line(line), delimiter) for line in lines), rows, options, delimiter == " ")
    rows.append(split(_line(lines[head.body]), delimiter))
    decimal = options.decimal or cells.decimal_mark(
        (cell.strip() for row in rows for cell in row),
        "," if delimiter == ";" and "," in "".join(sample) else None,
    )
    findings: list[str] = []
    parser = _Parser(head, delimiter, decimal, rows[-1], options, findings)

    def blocks() -> Iterator[Block]:
        chunk = first[sum(map(len, lines[: head.body])) :]
        for following in chunks:
            yield parser.parse(chunk, last=False)
            chunk = following
        yield parser.parse(chunk, last=True)

    return head.table(blocks(), options, decimal, findings)


def _chunks(file: BinaryIO, options: ReadOptions) -> Iterator[bytes]:
    """The file as UTF-8, in runs of whole lines."""
    data = file.read(_HEAD_BYTES)
    if len(data) < _HEAD_BYTES:
        yield (decode(data, options).unicode_markup or "").encode()
        return
    # The sample ends after a digit and at an even length, so as not to cut a character in two.
    end = next((i for i in range(len(data), 0, -2) if data[i - 2 : i].strip(b"\0").isdigit()), len(data))
    encoding = codecs.lookup(decode(data[:end], options).original_encoding or "utf-8").name
    file.seek(0)
    stream = (
        file
        if encoding == "utf-8"
        else pa.transcoding_input_stream(pa.PythonFile(file, "r"), encoding, "utf-8")
    )
    rest = stream.read(3).removeprefix(codecs.BOM_UTF8)
    while data := stream.read(_BLOCK_BYTES):
        cut = (data.rfind(b"\n") + 1) or (data.rfind(b"\r") + 1)
        if not cut:
            limits.check(len(rest := rest + data), limits.LINE_BYTES, "bytes or more in one line")
            continue
        if len(data) < _BLOCK_BYTES:
            cut = len(data)
        yield b"".join((rest, memoryview(data)[:cut]))
        rest = data[cut:]
    if rest:
        yield rest


def _first_lines(chunk: bytes) -> list[bytes]:
    """Enough lines that the later half lies below the longest preamble."""
    return chunk[:_HEAD_BYTES].splitlines(keepends=True)[: 3 * limits.PREAMBLE_LINES]


def _line(line: bytes) -> str:
    limits.check(len(line), limits.LINE_BYTES, "bytes or more in one line")
    return line.decode(errors="replace").rstrip("\r\n")


def split(line: str, delimiter: str) -> grid.Row:
    """One line's cells. The delimiter " " stands for any run of white space."""
    if delimiter == " ":
        return [quoted or word for quoted, word in _WORD.findall(_DATE_THEN_CLOCK.sub(r'"\1"', line))]
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _delimiter(sample: list[str], first_line: str, options: ReadOptions) -> str:
    """The delimiter that leaves the least of the sampled lines unexplained."""
    sample = [line for line in sample if re.search(r"\d", line)] or sample

    def unexplained(delimiter: str) -> int:
        return sum(len(c.strip()) for line in sample for c in split(line, delimiter) if not cells.is_value(c))

    present = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) >= len(sample)]
    if present != [","] and present:
        return min(present, key=unexplained) if len(present) > 1 else present[0]
    spaced = any(len(line.split()) > 1 for line in sample)
    if not present:
        return (
            " "
            if spaced
            and not all(
                cells.is_value(line.strip()) and "  " not in line and " " not in line.strip()
                for line in sample[-2:]
            )
            else _NO_DELIMITER
        )
    if spaced:
        return " " if all(cells.is_value(w) for line in sample for w in line.split() if "," in w) else ","
    if all(re.fullmatch(r"\s*[+-]?\d+(?:,\d+)?(?:[eE][+-]?\d+)?\s*", line) for line in sample[-6:]):
        # Either one column with decimal commas, or two columns of whole numbers.
        fraction = any(re.search(r",0\d|-0,|[eE]", line) for line in sample[-6:])
        one_heading = "," not in first_line
        if options.decimal == "," or (options.decimal is None and (fraction or one_heading)):
            return _NO_DELIMITER
    return ","


class _Parser:
    """Parses a body's chunks into blocks."""

    def __init__(
        self,
        head: grid.Head,
        delimiter: str,
        decimal: str,
        row: grid.Row,
        options: ReadOptions,
        findings: list[str],
    ) -> None:
        self.head, self.delimiter, self.options, self.findings = head, delimiter, options, findings
        self.names = [str(i) for i in range(len(row))]
        self.width = len(head.headings)
        types = {name: self._type(i, row[i].strip(), decimal) for i, name in enumerate(self.names)}
        self.convert = pyarrow.csv.ConvertOptions(column_types=types, decimal_point=decimal)

    def _type(self, i: int, cell: str, decimal: str) -> pa.DataType:
        if i >= self.width:
            return pa.null()
        role = role_of(split_unit(self.head.headings[i])[0] or f"column {i + 1}", self.options)
        if re.fullmatch(r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)?", cell):
            return pa.timestamp("ns", "UTC" if re.search(r"[Z+-]", cell[10:]) else None)
        # The unit 007 and the label 01 must stay text.
        is_name = role in ("label", "ignored") or re.fullmatch(r"0\d+|(?:19|20)\d{6}", cell)
        is_number = i in self.head.measured and (not cell or cells.number(cell, decimal) is not None)
        return pa.float64() if is_number and not is_name else pa.string()

    def parse(self, chunk: bytes, last: bool) -> Block:
        try:
            return self._regular(chunk)
        except pa.ArrowInvalid:
            rows = list(self._rows(chunk.decode(errors="replace")))
        if last and rows and not chunk.endswith((b"\n", b"\r")) and len(rows[-1]) <= self.head.measured[-1]:
            if any(map(cells.is_value, rows[-1])):
                self.findings.append("it is truncated: the last row is incomplete")
                rows[-1] = ["nan"] * self.width
        return grid.body_block(rows, self.head, self.findings, last)

    def _regular(self, chunk: bytes) -> Block:
        if len(self.names) < self.width:
            raise pa.ArrowInvalid("the rows are shorter than the header")
        if self.delimiter == " ":
            chunk = b"\n".join([b" ".join(line.split()) for line in chunk.splitlines()])
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk),
            pyarrow.csv.ReadOptions(column_names=self.names, use_threads=len(chunk) > _HEAD_BYTES),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter),
            self.convert,
        )
        columns = table.columns[: self.width]
        measured = [columns[i] for i in self.head.measured]
        if not len(table) or all(column.null_count or column.type == pa.string() for column in measured):
            raise pa.ArrowInvalid("some rows may be empty")
        block = [to_numpy(column, self.options) for column in columns]
        if block[0].dtype.kind == "O" and grid.is_summary(block[0][-1]):
            raise pa.ArrowInvalid("the last row sums up the others")
        return block

    def _rows(self, text: str) -> Iterable[grid.Row]:
        lines = io.StringIO(text.rstrip("\x1a\0"), newline=None)
        if self.delimiter == " ":
            # A missing cell leaves no trace between spaces, so the others cannot be placed.
            rows = (split(line, " ") for line in lines)
            return (
                row
                if len(row) > self.head.measured[-1] or not any(map(cells.is_value, row[:1]))
                else ["nan"] * self.width
                for row in rows
            )
        try:
            return list(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:  # an unclosed quote must not swallow the lines below it
            lines.seek(0)
            return (split(line.rstrip("\n"), self.delimiter) for line in lines)
