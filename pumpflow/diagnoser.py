"""A model version, loaded and ready to give verdicts. It needs neither Dagster nor Dask, and stores nothing."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pumpflow.errors import PumpflowError, RecordingError, cause_of
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.model import Model
from pumpflow.readers.files import read
from pumpflow.readers.recording import Recording
from pumpflow.settings.base import BAD_DATA, NORMAL, UNKNOWN
from pumpflow.settings.project import load_project, locate
from pumpflow.settings.spec import Spec
from pumpflow.signal.quality import CLIPPED
from pumpflow.signal.rows import Rows, extract, feature_names
from pumpflow.store import models
from pumpflow.store.archive import loads
from pumpflow.store.fleet import FleetStore

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Diagnosis:
    """The verdict on one waveform or one snapshot."""

    row: int
    verdict: str
    """A label, "unknown" or "bad data"."""
    best_match: str | None
    """The nearest known label; None for bad data."""
    confidence: float
    health_index: float | None
    evidence: str
    """The features that drove the verdict, or what is wrong with the data."""
    nearest: str | None
    model: str


@dataclass(frozen=True)
class Diagnoser:
    """See `pumpflow.load_model`."""

    version: str
    spec: Spec
    model: Model
    recordings: Path
    """The fleet's folder."""

    @classmethod
    def load(cls, store: FleetStore, version: str | None = None) -> Self:
        """The given version, else the serving one."""
        card = models.read_card(store, version) if version else models.serving_card(store)
        if card is None:
            raise PumpflowError(f"the fleet {store.fleet.name} has no model yet; `pumpflow run` trains one")
        if not card.spec.computable:
            raise PumpflowError(
                f"{card.version} was trained on an earlier release's features; run `pumpflow run`"
            )
        model = loads((store.models / card.version / models.MODEL).read_bytes(), Model)
        return cls(card.version, card.spec, model, store.fleet.recordings)

    def diagnose(
        self,
        data: "str | os.PathLike[str] | pd.DataFrame | ArrayLike",
        *,
        sample_rate_hz: float | None = None,
        unit: str = "",
    ) -> list[Diagnosis]:
        """One verdict for a waveform, or one a row for snapshots.

        Args:
            data: A file; a DataFrame with a column a channel or sensor; or an array of shape (samples,) or
                (samples, channels), or (rows, sensors), in the fleet's order and units.
            sample_rate_hz: That of an array or a DataFrame, if it is not the fleet's.
            unit: Whose data this is, so that a fleet without fault labels can use that unit's baseline. A file in
                a unit's folder is that unit's.
        """
        if unit and not (self.recordings / str(unit)).exists() and str(unit) not in self.model.units:
            raise PumpflowError(f"there is no unit {unit!r} in {self.recordings}")
        if sample_rate_hz is not None and not 0 < sample_rate_hz < np.inf:
            raise PumpflowError(f"sample_rate_hz must be a positive number, not {sample_rate_hz!r}")
        if not isinstance(data, str | os.PathLike):
            rows = extract(self._in_memory(data, sample_rate_hz), self.spec)
        else:
            path = locate(str(data))
            unit = unit or self._unit_of(path)
            try:
                rows = extract(read(path, self.spec.kind, self.spec.read_options), self.spec)
            except (RecordingError, OSError) as error:
                raise PumpflowError(f"{data}: {cause_of(error)}") from error
        _, columns = self.judge(rows, str(unit))
        return list(map(Diagnosis, *(columns[field.name].tolist() for field in fields(Diagnosis))))

    def judge(self, rows: Rows, unit: str) -> tuple[NDArray[np.intp], dict[str, NDArray[Any]]]:
        """Where each reading begins in `rows`, and the fields of its `Diagnosis` as columns."""
        first = rows.reading_starts(self.spec.kind)
        reading = np.repeat(np.arange(len(first)), np.diff(first, append=len(rows)))
        columns = {field.name: np.full(len(first), None) for field in fields(Diagnosis)}
        columns |= {
            "row": rows.row[first],
            "confidence": np.zeros(len(first)),
            "evidence": rows.problem[first],
        }
        columns["verdict"][:], columns["model"][:] = BAD_DATA, self.version
        if (usable := rows.usable).any():
            blank: NDArray[Any] = np.full(usable.sum(), "", object)
            names = feature_names(self.spec)
            found = self.model.diagnose(
                Dataset(
                    self.spec.kind,
                    names,
                    rows.values[usable],
                    reading[usable],
                    blank + unit,
                    blank,
                    rows.row[usable],
                    blank,
                )
            )
            judged = np.unique(reading[usable])
            for field in fields(found):
                columns[field.name][judged] = getattr(found, field.name)
            doubted = judged[rows.caveat[first[judged]] != ""]
            columns["verdict"][doubted], columns["confidence"][doubted] = UNKNOWN, 0
            columns["evidence"][doubted] = rows.caveat[first[doubted]]
            for partly in np.intersect1d(judged, reading[~usable]):
                _note_set_aside(
                    columns, partly, rows.problem[slice(*np.searchsorted(reading, [partly, partly + 1]))]
                )
        return first, columns

    def _unit_of(self, path: Path) -> str:
        for spell in (os.path.abspath, os.path.realpath):  # either may be reached through a link
            file, folder = (Path(spell(str(each))) for each in (path, self.recordings))
            if file.parent.is_relative_to(folder) and file.parent != folder:
                return file.relative_to(folder).parts[0]
        return ""

    def _in_memory(self, data: Any, rate_hz: float | None) -> Recording:
        layout = self.spec.layout
        if self.spec.kind == "snapshot" and hasattr(data, "to_frame"):  # a Series, which is one row
            data = data.to_frame().T.infer_objects()
        if hasattr(data, "columns"):
            from pumpflow.readers.formats.frame import read_frame

            stated = {"sample_rate_hz": rate_hz or layout.rate_hz}
            return read_frame(data, self.spec.kind, self.spec.read_options.model_copy(update=stated))
        try:
            values = np.asarray(data, float)
        except (TypeError, ValueError):
            raise RecordingError("give one file's path, a DataFrame, or an array of numbers") from None
        if values.ndim == 1:
            values = values[:, None] if self.spec.kind == "vibration" else values[None]
        if values.ndim != 2 or values.shape[1] != len(layout.channels) or not len(values):
            raise RecordingError(
                f"the array's shape is {np.shape(data)}; it needs a column for each of {layout.channels}"
            )
        return Recording(
            layout.channels, layout.measured_in, values.T, layout.rate_hz and (rate_hz or layout.rate_hz)
        )


def _note_set_aside(columns: dict[str, NDArray[Any]], reading: int, problems: NDArray[np.object_]) -> None:
    reasons = problems[problems != ""]
    columns["evidence"][reading] += f"; {len(reasons)} of {len(problems)} windows set aside: {reasons[0]}"
    # A fault is what drives a sensor into its limits, so the few windows that are left are the quiet ones.
    if columns["verdict"][reading] == NORMAL and 2 * sum(CLIPPED in reason for reason in reasons) > len(
        problems
    ):
        columns["verdict"][reading], columns["confidence"][reading] = UNKNOWN, 0


def load_model(
    project: str | os.PathLike[str], fleet: str | None = None, version: str | None = None
) -> Diagnoser:
    """A fleet's serving model, or the given version of it. `fleet` is needed where the project has several.

    Example:
        >>> model = pumpflow.load_model("plant", "pumps")
        >>> model.diagnose(samples)[0].verdict
        'slipper loose'
    """
    return Diagnoser.load(FleetStore(load_project(project).fleet(fleet)), version)
