"""What is left of a recording's path without its ending, times, speeds and counters. Standard library only."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pumpflow.readers.matching import fold
from pumpflow.readers.names import blank_times
from pumpflow.readers.time.times import MONTH_NAME

_NO_PLACE = re.compile(
    "|".join(
        (
            r"\.[a-z]\w*\s*$",  # the file's ending
            r"(?<![a-z\d])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=[a-f]*\d+[a-f])[\da-f]{6,}"
            r"|[\da-f]{12,})(?![a-z\d])",  # a UUID or a hash
            r"\d+(?:[.,]\d+)?[ _-]?(?:rpm|k?hz|hp|kw|bar|%|pct)(?![a-z])|(?<![a-z])(?:rpm|speed)[ _=-]?\d+",
            # A year, perhaps with its month; a time of day; a counter with leading zeros; a copy's number.
            r"(?<![a-z\d])(?:(?:19[7-9]\d|20\d\d)(?:[-_./]?[01]\d)?|[0-2]\d(?:[-:.h][0-5]\d){1,2}"
            r"|[0-2]\d(?:00|15|30|45)(?:00)?|0\d\d+)(?!\d)|\(\d+\)",
            r"(?<![a-z])(?:run|take|trial|test|rep|load|part|seg(?:ment)?|chunk|rec(?:ord|ording)?|file|log"
            r"|capture|sample|batch|round|cycle|flight|shift|hour|day|week|cw|kw|month|year)[ _=#-]?\d+",
            # Words that say when a file was taken, where it is kept, or how the machine was.
            rf"(?<![a-z])(?:{MONTH_NAME}|(?:mon|tues|wednes|thurs|fri|satur|sun)day|morning|evening|night"
            r"|archived?|backup|copy|old|new|current|latest|before|after"
            r"|normal|healthy|baseline|good|ok|bad|faulty?|damaged|worn)(?![a-z])",
        )
    ),
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[0-9]+")
_ZEROS = bytes.maketrans(b"123456789", b"000000000")


class File(NamedTuple):
    place: int
    """Its position among the unit's files."""
    path: str
    time: float | None


@dataclass(frozen=True)
class Remainder:
    """The remainder of all paths that differ only in their digits."""

    text: str
    """One such path, with a NUL in place of each character that was taken out."""
    numbers: tuple[slice, ...]
    """Where the numbers are that may be part of a name or may be counters."""
    bare: tuple[bool, ...]
    """Whether each number stands alone, with no word before it."""

    def name(self, path: str, kept: Collection[int]) -> str:
        """The remainder of `path` as it spells it, with only the numbers at the positions `kept`."""
        letters = list(self.text)
        for slot, span in enumerate(self.numbers):
            letters[span] = path[span] if slot in kept else "\0" * len(path[span])
        parts = (re.sub(r"[\s_.-]*\0[\0\s_.-]*", " ", part) for part in "".join(letters).split("/"))
        return "/".join(filter(None, (part.strip(" _.-") for part in parts)))


def remainders(files: Iterable[File]) -> list[list[tuple[File, Remainder]]]:
    """The files with their remainders, in groups that differ only in numbers, case and separators."""
    shapes = defaultdict(list)
    for file in files:  # a unit's paths have few shapes, so the patterns are tried on few of them
        shapes[file.path.encode(errors="replace").translate(_ZEROS)].append(file)
    groups: dict[str, list[tuple[File, Remainder]]] = defaultdict(list)
    for alike in shapes.values():
        text = _NO_PLACE.sub(lambda match: "\0" * len(match[0]), blank_times(min(f.path for f in alike)))
        spans = tuple(slice(*match.span()) for match in _NUMBER.finditer(text))
        bare = tuple(not re.search(r"[^\W\d_][ _#=-]?$", text[: span.start]) for span in spans)
        remainder = Remainder(text, spans, bare)
        groups[re.sub(r"[\W_]", "", fold(_NUMBER.sub("0", text)))] += [(file, remainder) for file in alike]
    return list(groups.values())
