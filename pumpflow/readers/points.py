"""Which measurement point each of a unit's recordings is from, going by its path. Standard library only.

A path's *remainder* is what is left once its ending, times, speeds and counters are taken out. The files
with one remainder are a *series*. Series that run side by side in time are points, and a series that
follows another is the same point under a new name.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from statistics import median

from pumpflow.readers.matching import Names, fold
from pumpflow.readers.remainders import File, Remainder, remainders

_SETTLED = 5
"""After this many further readings, a name that has not come back is taken to be gone."""
_MOST_POINTS, _MOST_BARE_NUMBERS = 64, 16
_TOKEN = re.compile(r"[^\W\d_]+|\d+")


def find_points(
    files: Sequence[tuple[str, datetime | None]], patterns: Mapping[str, Sequence[str]]
) -> list[str]:
    """Each file's point, or "" where the unit has a single one.

    `files` holds each path within the unit, with its time or None. `patterns` gives globs for each point's
    name. The first that fits a file decides, and the files that none fits are left to the rule.
    """
    names, named = Names({path for path, _ in files} if patterns else ()), dict[str, str]()
    for name, globs in reversed(list(patterns.items())):
        named.update((path, name) for glob in globs for path in names.matching(glob))
    found = [named.get(path, "") for path, _ in files]
    rest = [
        File(place, path, None if time is None else time.timestamp())
        for place, (path, time) in enumerate(files)
        if path not in named
    ]
    points = _points(_all_series(rest))
    for point in points if len(points) > 1 else ():
        for series in point:
            for file in series.files:
                found[file.place] = point[0].name
    return found


@dataclass(eq=False)
class _Series:
    name: str
    files: list[File]

    @cached_property
    def times(self) -> list[float]:
        """The distinct times that are known, in order."""
        return sorted({file.time for file in self.files if file.time is not None})

    @cached_property
    def step(self) -> float:
        return median([b - a for a, b in pairwise(self.times[-100:])] or [0])

    @cached_property
    def tokens(self) -> frozenset[str]:
        return frozenset(token.lstrip("0") for token in _TOKEN.findall(fold(self.name)))

    @cached_property
    def folders(self) -> set[str]:
        return {file.path.rpartition("/")[0] for file in self.files}

    @cached_property
    def counts(self) -> list[int]:
        """The last number in each path, in order. It stands in for the time of undated files."""
        numbers = (re.findall(r"\d{1,18}", file.path.rpartition(".")[0]) for file in self.files)
        return sorted({int(found[-1]) for found in numbers if found})

    @property
    def recurs(self) -> bool:
        return len(self.times or self.files) > 1

    def beside(self, other: "_Series") -> bool:
        """Whether two series run side by side, rather than one after the other."""
        if not (self.times and other.times):
            if min(len(self.counts), len(other.counts)) < 2 or not self.folders & other.folders:
                return True
            return self.counts[0] <= other.counts[-1] and other.counts[0] <= self.counts[-1]
        old, new = (self, other) if self.times[0] <= other.times[0] else (other, self)
        # The points of one round are measured a little apart, so half a step still counts as the same time.
        shared = len(old.times) - bisect_left(old.times, new.times[0] - (old.step or new.step) / 2)
        return shared > 1 or (shared == 1 and new.readings_after(old) < _SETTLED)

    def readings_after(self, other: "_Series") -> int:
        return len(self.times) - bisect_right(self.times, other.times[-1])


def _all_series(files: list[File]) -> list[_Series]:
    """The files by their remainders, in the order in which those first appear in time."""
    by_key: dict[str, _Series] = {}
    for members in remainders(files):
        for series in _split(members, _naming_numbers(members)):
            key = "".join(token.lstrip("0") or "0" for token in _TOKEN.findall(fold(series.name)))
            by_key.setdefault(key, _Series(series.name, [])).files += series.files
    # Where each file has a name of its own, as in DE/first.csv and DE/second.csv, the folder may recur.
    by_folder = defaultdict(list)
    for key, series in by_key.items():
        if len(series.files) == 1 and "/" in series.name:
            by_folder[series.name.rpartition("/")[0]].append(key)
    recurring = {series.name.rpartition("/")[0] for series in by_key.values() if len(series.files) > 1}
    taken = {series.name for series in by_key.values()}
    for folder, keys in by_folder.items():
        if len(keys) > 1 and folder not in recurring | taken:
            by_key[f"{folder}/"] = _Series(folder, [by_key.pop(key).files[0] for key in keys])
    return sorted(by_key.values(), key=lambda series: (series.times[:1], series.name))


def _split(members: list[tuple[File, Remainder]], slots: Sequence[int]) -> list[_Series]:
    """Files whose remainders differ only in their numbers, grouped by the numbers at `slots`."""
    groups = defaultdict(list)
    for member in members:
        file, remainder = member
        groups[tuple([int(file.path[remainder.numbers[slot]]) for slot in slots])].append(member)
    series = []
    for group in groups.values():
        file, remainder = min(group, key=lambda member: member[0].path)
        series.append(_Series(remainder.name(file.path, slots), [file for file, _ in group]))
    return series


def _naming_numbers(members: list[tuple[File, Remainder]]) -> list[int]:
    """Which of a remainder's numbers are part of a name. Those recur side by side; the others count."""
    ranks = {}
    for slot, bare in enumerate(members[0][1].bare):
        texts = {file.path[remainder.numbers[slot]] for file, remainder in members}
        if len(texts) > (_MOST_BARE_NUMBERS if bare else _MOST_POINTS):
            continue
        if len(texts) == 1:
            names = len(members) > 1 or not bare
        else:
            values = _split(members, [slot])
            paired = (a for a in values if a.recurs and any(_number_beside(a, b) for b in values))
            names = 2 * sum(len(series.files) for series in paired) > len(members)
        if names:
            ranks[slot] = (len(texts) > 1, bare, len(texts))
    slots = sorted(ranks, key=ranks.__getitem__)
    # In ch1/7.wav and ch2/7.wav both numbers recur, but one of them has to tell a point's files apart.
    while len(slots) > 1 and ranks[slots[-1]][0] and not any(s.recurs for s in _split(members, slots)):
        slots.pop()
    return sorted(slots)


