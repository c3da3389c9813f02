"""How a unit's folder differs from its manifest. This lists and never hashes, so a sensor can afford it."""

from collections.abc import Sequence
from typing import NamedTuple

from pumpflow.pipeline.listing import File
from pumpflow.store.manifest import Entry


class Changes(NamedTuple):
    kept: list[Entry]
    fresh: list[File]
    """New or changed, and holding still."""
    removed: int


def compare(files: Sequence[File], entries: Sequence[Entry], settle_s: float) -> Changes:
    """A file that is still being written is left for later, and its earlier entry stands until then."""
    before = {entry.file: entry for entry in entries}
    kept, fresh = [], []
    for file in files:
        entry = before.pop(file.name, None)
        if (entry is None or entry.stamp != file.stamp) and file.holds_still(settle_s):
            fresh.append(file)
        elif entry:
            kept.append(entry)
    return Changes(kept, fresh, len(before))
