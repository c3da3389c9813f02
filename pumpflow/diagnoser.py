"""Verdicts on recordings that need not be in the fleet. This loads neither Dagster nor Dask, and stores nothing."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pumpflow.errors import PumpflowError, RecordingError, cause_of
from pumpflow.health.alone import judge_alone
from pumpflow.health.opinions import Opinions
from pumpflow.health.readings import Readings
from pumpflow.health.sisters import Loudness
from pumpflow.health.symptoms import Symptom
from pumpflow.learn.ensemble.model import Model
from pumpflow.pipeline.classifier import Classifier
from pumpflow.pipeline.opening import open_store
from pumpflow.pipeline.specs import current_spec
from pumpflow.readers.files import read
from pumpflow.readers.recording import Recording
from pumpflow.settings.project import Fleet, load_project, locate
from pumpflow.settings.reading import Layout
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.extraction import extract
from pumpflow.signal.machine.speed import split_speed
from pumpflow.signal.measures import measure
from pumpflow.store import models
from pumpflow.store.files import GONE, read_note
from pumpflow.store.fleet import FleetStore
from pumpflow.store.health import Diagnosed
from pumpflow.store.manifest import read_entries

if TYPE_CHECKING:
    import pandas as pd

_NO_BASELINE = "; judged against the whole fleet, with no baseline of its own unit"


@dataclass(frozen=True)
class Diagnosis:
    """The verdict on one waveform or one snapshot."""

    row: int
    verdict: str
    """A fault, "normal", "unknown", "bad data", "stopped", or "learning" if nothing can vouch for the reading."""
    best_match: str | None
    """The model's nearest label."""
    confidence: float
    """The chance that `best_match` is right. It is 0 where there is none."""
    health_index: float | None
    evidence: str
    nearest: str | None
    model: str | None
    symptoms: tuple[Symptom, ...] = ()
    rpm: float | None = None


