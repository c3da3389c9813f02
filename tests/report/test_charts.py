from datetime import UTC

import numpy as np
import pytest

from pumpflow.learn.evaluation.studies import Grid
from pumpflow.report import model_charts, unit_charts
from pumpflow.report.axes import Axis
from pumpflow.report.svg import Drawing, Plot, shade
from pumpflow.report.unit_charts import History, Sensors, Waveform
from tests.report.markup import AWKWARD, lines, texts


def blank_plot():
    return Plot(Drawing(100, 100, "test"), 0, 0, 100, 100, Axis(0, 1), Axis(0, 1))


def tones(*hz):
    windows = np.sin(2 * np.pi * np.array(hz)[:, None] * np.arange(500) / 1000)[None]
    windows = windows + 0.01 * np.random.default_rng(0).standard_normal(windows.shape)
    return Waveform(tuple("xyz"[: len(hz)]), 1000, windows, np.stack([windows[0], 0 * windows[0]], axis=1))


def test_a_thinned_line_keeps_its_peaks():
    y = np.full(100_000, 0.5)
    y[[25_000, 75_000, 90_000]] = 1, 0, np.nan
    plot = blank_plot()
    plot.line(np.linspace(0, 1, len(y)), y, most=100)
    (points,) = lines(plot.drawing)
    assert len(points) <= 100
    assert points[points[:, 1].argmin()] == pytest.approx([25, 0], abs=1)
    assert points[points[:, 1].argmax()] == pytest.approx([75, 100], abs=1)


def test_names_stay_text_in_an_image():
    drawing = model_charts.scatter([AWKWARD, "a\x00b"], np.eye(2), np.arange(2))
    assert {AWKWARD, "a b"} <= set(texts(drawing))


def test_the_confusion_matrix_has_a_row_for_each_true_class():
    drawing = model_charts.confusion_matrix(["a", "b", "c"], np.array([[3, 1, 0], [0, 7, 0], [0, 0, 0]]))
    assert texts(drawing)[3:] == ["a", "a", "75%", "3", "1", "b", "b", "100%", "7", "c", "c", "–"]


def test_the_contour_has_c_across_and_its_best_band_darkest():
    steps = 2.0 ** np.arange(5)
    accuracies = np.repeat([[0.5], [0.5], [0.5], [0.5], [1]], 5, axis=1)
    drawing = model_charts.contour(Grid(steps, steps, accuracies, 16, 1))
    best = next(part for part in drawing.parts if shade(0.9) in part)
    assert all(int(box.split()[0]) > drawing.width * 1.4 for box in best.split("M")[1:])


def test_a_flat_contour_has_one_band():
    steps = 2.0 ** np.arange(3)
    found = texts(model_charts.contour(Grid(steps, steps, np.ones((3, 3)), 1, 1)))
    assert [text for text in found if "≥" in text] == ["≥ 100%"]


def test_the_channel_that_has_changed_is_drawn_with_its_frequency():
    latest, healthy = tones(30, 170, 60), tones(30, 44, 60)
    assert unit_charts.telling_channel(latest, healthy) == 1
    assert any(
        text.startswith("highest: 170,") for text in texts(unit_charts.spectra(latest, 1, 100, healthy))
    )


def test_sensors_outside_their_range_come_first_and_are_marked():
    values = np.array([[5.0, 1, 0.5, 0.5], [5, 1.5, -3, 0.5]])
    sensors = Sensors(
        ("still", "high", "low", "fine"), values, np.array([5.0, 0, 0, 0]), np.array([5.0, 1, 1, 1])
    )
    found = [text for text in texts(unit_charts.sensor_strips(sensors, 100)) if " to " not in text]
    assert found == ["low", "-3 ▼", "high", "1.5 ▲", "fine", "0.5", "still", "5"]


@pytest.mark.parametrize("index", [[np.nan], [0.0], [0.4, np.nan, 1e9], [0.4, np.inf]])
@pytest.mark.filterwarnings("error")
def test_any_history_can_be_drawn(index):
    index = np.array(index)
    history = History(np.zeros(len(index)), np.full(len(index), "bad data", object), index, {"x": index})
    for drawing in (unit_charts.trends(history, UTC, 100), unit_charts.sparkline(history)):
        assert "nan" not in drawing.markup()
    assert f"bad data ({len(index)})" in texts(unit_charts.trends(history, UTC, 100))
