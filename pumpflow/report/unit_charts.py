"""The charts of one unit: its history, and its latest signals against what is healthy.

`points` is about how many points a line may have, by which a large fleet's report is kept small.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats
from pumpflow.report.axes import Axis, calendar, linear, logarithmic, number
from pumpflow.report.svg import BLUE, GREY, INK, LETTER, ORANGE, VERMILION, Drawing, Plot, colour_of, shorten
from pumpflow.settings.base import BAD_DATA, LEARNING, NORMAL, STOPPED, UNKNOWN
from pumpflow.signal.features.spectra import energy_shares, envelope_spectrum, spectrum

MOST_SENSORS = 24
_MOST_CHANNELS = 4
_MOST_LANES = 4
_WIDTH, _HEIGHT, _LEFT = 390, 320, 50
_VERDICT_COLOURS = {NORMAL: BLUE, UNKNOWN: ORANGE, BAD_DATA: GREY, STOPPED: GREY, LEARNING: GREY}
_DASHES = ("", "dash")


@dataclass(frozen=True)
class History:
    """An entry for each of a unit's readings, in time order."""

    time_s: Floats
    """Unix time."""
    verdict: NDArray[np.object_]
    health_index: Floats
    rms: dict[str, Floats]
    """For each channel; empty for snapshots."""


