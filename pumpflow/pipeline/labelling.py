"""Choosing the readings that a model learns from, and fetching their features."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.errors import PumpflowError
from pumpflow.learn.dataset import Dataset
from pumpflow.pipeline.listing import Top
from pumpflow.pipeline.survey import Survey
from pumpflow.readers.labels import Labels, read_labels
from pumpflow.readers.tabular.columns import listed
from pumpflow.settings.base import NORMAL
from pumpflow.settings.spec import Spec
from pumpflow.signal.rows import Rows, feature_names
from pumpflow.store import tables
from pumpflow.store.files import read_record, write_record
from pumpflow.store.fleet import FleetStore, UnitStore
from pumpflow.store.manifest import natural, read_entries
from pumpflow.store.models import TrainingSet

KEY = ["recording", "row"]
"""Where a reading is stored: its file's hash, and its row there (0 for a waveform)."""
BASELINE_READINGS = {"vibration": 10, "snapshot": 30}


@dataclass(frozen=True)
class Chosen:
    readings: pd.DataFrame
    """A row a reading, by unit and time: unit, file, recording, row, identity, label."""
    from_baselines: bool
    problems: list[str]
    unusable: dict[str, str]
    """The units that have nothing to learn from, each with its reason."""


def describe_training_set(survey: Survey) -> tuple[TrainingSet, pd.DataFrame]:
    """What a model would learn from now, and its readings. It waits for no unit, and writes nothing."""
    store, spec = survey.store, survey.spec
    if spec is None:
        raise PumpflowError(f"the fleet {store.fleet.name} has no ingested recording yet")
    inputs = survey.training_inputs  # before the reading, so that what arrives meanwhile counts as a change
    chosen = choose(store, spec, survey.top)
    recipe = store.fleet.recipe
    content = (
        pd.util.hash_pandas_object(chosen.readings[["unit", "identity", "label"]], index=False)
        .to_numpy()
        .data
    )
    settings = (
        spec.key,
        recipe.model_dump_json(exclude_defaults=True),
        chosen.from_baselines,
        versions.LEARNING,
    )
    behind = {
        name: "its folder is missing" if work == "removed" else "its latest files are not ingested yet"
        for name, work in survey.to_ingest.items()
    }
    described = TrainingSet(
        fingerprint=digest(content, settings),
        spec=spec,
        recipe=recipe,
        from_baselines=chosen.from_baselines,
        readings=chosen.readings.label.value_counts().sort_index().to_dict(),
        units=chosen.readings.unit.nunique(),
        left_out=dict(sorted((behind | chosen.unusable).items())),
        problems=tuple(chosen.problems),
        labels=survey.labels,
        inputs=inputs,
    )
    return described, chosen.readings


def needs_retraining(survey: Survey) -> bool:
    """Whether the training set differs from the latest model's. If not, that is noted, so the next look is quick."""
    store, before = survey.store, survey.training_set
    if not before or not survey.is_trained(before.fingerprint):
        return True
    try:
        now, _ = describe_training_set(survey)
    except PumpflowError:
        return True  # the job will meet it too, and report it
    if (now.fingerprint, now.problems) != (before.fingerprint, before.problems):
        return True
    with store.lock("training"):
        if read_record(store.training_set, TrainingSet) == before:
            write_record(store.training_set, now)
    return False


def choose(store: FleetStore, spec: Spec, top: Top) -> Chosen:
    """The labelled readings of the units that are in the fleet; with no labels at all, each unit's first."""
    fleet = store.fleet
    frames, unusable = [], {}
    for name in top.units:
        try:
            frames.append(frame := _index(store.unit(name, spec)))
            if not frame.usable.any():
                unusable[name] = frame.why.iloc[0]
        except PumpflowError as error:
            unusable[name] = str(error)
    if len(unusable) == len(top.units):
        reasons = "".join(f"\n  {name}: {why}" for name, why in list(unusable.items())[:5])
        raise PumpflowError(f"the fleet {fleet.name} has no usable recording to learn from{reasons}")
    index = pd.concat(frames, ignore_index=True)
    labels = read_labels(fleet.recordings / top.labels.name, fleet.read_options) if top.labels else Labels()
    # Intervals would give every row of a grown log the label of its newest.
    undated = index.time_source == "last append"
    index["label"], problems = labels.assign(index.assign(time=index.time.mask(undated)))
    if undated.any() and any(line.since or line.until for line in labels.lines):
        problems.append(
            f"intervals do not apply to logs that grow and have no time column: {_names(index[undated])}"
        )
    has_labels = (index.label != "").any()
    index = index[index.usable]
    if has_labels:
        index = _once(index[index.label != ""], problems)
        if index.empty:
            raise PumpflowError(f"none of the labelled recordings of the fleet {fleet.name} is usable")
        if NORMAL not in (names := sorted(index.label.unique())):
            problems.append(
                f"nothing is labelled {NORMAL!r}, so all of these count as faults: {listed(names)}"
            )
    elif problems:
        # These labels were meant for something, so calling the first readings healthy would be a guess.
        raise PumpflowError("no label could be applied:\n  " + "\n  ".join(problems[:5]))
    else:
        index = _baselines(
            _once(index, problems), fleet.settings.baseline_readings or BASELINE_READINGS[spec.kind]
        )
    return Chosen(
        index[["unit", "file", *KEY, "identity", "label"]].reset_index(drop=True),
        not has_labels,
        problems,
        unusable,
    )


