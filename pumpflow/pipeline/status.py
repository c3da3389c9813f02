"""Where a fleet's units stand, now or at an earlier time. It is read from the record alone."""

from datetime import UTC, datetime

from pumpflow.health.standing import Standing
from pumpflow.store.files import read_note
from pumpflow.store.fleet import FleetStore
from pumpflow.store.manifest import Summary
from pumpflow.store.statements import stated


def fleet_status(store: FleetStore, as_of: datetime | None = None) -> list[Standing]:
    """The units, the worst first. Silence needs no statement, since it follows from the time."""
    fleet, moment, said = store.fleet, as_of or datetime.now(UTC), stated(store, as_of)
    for unit in () if as_of else store.units():
        if unit.name not in said and (summary := read_note(unit.manifest, Summary)) and not summary.dropped:
            waiting = Standing(fleet=fleet.name, unit=unit.name, recordings=summary.recordings)
            said[unit.name] = waiting.without_data("it is not judged yet").at(moment, fleet)
    if fleet.mistake and not as_of:
        said = {name: each.without_data(fleet.mistake).at(moment, fleet) for name, each in said.items()}
    standings = (
        each.at(moment, fleet) if not each.silent and each.silent_from and moment > each.silent_from else each
        for each in said.values()
    )
    return sorted(standings, key=lambda each: each.urgency)
