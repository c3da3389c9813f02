"""CSV, TSV and TXT files. Regular blocks go to pyarrow; any other is read cell by cell."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO

import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.formats.arrow import to_numpy
from pumpflow.readers.tabular import cells, grid
from pumpflow.readers.tabular.body import body_block
from pumpflow.readers.tabular.columns import role_of, split_unit
from pumpflow.readers.tabular.head import WHOLE_ROW, Head, find_head
from pumpflow.readers.tabular.table import Block, Table
from pumpflow.readers.time.times import SIGNED_OFFSET
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**21
_SMALL_FILE_BYTES = 2**22
_MOST_THREADS = 8
_NO_DELIMITER = "\x1f"
_FILLED = re.compile(rb"[^\s,;]")
_WORD = re.compile(r'"([^"]*)"|(\S+(?: ?[\[(][^\])]{0,40}[\])](?=\s|$))?)')


def decode(data: bytes, options: ReadOptions) -> UnicodeDammit:
    """Bytes as text (`unicode_markup`), with the encoding that they were in (`original_encoding`)."""
    return UnicodeDammit(data, user_encodings=[options.encoding] if options.encoding else ["utf-8", "cp1252"])


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    chunks = _chunks(file, options)
    first = next(chunks)
    if b"\0" in first[:1024]:
        raise RecordingError("it is not text; if it is, set encoding")
    # Enough lines that their later half lies below the longest preamble.
    lines = first[:_HEAD_BYTES].splitlines(keepends=True)[: 3 * limits.PREAMBLE_LINES]
    limits.check(max(map(len, lines), default=0), limits.LINE_BYTES, "bytes or more in one line")
    sample = _sample(lines)
    if not sample:
        raise RecordingError("it is empty")
    delimiter = _delimiter(sample, _line(lines[0]), options)
    rows = (split(_line(line), delimiter) for line in lines)
    head = find_head(
        rows, [split(line, delimiter) for line in sample], options.header_line, spaced=delimiter == " "
    )
    body, start = lines[head.body :], sum(map(len, lines[: head.body]))
    decimal: str = options.decimal or "."
    if options.decimal is None and (delimiter != "," or first.find(b'"', start) >= 0) and b"," in first:
        body_cells = (cell for line in body for cell in split(_line(line), delimiter)[head.span])
        decimal = cells.decimal_mark(body_cells, usual="," if delimiter == ";" else None)
    findings: list[str] = []
    parser = _Parser(head, delimiter, decimal, split(_line(body[0]), delimiter), options, findings)

    blocks = _parse_all(parser, first[start:], chunks)
    return head.table(blocks, options, decimal, findings)


def _parse_all(parser: "_Parser", chunk: bytes, more: Iterator[bytes]) -> Iterator[Block]:
    """Each chunk's block, in order. Threads parse a few chunks ahead; a small file starts none."""
    workers = min(pa.cpu_count(), _MOST_THREADS)
    pending: deque[Future[Block]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for following in more:
            pending.append(pool.submit(parser.parse, chunk, last=False))
            chunk = following
            if len(pending) > workers:
                yield pending.popleft().result()
        final = parser.parse(chunk, last=True)
        yield from (future.result() for future in pending)
        yield final


def _chunks(file: BinaryIO, options: ReadOptions) -> Iterator[bytes]:
    """The file as UTF-8, in runs of whole lines."""
    size = file.seek(0, 2)
    file.seek(0)
    if size <= _SMALL_FILE_BYTES:
        yield (decode(file.read(), options).unicode_markup or "").encode()
        return
    data = file.read(_HEAD_BYTES)
    # The sample ends after a digit and at an even length, so as not to cut a character in two.
    end = next((i for i in range(len(data), 0, -2) if data[i - 2 : i].strip(b"\0").isdigit()), len(data))
    encoding = codecs.lookup(decode(data[:end], options).original_encoding or "utf-8").name
    file.seek(0)
    stream = file
    if encoding != "utf-8":
        stream = pa.transcoding_input_stream(pa.PythonFile(file, "r"), encoding, "utf-8")
    rest = stream.read(3).removeprefix(codecs.BOM_UTF8)
    while data := stream.read(_BLOCK_BYTES):
        cut = (data.rfind(b"\n") + 1) or (data.rfind(b"\r") + 1)
        if cut:
            yield b"".join((rest, memoryview(data)[:cut]))
        rest = data[cut:] if cut else rest + data
        limits.check(len(rest), limits.LINE_BYTES, "bytes or more in one line")
    if rest:
        yield rest


def _sample(lines: list[bytes]) -> list[str]:
    """A few lines that are not empty, most of them from the body."""
    sample = [lines[i] for i in grid.probes(len(lines))] if lines else []
    if not all(map(_FILLED.search, sample)):
        return _sample(list(filter(_FILLED.search, lines)))
    return list(map(_line, sample))


def _line(line: bytes) -> str:
    return line.decode(errors="replace").rstrip("\r\n")


def split(line: str, delimiter: str) -> grid.Row:
    """One line's cells. The delimiter " " stands for any run of white space."""
    if delimiter == " ":
        words = [quoted or word for quoted, word in _WORD.findall(line)]
        aligned = re.split(r"\s{2,}", line.strip())
        if len(aligned) > 1 and '"' not in line and not any(map(cells.is_value, words)):
            return aligned  # a header whose names hold single spaces
        return words
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _delimiter(sample: list[str], first_line: str, options: ReadOptions) -> str:
    """The delimiter that leaves the least of the sampled lines unexplained."""
    sample = [line for line in sample if re.search(r"\d", line)] or sample

    def unexplained(delimiter: str) -> int:
        return sum(len(c.strip()) for line in sample for c in split(line, delimiter) if not cells.is_value(c))

    present = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) >= len(sample)]
    if len(present) > 1:
        return min(present, key=unexplained)
    last = [line.split() for line in sample[-4:]]
    spaced = 2 * sum(len(words) > 1 and any(map(cells.is_value, words)) for words in last) >= len(last)
    if present != [","]:
        return present[0] if present else " " if spaced else _NO_DELIMITER
    if spaced:
        return " " if all(cells.is_value(w) for line in sample for w in line.split() if "," in w) else ","
    if all(re.fullmatch(r"\s*[+-]?\d+(?:,\d+)?(?:[eE][+-]?\d+)?\s*", line) for line in sample[-6:]):
        # Either one column with decimal commas, or two columns of whole numbers.
        fraction = any(re.search(r",0\d|-0,|[eE]", line) for line in sample[-6:])
        fraction |= all(re.fullmatch(r"\s*-?\d\d?,\d{3,}\s*", line) for line in sample[-6:])
        one_heading = "," not in first_line
        if options.decimal == "," or (options.decimal is None and (fraction or one_heading)):
            return _NO_DELIMITER
    return ","


