"""What `status` has said, and when: JSON Lines with a unit's standing on each line, in a folder a month.

A statement lists the units that have changed. Now and then one lists them all, so that a reader never has far to
go back.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from pumpflow.health.standing import Standing
from pumpflow.store.files import RESTORE, DamagedError, entries_in, moment_name, next_moment, write_bytes
from pumpflow.store.fleet import FleetStore

_ALL, _CHANGED = ".all.jsonl", ".changed.jsonl"
_MOST_CHANGED = 50


def stated(store: FleetStore, as_of: datetime | None = None) -> dict[str, Standing]:
    """Each unit's standing as it was last stated, by now or by the given time."""
    said: dict[str, Standing] = {}
    for path in _since_all(store, as_of):
        try:
            standings = [
                Standing.model_validate_json(line) for line in path.read_bytes().split(b"\n") if line
            ]
        except ValueError as error:
            raise DamagedError(path, f"{RESTORE}. `pumpflow run` states today's levels anew") from error
        said = {standing.unit: standing for standing in standings} | said
    return said


def state(store: FleetStore, standings: Mapping[str, Standing]) -> None:
    """Add a statement, unless it would say nothing new. The caller holds the lock of the diagnoses."""
    paths = _since_all(store, None)
    try:
        before = stated(store)
    except DamagedError:
        before = None
    changed = [standing for unit, standing in standings.items() if not before or standing != before.get(unit)]
    lists_all = (
        before is None or not paths or len(paths) > _MOST_CHANGED or bool(before.keys() - standings.keys())
    )
    if changed or (before or {}).keys() != standings.keys():
        name = moment_name(next_moment([path.name for path in paths[:1]]))
        lines = "".join(
            f"{each.model_dump_json()}\n" for each in (standings.values() if lists_all else changed)
        )
        write_bytes(store.statements / name[:7] / (name + (_ALL if lists_all else _CHANGED)), lines.encode())


def latest_statement(store: FleetStore) -> Path | None:
    return next(_newest_first(store, None), None)


def _since_all(store: FleetStore, as_of: datetime | None) -> list[Path]:
    """The statements back to the latest that lists all units, the newest first."""
    paths = []
    for path in _newest_first(store, as_of):
        paths.append(path)
        if path.name.endswith(_ALL):
            break
    return paths


def _newest_first(store: FleetStore, as_of: datetime | None) -> Iterator[Path]:
    until = moment_name(as_of) if as_of else "9"
    for month in reversed(entries_in(store.statements, "")):
        for name in reversed(entries_in(store.statements / month, ".jsonl")) if month <= until else ():
            if name[: len(until)] <= until:
                yield store.statements / month / name
