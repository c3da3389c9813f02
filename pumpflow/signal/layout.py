"""The channels, units and sample rate of a fleet's model, and how a file is matched to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from pumpflow.errors import RecordingError
from pumpflow.readers.recording import Recording
from pumpflow.readers.tabular.columns import channel_key, is_placeholder, listed
from pumpflow.readers.units import conversion
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import Layout

NO_RATE = "it states no sample rate: set sample_rate_hz"
SAME_RATE = 2e-3
"""Rates this close differ only by the rounding of a time column."""


def common_layout(recordings: Sequence[Recording], kind: Kind, rate_hz: float | None) -> Layout:
    """The channels that most of the recordings have, in their commonest units, and the fleet's rate."""
    if not recordings:
        raise RecordingError("there is no readable recording")
    if kind == "snapshot":
        rate_hz = None
    else:
        recordings = [recording for recording in recordings if recording.sample_rate_hz]
        if not recordings:
            raise RecordingError("no recording states its sample rate: set sample_rate_hz")
        rate_hz = rate_hz or _usual_rate([recording.sample_rate_hz or 0 for recording in recordings])
    channels = _common_channels([_live_channels(recording, kind) for recording in recordings])
    stated: list[Counter[str]] = [Counter() for _ in channels]
    for recording in recordings:
        for votes, position in zip(stated, positions(recording.channels, channels), strict=True):
            if position is not None and (unit := recording.measured_in[position]):
                votes[unit] += 1
    units = tuple(max(sorted(votes), key=votes.__getitem__, default=None) for votes in stated)
    return Layout(channels=channels, measured_in=units, rate_hz=rate_hz)


def positions(names: Sequence[str], channels: Sequence[str]) -> list[int | None]:
    """Where each of the fleet's channels is among a file's `names`; None where the file lacks it."""
    if sorted(names) == sorted(channels):
        return list(map(names.index, channels))
    by_position = is_unnamed(names) or is_unnamed(channels)
    if len(names) == len(channels) and (by_position or len(names) == 1):
        return list(range(len(names)))
    if by_position:
        return [None] * len(channels)
    exact = {name: i for i, name in enumerate(names)}
    alike = {channel_key(name): i for i, name in enumerate(names)}
    return [exact.get(channel, alike.get(channel_key(channel))) for channel in channels]


def own_layout(recording: Recording, fleet: Layout) -> tuple[Recording, Layout]:
    """A layout for all of a recording's channels at its own rate, and the recording with its channels so named.

    The channels that the fleet has too take the fleet's names and units, and come first.
    """
    names, units = list(recording.channels), list(recording.measured_in)
    shared = []
    found = positions(recording.channels, fleet.channels)
    for place, name, unit in zip(found, fleet.channels, fleet.measured_in, strict=True):
        if place is not None and conversion(units[place], unit):
            names[place], units[place] = name, unit or units[place]
            shared.append(place)
        elif place is not None:
            names[place] = f"{names[place]} ({units[place]})"  # another quantity under the same name
    order = shared + sorted(set(range(len(names))).difference(shared), key=names.__getitem__)
    layout = Layout(
        channels=tuple(names[place] for place in order),
        measured_in=tuple(units[place] for place in order),
        rate_hz=recording.sample_rate_hz,
    )
    return replace(recording, channels=tuple(names)), layout


def is_unnamed(channels: Sequence[str]) -> bool:
    return all(map(is_placeholder, channels))


def _live_channels(recording: Recording, kind: Kind) -> tuple[str, ...]:
    """Without dead sensors and a waveform's constant columns, which would set aside all of a fleet's data."""
    if is_unnamed(recording.channels):
        return recording.channels  # matched by position, so none can be left out
    low, high = np.fmin.reduce(recording.values, axis=1), np.fmax.reduce(recording.values, axis=1)
    live = low < high if kind == "vibration" else low <= high
    return tuple(compress(recording.channels, live)) or recording.channels


def _common_channels(live: list[tuple[str, ...]]) -> tuple[str, ...]:
    usual_count = Counter(map(len, live)).most_common(1)[0][0]
    typical = [names for names in live if len(names) == usual_count]
    named = [names for names in live if not is_unnamed(names)]
    if all(map(is_unnamed, typical)) and 2 * len(named) < len(live):
        return typical[0]
    counts = Counter(key for names in named for key in set(map(channel_key, names)))
    common = {key for key, count in counts.items() if 2 * count > len(named)}
    if common:
        example = max(named, key=lambda names: len(common.intersection(map(channel_key, names))))
        return tuple(name for name in example if channel_key(name) in common)
    if usual_count == 1:
        return Counter(typical).most_common(1)[0][0]
    raise RecordingError(
        f"the recordings share no channel ({listed(sorted({name for names in named for name in names}))}): "
        "give names, patterns or aliases in the setting channels"
    )


def _usual_rate(rates: list[float]) -> float:
    """The highest rate that half of the recordings reach, so that a slower logger blinds no other unit."""
    middle = sorted(rates)[len(rates) // 2]
    alike = Counter(rate for rate in rates if abs(rate / middle - 1) <= SAME_RATE)
    return max(alike, key=lambda rate: (alike[rate], -len(repr(rate))))
