"""The charts of a model: how it did on held-out readings, and the two papers' figures."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats
from pumpflow.report.axes import Axis, linear, number
from pumpflow.report.svg import GREY, INK, LETTER, SKY, Drawing, Plot, colour_of, shade, shorten

if TYPE_CHECKING:  # these modules load scikit-learn
    from pumpflow.learn.evaluation.studies import Grid, Plane
    from pumpflow.learn.evaluation.validation import Calibration

_WIDTH, _HEIGHT, _LEFT, _TOP = 310, 270, 42, 22
_LONGEST_LABEL = 170
_MOST_BARS = 15
_PERCENTS = tuple((k / 4, f"{k / 4:.0%}") for k in range(5))
_LEVELS = 6
_FINER = 12
"""How many steps the contour plot interpolates between two points of the search's grid."""


def confusion_matrix(classes: Sequence[str], counts: NDArray[np.integer]) -> Drawing:
    """Counts, shaded by their share of the true class, with each class's recall beside them."""
    names, room = _labels(classes)
    cell = max(np.clip(300 / len(names), 30, 56), LETTER * len(str(counts.max())) + 8)
    left, top, side = room + 10, 0.65 * room + 34, cell * len(names)
    drawing = Drawing(left + side + max(0.77 * room - cell / 2, 70), top + side + 4, "confusion matrix")
    drawing.text(left + side / 2, 9, "best match", "head mid")
    drawing.text(left - 6, top - 10, "truth", "head end")
    drawing.text(left + side + 56, top - 10, "recall", "head end")
    for row, (name, said) in enumerate(zip(names, counts, strict=True)):
        y, total = top + row * cell, said.sum()
        drawing.text(left + (row + 0.5) * cell, top - 9, name, slant=True)
        drawing.text(left - 6, y + cell / 2, name, "end")
        drawing.text(left + side + 56, y + cell / 2, f"{said[row] / total:.0%}" if total else "–", "end")
        drawing.boxes([left, y, left + side - 1, y + cell - 1], colour=shade(0))
        for column in np.flatnonzero(said):
            x, share = left + column * cell, 0.12 + 0.88 * said[column] / total
            drawing.boxes([x, y, x + cell - 1, y + cell - 1], colour=shade(share))
            drawing.text(
                x + cell / 2, y + cell / 2, str(said[column]), f"mid {'light' if share > 0.7 else 'dark'}"
            )
    return drawing


def reliability(calibration: "Calibration") -> Drawing:
    """How often the best match was right against how sure the model was, with each bin's size."""
    plot = _plot(Axis(0, 1.04, _PERCENTS, "confidence"), Axis(0, 1.12, _PERCENTS, "Share that was right"))
    plot.line([0, 1], [0, 1], style="dash", colour=GREY)
    places = zip(plot.across(calibration.confidence), plot.down(calibration.accuracy), strict=True)
    for (x, y), count in zip(places, calibration.readings, strict=True):
        radius = 2 + 5 * round(math.sqrt(count / calibration.readings.max()), 1)
        plot.drawing.marks([x], [y], 0, radius)
        plot.drawing.text(x, y - radius - 7, f"{count:,}", "mid dark")
    return plot.drawing


def contributions(shares: Floats, kept: int) -> Drawing:
    """A bar for each leading KPCA component, under their running total."""
    shares = shares[:_MOST_BARS]
    x = np.arange(1, len(shares) + 1)
    across = linear([0.4, len(x) + 0.6], "component", least_step=1)
    plot = _plot(across, Axis(0, 1.04, _PERCENTS, "Contribution, and its running total"))
    bars = np.column_stack(
        [plot.across(x - 0.35), plot.down(shares), plot.across(x + 0.35), plot.down(0 * x)]
    )
    plot.drawing.boxes(bars[:kept])
    plot.drawing.boxes(bars[kept:], colour=SKY)
    plot.line(x, np.cumsum(shares), colour=INK, dots=True)
    return plot.drawing


