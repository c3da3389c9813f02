"""A unit's baselines and diagnoses as parquet. Both have a row for each reading, in the order of judgement."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ConfigDict, TypeAdapter

from pumpflow.arrays import Floats
from pumpflow.health.baselines import Watched
from pumpflow.health.episodes import Past
from pumpflow.health.history import History
from pumpflow.health.judge import LEVELS, Level
from pumpflow.health.opinions import Opinions
from pumpflow.health.readings import Readings
from pumpflow.health.sisters import Loudness
from pumpflow.health.standing import Standing
from pumpflow.health.symptoms import Symptom, Testimony
from pumpflow.store.files import Document, read_table
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.manifest import TIME
from pumpflow.store.tables import names_of, to_numpy, with_values

_TEXT, _NUMBER, _FLAG = pa.string(), pa.float64(), pa.bool_()
_READING = [("point", _TEXT), ("file", _TEXT), ("row", pa.int64()), ("time", TIME), ("dated", _FLAG)]
_SOURCE = [("recording", _TEXT), ("identity", pa.int64())]
_WITNESSES = ("trend", "signature", "limit")
_FLAGS = ("in_baseline", "in_force", "departed", "stopped")

BASELINES = pa.schema(
    [
        *_READING,
        *_SOURCE,
        *[("counter", _NUMBER), ("label", _TEXT), ("vouched", _FLAG), ("entered", _FLAG), ("sound", _FLAG)],
        *((name, _FLAG) for name in _FLAGS),
        *(
            (f"{witness}_{name}", kind)
            for witness in _WITNESSES
            for name, kind in (("severity", pa.int8()), ("strength", _NUMBER), ("symptoms", _TEXT))
        ),
    ]
)
"""These are followed by each sensor's or channel's deviation from its baseline."""

DIAGNOSES = pa.schema(
    [
        ("unit", _TEXT),
        *_READING,
        *[("level", _TEXT), ("verdict", _TEXT), ("best_match", _TEXT), ("confidence", _NUMBER)],
        *[
            ("health_index", _NUMBER),
            ("evidence", _TEXT),
            ("symptoms", _TEXT),
            ("nearest", _TEXT),
            ("model", _TEXT),
        ],
        *_SOURCE,
        *[
            ("model_verdict", _TEXT),
            ("model_index", _NUMBER),
            ("model_evidence", _TEXT),
            ("model_counts", _FLAG),
        ],
    ]
)
"""`symptoms` is JSON. The last four keep the model's own answer, so that it is asked only once."""


class Diagnosed(Document):
    """The note of a unit's diagnoses."""

    inputs: str
    opinions: str
    """A digest of the model and of the features that it was shown. While that holds, so do its stored answers."""
    standing: Standing
    sisters: tuple[Loudness, ...] = ()
    """Those that the unit was compared with."""


def baselines_table(readings: Readings, watched: Watched) -> pa.Table:
    columns = vars(readings) | vars(watched) | {"sound": readings.sound}
    for witness in _WITNESSES:
        testimony: Testimony = getattr(watched, witness)
        symptoms = np.full(len(readings), None)
        symptoms[list(testimony.symptoms)] = _as_json(testimony.symptoms.values())
        columns[f"{witness}_severity"], columns[f"{witness}_strength"] = (
            testimony.severity,
            testimony.strength,
        )
        columns[f"{witness}_symptoms"] = symptoms
    schema = with_values(BASELINES, watched.deviation_names, np.float32)
    return pa.table([*(columns[name] for name in BASELINES.names), *watched.deviations.T], schema=schema)


def watched_of(table: pa.Table) -> Watched:
    testimonies: dict[str, Any] = {}
    for witness in _WITNESSES:
        texts = table[f"{witness}_symptoms"]
        said = to_numpy(texts.drop_null())
        parsed = {text: symptoms_of(text) for text in set(said)}
        rows = np.flatnonzero(to_numpy(texts.is_valid())).tolist()
        severity, strength = (to_numpy(table[f"{witness}_{name}"]) for name in ("severity", "strength"))
        testimonies[witness] = Testimony(
            severity, strength, dict(zip(rows, map(parsed.__getitem__, said), strict=True))
        )
    flags: dict[str, Any] = {name: to_numpy(table[name]) for name in _FLAGS}
    return Watched(
        **testimonies, **flags, deviation_names=names_of(table.schema), deviations=deviations_of(table)
    )


def deviations_of(table: pa.Table) -> Floats:
    columns = [column.to_numpy() for column in table.columns[len(BASELINES) :]]
    return np.column_stack(columns) if columns else np.empty((len(table), 0), np.float32)


def diagnoses_table(unit: str, history: History) -> pa.Table:
    opinions, judged = history.opinions, history.judged
    columns = (vars(history.readings) | vars(opinions)) | {
        "unit": pa.repeat(unit, len(history.readings)),
        "level": np.array([str(level) for level in Level], object)[judged.level],
        "verdict": history.verdict,
        "health_index": judged.health_index,
        "evidence": history.evidence,
        "symptoms": _as_json(judged.symptoms),
        "model_verdict": opinions.verdict,
        "model_index": opinions.health_index,
        "model_evidence": np.where(opinions.evidence == history.evidence, np.array(None), opinions.evidence),
        "model_counts": opinions.counts,
    }
    return pa.table(
        [pa.array(columns[f.name], f.type, from_pandas=True) for f in DIAGNOSES], schema=DIAGNOSES
    )


def opinions_of(table: pa.Table) -> Opinions:
    own, shown = to_numpy(table["model_evidence"]), to_numpy(table["evidence"])
    return Opinions(
        **{name: to_numpy(table[name]) for name in ("model", "best_match", "confidence", "nearest")},
        verdict=to_numpy(table["model_verdict"]),
        health_index=to_numpy(table["model_index"]),
        evidence=np.where(to_numpy(table["model_evidence"].is_valid()), own, shown),
        counts=to_numpy(table["model_counts"]),
    )


def read_past(unit: UnitFiles) -> Past:
    """What alerts need of a unit's diagnoses. A unit that was never judged has no readings."""
    names = ["point", "time", "identity", "level", "symptoms"]
    table = read_table(unit.diagnoses, columns=names) if unit.diagnoses.exists() else DIAGNOSES.empty_table()
    point, time, identity, levels, texts = (to_numpy(table[name]) for name in names)
    level, parse = np.fromiter(map(LEVELS.__getitem__, levels), np.intp), cache(symptoms_of)
    return Past(point, time, identity, level, texts != "[]", lambda row: parse(texts[row]))


def symptoms_of(text: str) -> tuple[Symptom, ...]:
    return _symptoms().validate_json(text)


def _as_json(each_reading: Iterable[tuple[Symptom, ...]]) -> np.ndarray:
    """Long runs of readings share one tuple, which is then written only once."""
    readings, dump = list(each_reading), _symptoms().dump_json
    texts = {
        key: dump(symptoms).decode()
        for key, symptoms in dict(zip(map(id, readings), readings, strict=True)).items()
    }
    return np.fromiter(map(texts.__getitem__, map(id, readings)), object, len(readings))


@cache
def _symptoms() -> TypeAdapter[tuple[Symptom, ...]]:
    return TypeAdapter(tuple[Symptom, ...], config=ConfigDict(ser_json_inf_nan="constants"))