def _index(unit: UnitStore) -> pd.DataFrame:
    """A unit's readings in time order, under each name that they were delivered with."""
    entries = [entry for entry in read_entries(unit.manifest) if entry.sha256]
    if not entries or not unit.features.exists():
        raise PumpflowError(
            "it has no accepted recording" if unit.manifest.exists() else "it is not ingested yet"
        )
    parts = []
    for rows in tables.stream_features(unit.features, values=False):
        first = rows.reading_starts(unit.spec.kind)
        usable = np.logical_or.reduceat(_trainable(rows), first)
        rows = rows.take(first)
        why = np.where(rows.caveat == "", rows.problem, rows.caveat)
        parts.append(
            _keys(rows, unit.spec).assign(
                identity=rows.identity, time=rows.time, label=rows.label, usable=usable, why=why
            )
        )
    files = pd.DataFrame(
        [
            (e.sha256, e.file, e.time and e.time.replace(tzinfo=None), e.time_source, e.status)
            for e in entries
        ],
        columns=["recording", "file", "file_time", "time_source", "status"],
    )
    index = pd.concat(parts).merge(files, on="recording").assign(unit=unit.name)
    index["time"] = index.time.fillna(index.pop("file_time"))
    return in_time_order(index)


def in_time_order(readings: pd.DataFrame) -> pd.DataFrame:
    """One unit's readings by time, then by file and row."""
    ranks = {name: rank for rank, name in enumerate(sorted(readings.file.unique(), key=natural))}
    return readings.sort_values(
        ["time", "file", "row"], key=lambda c: c.map(ranks) if c.name == "file" else c
    )


def _trainable(rows: Rows) -> np.ndarray:
    return rows.usable & (rows.caveat == "")


def _keys(rows: Rows, spec: Spec) -> pd.DataFrame:
    return pd.DataFrame({"recording": rows.recording, "row": rows.row * (spec.kind == "snapshot")})


def _once(index: pd.DataFrame, problems: list[str]) -> pd.DataFrame:
    """A reading that was delivered twice counts once, and not at all if its copies' labels differ."""
    copies = index[index.identity.duplicated(keep=False)]
    torn = copies[copies.groupby("identity").label.transform("nunique") > 1]
    if len(torn):
        problems.append(
            f"{torn.identity.nunique()} readings have copies under other labels, and are not used: {_names(torn)}"
        )
    copies = copies.sort_values("status", kind="stable")
    return index.drop(torn.index.union(copies.index[copies.identity.duplicated()]))


def _names(readings: pd.DataFrame) -> str:
    return listed(list((readings.unit + "/" + readings.file).unique()))


def _baselines(index: pd.DataFrame, most: int) -> pd.DataFrame:
    """At most the first half of a unit's readings, so that a young unit is not judged against itself."""
    by_unit = index.groupby("unit").row
    return index[by_unit.cumcount() < np.clip(by_unit.transform("size") // 2, 1, most)].assign(label=NORMAL)


def fetch(store: FleetStore, spec: Spec, chosen: pd.DataFrame) -> Iterator[Dataset]:
    """The features of the chosen readings, numbered as in `chosen`, a unit at a time."""
    for name, wanted in chosen.groupby("unit", sort=False):
        parts, places = [], []
        keys = wanted[KEY].assign(place=np.arange(len(wanted)))
        for rows in tables.stream_features(store.unit(str(name), spec).features):
            place = _keys(rows, spec).merge(keys, on=KEY, how="left").place.to_numpy(float)
            keep = _trainable(rows) & ~np.isnan(place)
            parts.append(rows.take(keep))
            places.append(place[keep].astype(np.intp))
        order = np.argsort(np.concatenate(places), kind="stable")
        rows, place = Rows.join(parts).take(order), np.concatenate(places)[order]
        texts = {column: wanted[column].to_numpy(object)[place] for column in ("unit", "file", "label")}
        yield Dataset(
            spec.kind, feature_names(spec), rows.values, wanted.index.to_numpy()[place], row=rows.row, **texts
        )
