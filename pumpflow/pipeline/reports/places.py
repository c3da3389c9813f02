"""Where a snapshot is in its file, as the user's editor counts."""

import re
from contextlib import suppress

from pumpflow.errors import PumpflowError
from pumpflow.store.fleet import FleetStore
from pumpflow.store.manifest import read_entries
from pumpflow.store.stamps import describe

_TEXT = (".csv", ".tsv", ".txt", ".dat", ".log")
_MOST_ROWS = 100_000
_NUMBER_CELL = re.compile(rb'(?:^|[,;\t|])[ "]*[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?[ "]*(?:[,;\t|]|$)')


def places(store: FleetStore, unit: str, readings: list[tuple[str, int]]) -> list[str]:
    """Each (file, row) in words: by its line where that is certain, and otherwise counted from 1."""
    if store.fleet.traits.has_waveforms:
        return [file for file, _ in readings]
    lines = _lines(store, unit, {file for file, _ in readings})
    return [
        f"{file}, line {lines[file][row]}"
        if row < len(lines.get(file, ()))
        else f"{file}, snapshot {row + 1}"
        for file, row in readings
    ]


def _lines(store: FleetStore, unit: str, files: set[str]) -> dict[str, list[int]]:
    """The line of each snapshot, for the text files that are unchanged and have a line for each."""
    entries = [entry for entry in read_entries(store.unit(unit).manifest) if entry.file in files]
    replaced = {entry.file for entry in entries if entry.archived}
    found = {}
    for entry in entries:
        path = store.fleet.recordings / unit / entry.file
        if entry.file in replaced or not entry.file.lower().endswith(_TEXT) or entry.rows > _MOST_ROWS:
            continue
        with suppress(OSError, PumpflowError):
            if describe(path).stamp == entry.stamp:
                text = enumerate(path.read_bytes().splitlines(), 1)
                numbers = [number for number, line in text if _NUMBER_CELL.search(line)]
                if len(numbers) == entry.rows:
                    found[entry.file] = numbers
    return found
