"""From store format 1 to format 2.

Nothing of the old store is changed until the new one is whole, but for the IMFs, which are moved. A note in the
record then marks the migration as done, and the old files are deleted. So a migration that is killed at any
point can be run again.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pumpflow.digest import digest
from pumpflow.health.baselines import Watched
from pumpflow.health.opinions import Opinions
from pumpflow.health.readings import Readings
from pumpflow.health.symptoms import Testimony
from pumpflow.learn.ensemble.model import Model
from pumpflow.pipeline.diagnose.diagnoses import state_standings
from pumpflow.pipeline.diagnose.judging import Judging
from pumpflow.pipeline.entered import Entered
from pumpflow.pipeline.ingest.entries import arranged
from pumpflow.pipeline.readings import load_readings
from pumpflow.pipeline.retrain.promotion import recall_of
from pumpflow.pipeline.retrain.steps import read_evaluation
from pumpflow.pipeline.retrain.training_set import fingerprint
from pumpflow.pipeline.specs import FoundLayout, layout_options
from pumpflow.pipeline.survey import Survey
from pumpflow.settings.base import BAD_DATA
from pumpflow.settings.reading import Layout
from pumpflow.settings.spec import Spec
from pumpflow.signal import levels
from pumpflow.signal.features.extraction import feature_names
from pumpflow.signal.features.groups import group_of
from pumpflow.signal.rows import Features, Measures, texts
from pumpflow.store import models, tables
from pumpflow.store.archive import read_archive
from pumpflow.store.files import (
    GONE,
    RESTORE,
    DamagedError,
    moment_name,
    move_files,
    names_in,
    open_table,
    read_table,
    remove,
    write_bytes,
    write_document,
    write_table,
)
from pumpflow.store.fleet import FleetStore, UnitFiles
from pumpflow.store.manifest import Entry, Inputs, summarise, write_entries
from pumpflow.store.stamps import describe

_INDEX_COLUMNS = 8
_MADE_WITH = "format 1"


def migrate(store: FleetStore) -> None:
    old, done = store.format_1, store.record / "migrated-from-format-1.json"
    with store.lock("migration"):  # this also states format 2, which keeps an older release out
        if old.exists() and not done.exists():
            specs = _models(store, old / "models") | _layout(store, old / "layout.json")
            stored = {key: spec for key, spec in reversed(specs.items()) if names_in(old / "features" / key)}
            for name in sorted({name for key in stored for name in names_in(old / "features" / key)}):
                _unit(store, store.unit(name), stored)
                move_files(old / "imfs" / name, store.unit(name).imfs)
            _diagnoses(store)
            write_bytes(done, json.dumps({"time": datetime.now(UTC).isoformat()}).encode())
        remove(old)


def _old_key(spec: Spec) -> str:
    """The name of the folder in which format 1 kept a spec's features."""
    stored = spec.model_dump_json(exclude_defaults=True)
    stored = stored.replace('"read_options":', '"reading":', 1).replace('"measured_in":', '"units":', 1)
    return digest(stored[:-1] + ',"algorithms":[1,1,1]}')


def _new_layout(layout: dict[str, Any]) -> Layout:
    return Layout(channels=layout["channels"], measured_in=layout["units"], rate_hz=layout["rate_hz"])


def _groups(names: tuple[str, ...], spec: Spec) -> tuple[str, ...]:
    """Format 1 had the first version of every group."""
    return (
        tuple(f"{group} 1" for group in dict.fromkeys(map(group_of, names)))
        if spec.traits.has_waveforms
        else ()
    )