def scatter(classes: Sequence[str], points: Floats, kinds: NDArray[np.integer]) -> Drawing:
    """Rows by their first two components; by their order, if there is only one."""
    second = points[:, 1] if points.shape[1] > 1 else np.arange(len(points))
    y = linear(second, "component 2" if points.shape[1] > 1 else "row", margin=0.05)
    plot = _with_legend(classes, linear(points[:, 0], "component 1", margin=0.05), y)
    for kind in range(len(classes)):
        plot.marks(points[kinds == kind, 0], second[kinds == kind], kind)
    return plot.drawing


def plane(classes: Sequence[str], found: "Plane") -> Drawing:
    """The classes in KPCA space, over LS-SVM's regions and under LVQ's prototypes."""
    plot = _with_legend(classes, linear(found.xs, "component 1"), linear(found.ys, "component 2"))
    plot.regions(found.regions, [colour_of(kind) for kind in range(len(classes))], "wash")
    for kind in range(len(classes)):
        x, y = found.points[found.point_classes == kind].T
        plot.marks(x, y, kind, 2.5)
    for kind in range(len(classes)):
        x, y = found.prototypes[found.prototype_classes == kind].T
        plot.marks(x, y, kind, 5.5, "key")
    return plot.drawing


def contour(grid: "Grid") -> Drawing:
    """Accuracy over (c, g) in bands, with a cross at the choice."""
    cs, gs = np.log2(grid.cs), np.log2(grid.gs)
    plot = _plot(linear(cs, "log₂ c"), linear(gs, "log₂ g"), _WIDTH + 80)
    fine = grid.accuracies
    for _ in "cg":
        at = np.linspace(0, len(fine) - 1, _FINER * len(fine))
        fine = np.array([np.interp(at, np.arange(len(line)), line) for line in fine.T])
    # The bands narrow towards the top, where the choice is made.
    best, spread = fine.max(), np.ptp(fine)
    edges = np.unique(np.floor(200 * (best - spread * 0.5 ** np.arange(1, _LEVELS))) / 200)
    edges = edges[edges > fine.min()]
    colours = [shade(share) for share in np.linspace(0.05, 0.9, len(edges) + 1)]
    plot.regions(np.digitize(fine.T, edges), colours)
    plot.drawing.text(_WIDTH + 4, _TOP - 11, "accuracy", "head")
    for i, (floor, colour) in enumerate(zip([*edges[::-1], fine.min()], colours[::-1], strict=True)):
        plot.drawing.boxes([_WIDTH + 4, _TOP + 18 * i, _WIDTH + 18, _TOP + 18 * i + 14], colour=colour)
        plot.drawing.text(_WIDTH + 23, _TOP + 18 * i + 7, f"≥ {number(100 * floor)}%")
    plot.marks(np.log2([grid.c]), np.log2([grid.g]), 5, 7, "key")
    return plot.drawing


def _plot(x: Axis, y: Axis, width: float = _WIDTH, height: float = _HEIGHT) -> Plot:
    drawing = Drawing(width, height, f"{y.title} against {x.title}")
    plot = Plot(drawing, _LEFT, _TOP, _WIDTH - 10, _HEIGHT - 34, x, y)
    plot.frame()
    return plot


def _with_legend(classes: Sequence[str], x: Axis, y: Axis) -> Plot:
    names, room = _labels(classes)
    plot = _plot(x, y, _WIDTH + room + 22, max(_HEIGHT, _TOP + 17 * len(names)))
    for kind, name in enumerate(names):
        plot.drawing.marks([_WIDTH + 6], [_TOP + 6 + 17 * kind], kind, 4)
        plot.drawing.text(_WIDTH + 16, _TOP + 6 + 17 * kind, name)
    return plot


def _labels(classes: Sequence[str]) -> tuple[list[str], float]:
    """The classes' names, cut to fit, and the width that they need."""
    names = [shorten(name, _LONGEST_LABEL) for name in classes]
    return names, LETTER * max(6, *map(len, names))
