"""What the last steps of each job note about their work, so that the plan can tell whether it still holds."""

from datetime import UTC, datetime

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.pipeline.survey import Survey
from pumpflow.store import models
from pumpflow.store.files import Document, read_document
from pumpflow.store.fleet import FleetStore
from pumpflow.store.listing import stamp_of, stamps_in
from pumpflow.store.statements import latest_statement


class Judged(Document):
    inputs: str
    products: str
    valid_until: datetime | None
    """When a unit will fall silent, or a planned event come due."""
    problems: tuple[str, ...]
    """What the user should mend in labels.csv, events.csv or the settings."""
    errors: tuple[str, ...]


class Made(Document):
    """A digest of what something was made from."""

    inputs: str


def read_judged(store: FleetStore) -> Judged | None:
    return read_document(store.reported / "diagnoses.json", Judged)


def judged_products(survey: Survey) -> str:
    """Changes if any unit's baselines or diagnoses, or the latest statement, are deleted or written over."""
    names = [(unit.baselines.name, unit.diagnoses.name) for unit in list(survey.stored.values())[:1]]
    stamps = [[own.get(name) for name in names[0]] for own in survey.stamps.values()]
    statement = latest_statement(survey.store)
    return digest(stamps, statement and stamp_of(statement))


def is_judged(survey: Survey) -> bool:
    """Whether the latest statement rests on today's readings, labels, events, settings and model."""
    done = read_judged(survey.store)
    is_valid = done and (done.valid_until is None or datetime.now(UTC) <= done.valid_until)
    return bool(done and is_valid and done.inputs == survey.judging_inputs)


def report_inputs(store: FleetStore, report: str) -> str:
    """A digest of what the report "health" or "evaluation" shows."""
    settings = store.fleet.settings
    if report == "health":
        shown: object = read_judged(store)
    else:
        shown = (models.version_names(store), models.due(store), stamps_in(store.life))
    return digest(shown, settings.note, settings.timezone, versions.REPORTS)


def is_drawn(store: FleetStore, report: str) -> bool:
    drawn = read_document(store.reported / f"{report}.json", Made)
    return bool(
        drawn
        and drawn.inputs == report_inputs(store, report)
        and (store.fleet.reports / f"{report}.html").exists()
    )
