"""A project's results as DataFrames."""

import os

import pandas as pd
import pyarrow as pa

from pumpflow.errors import PumpflowError
from pumpflow.pipeline.labelling import in_time_order
from pumpflow.pipeline.specs import current_spec
from pumpflow.settings.project import load_project
from pumpflow.store import diagnoses
from pumpflow.store.files import names_in, read_note, read_table
from pumpflow.store.fleet import FleetStore
from pumpflow.store.manifest import Summary


def read_features(
    project: str | os.PathLike[str], fleet: str | None = None, unit: str | None = None
) -> pd.DataFrame:
    """A row a window or snapshot, by unit and time. Where `problem` is not empty, the row was set aside."""
    store = FleetStore(load_project(project).fleet(fleet))
    spec = current_spec(store)
    frames = []
    for stored in store.units(spec) if spec else ():
        summary = read_note(stored.manifest, Summary) if unit in (None, stored.name) else None
        if summary and summary.recordings:
            files = read_table(stored.manifest).to_pandas().query("status == 'accepted'").set_index("sha256")
            rows = read_table(stored.features).to_pandas().drop(columns=["identity", "label", "imfs"])
            rows = rows.assign(time=rows.time.fillna(rows.recording.map(files.time)))
            place = pd.DataFrame({"unit": stored.name, "file": rows.recording.map(files.file)})
            frames.append(in_time_order(place.join(rows).dropna(subset="file")))
    if not frames:
        raise PumpflowError(f"{unit or store.fleet.name} has no features yet; `pumpflow run` makes them")
    return pd.concat(frames, ignore_index=True)


def read_diagnoses(
    project: str | os.PathLike[str], fleet: str | None = None, unit: str | None = None
) -> pd.DataFrame:
    """A row a recording or snapshot, by unit and time, with its verdict, its model and its file's hash."""
    store = FleetStore(load_project(project).fleet(fleet))
    paths = [store.diagnoses(name) for name in names_in(store.verdicts) if unit in (None, name)]
    tables = [read_table(path).cast(diagnoses.SCHEMA) for path in paths if path.exists()]
    if not tables:
        raise PumpflowError(f"{unit or store.fleet.name} has no verdicts yet; `pumpflow run` makes them")
    return pa.concat_tables(tables).drop_columns("identity").to_pandas()