@dataclass(frozen=True, repr=False)
class Diagnoser:
    """See `pumpflow.load_model`."""

    store: FleetStore
    card: models.Card | None
    classifier: Classifier | None
    serves: bool
    """Whether the model's verdicts count. One that was not promoted gives only its best match."""
    spec: Spec | None
    _baselines: dict[str, Readings | None] = field(default_factory=dict)

    def __repr__(self) -> str:
        known = f"{self.version}, which knows {', '.join(self.card.recall)}" if self.card else "no model"
        return f"<pumpflow diagnoser of the fleet {self.fleet.name}, with {known}>"

    @property
    def fleet(self) -> Fleet:
        return self.store.fleet

    @property
    def model(self) -> Model | None:
        return self.classifier.model if self.classifier else None

    @property
    def version(self) -> str | None:
        return self.card.version if self.card else None

    def diagnose(
        self,
        data: "str | os.PathLike[str] | pd.DataFrame | ArrayLike",
        *,
        sample_rate_hz: float | None = None,
        unit: str = "",
        point: str = "",
        rpm: float | None = None,
    ) -> list[Diagnosis]:
        """One verdict for a waveform, or one a row for snapshots.

        Args:
            data: A file; a DataFrame with a column a channel or sensor; or an array of shape (samples,) or
                (samples, channels), or (rows, sensors), in the fleet's order and units.
            sample_rate_hz: That of an array or a DataFrame, if it is not the fleet's.
            unit: Whose data this is, so that its baseline and its description are used. A file in a unit's
                folder is that unit's.
            point: Where on the unit it was measured, if the unit has several points.
            rpm: The shaft's speed, if the data does not state it.
        """
        unit = str(unit)
        if (
            unit
            and not (self.fleet.recordings / unit).exists()
            and not self.store.unit(unit).manifest.exists()
        ):
            raise PumpflowError(f"there is no unit {unit!r} in {self.fleet.recordings}")
        for key, value in (("sample_rate_hz", sample_rate_hz), ("rpm", rpm)):
            if value is not None and not 0 < value < np.inf:
                raise PumpflowError(f"{key} must be a positive number, not {value!r}")
        if not isinstance(data, str | os.PathLike):
            return self._judge(self._in_memory(data, sample_rate_hz), "", unit, point, rpm)
        path = locate(str(data))
        owner, name = self.fleet.place_of(path)
        try:
            options = self.spec.read_options if self.spec else self.fleet.read_options
            return self._judge(read(path, self.fleet.kind, options), name, unit or owner, point, rpm)
        except (RecordingError, OSError) as error:
            raise PumpflowError(f"{data}: {cause_of(error)}") from error

    def _judge(
        self, recording: Recording, name: str, unit: str, point: str, rpm: float | None
    ) -> list[Diagnosis]:
        fleet, recording = self.fleet, replace(recording, rpm=rpm) if rpm else recording
        baseline = self._baseline(unit, point, name) if unit else None
        machine = fleet.described(unit).machine
        machine = machine.at(baseline.point[0]) if baseline else machine.at(point) if point else machine
        vibration = split_speed(recording, machine)[0] if fleet.traits.has_waveforms else recording
        spec = self.spec or Spec.of(
            fleet,
            Layout(
                channels=vibration.channels,
                measured_in=vibration.measured_in,
                rate_hz=vibration.sample_rate_hz,
            ),
        )
        readings = Readings.alone(measure(recording, spec, machine, name), name)

        opinions, has_labels = (
            Opinions.none(len(readings)),
            bool(self.card and self.card.training_set.has_labels),
        )
        if self.classifier and (has_labels or not baseline):
            features = (
                [extract(vibration, spec)] if fleet.traits.has_waveforms and readings.usable.all() else []
            )
            opinions = self.classifier.opinions(readings, readings.usable, features, spec.layout, unit)
            if not self.serves:
                opinions.withhold(f"{self.version} was not promoted, so only its best match is given")
            elif not has_labels:
                opinions.evidence[opinions.counts] += _NO_BASELINE
        sisters = self._sisters(unit) if baseline and fleet.traits.has_waveforms else ()
        recall = self.card.recall if self.card else {}
        found = judge_alone(readings, baseline, sisters, opinions, recall, fleet, unit)
        columns = (
            readings.row,
            found.verdict,
            opinions.best_match,
            np.nan_to_num(opinions.confidence),
            np.where(np.isnan(found.health_index), np.array(None), found.health_index),
            found.evidence,
            opinions.nearest,
            np.full(len(readings), self.version),
            found.symptoms,
            np.where(np.isnan(readings.rpm), np.array(None), readings.rpm),
        )
        return list(map(Diagnosis, *(column.tolist() for column in columns)))

    def _baseline(self, unit: str, point: str, name: str) -> Readings | None:
        """The readings that the point's present baseline was learnt from, if the store has any."""
        from pumpflow.pipeline.readings import baseline_readings, point_of

        files = self.store.unit(unit)
        if unit not in self._baselines:
            self._baselines[unit] = None
            with suppress(*GONE):
                self._baselines[unit] = baseline_readings(files, self.fleet)
        if not (own := self._baselines[unit]):
            return None
        if len(set(own.point)) > 1:
            own = own.take(own.point == (point or point_of(name, read_entries(files.manifest), self.fleet)))
        return own or None

    def _sisters(self, unit: str) -> tuple[Loudness, ...]:
        note = read_note(self.store.unit(unit).diagnoses, Diagnosed)
        return note.sisters if note else ()

    def _in_memory(self, data: Any, rate_hz: float | None) -> Recording:
        has_waveforms, layout = self.fleet.traits.has_waveforms, self.spec.layout if self.spec else None
        options = self.spec.read_options if self.spec else self.fleet.read_options
        rate_hz = (
            (rate_hz or (layout.rate_hz if layout else options.sample_rate_hz)) if has_waveforms else None
        )
        if not has_waveforms and hasattr(data, "to_frame"):  # a Series, which is one row
            data = data.to_frame().T.infer_objects()
        if hasattr(data, "columns"):
            from pumpflow.readers.formats.frame import read_frame

            return read_frame(data, self.fleet.kind, options.model_copy(update={"sample_rate_hz": rate_hz}))
        try:
            values = np.asarray(data, float)
        except (TypeError, ValueError):
            raise RecordingError("give one file's path, a DataFrame, or an array of numbers") from None
        if values.ndim == 1:
            values = values[:, None] if has_waveforms else values[None]
        count = (
            len(layout.channels)
            if layout
            else min(values.shape, default=0)
            if has_waveforms
            else values.shape[-1]
        )
        channels = layout.channels if layout else tuple(f"channel {number + 1}" for number in range(count))
        if values.ndim != 2 or values.shape[1] != count or not len(values):
            raise RecordingError(
                f"the array's shape is {np.shape(data)}; it needs a column for each of {channels}"
            )
        return Recording(channels, layout.measured_in if layout else (None,) * count, values.T, rate_hz)


def load_model(
    project: str | os.PathLike[str], fleet: str | None = None, version: str | None = None
) -> Diagnoser:
    """What judges a fleet's recordings: its serving model or the given version, its machine and its limits.

    `fleet` is needed where the project has several. A fleet that has no model yet is judged without one.

    Example:
        >>> model = pumpflow.load_model("plant", "pumps")
        >>> model.diagnose(samples)[0].verdict
        'slipper loose'
    """
    store = open_store(load_project(project).fleet(fleet))
    card = models.read_card(store, version) if version else models.serving_card(store)
    serves = True
    if not version and not (card and card.training_set.has_labels):
        latest = models.latest_card(store)
        card, serves = (latest, False) if latest and latest.training_set.has_labels else (card, True)
    if card and not card.can_judge:
        raise PumpflowError(
            f"{card.version} reads features that this release has changed; run `pumpflow run`"
        )
    return Diagnoser(
        store,
        card,
        Classifier.load(store, card) if card else None,
        serves,
        card.spec if card else current_spec(store),
    )