def _document(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DamagedError(path, RESTORE) from error


def _models(store: FleetStore, old: Path) -> dict[str, Spec]:
    """Copy every version, and return their specs by their old keys."""
    specs = {}
    for version in (name for name in names_in(old) if (old / name / models.CARD).exists()):
        folder, card = store.models / version, _document(old / version / models.CARD)
        for name in (models.MODEL, models.EVALUATION, models.TRAINED_ON, models.CHANGES):
            write_bytes(folder / name, (old / version / name).read_bytes())
        was = card["training_set"]["spec"]
        kept = {key: was[key] for key in ("kind", "window_s", "eemd", "recipe")}
        spec = Spec(read_options=was["reading"], layout=_new_layout(was["layout"]), **kept)
        trained = models.TrainingSet(**card["training_set"] | {"spec": spec})
        model, readings = (
            read_archive(folder / models.MODEL, Model),
            read_table(folder / models.TRAINED_ON).to_pandas(),
        )
        same = fingerprint(readings, spec, trained.recipe, trained.from_baselines, _groups(model.names, spec))
        card["training_set"] = trained.model_copy(update={"fingerprint": same})
        more = {
            "feature_groups": _groups(model.used, spec),
            "recall": recall_of(read_evaluation(store, version)),
        }
        write_document(folder / models.CARD, models.Card(**card, **more))
        specs[_old_key(spec)] = spec
    with suppress(FileNotFoundError):
        since = datetime.fromtimestamp(describe(old / "serving.json").modified, UTC)
        serving = models.Serving(**_document(old / "serving.json"))
        write_document(store.promotions / f"{moment_name(min(since, datetime.now(UTC)))}.json", serving)
    return specs


def _layout(store: FleetStore, old: Path) -> dict[str, Spec]:
    fleet = store.fleet
    with suppress(FileNotFoundError, DamagedError):
        found = _document(old)
        spec = Spec.of(fleet, _new_layout(found["layout"]))
        if found["options"] == layout_options(fleet):
            # With no listing, the next ingest looks at the files again, as this release reads them.
            write_document(
                store.layout, FoundLayout(layout=spec.layout, options=found["options"], listing="", files=0)
            )
            return {_old_key(spec): spec}
    return {}


def _unit(store: FleetStore, unit: UnitFiles, specs: dict[str, Spec]) -> None:
    """Format 1 had a manifest for each spec. The first that can be read becomes the unit's."""
    has_manifest = False
    for key, spec in specs.items():
        old = store.format_1 / "features" / key / unit.name
        with suppress(*GONE):  # then it is made again from the recordings
            measures: list[Measures] = []
            if spec.traits.has_waveforms:
                parts = (_windows(batch, spec, measures) for batch in _batches(old / "features.parquet"))
                tables.write_rows(unit.features(spec), Features, feature_names(spec), np.float32, parts)
            else:
                measures = [_rows(batch, feature_names(spec)) for batch in _batches(old / "features.parquet")]
            if not has_manifest:
                joined = Measures.join(measures or [tables.no_rows(Measures)])
                tables.write_whole(
                    unit.measures, _pooled(joined) if spec.traits.has_waveforms and measures else joined
                )
                _manifest(store, unit, old / "recordings.parquet")
                has_manifest = True


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with open_table(path) as table:
        yield from table.iter_batches(tables.BATCH_VALUES // table.metadata.num_columns)


def _rows(batch: pa.RecordBatch, names: tuple[str, ...]) -> Measures:
    """A row for each of the batch's, with its features as values."""
    index = {
        name: tables.to_numpy(batch[name])
        for name in ("recording", "row", "problem", "identity", "time", "label")
    }
    values = np.column_stack([tables.to_numpy(column) for column in batch.columns[_INDEX_COLUMNS:]])
    blank, unknown = texts("", len(batch)), np.full(len(batch), np.nan)
    added: dict[str, Any] = dict.fromkeys(("doubt", "counted", "examination"), blank) | dict.fromkeys(
        ("rate_hz", "rpm", "counter"), unknown
    )
    return Measures(names, values, made_with=texts(_MADE_WITH, len(batch)), **index, **added)


def _windows(batch: pa.RecordBatch, spec: Spec, measures: list[Measures]) -> Features:
    """The batch as features. Those of them that are also measures are added to `measures`."""
    rows = _rows(batch, feature_names(spec))
    names = tuple(name for name in rows.names if name.rpartition("__")[2] in levels.NAMES)
    measures.append(replace(rows.with_names(names), rate_hz=np.full(len(rows), spec.layout.rate_hz)))
    groups, more = (
        ", ".join(_groups(rows.names, spec)),
        (tables.to_numpy(batch[name]) for name in ("caveat", "imfs")),
    )
    return Features(
        rows.names,
        rows.values,
        rows.recording,
        rows.row,
        rows.problem,
        texts(groups, len(rows)),
        rows.doubt,
        *more,
    )


def _pooled(windows: Measures) -> Measures:
    """A row a waveform. The next ingest measures it properly, if its file is still there."""
    starts, usable = windows.starts(), windows.usable
    counts = np.add.reduceat(usable.astype(int), starts)
    squares = np.add.reduceat(np.where(usable[:, None], windows.values.astype(float), 0) ** 2, starts)
    first = windows.take(starts)
    values = np.sqrt(squares / np.where(counts, counts, np.nan)[:, None]).astype(np.float32)
    return replace(first, values=values, problem=np.where(counts, "", first.problem))


def _manifest(store: FleetStore, unit: UnitFiles, old: Path) -> None:
    entries, now = [], datetime.now(UTC).timestamp()
    for row in read_table(old).to_pylist():
        grown = row["time_source"] == "last append"
        entries.append(
            Entry(**row | {"time_source": "file system"} if grown else row, arrived_s=now, grown=grown)
        )
    entries = arranged(entries, store.fleet.settings.points)
    write_entries(
        unit.manifest, entries, summarise(entries, Inputs(settings=_MADE_WITH, journal="", tables={}))
    )


def _diagnoses(store: FleetStore) -> None:
    """Each unit's history and standing from its stored verdicts, which are the only witness until the next run."""
    survey, standings = Survey(store), {}
    judging = Judging(survey)
    for name, unit in survey.ingested.items():
        with suppress(*GONE):
            old = read_table(store.format_1 / "diagnoses" / name / "diagnoses.parquet")
            loaded = load_readings(unit, store.fleet, Entered())
            count, silent = len(loaded.readings), Testimony.spread([], len(loaded.readings))
            no = np.zeros(count, bool)
            watched = Watched(silent, silent, silent, no, no, no, no, (), np.empty((count, 0)))
            history = judging.history(
                name, loaded.readings, watched, _opinions(old, loaded.readings), judging.recall
            )
            table, note = judging.conclude(unit, loaded, watched, history)
            write_table(unit.diagnoses, table, note.model_copy(update={"inputs": _MADE_WITH}))
            standings[name] = note.standing
    state_standings(survey, standings, {})


def _opinions(old: pa.Table, readings: Readings) -> Opinions:
    columns = {name: tables.to_numpy(old[name]) for name in vars(Opinions.none(0)) if name != "counts"}
    _, ours, theirs = np.intersect1d(readings.identity, old["identity"].to_numpy(), return_indices=True)
    opinions = Opinions.none(len(readings))
    opinions.put(ours, Opinions(**columns, counts=columns["verdict"] != BAD_DATA).take(theirs))
    return opinions
