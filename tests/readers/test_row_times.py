"""Every row of a dated log gets a time that keeps its place in the order."""

import numpy as np
import pytest

from pumpflow.errors import RecordingError
from pumpflow.readers.formats import text


def log(heading, cells):
    return f"{heading},EGT,N1\n" + "".join(
        f"{cell},{600 + i % 7}.5,9{i % 3}.5\n" for i, cell in enumerate(cells)
    )


def hours(recording):
    """The rows' times, in hours since the start of 31 March 2024."""
    return ((recording.times - np.datetime64("2024-03-31")) / np.timedelta64(1, "h")).round(2).tolist()


@pytest.mark.parametrize("heading", ["timestamp", "time", "Date", "Zeit", "t", "time [days]"])
@pytest.mark.parametrize(("step", "expected"), [(1 / 24, [0, 1, 2]), (1, [0, 24, 48]), (-1, [0, -24, -48])])
def test_day_numbers_are_dates_under_any_name(read_text, heading, step, expected):
    recording = read_text(log(heading, [f"{45382 + i * step:.10g}" for i in range(3)]), "snapshot")
    assert (hours(recording), recording.channels, recording.findings) == (expected, ("EGT", "N1"), ())


def test_a_waveforms_seconds_since_midnight_are_no_day_numbers(read_text):
    seconds = read_text(log("timestamp", [f"{45382 + i / 1000:.3f}" for i in range(300)]))
    days = read_text(log("timestamp", [f"{45382 + i / 1000 / 86400:.11f}" for i in range(300)]))
    assert (seconds.sample_rate_hz, seconds.started) == (1000, None)
    assert (days.sample_rate_hz, days.started) == (1000, np.datetime64("2024-03-31"))


@pytest.mark.parametrize("blank", ["", "#VALUE!", "########", "soon", "0"])
@pytest.mark.parametrize("form", ["2024-03-31 0{}:00:00", "31.03.2024 0{}:00"])
@pytest.mark.parametrize("direction", [1, -1])
def test_rows_with_no_time_keep_their_place(read_text, blank, form, direction):
    cells = [blank if hour in (0, 3, 8, 9) else form.format(hour) for hour in range(10)][::direction]
    recording = read_text(log("timestamp", cells), "snapshot")
    assert hours(recording)[::direction] == [1, 1, 2, 3, 4, 5, 6, 7, 7, 7]
    assert (np.diff(recording.times[::direction]) > np.timedelta64(0)).all()
    assert "timestamp is blank or unreadable in 4 of 10 rows" in recording.findings[0]


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("date,time", ["2024-03-31,06:00", ",20:00", "2024-04-01,06:00", ",20:00"], [6, 20, 30, 44]),
        ("date,time", ["2024-04-01,20:00", ",06:00", "2024-03-31,20:00", ",06:00"], [44, 30, 20, 6]),
        ("date,time", ["2024-03-31,22:00", ",23:00", ",00:00", ",01:00"], [22, 23, 24, 25]),
        ("date,time", ["2024-03-31,01:00", "2024-03-31,", "2024-03-31,03:00"], [1, 2, 3]),
        ("date,time", ["2024-03-31 00:00:00,01:00", "2024-03-31 00:00:00,02:00"], [1, 2]),
        ("date,time", ["45382,01:00", "45382,02:00"], [1, 2]),
        ("date,time", ["45382,0.25", "45382,0.5"], [6, 12]),
        ("date,hour", ["2024-03-31,6", "2024-03-31,7"], [6, 7]),
        ("time", ["Sun Mar 31 06:00:00 2024", "Mon Apr  1 06:00:00 UTC 2024"], [6, 30]),
        ("time,zone", ["2024-03-31 08:00:00,+02:00", "2024-03-31 09:00:00,+02:00"], [6, 7]),
        ("time", ["2024-03-31 06:00", "20:00", "2024-04-01 06:00", "20:00"], [6, 20, 30, 44]),
        ("time", ["2024-03-31 06:00", "45382.5", "2024-04-01 06:00"], [6, 12, 30]),
        ("time", [1711846800, "", 1711854000, 0, 1711861200], [1, 2, 3, 4, 5]),
        ("date", ["2024-03-31", "", "", "2024-04-01", ""], [0, 0, 0, 24, 24]),
        ("date", ["2024-04-01", "", "", "2024-03-31", ""], [24, 24, 24, 0, 0]),
        ("Year,Month,Day,Hour", ["2024,3,31,23", "2024,4,1,0", "2024,4,1,1"], [23, 24, 25]),
        ("date,hour,min,sec", ["2024-03-31,1,30,0", "2024-03-31,2,0,0"], [1.5, 2]),
        ("Lcl Date,Lcl Time,UTCOfst", ["2024-03-31,01:00,-05:00", "2024-03-31,03:00,-04:00"], [6, 7]),
        ("time,utc offset", ["2024-03-31 08:00:00,5.5", "2024-03-31 09:00:00,5.5"], [2.5, 3.5]),
        ("time,utc offset", ["2024-03-31T08:00:00Z,+02:00", "2024-03-31T09:00:00Z,+02:00"], [8, 9]),
    ],
)
def test_times_that_are_written_in_parts(read_text, heading, cells, expected):
    recording = read_text(log(heading, cells), "snapshot")
    assert (hours(recording), recording.channels) == (expected, ("EGT", "N1"))
    assert (np.sign(np.diff(recording.times).astype(int)) == np.sign(expected[-1] - expected[0])).all()


def test_a_date_that_is_written_once_a_day_carries_across_blocks(read_text, monkeypatch):
    monkeypatch.setattr(text, "_SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 1000)
    stamps = np.datetime_as_string(np.datetime64("2024-03-31") + np.arange(400) * np.timedelta64(10, "m"))
    cells = [
        f"{stamp[:10] if stamp.endswith('00:00') and 'T00' in stamp else ''},{stamp[11:]}" for stamp in stamps
    ]
    recording = read_text(log("date,time", cells), "snapshot")
    assert hours(recording) == (np.arange(400) / 6).round(2).tolist()


@pytest.mark.parametrize(
    "cells", [[""] * 3, ["early", "noon", "late"], [1, 2, 3], ["08:00", "09:00", "10:00"]]
)
def test_a_time_column_with_no_dates_is_a_finding(read_text, cells):
    recording = read_text(log("timestamp", cells), "snapshot")
    assert recording.times is None
    assert recording.findings == ("timestamp holds no dates, so all rows take the time of the file",)


def test_an_offset_that_could_be_minutes_or_hours_is_refused(read_text):
    with pytest.raises(RecordingError, match="'-300' is not an offset from UTC"):
        read_text(log("time,utc offset", ["2024-03-31 08:00,-300"] * 3), "snapshot")
