"""The way to a fleet's store."""

from pumpflow.settings.project import Fleet
from pumpflow.store.fleet import FleetStore


def open_store(fleet: Fleet) -> FleetStore:
    """The fleet's store, migrated first if an earlier release wrote it."""
    store = FleetStore(fleet)
    if store.format_1.exists():
        from pumpflow.pipeline.migration import migrate

        migrate(store)
    return store
