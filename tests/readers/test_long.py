"""Historians' exports: a row for each tag and time, words in place of values, and columns of quality."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from pumpflow.errors import RecordingError
from pumpflow.readers.formats import text

TAGS = ("P7.PRESS", "P7.TEMP", "P7.FLOW")
VALUES = np.random.default_rng(0).normal(50, 5, size=(3, 30)).round(2)
START = datetime(2024, 3, 31, 9)
BY_TIME = [(tag, row) for row in range(30) for tag in range(3)]
ORDERS = {"by time": BY_TIME, "by tag": sorted(BY_TIME), "newest first": BY_TIME[::-1]}


def export(header, form, records=BY_TIME, lag_s=0, bad=(), word="Bad"):
    """A line for each tag and row. The records in `bad` have `word` as their {reading} and their {quality}."""
    lines = [header]
    for tag, row in records:
        time, value, is_bad = (
            START + timedelta(minutes=row, seconds=lag_s * tag),
            VALUES[tag, row],
            (tag, row) in bad,
        )
        reading, quality = (word, word) if is_bad else (value, "192" if word.isdigit() else "Good")
        lines.append(
            form.format(tag=TAGS[tag], t=time, row=row, value=value, reading=reading, quality=quality)
        )
    return "\n".join(lines) + "\n"


def by_tag(recording):
    return recording.values[[recording.channels.index(tag) for tag in TAGS]]


def without(records):
    values = VALUES.copy()
    values[tuple(zip(*records, strict=True))] = np.nan
    return values


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("lag_s", [0, 1, 20])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("tag,time,value", "{tag},{t:%d-%b-%y %H:%M:%S},{value}"),
        ("Date;Time;TagName;Description;Val", "{t:%d.%m.%Y;%H:%M:%S};{tag};about {tag};{value}"),
        ("timestamp,what,value,site", "{t},{tag},{value},north"),
        ("time,signal,mean", "{t},{tag},{value}"),
        ("pump,_time,_field,_measurement,_value", "P7,{t:%Y-%m-%dT%H:%M:%SZ},{tag},pumps,{value}"),
    ],
)
def test_each_tag_becomes_a_sensor(read_text, header, form, order, lag_s):
    recording = read_text(export(header, form, ORDERS[order], lag_s), "snapshot")
    np.testing.assert_array_equal(by_tag(recording), VALUES)
    assert recording.times.tolist() == [START + timedelta(minutes=row) for row in range(30)]
    assert (len(recording.channels), recording.findings) == (3, ())


@pytest.mark.parametrize(
    ("header", "form", "word"),
    [
        ("tag,time,value", "{tag},{t},{reading}", "I/O Timeout"),
        ("tag,time,value", "{tag},{t},{reading}", "Pt Created"),
        ("tag,time,value,status", "{tag},{t},{value},{quality}", "Bad_NoCommunication"),
        ("tag,time,value,quality", "{tag},{t},{value},{quality}", "24"),
    ],
)
def test_a_bad_value_is_missing(read_text, monkeypatch, header, form, word):
    monkeypatch.setattr(text, "_SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 1500)
    bad = [(0, 0), (1, 0), (2, 0), (1, 9), (2, 29)]
    recording = read_text(export(header, form, bad=bad, word=word), "snapshot")
    np.testing.assert_array_equal(by_tag(recording), without(bad))


@pytest.mark.parametrize("lag_s", [0, 2])
def test_a_missing_record_moves_no_other(read_text, lag_s):
    absent = [(0, 4), (2, 7), (1, 29)]
    records = [record for record in BY_TIME if record not in absent]
    recording = read_text(export("tag,time,value", "{tag},{t},{value}", records, lag_s), "snapshot")
    np.testing.assert_array_equal(by_tag(recording), without(absent))


def test_a_slow_tag_keeps_its_value_for_twice_its_step(read_text):
    records = [(tag, row) for tag, row in BY_TIME if tag < 2 or row in (5, 10, 15)]
    recording = read_text(export("tag,time,value", "{tag},{t},{value}", records), "snapshot")
    expected = np.repeat([np.nan, *VALUES[2, [5, 10, 15]], np.nan], [5, 5, 5, 10, 5])
    np.testing.assert_array_equal(by_tag(recording)[2], expected)


@pytest.mark.parametrize("first", ["cycle", "note"])
def test_units_labels_and_counters_come_along(read_text, first):
    form = ("{row}" if first == "cycle" else "x") + ",{tag},{value},bar,OK"
    recording = read_text(export(f"{first},parameter,value,unit,label", form, ORDERS["by tag"]), "snapshot")
    np.testing.assert_array_equal(by_tag(recording), VALUES)
    assert (set(recording.measured_in), set(recording.labels)) == ({"bar"}, {"normal"})
    assert first == "note" or recording.counter.tolist() == list(range(30))


def test_a_long_waveform_keeps_its_rate(read_text):
    recording = read_text(export("channel,time [ms],value", "{tag},{row},{value}"))
    assert (recording.channels, recording.sample_rate_hz) == (TAGS, 1000)


def test_roles_name_the_columns_that_nothing_else_shows(read_text):
    content = export("a,b,c,d", "{t},{tag},{value},1.5")
    assert read_text(content, "snapshot", roles={"b": "tag", "c": "value"}).channels == TAGS


@pytest.mark.parametrize("header", ["time,shift,value", "time,sensor,EGT"])
def test_words_that_follow_one_another_are_no_tags(read_text, header):
    records = [(row // 10, row) for row in range(30)]
    assert read_text(export(header, "{t},{tag},{value}", records), "snapshot").values.shape == (1, 30)


def test_several_units_in_one_file_are_refused(read_text):
    with pytest.raises(RecordingError, match=r"several units \(P7.FLOW, .*pumpflow import"):
        read_text(export("pump,time,tag,value", "{tag},{t},EGT,{value}"), "snapshot")


def wide(header, cell, lead="{t},", **keywords):
    """The same records with a row for each time, and the cells `cell` for each tag."""
    cells = export("", cell, **keywords).splitlines()[1:]
    starts = export("", lead).splitlines()[1::3]
    return (
        header
        + "\n"
        + "".join(f"{start}{','.join(cells[3 * i : 3 * i + 3])}\n" for i, start in enumerate(starts))
    )


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("{0}", "{reading}"), ("{0},Quality", "{value},{quality}"), ("{0},{0} status", "{value},{quality}")],
)
def test_a_wide_export_may_begin_with_bad_values(read_text, heading, cell):
    bad = [*BY_TIME[:6], *((1, row) for row in range(2, 20))]
    header = "time," + ",".join(map(heading.format, TAGS))
    recording = read_text(wide(header, cell, bad=bad, word="Intf Timeout"), "snapshot")
    assert recording.channels == TAGS
    np.testing.assert_array_equal(recording.values, without(bad))


def test_each_tag_may_have_its_own_column_of_times(read_text):
    header = ",".join(f"time,{tag} [bar]" for tag in TAGS)
    content = wide(header, "{t},{value}", lead="", lag_s=61)
    recording = read_text(content, "snapshot")
    assert (recording.channels, recording.measured_in, recording.values.shape) == (
        TAGS,
        ("bar",) * 3,
        (3, 32),
    )
    np.testing.assert_array_equal(recording.values[:, 2], VALUES[[0, 1, 2], [2, 1, 0]])
