"""A model version, loaded, and how readings and their features are put before it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pumpflow.arrays import Flags, Integers
from pumpflow.health.opinions import Opinions
from pumpflow.health.readings import Readings
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.model import Model
from pumpflow.readers.units import conversion
from pumpflow.settings.base import BAD_DATA, NORMAL, UNKNOWN
from pumpflow.settings.reading import Layout
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.groups import RPM
from pumpflow.signal.quality import CLIPPED
from pumpflow.signal.rows import Features, texts
from pumpflow.store import models, tables
from pumpflow.store.archive import read_archive
from pumpflow.store.fleet import FleetStore, UnitFiles


@dataclass(frozen=True)
class Classifier:
    version: str
    spec: Spec
    model: Model
    feature_groups: tuple[str, ...]

    @classmethod
    def load(cls, store: FleetStore, card: models.Card) -> Self:
        model = read_archive(store.models / card.version / models.MODEL, Model)
        if not card.training_set.describes(store.fleet):
            model = replace(model, in_orders=None)  # today's features in orders are not those that it learnt
        return cls(card.version, card.spec, model, card.feature_groups)

    def opinions(
        self, readings: Readings, wanted: Flags, features: Iterable[Features], layout: Layout, unit: str
    ) -> Opinions:
        """The model's answer on each wanted reading. Snapshots need no `features`, and are in `layout`'s units."""
        opinions = Opinions.none(len(readings))
        if not self.spec.traits.has_waveforms:
            rows = snapshot_dataset(readings, wanted, self.spec, layout, unit)
            opinions.put(rows.reading, self._ask(rows))
        for windows, reading in windows_of(readings, wanted, features):
            fits = {
                groups: set(self.feature_groups) <= set(groups.split(", "))
                for groups in set(windows.made_with)
            }
            if not all(fits.values()):
                current = np.array([fits[groups] for groups in windows.made_with])
                windows, reading = windows.take(current), reading[current]
            channels = sorted(set(windows.channel))
            for channel in channels:
                own = slice(None) if len(channels) == 1 else windows.channel == channel
                self._judge_waveforms(opinions, readings, windows.take(own), reading[own], channel, unit)
        return opinions

    def _ask(self, rows: Dataset) -> Opinions:
        found = self.model.diagnose(rows)
        count = len(found.verdict)
        return Opinions(model=texts(self.version, count), counts=np.ones(count, bool), **vars(found))

    def _judge_waveforms(
        self,
        opinions: Opinions,
        readings: Readings,
        windows: Features,
        reading: Integers,
        channel: str,
        unit: str,
    ) -> None:
        starts, usable = windows.starts(), windows.usable
        has_windows = np.logical_or.reduceat(usable, starts)
        in_orders = self.model.in_orders.names if self.model.in_orders else ()
        found = self._ask(
            window_dataset(readings, windows.take(usable), reading[usable], self.spec, unit, in_orders)
        )
        first, stops = starts[has_windows], np.r_[starts[1:], len(windows)][has_windows]
        for place in np.flatnonzero(~np.logical_and.reduceat(usable, starts)[has_windows]).tolist():
            _note_set_aside(found, place, windows.problem[first[place] : stops[place]])
        doubted = windows.caveat[first] != ""
        found.verdict[doubted], found.evidence[doubted] = UNKNOWN, windows.caveat[first[doubted]]
        found.confidence[doubted], found.counts[doubted] = 0, False

        judged = reading[first]
        if channel:
            # A further channel may be another kind of sensor, so it counts only where it shows a known fault.
            earlier = opinions.take(judged)
            better = _names_a_fault(found) & ~(
                _names_a_fault(earlier) & (earlier.confidence >= found.confidence)
            )
            found.evidence[better] = f"judged on {channel} alone: " + found.evidence[better]
            opinions.put(judged[better], found.take(better))
            return
        opinions.put(judged, found)
        unusable = reading[starts[~has_windows]]
        opinions.model[unusable], opinions.verdict[unusable] = self.version, BAD_DATA
        opinions.evidence[unusable] = windows.problem[starts[~has_windows]]


def _names_a_fault(opinions: Opinions) -> Flags:
    return opinions.counts & (opinions.verdict != NORMAL) & (opinions.verdict != UNKNOWN)


def _note_set_aside(opinions: Opinions, place: int, problems: np.ndarray) -> None:
    reasons = problems[problems != ""]
    opinions.evidence[place] += f"; {len(reasons)} of {len(problems)} windows set aside: {reasons[0]}"
    # A fault is what drives a sensor into its limits, so the few windows that are left are the quiet ones.
    if opinions.verdict[place] == NORMAL and 2 * sum(CLIPPED in reason for reason in reasons) > len(problems):
        opinions.verdict[place], opinions.confidence[place] = UNKNOWN, 0


def stored_features(unit: UnitFiles, spec: Spec) -> Iterable[Features]:
    path = unit.features(spec)
    return tables.stream_rows(path, Features) if spec.traits.has_waveforms and path.exists() else ()


def windows_of(
    readings: Readings, wanted: Flags, features: Iterable[Features]
) -> Iterator[tuple[Features, Integers]]:
    """The windows of the wanted waveforms in batches, with the position of each window's reading."""
    places = dict(zip(readings.recording[wanted], np.flatnonzero(wanted).tolist(), strict=True))
    for windows in features if places else ():
        starts = windows.starts()
        reading = np.repeat(
            [places.get(sha256, -1) for sha256 in windows.recording[starts]],
            np.diff(starts, append=len(windows)),
        )
        if (is_wanted := reading >= 0).any():
            yield (windows, reading) if is_wanted.all() else (windows.take(is_wanted), reading[is_wanted])


