"""Deleting the derived files that nothing refers to any more."""

from pathlib import Path

from pumpflow.pipeline.specs import current_spec, wanted_specs
from pumpflow.store import tables
from pumpflow.store.files import names_in, remove, sweep
from pumpflow.store.fleet import FleetStore
from pumpflow.store.manifest import read_entries


def recent(manifest: Path, count: int | None) -> frozenset[str] | None:
    """The hashes of a unit's latest recordings; None stands for all."""
    if count is None:
        return None
    accepted = sorted((e.order, e.sha256) for e in read_entries(manifest) if e.status == "accepted")
    return frozenset(sha256 for *_, sha256 in accepted[::-1][:count])


def prune_imfs(store: FleetStore, name: str) -> None:
    """Keep the IMFs that a unit's features came from, as far as `keep_imfs` wants them. Needs the unit's lock."""
    keep = set()
    for spec in wanted_specs(store):
        unit = store.unit(name, spec)
        files = tables.distinct(unit.features, "imfs")
        latest = recent(unit.manifest, store.fleet.settings.keep_imfs)
        prefixes = {sha256[:16] for sha256 in latest or ()}
        keep |= files if latest is None else {file for file in files if file[:16] in prefixes}
    sweep(store.imfs(name), keep)


def drop_unit(store: FleetStore, name: str) -> None:
    """Forget a unit whose folder has been removed. Needs the unit's lock."""
    remove(store.imfs(name))
    for key in names_in(store.features):
        remove(store.features / key / name)


def prune_specs(store: FleetStore) -> None:
    """Delete the features of settings that neither the fleet nor its serving model has any more."""
    if current_spec(store) is None:
        return
    wanted = wanted_specs(store)
    for key in set(names_in(store.features)) - {spec.key for spec in wanted}:
        for name in names_in(store.features / key):
            with store.lock("unit", name):
                # An ingest under way has written IMFs that no features file names yet.
                if not any(store.unit(name, spec).pending.exists() for spec in wanted):
                    prune_imfs(store, name)
                remove(store.features / key / name)
        remove(store.features / key)