@dataclass(frozen=True)
class Waveform:
    """A few windows of one or more recordings, and the decomposition of one of them."""

    channels: tuple[str, ...]
    rate_hz: float
    windows: Floats
    """Shape (windows, channels, samples)."""
    imfs: Floats
    """Shape (channels, n_imfs + 1, samples)."""

    def amplitudes(self, of: Callable[[Floats, float], tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """Frequencies, and each channel's RMS amplitude over the windows. The line at 0 Hz is left out."""
        hz, amplitudes = of(self.windows, self.rate_hz)
        return hz[1:], np.sqrt(np.mean(np.square(amplitudes[..., 1:], dtype=float), axis=0))


@dataclass(frozen=True)
class Sensors:
    """A unit's latest snapshots, and each sensor's healthy range: NaN where there is none."""

    names: tuple[str, ...]
    values: Floats
    """Shape (snapshots, sensors), in time order."""
    low: Floats
    high: Floats


def sparkline(history: History) -> Drawing:
    """The health index, small enough for a row of a table."""
    drawing = Drawing(90, 20, "health index over time")
    if (known := np.isfinite(history.health_index)).any():
        x = np.flatnonzero(known)
        plot = Plot(drawing, 2, 2, 86, 18, linear(x), _health_axis(history.health_index))
        plot.band(0, 1)
        plot.peaks(x, history.health_index[known], 44)
        plot.marks(x[-1:], history.health_index[known][-1:], 0, 2)
    return drawing


def trends(history: History, zone: tzinfo, points: int) -> Drawing:
    """The health index, the RMS and the verdicts, above one time axis."""
    drawing = Drawing(_WIDTH, _HEIGHT, "health index, RMS and verdicts over time")
    x, across = _time_axis(history.time_s, zone)
    counts = Counter(history.verdict.tolist()).most_common()
    lanes = list(dict.fromkeys([history.verdict[-1], *(verdict for verdict, _ in counts)]))[:_MOST_LANES]
    lanes_top = _HEIGHT - 32 - 24 * len(lanes)
    room = (lanes_top - 18) / (2 if history.rms else 1)

    def plot(top: float, bottom: float, y: Axis) -> Plot:
        return Plot(drawing, _LEFT, top, _WIDTH - 8, bottom, across, y)

    if np.isfinite(history.health_index).any():
        health = plot(20, room - 8, _health_axis(history.health_index))
        health.frame(x_labels=False)
        health.band(0, 1)
        health.line(x, history.health_index, points, dots=True)
    else:
        drawing.text(_WIDTH / 2, room / 2, "no health index", "mid")
    if history.rms:
        _rms(plot(room + 20, 2 * room - 8, Axis(0, 1)), x, history.rms, points)

    title = "Verdicts" if len(counts) <= _MOST_LANES else "Commonest verdicts"
    verdicts = plot(lanes_top, _HEIGHT - 32, Axis(0, 1, title=title))
    verdicts.frame()
    for lane, verdict in enumerate(sorted(lanes, key=lambda verdict: (verdict == NORMAL, verdict))):
        top, given = lanes_top + 24 * lane, history.verdict == verdict
        drawing.text(_LEFT + 2, top + 6, f"{shorten(verdict, 260)} ({given.sum():,})")
        runs = _runs(verdicts.across(x[given]), (verdicts.right - verdicts.left) / (points / 3))
        corners = [(start - 1.5, top + 13, stop + 1.5, top + 21) for start, stop in runs]
        drawing.boxes(corners, colour=_VERDICT_COLOURS.get(verdict, VERMILION))
    return drawing


def telling_channel(latest: Waveform, healthy: Waveform | None) -> int:
    """The channel whose spectrum is furthest from healthy."""
    if healthy is None:
        return 0
    now, before = (np.log(each.amplitudes(spectrum)[1] + 1e-30) for each in (latest, healthy))
    return int(np.square(now - before).mean(axis=-1).argmax())


def decomposition(waveform: Waveform, channel: int, points: int, healthy: Waveform | None = None) -> Drawing:
    """A window above its IMFs, each on its own scale, with each IMF's share of the energy."""
    imfs = waveform.imfs[channel]
    names = ["signal", *(f"IMF {i}" for i in range(1, len(imfs))), "residue"]
    shares = ["", *(f"{share:.0%}" for share in energy_shares(imfs)), ""]
    room = max((_HEIGHT - 48) / (len(names) + 1), 22)
    edges = 16 + room * np.r_[0, 2 : len(names) + 2]
    drawing = Drawing(_WIDTH, edges[-1] + 32, "a window and its intrinsic mode functions")
    x = np.arange(imfs.shape[1]) / waveform.rate_hz
    across, right = linear(x, "seconds"), _WIDTH - 98
    Plot(drawing, _LEFT, edges[0], right, edges[-1], across, Axis(0, 1)).frame()
    drawing.text(_LEFT, 9, shorten(waveform.channels[channel], right - _LEFT), "head")
    drawing.text(right + 51, 9, "peak", "end")
    drawing.text(_WIDTH - 2, 9, "energy", "end")
    rows = _with_signal(imfs)
    usual = np.abs(_with_signal(healthy.imfs[channel])).max(axis=1) if healthy else np.zeros(len(rows))
    for i, row in enumerate(rows):
        peak, middle = float(np.abs(row).max()), edges[i : i + 2].mean()
        reach = max(peak, usual[i]) or 1
        plot = Plot(drawing, _LEFT, edges[i] + 2, right, edges[i + 1] - 2, across, Axis(-reach, reach))
        if healthy:
            plot.band(-usual[i], usual[i])
        plot.line(x, row, points if i else 3 * points // 2, colour="" if i else INK)
        drawing.text(_LEFT - 5, middle, names[i], "end")
        drawing.text(right + 51, middle, number(float(f"{peak:.2g}")), "end")
        drawing.text(_WIDTH - 2, middle, shares[i], "end")
    return drawing


def spectra(latest: Waveform, channel: int, points: int, healthy: Waveform | None) -> Drawing:
    """The spectrum above the envelope spectrum, each over the healthy one in grey."""
    drawing = Drawing(_WIDTH, _HEIGHT, "spectrum and envelope spectrum against healthy")
    for top, of in ((0, spectrum), (_HEIGHT / 2, envelope_spectrum)):
        found = [each.amplitudes(of) for each in (latest, healthy) if each]
        hz, curves = found[0][0], np.array([amplitudes[channel] for _, amplitudes in found])
        if of is spectrum:
            y = logarithmic([curves.max(), np.quantile(curves, 0.25, axis=1).min() / 3], "Spectrum")
        else:
            y = linear([0, curves.max()], "Envelope spectrum", margin=0.05)
        plot = Plot(
            drawing, _LEFT, top + 20, _WIDTH - 8, top + _HEIGHT / 2 - 32, linear([0, hz[-1]], "Hz"), y
        )
        plot.frame()
        if healthy:
            plot.peaks(hz, curves[1], points, healthy=True)
        plot.peaks(hz, curves[0], points)
        drawing.text(plot.right, top + 9, _highest_lines(hz, curves[0]), "end")
    return drawing


def sensor_strips(sensors: Sensors, points: int) -> Drawing:
    """Each sensor over its healthy range, the furthest from its middle first."""
    last, span = sensors.values[-1], sensors.high - sensors.low
    outside = np.maximum(last - sensors.high, sensors.low - last)
    with np.errstate(divide="ignore", invalid="ignore"):  # NaN, for a sensor that never moves, sorts last
        order = np.argsort(-outside / span, kind="stable")[:MOST_SENSORS]
    columns = 4 if len(order) > 9 else 3
    rows = math.ceil(len(order) / columns)
    width, height = 2 * _WIDTH / columns, np.clip(_HEIGHT / rows, 68, 160)
    drawing = Drawing(2 * _WIDTH, rows * height, "sensors against their healthy range")
    x = np.arange(len(sensors.values))
    for place, i in enumerate(order):
        left, top = place % columns * width + 14, place // columns * height
        values, low, high = sensors.values[:, i], sensors.low[i], sensors.high[i]
        y = linear(np.r_[values, low, high])
        plot = Plot(drawing, left, top + 18, left + width - 18, top + height - 21, linear(x), y)
        resolution = (y.high - y.low) / 20
        latest = number(last[i], resolution)
        if outside[i] > 0:
            latest += " ▲" if last[i] > high else " ▼"
        if np.isfinite(span[i]):
            plot.band(low, high)
            drawing.text(left, plot.bottom + 8, f"{number(low, resolution)} to {number(high, resolution)}")
        plot.line(x, values, points // 2, colour=VERMILION * bool(outside[i] > 0), dots=len(x) < 10)
        drawing.text(left, top + 9, shorten(sensors.names[i], width - 24 - LETTER * len(latest)), "head")
        drawing.text(plot.right, top + 9, latest, "end")
    return drawing


def _rms(place: Plot, x: Floats, rms: dict[str, Floats], points: int) -> None:
    """Of many channels, those that have varied the most."""

    def swing(name: str) -> float:
        return np.fmax.reduce(rms[name]) / (np.fmin.reduce(rms[name]) + 1e-30)

    names = [name for name in rms if name in sorted(rms, key=swing)[-_MOST_CHANNELS:]]
    plot = replace(place, y=linear(np.concatenate([[0], *map(rms.get, names)]), "RMS", margin=0.08))
    plot.frame(x_labels=False)
    room = (plot.right - plot.left - 36) / len(names)
    for i, name in enumerate(names):
        left, style = plot.left + 36 + i * room, _DASHES[i % 2]
        plot.line(x, rms[name], points // len(names), style, colour_of(i))
        plot.marks(x[-1:], rms[name][-1:], i)
        plot.drawing.marks([left + 4], [plot.top - 11], i)
        plot.drawing.text(left + 11, plot.top - 11, shorten(name, room - 14))


def _highest_lines(hz: Floats, amplitudes: Floats) -> str:
    """The frequencies to hold against those of the shaft, the pistons and the bearings."""
    padded = np.pad(amplitudes, 1)
    tops = np.flatnonzero((amplitudes > padded[:-2]) & (amplitudes >= padded[2:]))
    highest = tops[np.argsort(-amplitudes[tops])[:3]]
    return f"highest: {', '.join(map(number, hz[highest]))} Hz" if len(highest) else ""


def _health_axis(index: Floats) -> Axis:
    title, highest = "Health index", float(np.nanmax(index))
    return (
        logarithmic([0.3, highest], title) if highest > 8 else linear([0, 1.2, highest], title, margin=0.08)
    )


def _time_axis(time_s: Floats, zone: tzinfo) -> tuple[Floats, Axis]:
    """Readings that have only their files' dates, and share them, are counted instead."""
    if time_s[-1] - time_s[0] >= 120 and 2 * len(np.unique(time_s)) > len(time_s):
        return time_s, calendar(time_s[0], time_s[-1], zone)
    count = np.arange(1.0, len(time_s) + 1)
    return count, linear(count, "readings, in order", least_step=1)


def _runs(x: Floats, gap: float) -> list[tuple[float, float]]:
    """The first and last of each run of rising values that lie less than `gap` apart."""
    breaks = np.flatnonzero(np.diff(x) >= gap)
    return list(zip(x[np.r_[0, breaks + 1]], x[np.r_[breaks, -1]], strict=True))


def _with_signal(imfs: Floats) -> Floats:
    """The window and its modes, less its offset, which would flatten the first row and the last."""
    rows = np.vstack([imfs.sum(axis=0), imfs])
    rows[[0, -1]] -= rows[0].mean()
    return rows
