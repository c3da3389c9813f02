from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pumpflow.health.judge import Level
from pumpflow.learn.life.model import LifeEvaluation
from pumpflow.report import model_charts, painter, signal_charts
from pumpflow.report.charts import outline
from pumpflow.report.signal_charts import Cursor, Spectra, Waveform
from pumpflow.report.unit_charts import Limit, Line, Mark, Timeline, health_chart, trend_chart
from tests.report.markup import AWKWARD, data, texts

START = datetime(2026, 3, 1, 22, tzinfo=UTC)


def hourly(hours, **how):
    return Timeline(
        START.timestamp() + 3600 * np.arange(hours), np.arange(hours), ZoneInfo("Asia/Tokyo"), **how
    )


def tone(hz, amplitude, rpm=1500, seconds=4):
    noise = np.random.default_rng(0).normal(0, 0.01, 2000 * seconds)
    return Waveform(
        "x", "g", 2000, amplitude * np.sin(np.pi * hz * np.arange(len(noise)) / 1000) + noise, rpm
    )


def test_an_outline_keeps_the_ends_and_every_extreme():
    values = np.random.default_rng(0).normal(size=1_000_000)
    values[[1234, 777_777, 5]] = 50, -50, np.nan
    kept = outline(values, 400)
    assert len(kept) <= 402
    assert {0, 1234, 777_777, 999_999} <= set(kept)
    assert 5 not in kept


def test_one_alarm_among_many_readings_stays_in_the_line_and_in_the_strip():
    index, levels = np.full(100_000, 0.5), np.full(100_000, Level.OK)
    index[60_001], levels[60_001] = 30, Level.ALARM
    chart = health_chart(hourly(100_000), [Line("", index)], levels, 200)
    band, strip = data(chart, "rect")
    assert max(row["y"] for row in data(chart, "line")[0]) == 30
    assert band[0]["y2"] == 1
    assert [row["name"] for row in strip] == ["ok", "alarm", "ok"]


def test_a_line_breaks_where_nothing_is_known_and_a_lone_value_still_shows():
    values = np.r_[np.zeros(100), np.nan, np.zeros(100), np.full(20, np.nan), 9]
    chart = trend_chart("EGT", hourly(len(values)), [Line("", values)], 400)
    assert [row["piece"] for row in data(chart, "line")[0]] == [0] * 200 + [1]
    assert [row["y"] for row in data(chart, "circle")[0]] == [9]


def test_times_are_on_the_fleets_clock():
    chart = trend_chart("EGT", hourly(4), [Line("", np.arange(4.0))], 100)
    assert {"07:00", "10:00"} <= set(texts(chart))
    assert data(chart, "circle")[-1][0]["tip"] == "2026-03-02 07:00: 0"


def test_against_cycles_a_mark_stands_at_the_first_reading_after_it():
    marks = [Mark(START.replace(hour=23, minute=30), "overhaul")]
    timeline = hourly(4, count=np.array([10.0, 20, 30, 40]), counted="cycle", marks=marks)
    chart = trend_chart("EGT", timeline, [Line("", np.arange(4.0))], 100, limits=[Limit(9, "limit 9")])
    assert data(chart, "rule") == [[{"x": 30, "tip": "overhaul", "side": 8}], [{"y": 9, "text": "limit 9"}]]
    assert {"cycle", "overhaul", "limit 9"} <= set(texts(chart))


def test_late_marks_are_joined_at_the_edge_and_say_their_dates():
    marks = [Mark(START.replace(year=2030), "alert"), Mark(START.replace(year=2031), "overhaul")]
    timeline = hourly(101, marks=marks)
    (mark,) = timeline.marked()
    assert mark["tip"] == "alert 2030-03-02, overhaul 2031-03-02"
    assert mark["x"] - timeline.at(np.array([100]))[0] == 4 * 3_600_000


@pytest.mark.parametrize(("in_orders", "line", "baseline", "shaft"), [(False, 175, 140, 25), (True, 7, 7, 1)])
def test_a_spectrum_has_the_lines_height_its_baseline_and_its_cursors(in_orders, line, baseline, shaft):
    cursors = [Cursor("shaft", 1), Cursor("outer race", 3.5, accused=True)]
    chart = signal_charts.orders_chart(Spectra(tone(175, 0.5), tone(140, 0.2, 1200), cursors, in_orders), 300)
    peaks = [max(data(chart, mark)[0], key=lambda row: row["y"]) for mark in ("line", "area")]
    np.testing.assert_allclose(
        [[peak["x"], peak["y"]] for peak in peaks], [[line, 0.5], [baseline, 0.2]], rtol=0.01
    )
    assert [row["x"] / shaft for row in data(chart, "rule")[0]] == [1, 3.5, 7, 10.5]
    assert chart.caption.startswith("Highest lines: 175 Hz (7×)")


def test_a_waterfall_has_one_scale_and_names_every_row():
    recordings = [("reading 1", tone(100, 0.25)), ("reading 2", tone(100, 1, seconds=1))]
    chart = signal_charts.waterfall(recordings, Spectra(recordings[1][1]), False, 200)
    (rows,) = data(chart, "line")
    first, last = (max(row["y"] for row in rows if row["name"] == str(place)) + place for place in (0, 1))
    assert last / first == pytest.approx(2, rel=0.02)
    assert {"reading 1", "reading 2"} <= set(texts(chart))


def test_the_models_charts_show_their_numbers():
    matrix = model_charts.confusion_matrix(["normal", "worn"], np.array([[17, 3], [0, 29]]))
    assert [(row["truth"], row["said"], row["count"]) for row in data(matrix, "text")[0]] == [
        ("normal", "normal", 17),
        ("normal", "worn", 3),
        ("worn", "worn", 29),
    ]
    assert {"72%", "promised"} <= set(
        texts(model_charts.life_coverage(LifeEvaluation(9, 2, 5, 0.72, 20, 90)))
    )


def test_users_text_stays_text():
    name = "<b>\"']) {{x}}"
    lines = [Line(name, np.arange(3.0)), Line("泵\x01\\b\udc80", np.full(3, np.nan))]
    timeline = hourly(3, count=np.arange(3.0), counted=name, marks=[Mark(START, name)])
    assert texts(trend_chart(AWKWARD, timeline, lines, 100)).count(name) == 3
    assert texts(model_charts.confusion_matrix([name, "b"], np.eye(2, dtype=int))).count(name) == 2
    assert name in texts(model_charts.scatter([name], np.zeros((3, 1)), np.zeros(3, int)))


def test_the_painter_outlives_a_bad_chart_and_its_own_death():
    chart = trend_chart("EGT", hourly(1), [Line("", np.ones(1))], 100)
    with pytest.raises(OSError, match="a chart cannot be drawn"):
        painter.paint({"mark": "no such mark"})
    process = painter.start()
    process.kill()
    process.wait()
    assert ">EGT<" in chart._repr_svg_()
    assert repr(chart) == "Chart(title='EGT')"