def _number_beside(one: _Series, other: _Series) -> bool:
    return one is not other and (not (one.times and other.times) or one.beside(other))


def _points(all_series: list[_Series]) -> list[list[_Series]]:
    """The series of each point. The first of them gives the point its name."""
    recurring = [series for series in all_series if series.recurs]
    if not recurring:
        return [[series] for series in all_series] if _is_first_round(all_series) else [all_series]
    strays = {series for series in all_series if not series.recurs and _is_stray(series, recurring)}
    strays |= {series for series in recurring if _is_retaken(series, recurring)}
    points: list[list[_Series]] = []
    for series in all_series:
        if series in strays:
            continue
        if point := _continued(series, points):
            point.insert(0, series)
        elif len(points) < _MOST_POINTS:
            points.append([series])
        else:
            strays.add(series)
    for series in strays:
        _most_alike(series, points).append(series)
    return points


def _is_first_round(all_series: list[_Series]) -> bool:
    """Whether each of several folders holds the same first number or date, as DE/001.wav and NDE/001.wav do."""
    names = {file.path.rpartition("/")[2] for series in all_series for file in series.files}
    times = [time for series in all_series for time in series.times] or [0]
    named_by_folder = all(series.folders == {series.name} for series in all_series)
    return named_by_folder and len(names) == 1 and max(times) - min(times) < 86400


def _is_stray(series: _Series, recurring: list[_Series]) -> bool:
    """Whether a name that was used once is no point. It is one while it is new, or if it is named like one."""
    words = {token for token in series.tokens if not token.isdigit()}
    if len(recurring) > 1 and words and words <= {token for other in recurring for token in other.tokens}:
        return False
    if series.times:
        return any(other.readings_after(series) >= _SETTLED for other in recurring)
    # With no time to go by, only a folder of its own beside those of other points makes it one.
    (folder, *_) = series.folders
    others = {other for point in recurring for other in point.folders if other}
    return folder in others or not folder or _parent(folder) not in map(_parent, others)


def _is_retaken(series: _Series, recurring: list[_Series]) -> bool:
    """Whether two files only add a word to the name of a point that has gone on without them."""
    return len(series.times) == 2 and any(
        other.tokens < series.tokens
        and other.folders & series.folders
        and other.beside(series)
        and other.readings_after(series) >= _SETTLED
        for other in recurring
    )


def _parent(folder: str) -> str:
    return folder.rpartition("/")[0]


def _continued(series: _Series, points: list[list[_Series]]) -> list[_Series] | None:
    """The point that goes on as `series`: one that has ended and, if there are several, is named alike."""
    ended = [point for point in points if not any(map(series.beside, point))]
    if len(points) < 2:
        return ended[0] if ended else None

    def is_renamed(point: list[_Series]) -> bool:
        old, others = point[0].tokens, [other for other in points if other is not point]
        if old and series.tokens and (old <= series.tokens or series.tokens <= old):
            return True
        # Words that all points had may change, as when site A/DE and site A/NDE move to site B.
        dropped = old - series.tokens
        return bool(old & series.tokens) and all(
            any(dropped <= former.tokens for former in other)
            and (other in ended or not dropped & other[0].tokens)
            for other in others
        )

    renamed = list(filter(is_renamed, ended))
    return _most_alike(series, renamed) if renamed else None


def _most_alike(series: _Series, points: Iterable[list[_Series]]) -> list[_Series]:
    def likeness(point: list[_Series]) -> tuple[int, int, int]:
        tokens = point[0].tokens
        return len(tokens & series.tokens), -len(tokens - series.tokens), len(point[0].files)

    return max(points, key=likeness)
