"""Cells of text as numbers, times and labels, one at a time and by the column."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import RecordingError
from pumpflow.readers.time import times
from pumpflow.settings.base import NORMAL

MISSING = frozenset(
    {"", "-", "--", "---", "?", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "none"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[, '’]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[. '’]\d{3})+(?:,\d*)?"),
}
NO_READING = MISSING | {"err", "error", "#err", "fail", "bad", "invalid", "ovl", "over", "overload", "open"}
NO_READING |= {"no data", "timeout", "i/o timeout", "comm fail", "bad input", "calc failed", "shutdown"}
"""What loggers write in place of a number."""
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "D": "e"})  # D is Fortran's exponent
_ACCOUNTANTS_MINUS = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")
_WELL = (
    r"(?:normal(?:ly|e)?|norm?|nominal|ok(?:ay)?|o\. ?k|good|healthy|fine|none|base ?line|intact|undamaged"
    r"|pass(?:ed)?|as new|nff|(?:fault|defect|damage) ?(?:free|less)|(?:not|non) ?(?:faulty|defective|damaged)"
    r"|(?:no|without) ?(?:fault|defect|damage|failure|anomal(?:y|ie)|issue|problem|finding|error)s?"
    r"(?: found| detected)?|i\. ?o|in ordnung|gut|gesund|fehlerfrei|sain|bon|bueno|sano|正常|健康|良好)"
)
_SUBJECT = (
    r"(?:all|is|in|very|operation|operating|running|run|condition|state|status|mode|data"
    r"|pump|engine|motor|machine|unit|bearing)"
)
_HEALTHY = re.compile(rf"(?:{_SUBJECT} )*{_WELL}(?: (?:{_WELL}|{_SUBJECT}))*")
"""It must fit the whole label, so that "not ok", "abnormal" and "normal wear" stay what they are."""
_DIGIT = re.compile(r"\d")


def number(cell: str, decimal: str = ".") -> float | None:
    """The number in a cell, or None. `decimal` settles what 1,234 and 1.234 mean."""
    if "_" in cell or ":" in cell:  # Python would read 1_000, and a time of day is no number
        return None
    if decimal == "." or "." not in cell:
        try:
            return float(cell if decimal == "." else cell.replace(",", "."))
        except ValueError:
            pass
    if not _DIGIT.search(cell):
        return None
    cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY).strip()
    cell = _ACCOUNTANTS_MINUS.sub(r"-\1\2", cell.removeprefix("'").removesuffix("%").rstrip())
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(r"[, '’]" if decimal == "." else r"[. '’]", "", cell)
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or a time, as the cells of a table's body do."""
    if cell.isalpha() and cell.lower() not in ("nan", "inf", "infinity"):
        return False  # most headings, for which the tries below would cost an exception each
    if number(cell) is not None:
        return True
    return bool(_DIGIT.search(cell)) and (number(cell, ",") is not None or times.is_time(cell))


def decimal_mark(cells: Iterable[str], usual: str | None = None) -> str:
    """The decimal mark that a table's cells show. `usual` decides where all their commas are like 1,234."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in map(str.strip, cells):
        mark, other = (",", ".") if cell.rfind(",") > cell.rfind(".") else (".", ",")
        if mark not in cell:
            continue
        if other not in cell and _GROUPED[other].fullmatch(cell):
            votes[other] += cell.count(mark) > 1
            doubtful = cell if mark == "," else doubtful
        elif number(cell, mark) is not None:
            votes[mark] += 1
        if abs(votes["."] - votes[","]) >= 8:
            break
    if votes["."] != votes[","]:
        return max(votes, key=votes.__getitem__)
    if doubtful and usual is None:
        raise RecordingError(
            f'the comma in {doubtful!r} could mark decimals or thousands: set decimal = "," or "."'
        )
    return usual if doubtful and usual else "."


def numbers(column: NDArray[Any], decimal: str = ".") -> NDArray[Any]:
    """A column as numbers, NaN where a cell holds none."""
    if column.dtype.kind in "fiub":
        return column
    if column.dtype.kind not in "OU":
        return np.full(len(column), np.nan)
    return np.array([number(cell, decimal) for cell in column.tolist()], dtype=np.float64)


def floats(column: NDArray[Any], decimal: str = ".") -> NDArray[np.float64]:
    """Enough of a column's numbers to tell what it is."""
    return numbers(column[:100_000], decimal).astype(np.float64, copy=False)


def filled(column: NDArray[Any]) -> list[str]:
    """Some cells that are not missing, from the start of a column of text and from all along it."""
    for some in ([*column[:8].tolist(), *column[8 :: len(column) // 200 + 1].tolist()], column):
        if found := [cell.strip() for cell in some if cell.strip().lower() not in NO_READING]:
            return found[:208]
    return []


def are_whole(values: NDArray[np.floating]) -> bool:
    return bool((values == np.round(values)).all())


def count_up(values: NDArray[np.floating]) -> bool:
    """Whether whole numbers go up by one, but for a few restarts or gaps."""
    ones = int((values[1:] - values[:-1] == 1).sum())
    return len(values) >= 3 and ones >= 0.75 * (len(values) - 1) and are_whole(values)


def stated_number(text: str, grouped: bool) -> float | None:
    """A number in a note, with either decimal mark. If `grouped`, 25.600 and 1,480 are thousands."""
    if grouped and re.fullmatch(r"[1-9]\d?[.,]\d{3}", text):
        text = re.sub(r"[.,]", "", text)
    return number(text, "," if text.rfind(",") > text.rfind(".") else ".")


def as_text(cell: object) -> str:
    """A typed cell as a person would write it: 7.0 is "7", and a missing value is empty."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else str(cell).strip()


def tidy_label(text: str) -> str:
    """A label in lower case with single spaces.

    Every usual word for a healthy machine becomes `normal`. A cell that only marks a missing label is empty.
    """
    label = " ".join(unicodedata.normalize("NFKC", text).replace("\u200b", "").lower().split()).rstrip(". ")
    label = re.sub(r"^(\d+)\.0$", r"\1", label)  # a class number that pandas has made a float
    if _HEALTHY.fullmatch(re.sub(r"[\s_/(),-]+", " ", label).strip(" !")):
        return NORMAL
    return "" if label in MISSING else label


def labels(column: NDArray[Any]) -> NDArray[np.object_]:
    cells = column.tolist()
    tidied = {cell: tidy_label(as_text(cell)) for cell in set(cells)}
    return np.array([tidied[cell] for cell in cells], dtype=object)
