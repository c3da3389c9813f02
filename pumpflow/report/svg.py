"""Drawing as compact SVG, which needs no script and prints sharply.

Callers measure in pixels. The markup holds whole half-pixels and relative moves, so that a point of a line
costs about four bytes. All text passes through `Drawing.text`, which escapes it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike, NDArray

from pumpflow.arrays import Floats
from pumpflow.report.axes import Axis

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, WHITE = "#1d2630", "#8b959f", "#fff"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PINK, INK, SKY, "#882255", "#999933", "#332288")
"""The last three are Paul Tol's."""
SHAPES = (
    "m-1 0a1 1 0 0 0 2 0a1 1 0 0 0-2 0z",
    "m0-1.2l1.15 2h-2.3z",
    "m-.85-.85h1.7v1.7h-1.7z",
    "m0-1.25l1.1 1.25-1.1 1.25-1.1-1.25z",
    "m0 1.2l1.15-2h-2.3z",
    "m-.4-1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z",
)
"""Six shapes against ten colours: 30 classes pass before a pair repeats."""

LETTER = 6.4
"""The mean width of a letter in the widest of the usual fonts."""
_GRAIN = 2
_FEW_POINTS = 40

STYLE = Markup(f"""
svg{{color:{BLUE};font:21px system-ui,sans-serif}}
svg text{{fill:#525d68}}
svg path{{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round;stroke-linecap:round}}
svg .head{{fill:{INK};font-weight:600}} svg .light{{fill:{WHITE}}} svg .dark{{fill:#000}}
svg .mid{{text-anchor:middle}} svg .end{{text-anchor:end}}
svg .grid{{stroke:#e3e7eb}} svg .dash{{stroke-dasharray:6 8}} svg .dot{{stroke-width:8}}
svg .solid,svg .area,svg .wash,svg .mark,svg .key{{fill:currentColor}}
svg .area,svg .wash,svg .mark{{stroke:none}} svg .wash{{opacity:.2}} svg .mark{{opacity:.75}}
svg .solid{{fill-opacity:.45}} svg .key{{stroke:{WHITE};stroke-width:.25}}
""")


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    label: str
    """What it shows, for a screen reader."""
    parts: list[str] = field(default_factory=list)

    def text(self, x: float, y: float, text: str, style: str = "", *, slant: bool = False) -> None:
        """Text whose middle is at the height `y`."""
        at = f"{round(_GRAIN * x)} {round(_GRAIN * (y + 3.5))}"
        place = f'transform="translate({at}) rotate(-40)"' if slant else 'x="{}" y="{}"'.format(*at.split())
        self.parts.append(f"<text {place}{_attribute('class', style)}>{_as_text(text)}</text>")

    def path(self, moves: str, style: str = "", colour: str = "") -> None:
        if moves:
            self.parts.append(f'<path d="{moves}"{_attribute("class", style)}{_attribute("color", colour)}/>')

    def boxes(self, corners: ArrayLike, style: str = "area", colour: str = "") -> None:
        """Rectangles, each (left, top, right, bottom). None is thinner than a pixel."""
        moves = (
            f"M{x} {y}h{max(right - x, _GRAIN)}v{max(bottom - y, _GRAIN)}H{x}z"
            for x, y, right, bottom in _whole(corners).reshape(-1, 4).tolist()
        )
        self.path("".join(moves), style, colour)

    def marks(self, x: ArrayLike, y: ArrayLike, kind: int, radius: float = 3, style: str = "mark") -> None:
        """Points in the shape and colour of the class whose number is `kind`."""
        points = np.unique(np.column_stack([x, y]).round() / radius, axis=0).tolist()
        moves = "".join(f"M{across:.1f} {down:.1f}{SHAPES[kind % len(SHAPES)]}" for across, down in points)
        self.parts.append(f'<g transform="scale({_GRAIN * radius})">')
        self.path(moves, style, colour_of(kind))
        self.parts.append("</g>")

    def markup(self, *, alone: bool = False) -> Markup:
        """For a page that has `STYLE`; or, `alone`, as a file of its own."""
        width, height = round(self.width), round(self.height)
        size = f'width="{width}" height="{height}" viewBox="0 0 {_GRAIN * width} {_GRAIN * height}"'
        start = f'<svg {size} role="img" aria-label="{_as_text(self.label)}"'
        if alone:
            start += f' xmlns="http://www.w3.org/2000/svg" style="background:{WHITE}"><style>{STYLE}</style'
        return Markup(f"{start}>{''.join(self.parts)}</svg>")


