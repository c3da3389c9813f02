"""What the last steps of each job note about their work, so that the plan can tell whether it still holds."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.pipeline.survey import Survey
from pumpflow.store import alerts, models
from pumpflow.store.files import Document, read_document
from pumpflow.store.fleet import FleetStore, UnitFiles
from pumpflow.store.listing import stamps_in
from pumpflow.store.stamps import stamp_of
from pumpflow.store.statements import latest_statement


class Judged(Document):
    inputs: str
    products: dict[str, tuple[str, ...]]
    """As `judged_products` gave them."""
    valid_until: datetime | None
    """When a unit will fall silent, or a planned event come due."""
    problems: tuple[str, ...]
    """What the user should mend in labels.csv, events.csv or the settings."""
    errors: tuple[str, ...]


class Alerted(Document):
    inputs: str = ""
    valid_until: datetime | None = None
    """When a unit's lack of data will have lasted long enough for an alert."""
    lacking: dict[str, datetime] = Field(default_factory=dict)
    """Since when each unit has lacked data."""
    seen: dict[str, datetime] = Field(default_factory=dict)
    """The time of each unit's latest reading."""


class Made(Document):
    """A digest of what something was made from."""

    inputs: str


def read_judged(store: FleetStore) -> Judged | None:
    return read_document(store.reported / "diagnoses.json", Judged)


def products_of(unit: UnitFiles) -> tuple[Path, ...]:
    return unit.manifest, unit.baselines, unit.diagnoses


def judged_products(survey: Survey) -> dict[str, tuple[str, ...]]:
    """The stamps of each unit's `products_of`, and under "" that of the latest statement."""
    names = [path.name for unit in list(survey.stored.values())[:1] for path in products_of(unit)]
    stamps = {unit: tuple(own.get(name, "") for name in names) for unit, own in survey.stamps.items()}
    return stamps | {"": (stamp_of(statement),) if (statement := latest_statement(survey.store)) else ()}


def is_judged(survey: Survey) -> bool:
    """Whether the latest statement rests on today's readings, labels, events, settings and model."""
    done = read_judged(survey.store)
    is_valid = done and (done.valid_until is None or datetime.now(UTC) <= done.valid_until)
    return bool(done and is_valid and done.inputs == survey.judging_inputs)


def read_alerted(store: FleetStore) -> Alerted | None:
    return read_document(store.reported / "alerts.json", Alerted)


def alert_inputs(survey: Survey) -> str:
    """A digest of all that decides whether an alert opens. Acknowledging or shelving one does not."""
    raised = alerts.of_kinds(survey.entry_files, "opened", "escalated", "named")
    return digest(read_judged(survey.store), survey.lessons, raised)


def pending_alerts(survey: Survey) -> str:
    """A digest of why the alerts are out of date, or "" if they are not."""
    done, inputs = read_alerted(survey.store), alert_inputs(survey)
    if done and done.inputs == inputs and (done.valid_until is None or datetime.now(UTC) < done.valid_until):
        return ""
    return digest(done and done.valid_until)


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
