"""Find units and recordings by the names that people type for them. Standard library only."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from fnmatch import translate
from functools import cached_property


class Names:
    """Names that are found as they are written or, failing that, whatever their case and spacing."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names

    def exactly(self, name: str) -> str | None:
        """The one known name that `name` spells, or None."""
        if name in self.names:
            return name
        similar = self._folded.get(fold(name), [])
        return similar[0] if len(similar) == 1 else None

    def matching(self, pattern: str) -> set[str]:
        """Recordings by path, by folder, by name with or without its ending, or by glob."""
        pattern = _as_path(pattern)
        if name := self.exactly(pattern):
            return {name}
        key = fold(pattern)
        prefix = re.split(r"[*?\[]", key)[0]
        if prefix != key:
            fits = re.compile(translate(key)).match
            if found := {name for known, name in self._starting(prefix) if fits(known)}:
                return found
        return self._called(key) | {name for _, name in self._starting(key + "/")}

    def one(self, pattern: str) -> str | None:
        """The recording that `pattern` names by its path or name. A folder or a glob names none."""
        pattern = _as_path(pattern)
        if name := self.exactly(pattern):
            return name
        called = self._called(fold(pattern))
        return called.pop() if len(called) == 1 and called == self.matching(pattern) else None

    def _called(self, key: str) -> set[str]:
        return {name for known, name in self._starting(key) if key in (known, known.rpartition(".")[0])}

    def _starting(self, prefix: str) -> list[tuple[str, str]]:
        start = bisect_left(self._keys, (prefix,))
        return self._keys[start : bisect_left(self._keys, (prefix + "\U0010ffff",), start)]

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded = defaultdict(list)
        for name in self.names:
            folded[fold(name)].append(name)
        return folded

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        """Each name under its folded path and under its last part, sorted."""
        pairs = ((path, name) for path, names in self._folded.items() for name in names)
        return sorted((key, name) for path, name in pairs for key in {path, path.rpartition("/")[2]})


def fold(name: str) -> str:
    """What two spellings of a name share when they differ only in case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _as_path(pattern: str) -> str:
    return pattern.replace("\\", "/").removeprefix("./").rstrip("/")
