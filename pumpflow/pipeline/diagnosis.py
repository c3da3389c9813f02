"""Keeping every unit's stored verdicts those of the serving model."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pumpflow.diagnoser import Diagnoser
from pumpflow.pipeline.housekeeping import prune_specs
from pumpflow.report.standing import Standing, latest_verdicts, settled_verdict
from pumpflow.settings.base import BAD_DATA, NORMAL
from pumpflow.signal.features import rms_names
from pumpflow.signal.rows import Rows, feature_names
from pumpflow.store import tables
from pumpflow.store.diagnoses import SCHEMA, Diagnosed
from pumpflow.store.files import names_in, read_note, read_table, remove, write_table
from pumpflow.store.fleet import FleetStore, UnitStore
from pumpflow.store.manifest import Entry, Summary, natural, read_entries
from pumpflow.store.models import Card, serving_card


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
                if summary and not (note and note.is_current(card, summary)):
                    table = unit_diagnoses(unit, diagnoser, stored_diagnoses(store, unit.name, card))
                    made_from = {
                        "model": card.version,
                        "fingerprint": card.fingerprint,
                        "content": summary.content,
                    }
                    write_table(path, table, Diagnosed(**made_from, standing=_standing(table)))
                    counts.append(len(table))
        present = {name for key in names_in(store.features) for name in names_in(store.features / key)}
        for name in set(names_in(store.verdicts)) - present:
            remove(store.verdicts / name)
        prune_specs(store)
    return Updated(card.version if card else None, len(counts), sum(counts))


def stored_diagnoses(store: FleetStore, unit: str, card: Card) -> pa.Table:
    """A unit's stored verdicts, if they are that model's."""
    note = read_note(store.diagnoses(unit), Diagnosed)
    if note and (note.model, note.fingerprint) == (card.version, card.fingerprint):
        return read_table(store.diagnoses(unit)).cast(SCHEMA)
    return SCHEMA.empty_table()


def unit_diagnoses(unit: UnitStore, diagnoser: Diagnoser, stored: pa.Table | None = None) -> pa.Table:
    """A verdict for each of a unit's readings, once and in time order; from `stored` where that still holds."""
    entries = {entry.sha256: entry for entry in read_entries(unit.manifest) if entry.status == "accepted"}
    parts = [_still_valid(stored, entries, unit) if stored else SCHEMA.empty_table()]
    waiting = entries.keys() - set(parts[0]["recording"].unique().to_pylist())
    for rows in tables.stream_features(unit.features) if waiting else ():
        if len(rows := rows.of(waiting)):
            parts.append(_judge(rows, unit, entries, diagnoser))
    table = pa.concat_tables(parts)
    files = pc.index_in(
        table["file"], pa.array(sorted((e.file for e in entries.values()), key=natural), pa.string())
    )
    order = np.lexsort([column.to_numpy() for column in (table["row"], files, table["time"])])
    first_copies = np.unique(table["identity"].to_numpy()[order], return_index=True)[1]
    return table.take(order[np.sort(first_copies)])


def _still_valid(stored: pa.Table, entries: dict[str, Entry], unit: UnitStore) -> pa.Table:
    found = stored.group_by(["recording", "file"]).aggregate([("time", "min")]).to_pydict()
    valid = [
        sha256
        for sha256, file, time in zip(found["recording"], found["file"], found["time_min"], strict=True)
        if (entry := entries.get(sha256))
        and entry.file == file
        and (entry.time_source == "content" or entry.time == time)
    ]
    if unit.spec.kind == "snapshot" and len(valid) < len(found["recording"]):
        return SCHEMA.empty_table()  # the file that went may have stood for its copies in the others
    return stored.filter(pc.is_in(stored["recording"], pa.array(valid, pa.string())))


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
        "identity": rows.identity[first],
    }
    if unit.spec.kind == "vibration":
        names = feature_names(unit.spec)
        rms = rows.values[:, [names.index(name) for name in rms_names(unit.spec.layout.channels)]]
        usable = rows.usable
        windows = (rms[start:stop][usable[start:stop]] for start, stop in pairwise([*first, len(rows)]))
        more["rms"] = [np.sqrt(np.square(each).mean(axis=0)) if len(each) else None for each in windows]
    return pa.table(columns | more, schema=SCHEMA)


def _standing(table: pa.Table) -> Standing | None:
    verdicts = table["verdict"].to_pylist()
    if not verdicts:
        return None
    first, last = settled_verdict(verdicts)
    (reading,) = table.slice(last, 1).to_pylist()
    latest = latest_verdicts(verdicts, verdicts[last])
    return Standing(
        since=table["time"][first].as_py(),
        agreeing=latest.count(verdicts[last]),
        readings=len(latest),
        abnormal=sum(verdict not in (NORMAL, BAD_DATA) for verdict in latest),
        latest=verdicts[-1],
        last_seen=table["time"][-1].as_py(),
        nearest=reading["nearest"] or "",
        **{
            key: reading[key]
            for key in ("verdict", "confidence", "health_index", "evidence", "file", "row", "model")
        },
    )
