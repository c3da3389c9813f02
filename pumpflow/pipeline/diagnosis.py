"""Keeping every unit's stored verdicts those of the serving model."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pumpflow.diagnoser import Diagnoser
from pumpflow.pipeline.housekeeping import prune_specs
from pumpflow.report.standing import LATEST, Standing, settled_verdict
from pumpflow.signal.features import rms_names
from pumpflow.signal.rows import Rows, feature_names
from pumpflow.store import tables
from pumpflow.store.diagnoses import SCHEMA, Diagnosed
from pumpflow.store.files import names_in, read_note, read_table, remove, write_table
from pumpflow.store.fleet import FleetStore, UnitStore
from pumpflow.store.manifest import Entry, Summary, read_entries
from pumpflow.store.models import serving_card


class Updated(NamedTuple):
    model: str | None
    units: int
    """How many had their verdicts rewritten."""
    readings: int
    """How many verdicts those units have."""


def update_diagnoses(store: FleetStore) -> Updated:
    """Judge what the serving model has not judged yet."""
    with store.lock("diagnoses"):
        card = serving_card(store)
        counts = []
        if card and card.spec.computable:
            diagnoser = Diagnoser.load(store, card.version)
            for unit in store.units(card.spec):
                summary = read_note(unit.manifest, Summary)
                path = store.diagnoses(unit.name)
                note = read_note(path, Diagnosed)
                if summary and (
                    note is None or (note.model, note.content) != (card.version, summary.content)
                ):
                    table = unit_diagnoses(store, unit, diagnoser)
                    write_table(
                        path,
                        table,
                        Diagnosed(model=card.version, content=summary.content, standing=_standing(table)),
                    )
                    counts.append(len(table))
        present = {name for key in names_in(store.features) for name in names_in(store.features / key)}
        for name in set(names_in(store.verdicts)) - present:
            remove(store.verdicts / name)
        prune_specs(store)
    return Updated(card.version if card else None, len(counts), sum(counts))


def unit_diagnoses(store: FleetStore, unit: UnitStore, diagnoser: Diagnoser) -> pa.Table:
    """That model's verdicts on all of a unit's recordings, reusing the stored ones that still hold."""
    entries = {entry.sha256: entry for entry in read_entries(unit.manifest) if entry.status == "accepted"}
    parts = [SCHEMA.empty_table()]
    path = store.diagnoses(unit.name)
    if (note := read_note(path, Diagnosed)) and note.model == diagnoser.version:
        stored = read_table(path).cast(SCHEMA)
        keys = pc.binary_join_element_wise(stored["recording"], stored["file"], "")
        held = pa.array([sha256 + entry.file for sha256, entry in entries.items()], pa.string())
        parts.append(
            stored.filter(pc.and_(pc.is_in(keys, held), pc.equal(stored["model"], diagnoser.version)))
        )
    waiting = entries.keys() - set(parts[-1]["recording"].unique().to_pylist())
    for rows in tables.stream_features(unit.features) if waiting else ():
        if len(rows := rows.of(waiting)):
            parts.append(_judge(rows, unit, entries, diagnoser))
    return pa.concat_tables(parts).sort_by([(column, "ascending") for column in ("time", "file", "row")])


def _judge(rows: Rows, unit: UnitStore, entries: dict[str, Entry], diagnoser: Diagnoser) -> pa.Table:
    first, columns = diagnoser.judge(rows, unit.name)
    sources = [entries[sha256] for sha256 in rows.recording[first]]
    file_times = pa.array([entry.time for entry in sources], SCHEMA.field("time").type)
    more = {
        "unit": [unit.name] * len(first),
        "file": [entry.file for entry in sources],
        "time": pc.coalesce(pa.array(rows.time[first], file_times.type), file_times),
        "rms": [None] * len(first),
        "recording": rows.recording[first],
    }
    if unit.spec.kind == "vibration":
        names = feature_names(unit.spec)
        rms, usable = (
            rows.values[:, [names.index(name) for name in rms_names(unit.spec.layout.channels)]],
            rows.usable,
        )
        windows = (rms[start:stop][usable[start:stop]] for start, stop in pairwise([*first, len(rows)]))
        more["rms"] = [np.sqrt(np.square(each).mean(axis=0)) if len(each) else None for each in windows]
    return pa.table(columns | more, schema=SCHEMA)


def _standing(table: pa.Table) -> Standing | None:
    verdicts = table["verdict"].to_pylist()
    if not verdicts:
        return None
    first, last = settled_verdict(verdicts)
    (reading,) = table.slice(last, 1).to_pylist()
    return Standing(
        since=table["time"][first].as_py(),
        agreeing=verdicts[-LATEST:].count(verdicts[last]),
        readings=len(verdicts[-LATEST:]),
        latest=verdicts[-1],
        last_seen=table["time"][-1].as_py(),
        nearest=reading["nearest"] or "",
        **{
            key: reading[key]
            for key in ("verdict", "confidence", "health_index", "evidence", "file", "row", "model")
        },
    )
