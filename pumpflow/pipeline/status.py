"""Where a fleet's units stand, from the store alone."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.pipeline.specs import wanted_specs
from pumpflow.report.standing import Quarantined, UnitStatus
from pumpflow.store.diagnoses import Diagnosed
from pumpflow.store.files import Record, read_note
from pumpflow.store.fleet import FleetStore
from pumpflow.store.manifest import Summary, read_entries
from pumpflow.store.models import serving_card


class Reported(Record):
    digest: str


@dataclass(frozen=True)
class FleetStatus:
    units: list[UnitStatus]
    """Worst first."""
    model: str | None
    diagnosed: bool
    """Whether the serving model has judged every recording that has features."""
    digest: str
    """Of all that the health report shows."""


def fleet_status(store: FleetStore) -> FleetStatus:
    fleet, card = store.fleet, serving_card(store)
    silent_before = datetime.now(UTC) - timedelta(days=fleet.settings.silent_after_days)
    units: dict[str, UnitStatus] = {}
    diagnosed, contents = True, []
    for spec in wanted_specs(store):
        for unit in store.units(spec):
            summary = read_note(unit.manifest, Summary)
            if summary is None:
                continue
            note = read_note(store.diagnoses(unit.name), Diagnosed)
            if card and spec.key == card.spec.key:
                diagnosed &= note is not None and note.is_current(card, summary)
            contents.append((unit.name, summary.content, note and (note.fingerprint, note.content)))
            entries = read_entries(unit.manifest) if summary.quarantined else []
            quarantined = tuple(Quarantined(e.file, e.reason) for e in entries if e.status == "quarantined")
            standing = note.standing if note else None
            silent = standing is not None and standing.last_seen < silent_before
            units.setdefault(
                unit.name,
                UnitStatus(fleet.name, unit.name, summary.recordings, quarantined, standing, silent),
            )
    ranked = sorted(units.values(), key=lambda status: status.urgency)
    model = card.version if card else None
    shown = (fleet.settings.note, fleet.settings.timezone, versions.REPORTS)
    return FleetStatus(ranked, model, diagnosed, digest(model, contents, ranked, shown))
