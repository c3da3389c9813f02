"""The way to a fleet's store."""

from pumpflow.settings.project import Fleet, Project
from pumpflow.store.fleet import FleetStore


def open_store(fleet: Fleet) -> FleetStore:
    """The fleet's store, migrated first if an earlier release wrote it."""
    store = FleetStore(fleet)
    if store.format_1.exists():
        from pumpflow.pipeline.migration import migrate

        migrate(store)
    return store


def open_stores(project: Project, name: str | None) -> tuple[list[FleetStore], dict[str, str]]:
    """The stores of the named fleet or of all, and the mistakes of those that are broken.

    A broken fleet's store is only for showing its warnings, so it is not migrated.
    """
    fleets, mistakes = project.divide(name)
    broken = [FleetStore(fleet) for fleet in project.stand_ins if fleet.name in mistakes]
    return [*map(open_store, fleets), *broken], mistakes
