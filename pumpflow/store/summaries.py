"""The notes of all of a fleet's manifests.

On an object store each would cost a request, so a copy of them all is kept in one file. A copy counts only while
its manifest is listed as it was when the copy was made. That file therefore needs no lock, and may be deleted.
"""

from collections.abc import Mapping
from contextlib import suppress

from pumpflow.errors import PumpflowError
from pumpflow.store.files import Document, is_object, read_document, read_note, write_document
from pumpflow.store.fleet import FleetStore, UnitFiles
from pumpflow.store.listing import Subfolders, side_by_side
from pumpflow.store.manifest import Summary

_MOST_NOT_COPIED = 8


class Copies(Document):
    units: dict[str, tuple[str, Summary | None]]
    """Each unit's manifest as it was listed, and its note."""


def read_summaries(
    store: FleetStore, units: Mapping[str, UnitFiles], folders: Subfolders
) -> dict[str, Summary]:
    """Those of the units that have been ingested."""
    if not is_object(store.derived):
        return {name: note for name, unit in units.items() if (note := read_note(unit.manifest, Summary))}
    listed = {
        name: f"{file.stamp} {file.modified}"
        for name, unit in units.items()
        for file in folders.files(name)
        if file.name == unit.manifest.name
    }
    copies = (read_document(store.summaries, Copies) or Copies(units={})).units
    changed = [name for name in listed if name not in copies or copies[name][0] != listed[name]]
    read = side_by_side(store.derived, lambda name: read_note(units[name].manifest, Summary), changed)
    copies = {name: (listed[name], read[name]) if name in read else copies[name] for name in listed}
    if len(changed) > _MOST_NOT_COPIED:
        with suppress(PumpflowError):  # this user may only read
            write_document(store.summaries, Copies(units=copies))
    return {name: note for name, (_, note) in copies.items() if note}
