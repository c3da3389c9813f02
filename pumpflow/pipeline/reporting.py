"""Drawing the two reports from the store."""

from pathlib import Path

from pumpflow.pipeline.status import FleetStatus, Reported, fleet_status
from pumpflow.store.files import write_bytes, write_record
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import Card


def write_evaluation_report(store: FleetStore, card: Card) -> Path:
    path = store.fleet.reports / "evaluation.html"
    write_bytes(path, b"")
    return path


def write_health_report(store: FleetStore) -> FleetStatus:
    with store.lock("diagnoses"):
        status = fleet_status(store)
        write_bytes(store.fleet.reports / "health.html", b"")
        write_record(store.reported, Reported(digest=status.digest))
        return status
