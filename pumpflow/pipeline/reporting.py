"""Drawing the two reports from the store."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow.compute as pc

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.errors import RecordingError
from pumpflow.pipeline.details import Details
from pumpflow.pipeline.status import FleetStatus, Reported, fleet_status
from pumpflow.pipeline.waveforms import Source, fetch_waveform
from pumpflow.report.evaluation import Change, Example, Promotion, Review, evaluation_page
from pumpflow.report.health import Drawn, Health, draw_unit, health_csv, health_page
from pumpflow.settings.base import NORMAL
from pumpflow.store import models
from pumpflow.store.diagnoses import Diagnosed
from pumpflow.store.files import Record, read_note, read_record, read_table, write_bytes, write_record
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import Card

MOST_CHANGES = 300
_EXAMPLES = 3


class Kept(Record):
    """What was last drawn for a unit, which lies beside its diagnoses."""

    key: str
    drawn: Drawn


def write_health_report(store: FleetStore) -> FleetStatus:
    fleet = store.fleet
    with store.lock("diagnoses"):
        status, zone = fleet_status(store), ZoneInfo(fleet.settings.timezone)
        health = Health(
            fleet.name,
            fleet.settings.note,
            zone,
            datetime.now(UTC),
            status.model,
            status.diagnosed,
            status.units,
        )
        drawn = partial(_drawn, store, cache(partial(Details, store)), zone)
        write_bytes(fleet.reports / "health.html", health_page(health, drawn).encode())
        write_bytes(fleet.reports / "health.csv", health_csv(health))
        write_record(store.reported, Reported(digest=status.digest))
        return status


def _drawn(
    store: FleetStore, details: Callable[[str], Details], zone: ZoneInfo, unit: str, points: int
) -> Drawn | None:
    note = read_note(store.diagnoses(unit), Diagnosed)
    if note is None:
        return None
    path = store.diagnoses(unit).with_name("drawn.json")
    key = digest(note.model, note.fingerprint, note.content, zone.key, points, versions.REPORTS)
    if (kept := read_record(path, Kept)) and kept.key == key:
        return kept.drawn
    detail = details(note.model).of(unit)
    drawn = draw_unit(detail, zone, points)
    if not detail.missing:  # the file may be back next time
        write_record(path, Kept(key=key, drawn=drawn))
    return drawn


def write_evaluation_report(store: FleetStore, card: Card) -> Path:
    # scikit-learn's import would be wasted on the other report.
    from pumpflow.pipeline.retraining import read_evaluation

    fleet, trained = store.fleet, card.training_set
    review = Review(
        fleet=fleet.name,
        note=fleet.settings.note,
        zone=ZoneInfo(fleet.settings.timezone),
        now=datetime.now(UTC),
        version=card.version,
        created=card.created,
        recipe=trained.recipe.recipe,
        snapshots=card.spec.kind == "snapshot",
        evaluation=read_evaluation(store, card.version),
        promotion=_promotion(store, card),
        readings=trained.readings,
        units=trained.units,
        left_out=trained.left_out,
        problems=trained.problems,
        conditions=trained.recipe.conditions,
        fingerprint=trained.fingerprint,
        libraries=card.libraries,
        examples=_examples(store, card) if card.spec.kind == "vibration" else (),
    )
    path = fleet.reports / "evaluation.html"
    write_bytes(path, evaluation_page(review).encode())
    return path


def _promotion(store: FleetStore, card: Card) -> Promotion:
    decision, due = card.decision, models.due(store)  # the pointer has not moved yet
    changes = read_table(store.models / card.version / models.CHANGES)[:MOST_CHANGES]
    return Promotion(
        passed=decision.passed,
        reason=decision.reason,
        serving=due.version if due else None,
        pinned=bool(due and due.pinned),
        against=decision.against,
        changed=decision.changed_verdicts,
        changes=[Change(**row) for row in changes.to_pylist()],
    )


def _examples(store: FleetStore, card: Card) -> list[Example]:
    """A healthy recording, and one of each of the commonest faults."""
    counts = card.training_set.readings
    trained_on = read_table(store.models / card.version / models.TRAINED_ON)
    examples = []
    for label in sorted(counts, key=lambda label: (label != NORMAL, -counts[label]))[:_EXAMPLES]:
        (row,) = trained_on.filter(pc.field("label") == label).select(Source._fields)[-1:].to_pylist()
        with suppress(RecordingError):
            waveform = fetch_waveform(store, card.spec, Source(**row))
            examples.append(Example(label, f"{row['unit']}/{row['file']}", waveform))
    return examples
