"""The charts of a unit's history. `points` is about how many points a line may have."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import numpy as np

from pumpflow.arrays import Flags, Floats, Integers
from pumpflow.health.judge import Level
from pumpflow.report.charts import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    QUIET,
    RED,
    Chart,
    Json,
    layer,
    named,
    number,
    outline,
    pointer,
    quantity,
    rows,
)

_LEVEL_COLOURS = {
    Level.OK: "#009e73",
    Level.LEARNING: "#cfd6dd",
    Level.NO_DATA: GREY,
    Level.WATCH: "#56b4e9",
    Level.INSPECT: ORANGE,
    Level.ALARM: RED,
}
_TIME_FORMATS = {
    "seconds": "%H:%M:%S",
    "minutes": "%H:%M",
    "hours": "%H:%M",
    "date": "%-d %b",
    "week": "%-d %b",
}
_TIME_FORMATS |= dict.fromkeys(("month", "quarter", "year"), "%b %Y")
_MOST_DOTS = 60
_LONGEST_BRIDGE = 0.01
_MOST_NAMED_MARKS = 8
_MARK_ROOM = 0.04
"""The share of the x axis that the name of a mark needs."""


@dataclass(frozen=True)
class Mark:
    """Something that happened to a unit, such as an overhaul or the opening of an alert."""

    time: datetime
    text: str


@dataclass(frozen=True)
class Timeline:
    """Where each of a unit's readings lies along the x axis."""

    time_s: Floats
    """Unix time, rising."""
    identity: Integers
    zone: tzinfo
    count: Floats | None = None
    """Cycles, hours or the reading's number, if the axis is not time."""
    counted: str = ""
    marks: Sequence[Mark] = ()

    def at(self, places: Integers) -> Floats:
        return self._clock(self.time_s[places]) if self.count is None else self.count[places]

    def axis(self, name: str = "x") -> Json:
        if self.count is not None:
            return quantity(name, self.counted, nice=False, padding=6)
        axis = {"format": _TIME_FORMATS, "grid": False, "tickCount": {"expr": "ceil(width / 90)"}}
        scale = {"type": "utc", "padding": 6}
        return {"field": name, "type": "temporal", "title": None, "scale": scale, "axis": axis}

    def tips(self, places: Integers, values: Floats) -> list[str]:
        when = (
            (f"{datetime.fromtimestamp(time, self.zone):%Y-%m-%d %H:%M}" for time in self.time_s[places])
            if self.count is None
            else (f"{self.counted} {number(count, 6)}" for count in self.count[places])
        )
        return [f"{place}: {number(value, 4)}" for place, value in zip(when, values.tolist(), strict=True)]

    def marked(self) -> list[Json]:
        """Marks that would touch are joined. On an axis that is not time, each stands at the next reading.

        One that is far from all readings stands at the edge with its date, or it would squeeze them into a corner.
        """
        first, last = self.at(np.array([0, -1]))
        room = _MARK_ROOM * (last - first)
        marks: list[Json] = []
        for mark in self.marks:
            time = np.array([mark.time.timestamp()])
            after = np.minimum(np.searchsorted(self.time_s, time), len(self.time_s) - 1)
            (x,) = self._clock(time) if self.count is None else self.count[after]
            shown = float(np.clip(x, first - room, last + room))
            text = mark.text if shown == x else f"{mark.text} {mark.time.astimezone(self.zone):%Y-%m-%d}"
            if marks and shown - marks[-1]["x"] <= room:
                marks[-1]["tip"] += f", {text}"
            else:
                marks.append({"x": shown, "tip": text, "side": 8 if shown < last - 2 * room else -7})
        return marks

    def _clock(self, time_s: Floats) -> Floats:
        """The fleet's wall clock, passed off as UTC, so that no browser moves it to a zone of its own."""
        local = (datetime.fromtimestamp(time, self.zone).replace(tzinfo=UTC) for time in time_s.tolist())
        return np.array([round(1000 * time.timestamp()) for time in local], float)


@dataclass(frozen=True)
class Line:
    name: str
    values: Floats
    """One for each reading of the timeline, and NaN where it has none."""
    own: Flags | bool = True
    """Which readings are of its point."""

    def pieces(self, kept: Integers) -> Integers:
        """Numbers the kept values by the piece of line that each is on. A long run of unknown values parts two."""
        unknown = np.cumsum(self.own & np.isnan(self.values))[kept]
        return np.cumsum(np.diff(unknown, prepend=0) > max(_LONGEST_BRIDGE * len(self.values), 2))


@dataclass(frozen=True)
class Limit:
    value: float
    text: str


