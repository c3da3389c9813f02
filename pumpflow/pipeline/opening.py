"""The way to a fleet's store."""

from contextlib import suppress
from dataclasses import replace

from pumpflow.errors import PumpflowError
from pumpflow.settings.project import Fleet, Project
from pumpflow.store.files import names_in
from pumpflow.store.fleet import FleetStore
from pumpflow.store.journal import read_journal


def open_store(fleet: Fleet) -> FleetStore:
    """The fleet's store, migrated first if an earlier release wrote it."""
    store = FleetStore(fleet)
    if store.format_1.exists():
        from pumpflow.pipeline.migration import migrate

        migrate(store)
    return FleetStore(_after_renaming(store)) if fleet.settings.units else store


def _after_renaming(store: FleetStore) -> Fleet:
    """The fleet, where a renamed unit keeps what pumpflow.toml says of it under a former name."""
    fleet, units = store.fleet, dict(store.fleet.settings.units)
    with suppress(OSError, PumpflowError):  # whatever reads those folders next will report it
        former = sorted((units.keys() & names_in(store.journals)).difference(names_in(fleet.recordings)))
        for name in former:  # it grows, as a unit may have been renamed again
            journal = read_journal(store.unit(name))
            if journal.dropped and journal.renamed_to and journal.renamed_to not in units:
                units[journal.renamed_to] = units[name]
                former.append(journal.renamed_to)
    return replace(fleet, settings=fleet.settings.model_copy(update={"units": units}))


def open_stores(project: Project, name: str | None) -> tuple[list[FleetStore], dict[str, str]]:
    """The stores of the named fleet or of all, and the mistakes of those that are broken.

    A broken fleet's store is only for showing its warnings, so it is not migrated.
    """
    fleets, mistakes = project.divide(name)
    broken = [FleetStore(fleet) for fleet in project.stand_ins if fleet.name in mistakes]
    return [*map(open_store, fleets), *broken], mistakes