class _Parser:
    """Parses a body's chunks into blocks."""

    def __init__(
        self,
        head: Head,
        delimiter: str,
        decimal: str,
        row: grid.Row,
        options: ReadOptions,
        findings: list[str],
    ) -> None:
        self.head, self.delimiter, self.options, self.findings = head, delimiter, options, findings
        self.names = [str(i) for i in range(len(row))]
        self.width = len(head.headings)
        headings = options.column_names if len(options.column_names) == self.width else head.headings
        self.roles = [
            role_of(split_unit(name)[0] or f"column {i + 1}", options) for i, name in enumerate(headings)
        ]
        self.has_offsets = "offset" in self.roles or any(SIGNED_OFFSET.fullmatch(c.strip()) for c in row)
        types = dict.fromkeys(self.names, pa.null())
        for i, (name, cell) in enumerate(zip(self.names[head.span], row[head.span], strict=True)):
            types[name] = self._type(i, cell.strip(), decimal)
        self.convert = pyarrow.csv.ConvertOptions(column_types=types, decimal_point=decimal)

    def _type(self, i: int, cell: str, decimal: str) -> pa.DataType:
        if i >= self.width:
            return pa.null()
        # Beside a column of offsets times stay text, which shows whether they state a zone of their own.
        if not self.has_offsets and re.fullmatch(r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)?", cell):
            return pa.timestamp("ns", "UTC" if re.search(r"[Z+-]", cell[10:]) else None)
        # The unit 007 and the label 01 must stay text.
        is_name = self.roles[i] in ("label", "ignored", "offset") or re.fullmatch(
            r"0\d+|(?:19|20)\d{6}", cell
        )
        is_number = i in self.head.shape.measured and (not cell or cells.number(cell, decimal) is not None)
        return pa.float64() if is_number and not is_name else pa.string()

    def parse(self, chunk: bytes, last: bool) -> Block:
        try:
            return self._regular(chunk)
        except pa.ArrowInvalid:
            rows = self._rows(chunk)
        if self.head.span != WHOLE_ROW:
            rows = [row[self.head.span] for row in rows]
        if last and rows and not chunk.endswith((b"\n", b"\r")) and self._is_partial(rows[-1]):
            self.findings.append("it is truncated: the last row is incomplete")
            rows[-1] = ["nan"] * self.width
        if self.delimiter == " ":
            # A missing cell leaves no trace between spaces, so the others cannot be placed.
            rows = [["nan"] * self.width if self._is_partial(row) else row for row in rows]
            if (end := self.width - 1) not in self.head.shape.measured:  # such as the label "fan wear"
                rows = [[*row[:end], " ".join(row[end:])] for row in rows]
        return body_block(rows, self.head, self.findings, last)

    def _is_partial(self, row: grid.Row) -> bool:
        """Whether a row starts as a reading, but ends before the last measured column."""
        return self.head.shape.measured[0] < len(row) <= self.head.shape.measured[-1] and (
            self.head.shape.measured[0] > 0 or row[0].lstrip()[:1] in set("+-.0123456789")
        )

    def _regular(self, chunk: bytes) -> Block:
        if len(self.names[self.head.span]) < self.width:
            raise pa.ArrowInvalid("the rows are shorter than the header")
        if self.delimiter == " ":
            chunk = b"\n".join([b" ".join(line.split()) for line in chunk.splitlines()])
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk),
            pyarrow.csv.ReadOptions(column_names=self.names, use_threads=False, block_size=len(chunk) + 1),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter),
            self.convert,
        )
        columns = table.columns[self.head.span][: self.width]
        measured = [columns[i] for i in self.head.shape.measured]
        if not len(table) or all(column.null_count or column.type == pa.string() for column in measured):
            raise pa.ArrowInvalid("some rows may be empty")
        block = [to_numpy(column, self.options) for column in columns]
        if block[0].dtype.kind == "O" and grid.is_about_columns(block[0][-1]):
            raise pa.ArrowInvalid("the last row sums up the others")
        return block

    def _rows(self, chunk: bytes) -> list[grid.Row]:
        try:
            lines = io.StringIO(chunk.decode().rstrip("\x1a\0"), newline=None).readlines()
        except UnicodeDecodeError:
            raise RecordingError("it starts as UTF-8 but does not stay so: set encoding") from None
        if self.delimiter != " ":
            with suppress(csv.Error):  # an unclosed quote must not swallow the lines below it
                return list(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        return [split(line.rstrip("\n"), self.delimiter) for line in lines]
