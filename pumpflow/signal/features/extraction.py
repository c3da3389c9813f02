"""From a waveform to rows of features. Training, stored verdicts and `diagnose` all take this one path."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pumpflow.arrays import Floats
from pumpflow.errors import RecordingError
from pumpflow.readers.recording import Recording
from pumpflow.settings.spec import Spec
from pumpflow.signal.eemd.ensemble import eemd
from pumpflow.signal.features import groups
from pumpflow.signal.layout import positions
from pumpflow.signal.rows import Features, texts
from pumpflow.signal.windows import cut, set_aside

LOWEST_RATE_SHARE = 0.8
"""Anti-alias filters pass about this share of a recording's band, so a rate this close loses nothing."""


def window_samples(spec: Spec) -> int:
    return round(spec.window_s * (spec.layout.rate_hz or 0))


@lru_cache(maxsize=16)
def _names(channels: tuple[str, ...], shape: groups.Shape, recipe: groups.RecipeName) -> tuple[str, ...]:
    return groups.feature_names(channels, shape.samples, shape.n_imfs, shape.rate_hz, recipe)


def feature_names(spec: Spec) -> tuple[str, ...]:
    """The columns that a model can learn from: a waveform's features, or the fleet's sensors."""
    layout = spec.layout
    if layout.rate_hz is None:
        return layout.channels
    shape = groups.Shape(window_samples(spec), spec.eemd.n_imfs, layout.rate_hz)
    return _names(layout.channels, shape, spec.recipe)


def made_with(spec: Spec) -> str:
    """The groups that today's features have, with their versions."""
    return ", ".join(group.tag for group in groups.groups_of(spec.recipe))


def split(recording: Recording, spec: Spec, sha256: str = "") -> Iterator[Features]:
    """A waveform's windows in the model's layout, a bounded number at a time."""
    rate, wanted = recording.sample_rate_hz, spec.layout.rate_hz
    caveat = ""
    if rate and wanted and rate < LOWEST_RATE_SHARE * wanted:
        caveat = f"sampled at {rate:g} Hz, it lacks the top of the model's band; set fleet_rate_hz = {rate:g}"
    for channel, view in _views(recording, spec):
        try:
            chunks = cut(view, spec.layout, spec.window_s)
        except RecordingError as error:
            chunks = iter([set_aside(len(spec.layout.channels), window_samples(spec), str(error))])
        for windows in chunks:
            count = len(windows.problems)
            yield Features(
                names=(),
                values=windows.values,
                recording=texts(sha256, count),
                row=windows.first + np.arange(count),
                problem=windows.problems,
                made_with=texts(made_with(spec), count),
                channel=texts(channel, count),
                caveat=texts(caveat, count),
                imfs=texts("", count),
            )


def _views(recording: Recording, spec: Spec) -> list[tuple[str, Recording]]:
    """The recording; or each of its channels alone, where the model has one channel and no name says which."""
    channels = spec.layout.channels
    if len(channels) > 1 or positions(recording.channels, channels) != [None]:
        return [("", recording)]
    return [
        (name if place else "", recording.channel(place)) for place, name in enumerate(recording.channels)
    ]


def decompose(windows: Features, spec: Spec) -> Floats:
    """The IMFs of the usable windows: (windows, channels, n_imfs + 1, samples)."""
    return eemd(windows.values[windows.usable], **vars(spec.eemd))


def describe(windows: Features, imfs: Floats, spec: Spec) -> Features:
    """The windows' features in place of their samples. The windows that are set aside get NaN."""
    names, usable = feature_names(spec), windows.usable
    values = np.full((len(windows), len(names)), np.nan, np.float32)
    if len(imfs):
        values[usable] = groups.extract(windows.values[usable], imfs, spec.layout.rate_hz or 0, spec.recipe)
    return replace(windows, names=names, values=values)


def extract(recording: Recording, spec: Spec) -> Features:
    """All three steps, with nothing stored."""
    return Features.join([describe(part, decompose(part, spec), spec) for part in split(recording, spec)])
