"""A fleet's results as flat tables, with one value in each cell. The CSV files and the DataFrames both show these."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from pumpflow.health.alerts import Alert
from pumpflow.health.standing import Standing
from pumpflow.health.symptoms import Symptom
from pumpflow.pipeline.results import histories
from pumpflow.store.fleet import FleetStore
from pumpflow.store.health import symptoms_of
from pumpflow.store.manifest import TIME

_TEXT, _NUMBER, _COUNT, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()


def _columns(kind: pa.DataType, names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, kind) for name in names.split()]


_DAYS = _columns(_NUMBER, "remaining_days remaining_days_low remaining_days_high")
_READING = [*_columns(_TEXT, "fleet unit point file"), ("row", _COUNT), ("time", TIME), ("dated", _FLAG)]
_SYMPTOM = pa.schema(
    [
        *_columns(_TEXT, "witness fault channel severity"),
        ("strength", _NUMBER),
        ("since", TIME),
        ("text", _TEXT),
    ]
)

STATUS = pa.schema(
    [
        *_columns(_TEXT, "fleet unit level point fault verdict"),
        *_columns(_NUMBER, "confidence health_index"),
        *_columns(_TEXT, "symptoms evidence reason action"),
        *_columns(TIME, "since last_seen"),
        ("silent", _FLAG),
        *_DAYS,
        *_columns(_NUMBER, "remaining_count remaining_count_low remaining_count_high"),
        *_columns(_TEXT, "counted model file"),
        *_columns(_COUNT, "row recordings archived quarantined"),
    ]
)
HISTORY = pa.schema(
    [
        *_READING,
        *_columns(_TEXT, "level verdict fault best_match"),
        *_columns(_NUMBER, "confidence health_index"),
        *_columns(_TEXT, "symptoms evidence nearest model recording"),
    ]
)
SYMPTOMS = pa.schema([*_READING, ("level", _TEXT), *_SYMPTOM])
ALERTS = pa.schema(
    [
        *_columns(_TEXT, "id fleet unit level state"),
        ("opened", TIME),
        *_columns(_TEXT, "point fault evidence action"),
        ("since", TIME),
        *_DAYS,
        *_columns(TIME, "shelved_until closed"),
        ("found", _TEXT),
        ("overhauled", TIME),
        *_columns(_TEXT, "who note"),
    ]
)


def status_table(units: Iterable[Standing]) -> pa.Table:
    rows = [vars(unit) | _summary(unit.symptoms) | {"quarantined": len(unit.quarantined)} for unit in units]
    return pa.Table.from_pylist(rows, STATUS)


def alerts_table(alerts: Iterable[Alert]) -> pa.Table:
    """`who` and `note` are those of the latest entry that a person made."""
    rows = []
    for alert in alerts:
        last = next((entry for entry in reversed(alert.entries) if not entry.grounds), None)
        said = {"who": last.who, "note": last.note} if last else {}
        rows.append(vars(alert) | said | {"found": alert.found, "overhauled": alert.overhauled})
    return pa.Table.from_pylist(rows, ALERTS)


def history_tables(store: FleetStore, unit: str | None = None) -> Iterator[pa.Table]:
    """A table for each unit, with a row a reading."""
    for table in histories(store, unit):
        distinct, which = _symptoms(table)
        schema = pa.schema(_columns(_TEXT, "fault symptoms"))
        summaries = pa.Table.from_pylist(list(map(_summary, distinct)), schema)
        yield _joined(store, table, summaries.take(which), HISTORY)


def symptom_tables(store: FleetStore, unit: str | None = None) -> Iterator[pa.Table]:
    """A table for each unit, with a row for each symptom of each reading."""
    for table in histories(store, unit):
        distinct, which = _symptoms(table)
        symptoms = pa.Table.from_pylist([each.as_dict() for some in distinct for each in some], _SYMPTOM)
        sizes = np.fromiter(map(len, distinct), np.intp)
        reading = np.repeat(np.arange(len(table)), sizes[which])
        place = np.arange(len(reading)) - np.searchsorted(reading, reading)
        first = np.cumsum(sizes) - sizes
        yield _joined(store, table.take(reading), symptoms.take(first[which[reading]] + place), SYMPTOMS)


def _symptoms(history: pa.Table) -> tuple[list[tuple[Symptom, ...]], np.ndarray]:
    """The distinct sets of symptoms, and which of them each reading has."""
    encoded = history["symptoms"].combine_chunks().dictionary_encode()
    return list(map(symptoms_of, encoded.dictionary.to_pylist())), encoded.indices.to_numpy()


def _summary(symptoms: Sequence[Symptom]) -> dict[str, str | None]:
    return {"fault": symptoms[0].fault if symptoms else None, "symptoms": "; ".join(map(str, symptoms))}


def _joined(store: FleetStore, readings: pa.Table, more: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = {name: table[name] for table in (readings, more) for name in table.column_names}
    columns["fleet"] = pa.repeat(store.fleet.name, len(readings))
    return pa.table([columns[name] for name in schema.names], schema=schema)
