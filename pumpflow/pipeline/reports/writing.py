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
from pumpflow.errors import PumpflowError, RecordingError
from pumpflow.health.standing import Standing
from pumpflow.pipeline.progress import Made, is_judged, report_inputs
from pumpflow.pipeline.reports.details import unit_detail
from pumpflow.pipeline.reports.history import Marks, UnitHistory, marks_of
from pumpflow.pipeline.reports.waveforms import Source, fetch_waveform
from pumpflow.pipeline.retrain.life import read_life_model
from pumpflow.pipeline.status import fleet_status
from pumpflow.pipeline.survey import Survey
from pumpflow.report.evaluation import Change, Example, Promotion, Review, evaluation_page
from pumpflow.report.health import Detail, Drawn, Health, draw_unit, health_csv, health_page
from pumpflow.settings.base import NORMAL
from pumpflow.store import models
from pumpflow.store.files import Document, read_document, read_table, write_bytes, write_document
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import Card
from pumpflow.store.stamps import stamp_of

MOST_CHANGES = 300
_EXAMPLES = 3


class Kept(Document):
    """What was last drawn for a unit, which lies beside its diagnoses."""

    key: str
    drawn: Drawn


def write_health_report(store: FleetStore) -> list[Standing]:
    fleet = store.fleet
    with store.lock("diagnoses"):
        survey, inputs = Survey(store), report_inputs(store, "health")
        units, zone = fleet_status(store), ZoneInfo(fleet.settings.timezone)
        model = survey.serving.version if survey.serving else None
        health = Health(
            fleet.name, fleet.settings.note, zone, datetime.now(UTC), model, is_judged(survey), units
        )
        drawn = partial(_drawn, store, cache(partial(marks_of, survey)), zone)
        write_bytes(fleet.reports / "health.html", health_page(health, drawn).encode())
        write_bytes(fleet.reports / "health.csv", health_csv(health))
        write_document(store.reported / "health.json", Made(inputs=inputs))
        return units


def _drawn(
    store: FleetStore, marks: Callable[[], Marks], zone: ZoneInfo, standing: Standing, with_charts: bool
) -> Drawn:
    if store.fleet.mistake:
        return Drawn("")
    unit = store.unit(standing.unit)
    own = marks().get(unit.name, ()) if with_charts else ()
    try:
        key = digest(stamp_of(unit.diagnoses), with_charts, own, zone.key, versions.REPORTS)
        if (kept := read_document(unit.drawn, Kept)) and kept.key == key:
            return kept.drawn
        history = UnitHistory(store, standing, own)
        detail = unit_detail(history) if with_charts else None
        drawn = Drawn(history.growth(), draw_unit(detail, zone) if detail else "")
    except (PumpflowError, OSError) as error:  # one unit's damaged file must not cost the fleet its report
        return Drawn("", draw_unit(Detail((), (), f"It has no charts: {error}."), zone) * with_charts)
    if not detail or detail.complete:  # a file that is missing may be back next time
        write_document(unit.drawn, Kept(key=key, drawn=drawn))
    return drawn


def write_evaluation_report(store: FleetStore, card: Card) -> Path:
    inputs, path = report_inputs(store, "evaluation"), store.fleet.reports / "evaluation.html"
    # The report is drawn before the pointer to the serving model moves.
    write_bytes(path, evaluation_page(review_of(store, card, models.due(store))).encode())
    write_document(store.reported / "evaluation.json", Made(inputs=inputs))
    return path


def review_of(store: FleetStore, card: Card, serving: models.Serving | None) -> Review:
    # scikit-learn's import would be wasted on the other report.
    from pumpflow.pipeline.retrain.steps import read_evaluation

    fleet, trained, life = store.fleet, card.training_set, read_life_model(store)
    return Review(
        fleet=fleet.name,
        note=fleet.settings.note,
        zone=ZoneInfo(fleet.settings.timezone),
        now=datetime.now(UTC),
        version=card.version,
        created=card.created,
        recipe=trained.recipe.recipe,
        snapshots=not card.spec.traits.has_waveforms,
        evaluation=read_evaluation(store, card.version),
        promotion=_promotion(store, card, serving),
        readings=trained.readings,
        units=trained.units,
        left_out=trained.left_out,
        problems=trained.problems,
        conditions=trained.recipe.conditions,
        fingerprint=trained.fingerprint,
        libraries=card.libraries,
        examples=_examples(store, card) if card.spec.traits.has_waveforms else (),
        life=life.evaluation if life else None,
    )


def _promotion(store: FleetStore, card: Card, serving: models.Serving | None) -> Promotion:
    decision = card.decision
    changes = read_table(store.models / card.version / models.CHANGES)[:MOST_CHANGES]
    return Promotion(
        passed=decision.passed,
        reason=decision.reason,
        serving=serving.version if serving else None,
        pinned=bool(serving and serving.pinned),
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
            waveform = fetch_waveform(store, card.spec, Source(**row), decomposed=True)
            examples.append(Example(label, f"{row['unit']}/{row['file']}", waveform))
    return examples
