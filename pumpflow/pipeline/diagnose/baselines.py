"""Keeping each unit's baselines up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.errors import PumpflowError, cause_of
from pumpflow.health import limits, sisters
from pumpflow.health.baselines import columns_of, watch
from pumpflow.pipeline.entered import Entered, read_entered
from pumpflow.pipeline.progress import judged_products, products_of, read_judged
from pumpflow.pipeline.readings import Loaded, load_readings
from pumpflow.pipeline.survey import Survey
from pumpflow.store.files import (
    GONE,
    DamagedError,
    Document,
    is_whole,
    read_note,
    read_table,
    remove,
    write_table,
)
from pumpflow.store.fleet import FleetStore, UnitFiles
from pumpflow.store.health import baselines_table


class Baselined(Document):
    """The note of a unit's baselines."""

    inputs: str
    loudness: tuple[sisters.Loudness, ...]
    problems: tuple[str, ...]
    """What is wrong with the unit's labels."""
    unused_limits: tuple[str, ...]


class Updated(NamedTuple):
    units: int
    readings: int
    failures: dict[str, str]


def inputs_of(survey: Survey, entered: Entered, unit: str) -> str:
    fleet = survey.store.fleet
    described = fleet.described(unit).model_dump_json(exclude_defaults=True)
    settings = (described, fleet.baseline_readings, fleet.recipe.conditions, versions.JUDGING)
    said = (entered.labels.get(unit), entered.spans.get(unit), entered.events.get(unit))
    return digest(survey.summaries[unit].content, said, settings)


def update_baselines(store: FleetStore) -> Updated:
    """Write the baselines that are missing, or whose readings, labels, events or settings have changed."""
    with store.lock("baselines"):
        _discard_damaged(Survey(store))
        survey = Survey(store)
        entered, counts, failures = read_entered(survey), [], dict[str, str]()
        for name, unit in survey.ingested.items():
            note = read_note(unit.baselines, Baselined)
            if not note or note.inputs != inputs_of(survey, entered, name):
                with alone(unit, failures):
                    table, note = make_baselines(
                        survey, entered, unit, load_readings(unit, store.fleet, entered)
                    )
                    write_table(unit.baselines, table, note)
                    counts.append(len(table))
        return Updated(len(counts), sum(counts), failures)


def _discard_damaged(survey: Survey) -> None:
    """Check the files that were written since the last diagnosis, by whomever. Their notes alone may look sound."""
    before = judged.products if (judged := read_judged(survey.store)) else {}
    for name, stamps in judged_products(survey).items():
        if name in before and name in survey.stored and stamps != before[name]:
            for path, now, then in zip(products_of(survey.stored[name]), stamps, before[name], strict=True):
                if now and now != then and not is_whole(path):
                    remove(path)


def current_baselines(
    survey: Survey,
    entered: Entered,
    unit: UnitFiles,
    loaded: Loaded | None = None,
    columns: list[str] | None = None,
) -> tuple[pa.Table, Baselined]:
    """The stored baselines if they are up to date. Otherwise they are computed, and not stored."""
    note = read_note(unit.baselines, Baselined)
    if note and note.inputs == inputs_of(survey, entered, unit.name):
        try:
            table = read_table(unit.baselines, columns=columns)
        except GONE:
            remove(unit.baselines)
        else:
            # An ingest may have committed since the survey.
            if not loaded or table["identity"].to_numpy().tobytes() == loaded.readings.identity.tobytes():
                return table, note
    table, note = make_baselines(
        survey, entered, unit, loaded or load_readings(unit, survey.store.fleet, entered)
    )
    return table.select(columns) if columns else table, note


def make_baselines(
    survey: Survey, entered: Entered, unit: UnitFiles, loaded: Loaded
) -> tuple[pa.Table, Baselined]:
    fleet, readings = survey.store.fleet, loaded.readings
    watched = watch(readings, entered.events.get(unit.name, ()), fleet, unit.name)
    channels, measures = columns_of(readings.names, fleet)
    note = Baselined(
        inputs=inputs_of(survey, entered, unit.name),
        loudness=sisters.loudness(readings, readings.usable & ~watched.stopped, unit.name),
        problems=loaded.problems,
        unused_limits=limits.unmatched(fleet.described(unit.name).limits, measures, channels),
    )
    return baselines_table(readings, watched), note


@contextmanager
def alone(unit: UnitFiles, failures: dict[str, str]) -> Iterator[None]:
    """Keeps one unit's failure from stopping the others. A damaged derived file is deleted, to be made again."""
    try:
        yield
    except (PumpflowError, OSError) as error:
        named = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        failures[unit.name] = named + cause_of(error)
        if isinstance(error, DamagedError) and error.path.parent == unit.folder:
            remove(error.path)
