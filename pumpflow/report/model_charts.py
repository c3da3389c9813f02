"""The charts of a model: how it did on held-out readings, and the two papers' figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.life.model import LifeEvaluation
from pumpflow.report.charts import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    Chart,
    Json,
    layer,
    named,
    number,
    quantity,
    rows,
)

if TYPE_CHECKING:  # these modules load scikit-learn
    from pumpflow.learn.evaluation.studies import Grid, Plane
    from pumpflow.learn.evaluation.validation import Calibration

_WIDTH, _HEIGHT = 280, 220
_MOST_BARS = 15
_REGION_STEPS = 60
_PROMISED_COVERAGE = 0.9


def confusion_matrix(classes: Sequence[str], counts: Integers) -> Chart:
    """Counts, shaded by their share of the true class."""
    truth, said = np.indices(counts.shape).reshape(2, -1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = np.array(classes, object)
    data = rows(truth=names[truth], said=names[said], count=counts.ravel(), share=shares.ravel())
    common = {"type": "nominal", "scale": {"domain": list(classes)}}
    x = common | {"field": "said", "title": "best match", "axis": {"labelAngle": -40, "labelOverlap": False}}
    y = common | {"field": "truth", "title": "label", "axis": {"labelOverlap": False, "labelLimit": 140}}
    shade = quantity("share", domain=[0, 1], range=["#f3f6f9", BLUE], interpolate="rgb")
    shade = {key: shade[key] for key in ("field", "type", "scale")} | {"legend": None}
    ink = {"condition": {"test": "datum.share > 0.6", "value": "white"}, "value": INK}
    layers = [
        layer({"type": "rect", "stroke": "white"}, data, x=x, y=y, fill=shade),
        layer("text", [row for row in data if row["count"]], x=x, y=y, text={"field": "count"}, color=ink),
    ]
    side = len(classes) * int(np.clip(220 / len(classes), 32, 60))
    caption = "Readings by their label and their best match, also where the verdict was unknown."
    return Chart("Confusion matrix", layers, caption, side, side, zooms=False)


def reliability(calibration: "Calibration") -> Chart:
    """How often the best match was right against how sure the model was, with each bin's size."""
    x, y = _share("x", "confidence"), _share("y", "share that was right")
    data = rows(x=calibration.confidence, y=calibration.accuracy, count=calibration.readings)
    size = {"field": "count", "type": "quantitative", "scale": {"range": [20, 200]}, "legend": None}
    layers = [
        layer({"type": "line", "color": GREY, "strokeDash": [4, 3]}, rows(x=[0, 1], y=[0, 1]), x=x, y=y),
        layer({"type": "circle", "color": BLUE, "opacity": 1}, data, x=x, y=y, size=size),
        layer({"type": "text", "dy": -13}, data, x=x, y=y, text={"field": "count"}),
    ]
    return _small(
        "Calibration", layers, "Below the dashed line the model is too sure. Each point gives its readings."
    )


def life_coverage(found: LifeEvaluation) -> Chart:
    """The share of the held-out intervals that held the truth, against what they promise."""
    x, held = (
        _share("x", "intervals that held the truth"),
        [{"x": found.coverage, "text": f"{found.coverage:.0%}"}],
    )
    promise = [{"x": _PROMISED_COVERAGE, "text": "promised"}]
    colour = BLUE if found.coverage >= _PROMISED_COVERAGE - 0.05 else ORANGE
    layers = [
        layer({"type": "bar", "color": colour, "size": 22}, held, x=x),
        layer({"type": "text", "x": 8, "align": "left", "color": "white"}, held, text={"field": "text"}),
        layer({"type": "rule", "color": INK, "strokeDash": [4, 3]}, promise, x=x),
        layer({"type": "text", "y": -7}, promise, x=x, text={"field": "text"}),
    ]
    caption = (
        f"On {found.lives} failed lives, each held out of training. A shorter bar means too narrow intervals."
    )
    return Chart("Held-out coverage of the 90 % interval", layers, caption, _WIDTH, 44, zooms=False)


def contributions(shares: Floats, kept: int) -> Chart:
    """A bar for each leading KPCA component, under their running total."""
    shares = shares[:_MOST_BARS]
    place = np.arange(1, len(shares) + 1)
    x = {"field": "x", "type": "ordinal", "title": "component", "axis": {"labelAngle": 0}}
    y, names = _share("y", "contribution"), ["kept", "left out"]
    bars = rows(x=place, y=shares, name=np.where(place <= kept, *names))
    total = {"type": "line", "color": INK, "point": {"color": INK, "size": 16}}
    layers = [
        layer("bar", bars, x=x, y=y, fill=named(names, [BLUE, GREY])),
        layer(total, rows(x=place, y=np.cumsum(shares)), x=x, y=y),
    ]
    return _small(
        "The KPCA components", layers, f"The line is their running total. It reaches 98% at {kept}."
    )


