"""Clutter, endings, and times in names and in text."""

from datetime import datetime

import pytest

from pumpflow.errors import RecordingError
from pumpflow.readers.names import is_clutter, is_recording, time_in_name
from pumpflow.readers.time.times import parse_time, parse_until
from pumpflow.settings.reading import ReadOptions

PLAIN = ReadOptions()


def utc(text):
    return text and datetime.fromisoformat(text + "+00:00")


def test_clutter():
    clutter = [
        ".DS_Store",
        "~$book.xlsx",
        "Thumbs.db",
        "a.tdms_index",
        "a.csv.part",
        "b/.git/a.csv",
        "__MACOSX/a.wav",
    ]
    assert all(map(is_clutter, clutter))
    assert not any(map(is_clutter, ["007", "P 101", "泵-1", "2024/a.b.csv", "part1.wav"]))


def test_endings():
    assert all(map(is_recording, ["a.CSV", "b/c.Wav", "d.tdms", "e.csv "]))
    assert not any(map(is_recording, ["README", "a.pdf", "a.csv.gz", "a.csv/LICENSE"]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2024-03-31.csv", "2024-03-31T00:00"),
        ("P101_20240331_143005.wav", "2024-03-31T14:30:05"),
        ("20240331143005.wav", "2024-03-31T14:30:05"),
        ("2024-03-31T14-30-05.250Z.wav", "2024-03-31T14:30:05.25"),
        ("2024-03-31T143005+0200.wav", "2024-03-31T12:30:05"),
        ("2024.03.31.14.30.05.txt", "2024-03-31T14:30:05"),
        ("2024/03/31/1430.wav", "2024-03-31T14:30"),
        ("2024-03-31/run 2.wav", "2024-03-31T00:00"),
        ("2020-01-01 campaign/2024-3-1.wav", "2024-03-01T00:00"),
        ("2020-01-01 campaign/31.03.2024.wav", "2024-03-31T00:00"),
        ("31.03.2024 14h30.csv", "2024-03-31T14:30"),
        ("31-Mar-2024.csv", "2024-03-31T00:00"),
        ("2024-03-31_1450rpm.wav", "2024-03-31T00:00"),
        ("2024-03-31_001.wav", "2024-03-31T00:00"),
        ("log_1711879200.csv", "2024-03-31T10:00"),
        ("2024-02-30.wav", None),
        ("load2048_0007.wav", None),
        ("120240331.wav", None),
    ],
)
def test_time_in_name(name, expected):
    assert time_in_name(name, PLAIN) == utc(expected)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-31 14:30",
        "2024/3/31 14:30:00",
        "31.03.2024 14:30",
        "3/31/24 2:30 PM",
        "31 March 2024, 14:30",
        "Sun, Mar 31st, 2024 2:30pm",
        "31-Mar-24 14:30",
        "20240331T143000Z",
        "2024-03-31T09:00-05:30",
        "2024年3月31日 14:30",
    ],
)
def test_usual_spellings(text):
    assert parse_time(text, PLAIN) == utc("2024-03-31T14:30")


@pytest.mark.parametrize("parse", [parse_time, time_in_name])
def test_swappable_dates_name_the_setting(parse):
    with pytest.raises(RecordingError, match="date_order"):
        parse("01-02-2024", PLAIN)
    assert parse("01-02-2024", ReadOptions(date_order="day-first", timezone="Asia/Tokyo")) == utc(
        "2024-01-31T15:00"
    )


def test_until_includes_a_whole_day():
    assert parse_until("2024-03-31", PLAIN) == utc("2024-03-31T23:59:59.999999")
    assert parse_until("2024-03-31 00:00", PLAIN) == utc("2024-03-31T00:00")


@pytest.mark.parametrize(
    "text", ["yesterday", "2024-13-01", "0001-01-01", "2024-03-31 25:00", "2024-03-31 10:00+99"]
)
def test_what_is_no_date(text):
    with pytest.raises(RecordingError, match="is not a date"):
        parse_time(text, PLAIN)
