"""Keeping each unit's history up to date, and stating in the record where each unit stands."""

from datetime import UTC, datetime

from pumpflow.errors import PumpflowError
from pumpflow.health.standing import Standing
from pumpflow.pipeline.diagnose.baselines import Baselined, Updated, alone
from pumpflow.pipeline.diagnose.judging import Judging
from pumpflow.pipeline.progress import Judged, judged_products
from pumpflow.pipeline.survey import Survey
from pumpflow.store import statements
from pumpflow.store.files import (
    DamagedError,
    read_note,
    write_document,
    write_table,
)
from pumpflow.store.fleet import FleetStore
from pumpflow.store.health import Diagnosed


def update_diagnoses(store: FleetStore) -> Updated:
    """Judge the units whose inputs have changed, and state where every unit stands."""
    with store.lock("diagnoses"):
        survey = Survey(store)
        inputs, judging = survey.judging_inputs, Judging(survey)
        counts, failures, standings = [], dict[str, str](), {}
        for name, unit in survey.ingested.items():
            note = read_note(unit.diagnoses, Diagnosed)
            with alone(unit, failures):
                if not note or note.inputs != judging.inputs(name):
                    table, note = judging.judge(unit)
                    write_table(unit.diagnoses, table, note)
                    counts.append(len(table))
                standings[name] = note.standing
        said = state_standings(survey, standings, failures)

        changes = [s.silent_from for s in said.values() if s.silent_from and not s.silent]
        done = Judged(
            inputs=inputs,
            products=judged_products(Survey(store)),
            valid_until=min(filter(None, [*changes, judging.entered.planned]), default=None),
            problems=(
                *judging.entered.problems,
                *(problem for note in judging.baselined.values() for problem in note.problems),
                *(
                    f"the limit {key!r} matches no measure or sensor"
                    for key in _unused_limits(store, judging.baselined)
                ),
            ),
            errors=(*judging.entered.errors, *(f"{unit}: {why}" for unit, why in failures.items())),
        )
        write_document(store.reported / "diagnoses.json", done)
        return Updated(len(counts), sum(counts), failures)


def _unused_limits(store: FleetStore, notes: dict[str, Baselined]) -> list[str]:
    """The limits that match a column of no unit, and so are probably misspelt."""
    unused = {key for note in notes.values() for key in note.unused_limits}
    used = {
        key
        for unit, note in notes.items()
        for key in store.fleet.described(unit).limits
        if key not in note.unused_limits
    }
    return sorted(unused - used)


def state_standings(
    survey: Survey, standings: dict[str, Standing], failures: dict[str, str]
) -> dict[str, Standing]:
    """A unit that could not be ingested or judged keeps its warning, if it had one, and otherwise has no data."""
    store, now = survey.store, datetime.now(UTC)
    try:
        before = statements.stated(store)
    except DamagedError:
        before = {}
    dropped = {name for name, summary in survey.summaries.items() if summary.dropped}
    said = {}
    for name in sorted({*survey.units, *before} - dropped):
        found = standings.get(name) or before.get(name) or Standing(fleet=store.fleet.name, unit=name)
        error: PumpflowError | str | None = survey.failed.get(name) or failures.get(name) or survey.error
        if error or name not in standings:
            found = found.without_data(str(error or "it is not ingested yet"))
        model = survey.serving.version if survey.serving else None
        said[name] = found.changed(model=model).at(now, store.fleet)
    statements.state(store, said)
    return said
