"""The charts of a recording: its waveform, its IMFs and its spectra, with the baseline behind them in grey."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.report.charts import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    QUIET,
    Chart,
    Json,
    highest,
    layer,
    named,
    number,
    outline,
    pointer,
    quantity,
    rows,
)
from pumpflow.signal.features.spectra import energy_shares, envelope_spectrum, spectrum

Transform = Callable[[Floats, float], tuple[Floats, Floats]]
_SEGMENT_S, _OVERVIEW_S = 2, 0.25
"""Long segments resolve close lines. Short ones are averaged more often, which steadies the noise floor."""
_HARMONICS = 4
_LOW_ORDERS = 12


@dataclass(frozen=True)
class Waveform:
    """An unbroken stretch of one channel of a recording."""

    channel: str
    measured_in: str | None
    rate_hz: float
    samples: Floats
    rpm: float = np.nan
    imfs: Floats | None = None
    """Of its last window, shape (n_imfs + 1, samples)."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate_hz

    def lines(self, of: Transform, segment_s: float, in_orders: bool) -> tuple[Floats, Floats]:
        """Frequencies or orders, and the RMS amplitude at each over segments that overlap by half."""
        length = min(round(segment_s * self.rate_hz), len(self.samples))
        segments = np.lib.stride_tricks.sliding_window_view(self.samples, length)[:: max(length // 2, 1)]
        hz, amplitudes = of(segments, self.rate_hz)
        mean = np.sqrt(np.square(amplitudes, dtype=float).mean(axis=0))
        return hz[1:] / (self.rpm / 60 if in_orders else 1), mean[1:]


class Cursor(NamedTuple):
    """Where a fault would show."""

    name: str
    order: float
    accused: bool = False
    """Whether a symptom names it. Its harmonics are then marked too."""


@dataclass(frozen=True)
class Spectra:
    """A recording, and what its spectra are set against."""

    latest: Waveform
    baseline: Waveform | None = None
    cursors: Sequence[Cursor] = ()
    in_orders: bool = False
    """It needs the speed of both recordings."""

    @property
    def shaft(self) -> float:
        """One order, in the unit of the x axis."""
        return 1 if self.in_orders else self.latest.rpm / 60


def waveform_chart(waveform: Waveform, points: int) -> Chart:
    kept = outline(waveform.samples, points)
    data = rows(x=kept / waveform.rate_hz, y=waveform.samples[kept])
    x, y = quantity("x", "seconds", nice=False), quantity("y", waveform.measured_in)
    return Chart("Waveform", [layer({"type": "line", "strokeWidth": 0.8}, data, x=x, y=y)])


def imf_chart(waveform: Waveform, points: int, title: str = "Intrinsic mode functions") -> Chart:
    """A window above its IMFs, each on a scale of its own."""
    assert waveform.imfs is not None
    traces = np.vstack([waveform.imfs.sum(axis=0), waveform.imfs])
    traces[[0, -1]] -= traces[0].mean()  # an offset would flatten the signal and the residue
    shares = energy_shares(waveform.imfs)
    names = ["signal", *(f"IMF {i}: {share:.0%}" for i, share in enumerate(shares, 1)), "residue"]
    data = []
    for place, trace in enumerate(traces):
        kept = outline(trace, points if place < 3 else points // 2)
        height = 0.46 * trace[kept] / (np.abs(trace).max() or 1) - place
        data += rows(x=kept / waveform.rate_hz, y=height, name=names[place])
    colour = named(names, [INK, *[BLUE] * len(waveform.imfs)], legend=False)
    layers = _stacked(data, names, -np.arange(len(names)), quantity("x", "seconds", nice=False), colour)
    caption = "One window, by EEMD. Each row has its own scale, and gives its share of the energy."
    return Chart(title, layers, caption, height=24 * len(names))


def spectrum_chart(spectra: Spectra, points: int) -> Chart:
    """All frequencies, on a logarithmic scale that shows a rise of the noise floor."""
    return _spectrum("Spectrum", spectra, spectrum, points, np.inf, (), logarithmic=True)


def orders_chart(spectra: Spectra, points: int) -> Chart:
    """The low end of the spectrum, where the shaft, the pistons, the vanes and the teeth show."""
    top = max([_LOW_ORDERS, *(2.2 * cursor.order for cursor in spectra.cursors)]) * spectra.shaft
    return _spectrum("Spectrum, low orders", spectra, spectrum, points, top, spectra.cursors)


def envelope_chart(spectra: Spectra, points: int) -> Chart:
    """How often the machine knocks, which is where a damaged bearing shows."""
    top = _envelope_top(spectra)
    return _spectrum("Envelope spectrum", spectra, envelope_spectrum, points, top, spectra.cursors)


def waterfall(
    recordings: Sequence[tuple[str, Waveform]], latest: Spectra, envelope: bool, points: int
) -> Chart:
    """The spectra of several recordings on one scale, the oldest at the top. Each comes with its name."""
    of, top = (envelope_spectrum, _envelope_top(latest)) if envelope else (spectrum, np.inf)
    segment_s = min(
        _SEGMENT_S if envelope else _OVERVIEW_S, *(waveform.seconds for _, waveform in recordings)
    )
    curves = [_peaks(*each.lines(of, segment_s, latest.in_orders), top, points) for _, each in recordings]
    # Square roots keep a faint line in sight beside one that is a hundred times as high.
    scale = 2.5 / np.sqrt(max(amplitudes.max() for _, amplitudes in curves) or 1)
    data = [
        row
        for place, (x, amplitudes) in enumerate(curves)
        for row in rows(x=x, y=scale * np.sqrt(amplitudes) - place, name=str(place))
    ]
    places = np.arange(len(curves))
    colour = named([str(place) for place in places], [*[BLUE] * (len(curves) - 1), INK], legend=False)
    layers = _stacked(data, [name for name, _ in recordings], -places, _frequencies(latest), colour)
    return Chart(
        "Waterfall of envelope spectra" if envelope else "Waterfall",
        layers,
        f"{len(curves)} recordings of {latest.latest.channel}, the latest in front. Heights are square roots.",
        height=60 + 17 * len(curves),
    )


def _stacked(data: list[Json], names: Sequence[str], heights: Integers, x: Json, colour: Json) -> list[Json]:
    """Lines one above the other, each with its name beside it. The names are ours, so they can be an expression."""
    y = quantity("y", nice=False, domainMin=float(heights[-1]) - 0.5)
    y["axis"] = {
        "values": heights.tolist(),
        "labelExpr": f"{list(names)}[-datum.value]",
        "labelOverlap": False,
    }
    y["axis"] |= {"tickCount": len(names)}
    return [layer({"type": "line", "strokeWidth": 0.9}, data, x=x, y=y, color=colour)]


def _frequencies(spectra: Spectra) -> Json:
    return quantity("x", "orders of the shaft's speed" if spectra.in_orders else "Hz", nice=False, zero=True)


def _envelope_top(spectra: Spectra) -> float:
    if not spectra.cursors:
        return np.inf
    reach = (cursor.order * (_HARMONICS + 0.5 if cursor.accused else 1.2) for cursor in spectra.cursors)
    return max(2 * _LOW_ORDERS, *reach) * spectra.shaft


def _peaks(x: Floats, amplitudes: Floats, top: float, points: int) -> tuple[Floats, Floats]:
    """The highest line of each stretch, at its own frequency. The stretches are shortest at the low end."""
    count = max(int(np.searchsorted(x, top)), 1)
    kept = highest(amplitudes, np.unique(np.rint(count * np.linspace(0, 1, points) ** 1.5)).astype(np.intp))
    return x[kept], amplitudes[kept]


def _spectrum(
    title: str,
    spectra: Spectra,
    of: Transform,
    points: int,
    top: float,
    cursors: Sequence[Cursor],
    logarithmic: bool = False,
) -> Chart:
    latest, baseline = spectra.latest, spectra.baseline
    # The height of noise depends on the segments' length, so both recordings get the same.
    segment_s = min(_OVERVIEW_S if logarithmic else _SEGMENT_S, latest.seconds, (baseline or latest).seconds)
    curves = [
        _peaks(*w.lines(of, segment_s, spectra.in_orders), top, points) for w in (baseline, latest) if w
    ]
    x, y, floor = _frequencies(spectra), quantity("y", latest.measured_in, zero=True), 0.0
    if logarithmic:
        floor = max(min(float(np.quantile(amplitudes, 0.1)) for _, amplitudes in curves) / 2, 1e-12)
        y = quantity("y", latest.measured_in, type="log", nice=False, padding=6)
    *behind, front = (rows(x=at, y=np.maximum(height, floor)) for at, height in curves)
    grey = {"type": "area", "color": GREY, "opacity": 0.55, "y2": "height"}
    layers = [
        *(layer(grey, data, x=x, y=y | {"stack": None}) for data in behind),
        layer({"type": "line", "strokeWidth": 1}, front, x=x, y=y),
    ]
    at, height = curves[-1]
    hz = at * (latest.rpm / 60 if spectra.in_orders else 1)
    tops = np.flatnonzero((height > np.r_[0, height[:-1]]) & (height >= np.r_[height[1:], 0]))
    tops = tops[np.argsort(-height[tops])][:150]
    if len(tops):
        tips = [f"{_place(hz[i], latest.rpm)}: {number(height[i])}" for i in tops]
        layers.append(pointer(rows(x=at[tops], y=np.maximum(height[tops], floor), tip=tips), x, y))
    if cursors:
        layers.insert(0, _cursors(cursors, spectra.shaft, at[-1], x))
    strongest = "; ".join(_place(each, latest.rpm) for each in hz[tops[:3]])
    return Chart(title, layers, f"Highest lines: {strongest}." if strongest else "")


def _place(hz: float, rpm: float) -> str:
    return f"{number(hz, 4)} Hz" + (f" ({number(hz * 60 / rpm)}×)" if rpm > 0 else "")


def _cursors(cursors: Sequence[Cursor], shaft: float, top: float, x: Json) -> Json:
    names = [f"{cursor.name} {number(cursor.order)}×" for cursor in cursors]
    data = [
        {"x": harmonic * cursor.order * shaft, "name": name}
        for cursor, name in zip(cursors, names, strict=True)
        for harmonic in range(1, 1 + (_HARMONICS if cursor.accused else 1))
        if harmonic * cursor.order * shaft <= top
    ]
    colour = named(names, [QUIET, *COLOURS[1:]])
    colour["legend"] |= {"symbolType": "stroke", "symbolStrokeWidth": 2.5, "symbolDash": [1, 0]}
    rule = {"type": "rule", "strokeDash": [4, 3], "strokeWidth": 1.4}
    return layer(rule, data, x=x, color=colour, tooltip={"field": "name"})
