"""What is measured of each reading before any model is asked. Every channel counts, at the file's own rate."""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from pumpflow.arrays import Floats, Texts
from pumpflow.readers.recording import Recording
from pumpflow.readers.units import conversion
from pumpflow.settings.machine import Machine
from pumpflow.settings.reading import Layout
from pumpflow.settings.spec import Spec
from pumpflow.signal import levels
from pumpflow.signal.features.groups import meaning
from pumpflow.signal.features.orders import MEANING, order_features
from pumpflow.signal.layout import own_layout
from pumpflow.signal.machine.examination import Examination, examination_of
from pumpflow.signal.machine.speed import split_speed
from pumpflow.signal.machine.survey import survey
from pumpflow.signal.quality import CLIPPED
from pumpflow.signal.rows import Measures, hash_rows, texts
from pumpflow.signal.windows import cut

VELOCITY = "velocity_mm_s"
WAVEFORM_MEASURES = (*levels.NAMES, VELOCITY)
_SHORTEST_S = 0.5


def measure(
    recording: Recording, spec: Spec, machine: Machine, name: str = "", sha256: str = "", made_with: str = ""
) -> Measures:
    """A row for a waveform, or one for each snapshot. `name` is the file's path inside its unit."""
    count = 1 if spec.traits.has_waveforms else recording.values.shape[1]
    blank, unknown = texts("", count), np.full(count, np.nan)
    empty = Measures(
        names=(),
        values=np.empty((count, 0)),
        recording=texts(sha256, count),
        row=np.arange(count),
        problem=blank,
        made_with=texts(made_with, count),
        identity=int(sha256[:15] or "0", 16) + np.arange(count),
        time=np.full(count, "NaT", "M8[us]"),
        label=blank,
        doubt=blank,
        rate_hz=unknown,
        rpm=unknown,
        counter=unknown,
        counted=blank,
        examination=blank,
    )
    if spec.traits.has_waveforms:
        return _waveform(empty, recording, spec, machine, name)
    return _snapshots(empty, recording, spec)


def split_name(name: str, has_waveforms: bool) -> tuple[str, str]:
    """A column's channel and measure. A snapshot's sensor is both."""
    channel, _, measure = name.rpartition("__")
    return (channel, measure) if has_waveforms else (name, name)


@cache
def examinations() -> TypeAdapter[Examination]:
    """Turns an examination into JSON, and back."""
    optional: Any = Examination | None  # pydantic takes no settings for a bare dataclass
    return TypeAdapter(optional, config=ConfigDict(ser_json_inf_nan="constants"))


def _snapshots(empty: Measures, recording: Recording, spec: Spec) -> Measures:
    recording, layout = own_layout(recording, spec.layout)
    (table,) = cut(recording, layout, spec.window_s)
    time = empty.time if recording.times is None else recording.times.astype("M8[us]")
    content = hash_rows(table.values, np.where(np.isnat(time), empty.row, time.view(np.int64)))
    return replace(
        empty,
        names=layout.channels,
        values=table.values,
        problem=table.problems,
        identity=content,
        time=time,
        label=empty.label if recording.labels is None else recording.labels,
        counter=empty.counter if recording.counter is None else recording.counter,
        counted=texts(recording.counter_name or "", len(empty)),
    )


def _waveform(empty: Measures, recording: Recording, spec: Spec, machine: Machine, name: str) -> Measures:
    vibration, layout = own_layout(split_speed(recording, machine)[0], spec.layout)
    units = dict(zip(layout.channels, layout.measured_in, strict=True))
    rows, stretches, troubles = [], [], []
    # A window that is too long for the recording concerns only the model.
    window_s = min(spec.window_s, max(vibration.values.shape[1] / (layout.rate_hz or 1), _SHORTEST_S))
    for place, channel in enumerate(vibration.channels):
        alone = Layout(channels=(channel,), measured_in=(units[channel],), rate_hz=layout.rate_hz)
        found, problems = _levels(vibration.channel(place), alone, window_s)
        rows.append(found)
        stretches.append(_longest_stretch(problems, window_s * (layout.rate_hz or 0)))
        # A dead channel that the fleet does not use may be an input with nothing plugged in.
        if trouble := _trouble(problems):
            troubles.append((channel not in spec.layout.channels and np.isnan(found[0]), trouble))

    speed, views = survey(recording, machine, name, stretches)
    found_there = examination_of(speed, views, machine)
    examined = zip(found_there.channels, vibration.channels, strict=True)
    examination = replace(found_there, channels=tuple(replace(each, channel=own) for each, own in examined))
    values = np.c_[np.array(rows), [each.velocity_mm_s for each in examination.channels]].astype(np.float32)
    in_orders: dict[str, float] = {}
    for view, each in zip(views, examination.channels, strict=True):
        gain, _ = conversion(view.measured_in, units[each.channel]) or (1, 0)
        features = order_features(view, each, machine, gain)
        in_orders |= {f"{each.channel}__{feature}": value for feature, value in features.items()}
    if in_orders:
        in_orders[MEANING] = meaning(machine)
    is_dead = np.isnan(values[:, 0]).all()
    doubt = next((trouble for is_spare, trouble in troubles if is_dead or not is_spare), "")
    labels = set() if recording.labels is None else set(recording.labels) - {""}
    return replace(
        empty,
        names=(
            *(f"{channel}__{each}" for channel in vibration.channels for each in WAVEFORM_MEASURES),
            *in_orders,
        ),
        values=np.array([[*values.ravel(), *in_orders.values()]], np.float32),
        problem=texts(doubt if is_dead else "", 1),
        doubt=texts("" if is_dead else doubt, 1),
        label=texts(labels.pop() if len(labels) == 1 else "", 1),  # a waveform has only one verdict
        rate_hz=np.array([layout.rate_hz], float),
        rpm=np.array([examination.speed.rpm], float),
        examination=texts(examinations().dump_json(examination).decode(), 1),
    )


def _levels(channel: Recording, layout: Layout, window_s: float) -> tuple[Floats, Texts]:
    """One channel's levels, and each window's problem. Clipped windows count, since a fault is what clips them."""
    found, problems = [], []
    for windows in cut(channel, layout, window_s):
        counted = [not problem or problem.startswith(CLIPPED) for problem in windows.problems]
        if any(counted):
            found.append(levels.window_levels(windows.values[counted, 0], layout.rate_hz or 0))
        problems.append(windows.problems)
    rows = np.concatenate(found) if found else np.full((1, len(levels.NAMES)), np.nan)
    return (levels.pooled(rows, np.zeros(1, np.intp)) if len(rows) > 1 else rows)[0], np.concatenate(problems)


def _trouble(problems: Texts) -> str:
    """Why a channel cannot show health: none of its windows is sound, or most are clipped."""
    clipped = [problem for problem in problems if problem.startswith(CLIPPED)]
    if 2 * len(clipped) > len(problems):
        return clipped[0]
    return problems[0] if all(problems) else ""


def _longest_stretch(problems: Texts, samples: float) -> slice:
    """The samples of the longest run of sound windows. A run that ends the file includes the file's last part."""
    edges = [-1, *np.flatnonzero(problems).tolist(), len(problems)]
    before, after = max(pairwise(edges), key=lambda pair: pair[1] - pair[0])
    if after - before == 1:
        return slice(0, 0)
    return slice(round((before + 1) * samples), None if after == len(problems) else round(after * samples))