def scatter(classes: Sequence[str], points: Floats, kinds: Integers) -> Chart:
    """Rows by their first two components; by their order, if there is only one."""
    flat = points.shape[1] == 1
    places = np.c_[points, np.arange(len(points))] if flat else points
    axes = quantity("x", "component 1"), quantity("y", "row" if flat else "component 2")
    return _small(
        "The classes by their first two components", [_dots(classes, places, kinds, *axes, size=18)]
    )


def plane(classes: Sequence[str], found: "Plane") -> Chart:
    """The classes in KPCA space, over LS-SVM's regions and under LVQ's prototypes."""
    x, y = quantity("x", "component 1", nice=False), quantity("y", "component 2", nice=False)
    step = max(len(found.xs) // _REGION_STEPS, 1)
    xs, ys, tiles = found.xs[::step], found.ys[::step], []
    for low, high, line in zip(ys, ys[1:], found.regions[::step, ::step], strict=False):
        starts = np.flatnonzero(np.r_[True, line[1:] != line[:-1]])
        for start, stop in zip(starts, [*starts[1:], len(xs) - 1], strict=True):
            corners = {"x": xs[start], "x2": xs[stop], "y": low, "y2": high}
            tiles.append(
                {key: float(value) for key, value in corners.items()} | {"name": classes[line[start]]}
            )
    tint = {"type": "rect", "opacity": 0.13}
    layers = [
        layer(tint, tiles, x=x, x2={"field": "x2"}, y=y, y2={"field": "y2"}, color=_by_class(classes)),
        _dots(classes, found.points, found.point_classes, x, y, size=14),
        _dots(
            classes, found.prototypes, found.prototype_classes, x, y, size=110, stroke=INK, strokeWidth=1.2
        ),
    ]
    caption = "Large marks are LVQ's prototypes and tints LS-SVM's regions, both fitted to these two components alone."
    return _small("The classes in KPCA space", layers, caption)


def contour(grid: "Grid") -> Chart:
    """Accuracy at each (c, g) of the search, with a cross at the choice."""
    cs, gs = np.log2(grid.cs), np.log2(grid.gs)
    half_c, half_g = (np.ptp(each) / max(len(each) - 1, 1) / 2 or 0.5 for each in (cs, gs))
    c, g = (each.ravel() for each in np.meshgrid(cs, gs, indexing="ij"))
    data = rows(x=c - half_c, x2=c + half_c, y=g - half_g, y2=g + half_g, accuracy=grid.accuracies.ravel())
    x, y = quantity("x", "log₂ c", nice=False), quantity("y", "log₂ g", nice=False)
    # The shades are spent near the top, where the choice is made.
    scale = {"type": "pow", "exponent": 6, "range": ["#f3f6f9", BLUE], "interpolate": "rgb", "zero": False}
    shade = {"field": "accuracy", "type": "quantitative", "scale": scale, "legend": {"format": ".0%"}}
    cross = {"type": "point", "shape": "cross", "filled": True, "size": 150, "color": RED, "stroke": "white"}
    layers = [
        layer("rect", data, x=x, x2={"field": "x2"}, y=y, y2={"field": "y2"}, fill=shade),
        layer(cross | {"opacity": 1}, rows(x=np.log2([grid.c]), y=np.log2([grid.g])), x=x, y=y),
    ]
    choice = f"c = {number(grid.c)}, g = {number(grid.g)}"
    caption = f"KPCA-SVM, cross-validated within the training rows. The cross is the choice: {choice}."
    return _small("Accuracy over c and g", layers, caption)


def _small(title: str, layers: list[Json], caption: str = "") -> Chart:
    return Chart(title, layers, caption, _WIDTH, _HEIGHT, zooms=False)


def _share(name: str, title: str) -> Json:
    return quantity(name, title, domain=[0, 1]) | {"axis": {"format": ".0%", "tickCount": 5}}


def _by_class(classes: Sequence[str]) -> Json:
    colour = named(classes)
    colour["legend"] |= {"columns": 2, "symbolType": "circle", "symbolStrokeWidth": 0, "symbolSize": 70}
    return colour


def _dots(classes: Sequence[str], places: Floats, kinds: Integers, x: Json, y: Json, **look: object) -> Json:
    data = rows(x=places[:, 0], y=places[:, 1], name=[classes[kind] for kind in kinds])
    return layer({"type": "circle", "opacity": 0.9, **look}, data, x=x, y=y, color=_by_class(classes))
