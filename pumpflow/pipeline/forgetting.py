"""Dropping recordings or a unit on purpose. No file is deleted: the record notes what is to count no longer."""

import getpass
from collections.abc import Sequence
from contextlib import suppress

from pumpflow.errors import PumpflowError
from pumpflow.readers.matching import Names, fold
from pumpflow.store import journal
from pumpflow.store.fleet import FleetStore
from pumpflow.store.manifest import read_entries
from pumpflow.store.statements import stated


def forget(
    store: FleetStore, name: str, recordings: Sequence[str] = (), point: str = "", only_archived: bool = False
) -> int:
    """Forget some of a unit's recordings or, if none is singled out, the unit. Returns how many were forgotten."""
    found = Names({*(unit.name for unit in store.units()), *stated(store)}).exactly(name)
    if found is None:
        raise PumpflowError(f"the fleet {store.fleet.name} has no unit {name!r}")
    unit, is_whole = store.unit(found), not (recordings or point or only_archived)
    with store.lock("unit", found):
        if not (entries := read_entries(unit.manifest)) and not unit.manifest.exists():
            raise PumpflowError(f"the store does not list the recordings of {found}: do `pumpflow run` first")
        entries = [entry for entry in entries if entry.status in ("accepted", "duplicate")]
        files = Names({entry.file for entry in entries})
        if missing := [pattern for pattern in recordings if not files.matching(pattern)]:
            raise PumpflowError(f"{found} has no recording {missing[0]!r}")
        named = {file for pattern in recordings for file in files.matching(pattern)}
        originals = {e.sha256: e.file for e in entries if e.status == "accepted" and e.file not in named}
        if copy := next(
            (e for e in entries if e.file in named and e.sha256 in originals and e.status == "duplicate"),
            None,
        ):
            raise PumpflowError(
                f"{copy.file} is a copy of {originals[copy.sha256]}, and is not counted. "
                "Delete it, or name both to forget the recording"
            )
        hashes = {
            entry.sha256
            for entry in entries
            if (not recordings or entry.file in named)
            and (not point or fold(entry.point) == fold(point))
            and (not only_archived or entry.archived)
        }
        if not hashes and not is_whole:
            raise PumpflowError(f"{found} has no such recording, so nothing was forgotten")
        journal.append(unit, forgotten=tuple(sorted(hashes)), unit_forgotten=is_whole, who=current_user())
    return len(hashes)


def current_user() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return ""