@dataclass(frozen=True)
class Plot:
    """A rectangle of a drawing, on which things are placed by their values."""

    drawing: Drawing
    left: float
    top: float
    right: float
    bottom: float
    x: Axis
    y: Axis

    def across(self, values: ArrayLike) -> Floats:
        return self.left + self.x.share(values) * (self.right - self.left)

    def down(self, values: ArrayLike) -> Floats:
        return self.bottom - self.y.share(values) * (self.bottom - self.top)

    def frame(self, *, x_labels: bool = True) -> None:
        """Grid lines and their labels, with the y axis's title above as the chart's heading."""
        drawing = self.drawing
        xs, ys = self.across([at for at, _ in self.x.ticks]), self.down([at for at, _ in self.y.ticks])
        left, top, right, bottom = _whole([self.left, self.top, self.right, self.bottom])
        lines = [f"M{x} {top}V{bottom}" for x in _whole(xs)]
        lines += [f"M{left} {y}H{right}" for y in (*_whole(ys), bottom)]
        drawing.path("".join(lines), "grid")
        for y, (_, label) in zip(ys, self.y.ticks, strict=True):
            drawing.text(self.left - 5, y, label, "end")
        if self.y.title:
            drawing.text(self.left, self.top - 11, shorten(self.y.title, drawing.width - self.left), "head")
        if x_labels:
            for x, (_, label) in zip(xs, self.x.ticks, strict=True):
                drawing.text(min(x, drawing.width - len(label) * LETTER / 2), self.bottom + 10, label, "mid")
            drawing.text((self.left + self.right) / 2, self.bottom + 24, self.x.title, "mid")

    def band(self, low: float, high: float) -> None:
        """A grey stripe from side to side, which always stands for what is healthy."""
        top, bottom = self.down([high, low])
        self.drawing.boxes([self.left, top, self.right, bottom], "wash", GREY)

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        most: int = 500,
        style: str = "",
        colour: str = "",
        dots: bool = False,
    ) -> None:
        """The finite points in order of x. Past `most` of them, their outline, so that no peak is lost."""
        known = np.isfinite(y)
        x, y = self.across(x)[known], self.down(y)[known]
        if len(x) > most:
            starts = _columns(x, most // 2)
            highest, lowest = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
            # From the first column's first point to the last one's last, so that the line keeps its ends.
            onward = np.linspace(0, 1, len(starts))
            x = (1 - onward) * x[starts] + onward * np.maximum.reduceat(x, starts)
            self.drawing.path(_moves(np.r_[x, x[::-1]], np.r_[highest, lowest[::-1]]) + "z", "solid", colour)
        elif len(x):
            self.drawing.path(_moves(x, y), style, colour)
            if dots and len(x) <= _FEW_POINTS:
                self.drawing.path("".join(f"M{a} {b}h0" for a, b in _whole([x, y]).T.tolist()), "dot", colour)

    def marks(self, x: ArrayLike, y: ArrayLike, kind: int, radius: float = 3, style: str = "mark") -> None:
        known = np.isfinite(y)
        self.drawing.marks(self.across(x)[known], self.down(y)[known], kind, radius, style)

    def peaks(self, x: ArrayLike, y: ArrayLike, most: int, *, healthy: bool = False) -> None:
        """The highest point in each of `most` columns: a line, or if `healthy` a grey area."""
        starts = _columns(self.across(x), most)
        x, y = self.across(x)[starts], np.minimum.reduceat(self.down(y), starts)
        if healthy:
            self.drawing.path(
                _moves(np.r_[x[0], x, x[-1]], np.r_[self.bottom, y, self.bottom]), "area", "#cdd3d9"
            )
        else:
            self.drawing.path(_moves(x, y))

    def regions(self, kinds: NDArray[np.integer], colours: Sequence[str], style: str = "area") -> None:
        """A grid of numbers that fills the plot from the bottom up, each in its colour."""
        xs = np.linspace(self.left, self.right, kinds.shape[1] + 1)
        ys = np.linspace(self.bottom, self.top, kinds.shape[0] + 1)
        runs: list[list[tuple[float, ...]]] = [[] for _ in colours]
        for row, (bottom, top) in zip(kinds, pairwise(ys), strict=True):
            for start, stop in pairwise([0, *np.flatnonzero(np.diff(row)) + 1, len(row)]):
                runs[row[start]].append((xs[start], top, xs[stop], bottom))
        self.drawing.parts.append('<g shape-rendering="crispEdges">')  # else seams show between the rows
        for corners, colour in zip(runs, colours, strict=True):
            self.drawing.boxes(corners, style, colour)
        self.drawing.parts.append("</g>")


def colour_of(kind: int) -> str:
    return COLOURS[kind % len(COLOURS)]


def shade(share: float) -> str:
    """From nearly white to dark blue. Lightness alone tells the shades apart."""
    stops = np.array([[244, 248, 251], [107, 174, 214], [8, 58, 117]])
    return "#" + "".join(f"{round(np.interp(share, [0, 0.5, 1], part)):02x}" for part in stops.T)


def shorten(text: str, width: float) -> str:
    """The text cut to about that width. The cut is in the middle, since names mostly differ at their ends."""
    half = int(width / LETTER - 1) // 2
    return text if len(text) * LETTER <= width else f"{text[:half]}…{text[-half:]}"


def _columns(x: Floats, count: int) -> NDArray[np.intp]:
    """Where each of `count` equal stretches of x begins, but for the empty ones."""
    return np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], count, endpoint=False)))


def _whole(pixels: ArrayLike) -> NDArray[np.int64]:
    return np.rint(_GRAIN * np.asarray(pixels)).astype(np.int64)


def _moves(x: Floats, y: Floats) -> str:
    """A line through the points. After a leading "m", each pair is a step from the point before."""
    steps = np.diff(_whole([x, y]), prepend=0).T
    return "m" + " ".join(map(str, steps.ravel().tolist())).replace(" -", "-")


def _attribute(name: str, value: str) -> str:
    return value and f' {name}="{value}"'


def _as_text(text: str) -> str:
    """XML refuses control characters even when they are escaped."""
    return escape("".join(letter if letter.isprintable() else " " for letter in text))