def health_chart(timeline: Timeline, indices: Sequence[Line], levels: Integers, points: int) -> Chart:
    """Each point's health index, under a strip that has the colour of the unit's level."""
    top = max((np.fmax.reduce(line.values) for line in indices if np.isfinite(line.values).any()), default=1)
    if top > 12:
        floor, y = 0.2, quantity("y", type="log", domain=[0.2, 2.5 * float(top)], nice=False)
        y["axis"] |= {"values": [factor * 10**power for power in range(9) for factor in (1, 3)]}
    else:
        floor, y = 0, quantity("y", domain=[0, 1.2 * max(float(top), 1.2)], nice=False)
    lines = [replace(line, values=np.maximum(line.values, floor)) for line in indices]
    layers = _over_time(timeline, lines, y, (floor, 1), points)
    caption = "Grey is healthy: 1 is the edge of the healthy range. The strip on top is the unit's level."
    return Chart("Health index", [*layers, _level_strip(timeline, levels, points)], caption, height=190)


def trend_chart(
    title: str,
    timeline: Timeline,
    lines: Sequence[Line],
    points: int,
    *,
    healthy: tuple[float, float] | None = None,
    limits: Sequence[Limit] = (),
    caption: str = "",
) -> Chart:
    """Any measure over the unit's history, with its healthy range and its limits."""
    y = quantity("y", padding=18 if limits else 8, nice=False)
    layers = _over_time(timeline, lines, y, healthy, points)
    if limits:
        data = rows(y=[limit.value for limit in limits], text=[limit.text for limit in limits])
        words = {"type": "text", "x": 4, "align": "left", "baseline": "bottom", "dy": -3, "color": RED}
        layers += [
            layer({"type": "rule", "color": RED, "strokeDash": [6, 3]}, data, y=y),
            layer(words, data, y=y, text={"field": "text"}),
        ]
    return Chart(title, layers, caption, height=150)


def _over_time(
    timeline: Timeline, lines: Sequence[Line], y: Json, healthy: tuple[float, float] | None, points: int
) -> list[Json]:
    x, data = timeline.axis(), []
    for line in lines:
        kept = outline(line.values, max(points // len(lines), 50))
        values, links = line.values[kept], timeline.identity[kept].astype(str)
        tips = timeline.tips(kept, values)
        data += rows(
            x=timeline.at(kept), y=values, name=line.name, piece=line.pieces(kept), link=links, tip=tips
        )
    if not data:
        ends = rows(x=timeline.at(np.array([0, -1])), text=["It has no value yet.", ""])
        return [layer({"type": "text", "align": "left", "color": QUIET}, ends, x=x, text={"field": "text"})]
    names = [line.name for line in lines]
    colour = named(names, COLOURS) if len(lines) > 1 else {"value": BLUE}
    drawn = [{key: row[key] for key in ("x", "y", "name", "piece")} for row in data]
    layers = [layer("line", drawn, x=x, y=y, color=colour, detail={"field": "piece"})]
    # A piece of one value has no length, and would not show without its dot.
    sizes = Counter((row["name"], row["piece"]) for row in drawn)
    if dots := [row for row in drawn if sizes[row["name"], row["piece"]] <= _MOST_DOTS]:
        layers.append(layer({"type": "circle", "size": 18, "opacity": 1}, dots, x=x, y=y, color=colour))
    if healthy:
        band = [{"y": float(healthy[0]), "y2": float(healthy[1])}]
        # It comes after the line, since the first layer carries the zoom. So it must let the line show through.
        layers.append(layer({"type": "rect", "color": QUIET, "opacity": 0.14}, band, y=y, y2={"field": "y2"}))
    layers.append(pointer([{key: row[key] for key in ("x", "y", "tip", "link")} for row in data], x, y))
    if marks := timeline.marked():
        rule = {"type": "rule", "color": INK, "strokeDash": [2, 3]}
        layers.append(layer(rule, marks, x=x, tooltip={"field": "tip"}))
        words = {
            "type": "text",
            "y": 14,
            "angle": 270,
            "align": "right",
            "dy": {"expr": "datum.side"},
            "color": QUIET,
            "limit": 130,
        }
        layers.append(layer(words, marks[-_MOST_NAMED_MARKS:], x=x, text={"field": "tip"}))
    return layers


def _level_strip(timeline: Timeline, levels: Integers, points: int) -> Json:
    """Where readings outnumber the points, each stretch shows its worst level."""
    starts = np.unique(np.linspace(0, len(levels), points, endpoint=False).astype(np.intp))
    worst = np.maximum.reduceat(levels, starts)
    changed = np.r_[True, worst[1:] != worst[:-1]]
    edges, worst = timeline.at(np.r_[starts[changed], len(levels) - 1]), worst[changed]
    shown = [level for level in Level if level in worst]
    colour = named([str(level) for level in shown], [_LEVEL_COLOURS[level] for level in shown])
    colour["legend"] |= {
        "columns": 6,
        "columnPadding": 8,
        "symbolType": "square",
        "symbolStrokeWidth": 0,
        "orient": "top",
    }
    data = rows(x=edges[:-1], x2=edges[1:], name=[str(Level(level)) for level in worst])
    # The offset gives the level of the very last reading a width of its own.
    mark = {"type": "rect", "y": 0, "y2": 8, "x2Offset": 4}
    return layer(mark, data, x=timeline.axis(), x2={"field": "x2"}, fill=colour)