def window_dataset(
    readings: Readings,
    windows: Features,
    reading: Integers,
    spec: Spec,
    unit: str,
    in_orders: tuple[str, ...],
) -> Dataset:
    """The windows of one channel or layout, each followed by its reading's features `in_orders`, or by NaN."""
    values = windows.values
    if in_orders:
        # A further channel that is judged alone takes the place of the model's only one.
        alone = windows.channel[0] if len(windows) else ""
        stored = tuple(f"{alone}__{name.rpartition('__')[2]}" if alone else name for name in in_orders)
        distinct, each = np.unique(reading, return_inverse=True)
        joined = readings.take(distinct).with_names(stored).values.astype(values.dtype)
        joined[:, in_orders.index(RPM)] = readings.rpm[distinct]
        values = np.hstack([values, joined[each]])
    return _dataset(readings, reading, spec, unit, windows.names + in_orders, values, windows.row)


def snapshot_dataset(readings: Readings, wanted: Flags, spec: Spec, layout: Layout, unit: str) -> Dataset:
    """The wanted snapshots that have any of the spec's sensors, in the spec's physical units."""
    reading = np.flatnonzero(wanted)
    values = readings.with_names(spec.layout.channels).values[reading]
    stored_in = dict(zip(layout.channels, layout.measured_in, strict=True))
    for column, (name, measured_in) in enumerate(
        zip(spec.layout.channels, spec.layout.measured_in, strict=True)
    ):
        factor, offset = conversion(stored_in.get(name), measured_in) or (np.nan, 0)
        if (factor, offset) != (1, 0):
            values[:, column] = values[:, column] * factor + offset
    rows = _dataset(readings, reading, spec, unit, spec.layout.channels, values, readings.row[reading])
    has_sensors = np.any(~np.isnan(values), axis=1)
    return rows if has_sensors.all() else rows.take(has_sensors)


def _dataset(
    readings: Readings,
    reading: Integers,
    spec: Spec,
    unit: str,
    names: tuple[str, ...],
    values: np.ndarray,
    row: Integers,
) -> Dataset:
    file, label = readings.file[reading], readings.label[reading]
    return Dataset(spec.kind, names, values, reading, texts(unit, len(reading)), file, row, label)
