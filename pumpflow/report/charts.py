"""What all charts share: their form, their look, and ways to thin long series without losing a peak.

Users' text goes into a chart only as data or as a title, never as a field's name or in an expression.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pumpflow.arrays import Floats, Integers
from pumpflow.report.painter import paint

Json = dict[str, Any]

INK, QUIET, GREY = "#1d2630", "#525d68", "#9aa4ae"
BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#c2410c"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6f4e9c", "#7a6a2b", INK, GREY)
"""They start with Okabe and Ito's, which colour-blind readers can tell apart."""

_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "aria": False,
    "padding": 4,
    "view": {"stroke": None},
    "line": {"strokeWidth": 1.3, "color": BLUE, "strokeJoin": "round"},
    "text": {"fontSize": 11, "color": INK},
    "axis": {
        "labelColor": QUIET,
        "labelFontSize": 11,
        "labelOverlap": "greedy",
        "labelSeparation": 6,
        "titleColor": QUIET,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "gridColor": "#eef1f4",
        "domainColor": "#c5ccd3",
        "tickColor": "#c5ccd3",
    },
    "axisY": {"domain": False, "ticks": False, "labelPadding": 6, "tickCount": 4, "minExtent": 34},
    "legend": {"orient": "bottom", "title": None, "labelFontSize": 11, "labelColor": QUIET, "offset": 8},
}
_ZOOM = {
    "name": "zoom",
    "bind": "scales",
    # A plain turn of the wheel still scrolls the page.
    "select": {"type": "interval", "encodings": ["x"], "zoom": "wheel![event.ctrlKey]"},
}


@dataclass(frozen=True)
class Chart:
    """A notebook shows it. `vega_lite` and `svg` give it to other programs."""

    title: str
    layers: Sequence[Json] = field(repr=False)
    caption: str = field(default="", repr=False)
    width: int = field(default=340, repr=False)
    height: int = field(default=170, repr=False)
    zooms: bool = field(default=True, repr=False)
    """Whether a browser may stretch it to the page's width, and zoom along its x axis."""

    def vega_lite(self, *, live: bool = False) -> Json:
        """The specification. A `live` one is for a browser."""
        spec: Json = {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "config": _CONFIG,
            "width": self.width,
            "height": self.height,
            "layer": list(self.layers),
            "resolve": {"scale": {"fill": "independent"}},
        }
        if not live:
            return spec | {"layer": [layer for layer in self.layers if layer.get("name") != "pointer"]}
        if self.zooms:
            spec["layer"][0] = spec["layer"][0] | {"params": [_ZOOM]}
            spec |= {"width": "container", "autosize": {"type": "fit-x", "contains": "padding"}}
        return spec

    def svg(self, *, titled: bool = False) -> str:
        title = {"title": {"text": self.title, "anchor": "start"}} if titled else {}
        return paint(self.vega_lite() | title)

    def _repr_svg_(self) -> str:
        return self.svg(titled=True)


def layer(mark: str | Json, data: list[Json], **encoding: Json | list[Json]) -> Json:
    return {"mark": mark, "data": {"values": data}, "encoding": encoding}


def pointer(data: list[Json], x: Json, y: Json) -> Json:
    """Unseen dots that show each row's `tip`, and that open its `link` if it has one. Still pictures lack them."""
    mark = {
        "type": "circle",
        "size": 260,
        "opacity": 0,
        "cursor": "pointer" if "link" in data[0] else "crosshair",
    }
    return layer(mark, data, x=x, y=y, tooltip={"field": "tip"}) | {"name": "pointer"}


def quantity(name: str, title: str | None = None, **scale: Any) -> Json:
    """A numeric axis. Layers that share it must be given the same title and scale."""
    is_log = scale.get("type") == "log"
    scale, axis = (scale, {"format": ",.6~g"}) if is_log else ({"zero": False} | scale, {})
    return {"field": name, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def named(names: Sequence[str], colours: Sequence[str] = COLOURS, *, legend: bool = True) -> Json:
    """A colour for each of the values of the field `name`."""
    key = (
        {
            "columns": {"expr": "max(2, floor(width / 150))"},
            "labelLimit": 130,
            "columnPadding": 20,
            "symbolOpacity": 1,
        }
        if legend
        else None
    )
    scale = {"domain": list(names), "range": list(colours)}
    return {"field": "name", "type": "nominal", "scale": scale, "legend": key}


def rows(**columns: ArrayLike | Iterable[Any]) -> list[Json]:
    """Columns as the rows of a chart's data. A text stands for a whole column. What is not finite is null."""
    lists = {name: _plain(column) for name, column in columns.items() if not isinstance(column, str)}
    texts = {name: column for name, column in columns.items() if isinstance(column, str)}
    return [dict(zip(lists, row, strict=True)) | texts for row in zip(*lists.values(), strict=True)]


def _plain(column: Any) -> list[Any]:
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return [None if isinstance(value, float) and not math.isfinite(value) else value for value in values]


def outline(values: Floats, points: int) -> Integers:
    """The positions of about `points` known values: the ends, and the lowest and highest of each stretch."""
    known = np.flatnonzero(np.isfinite(values))
    if len(known) <= points:
        return known
    edges, values = np.linspace(0, len(known), points // 2 + 1).astype(np.intp), values[known]
    return known[np.unique([0, *highest(values, edges), *highest(-values, edges), len(known) - 1])]


def highest(values: Floats, edges: Integers) -> list[int]:
    """The position of the highest value from each of the rising edges to the next."""
    return [start + int(values[start:stop].argmax()) for start, stop in pairwise(edges.tolist())]


def number(value: float, digits: int = 3) -> str:
    """With a few significant digits, and no exponent unless it is tiny."""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"
