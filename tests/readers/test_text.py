import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pumpflow.errors import RecordingError
from pumpflow.readers.formats import text

VALUES = np.random.default_rng(0).normal(size=(2, 40)).round(4)
HEADER = "time (s),acc (m/s²),temp (°C)\n"
BODY = "".join(f"{i / 1000:.3f},{a},{b}\n" for i, (a, b) in enumerate(VALUES.T))
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
PREAMBLE = 'Pump test, bay 3\n"Operator: A; shift 2"\nRecord Length,40\nGain,10,1\nInverted,NO,NO\n\n'


def each_line(content, change):
    return "".join(change(i, line) + "\n" for i, line in enumerate(content.splitlines()))


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "spaces and decimal commas": GERMAN.replace(";", "  "),
    "aligned": each_line(CLEAN, lambda i, line: "".join(f"{cell:>14}" for cell in line.split(","))),
    "comma and space": CLEAN.replace(",", ", "),
    "quoted": each_line(CLEAN, lambda i, line: '"' + line.replace(",", '","') + '"'),
    "quoted decimal commas": each_line(GERMAN, lambda i, line: '"' + line.replace(";", '","') + '"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in the body": HEADER + BODY.replace("\n", ",\n"),
    "empty rows": "\n" + each_line(CLEAN, lambda i, line: line + ["\n", "\n,,", "", ""][i % 4]),
    "padded with empty rows": CLEAN + ",,\n" * 900,
    "preamble": PREAMBLE + CLEAN,
    "long preamble": "".join(f"Setting {i},{i}\n" for i in range(300)) + HEADER + BODY,
    "comments": "# made by a logger\n# " + CLEAN + "# end\n",
    "row of units": "time,acc,temp\ns,m/s^2,degC\n" + BODY,
    "a logger's three header rows": "time,acc,temp\nTS,m/s2,°C\n,Smp,Avg\n" + BODY,
    "row of bracketed units": "time,acc,temp\n[s],[m/s2],[°C]\n" + BODY,
    "square brackets": CLEAN.replace("(", "[").replace(")", "]"),
    "full-width brackets": CLEAN.replace("(", "（").replace(")", "）"),
    "stray spaces": " TIME (s) , acc  (m/s²),temp (°C) \n" + BODY,
    "pandas' index": each_line(CLEAN, lambda i, line: f"{i - 1 if i else ''},{line}"),
    "pandas' index, saved twice": each_line(CLEAN, lambda i, line: f"{i - 1 if i else 'Unnamed: 0'},{line}"),
    "R's index": each_line(CLEAN, lambda i, line: f"{i},{line}" if i else line),
    "time last": each_line(CLEAN, lambda i, line: ",".join(np.roll(line.split(","), -1))),
    "repeated header": each_line(CLEAN, lambda i, line: f"{line}\n{HEADER}" if i == 20 else line),
    "footer": CLEAN + "Mean,0.1,0.2\nEnd of data\n",
    "a note below the header": HEADER + "Start = 410.2,End = 410.3,Duration = 0.1\n" + BODY,
    "a title below the header": HEADER + "\nData\n" + BODY,
    "settings below the header": HEADER + "Coupling,AC,AC\nGain,10,1\nOffset,0,0\n" + BODY,
    "descriptions and units below the header": "time,acc,temp\nText,Casing,Oil\nUnits,m/s2,degC\n" + BODY,
    "labelled settings below the header": "Legend,"
    + HEADER
    + "On,ON,ON,ON\nVolts,1,0.1,0.1\n\nData\n"
    + BODY,
    "units above the header": "#s,m/s2,deg C\ntime,acc,temp\n" + BODY,
    "a small table above": "Gain,Offset,Range\n" + "1,0,10\n" * 6 + "\n" + CLEAN,
    "a small table directly above": "Gain,Offset,Range\n" + "1,0,10\n" * 6 + CLEAN,
    "a dated table above": "Date,Operator,Rig\nspring,Ann,3\n\n" + CLEAN,
    "a wider table above": "No,Gain,Offset,Range\n1,1,0,10\n2,1,0,10\n3,1,0,10\n4,1,0,10\n" + CLEAN,
    "statistics below": CLEAN + "\nStatistics\nChannel,Low,High\nacc,-2.5,2.5\ntemp,-1.5,3\n",
    "settings below": CLEAN + "\nGain,Range\n1,10\n2,10\n",
    "settings on the right": each_line(CLEAN, lambda i, line: line + (f",,Setting {i},{i}" if i < 5 else "")),
    "settings on the left": each_line(
        CLEAN, lambda i, line: (f"Setting {i},{i},," if i < 5 else ",,,") + line
    ),
    "repeated preamble": each_line(
        PREAMBLE + CLEAN, lambda i, line: f"{line}\n{PREAMBLE}{HEADER}" if i == 9 else line
    ),
    "typographic minus": CLEAN.replace("-", "−"),
    "accountants' minus": re.sub(r"-([\d.]+)", r"(\1)", CLEAN),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read_text, form):
    recording = read_text(FORMS[form], name="Recording.CSV")
    assert (recording.channels, recording.measured_in) == (("acc", "temp"), ("m/s²", "°C"))
    assert recording.sample_rate_hz == 1000
    assert (len(recording.gaps), recording.findings) == (0, ())
    np.testing.assert_array_equal(recording.values, VALUES.astype(np.float32))


@pytest.mark.parametrize(
    "form", ["clean", "Windows-1252", "UTF-16", "spaces", "footer", "CR", "no last line end"]
)
def test_a_file_read_in_blocks_is_the_same(read_text, monkeypatch, form):
    for name in ("_SMALL_FILE_BYTES", "_HEAD_BYTES", "_BLOCK_BYTES"):
        monkeypatch.setattr(text, name, 300)
    recording = read_text(FORMS[form])
    assert (recording.measured_in, recording.sample_rate_hz, len(recording.gaps)) == (("m/s²", "°C"), 1000, 0)
    np.testing.assert_array_equal(recording.values, VALUES.astype(np.float32))


@pytest.mark.parametrize(
    "title",
    [
        "",
        "Pump 3\n",
        "Pump 3, run A\n",
        "Machine,P-1\nSample rate,1000\n",
        "Vibration of the third pump at full load\n",
    ],
)
@pytest.mark.parametrize("delimiter", [",", " "])
def test_without_a_header_columns_are_numbered(read_text, title, delimiter):
    recording = read_text(title + BODY.replace(",", delimiter))
    assert (recording.channels, recording.sample_rate_hz) == (("column 2", "column 3"), 1000)
    np.testing.assert_allclose(recording.values, VALUES, rtol=1e-6)


@pytest.mark.parametrize("header", ["", "acc\n", "acc x (g)\n", "Sample rate: 1000\n"])
@pytest.mark.parametrize("mark", ".,")
def test_one_column(read_text, header, mark):
    recording = read_text(header + "".join(f"{value}\n" for value in VALUES[0]).replace(".", mark))
    np.testing.assert_allclose(recording.values, VALUES[:1], rtol=1e-6)


def test_two_columns_of_whole_numbers_are_not_one_with_decimal_commas(read_text):
    assert read_text("a,b\n12,34\n-5,61\n7,8\n").values.tolist() == [[12, -5, 7], [34, 61, 8]]
    assert read_text("9,8125\n9,750\n").values.tolist() == [[9.8125, 9.75]]
    assert read_text("12,34\n-5,61\n7,8\n").values.tolist() == [[12, -5, 7], [34, 61, 8]]


@pytest.mark.parametrize("header", ["0,1\n", "a,b\n"])
def test_a_header_is_not_a_sample(read_text, header):
    assert read_text(header + "0.5,0.25\n1.5,0.75\n").values.tolist() == [[0.5, 1.5], [0.25, 0.75]]


@pytest.mark.parametrize(
    "header", ["date time EGT FF label", "timestamp EGT FF label", "time stamp  EGT (°C)  FF  label"]
)
def test_spaces_within_the_cells_of_a_file_of_spaces(read_text, header):
    body = "2024-03-31 10:00:00 600.5 7 normal\n2024-03-31 11:00:00 601.5 8 fan wear\n"
    recording = read_text(f"{header}\n{body}", "snapshot")
    assert (recording.channels, recording.labels.tolist()) == (("EGT", "FF"), ["normal", "fan wear"])
    assert recording.times[1] == np.datetime64("2024-03-31T11")


def test_a_header_and_a_row_of_units_are_told_apart(read_text):
    assert read_text("time,a,b\nsec,furlong,stone\n" + BODY).channels == ("a", "b")
    assert read_text("Rig,Bay,Shift\nt,A,V\n" + BODY).channels == ("A", "V")


def test_thousands(read_text):
    assert read_text('a,b\n"2,400",0.5\n"12,345.5",1.5\n').values[0].tolist() == [2400, 12345.5]
    assert read_text("a;b\n2.400;0,5\n12.345,5;1,5\n").values[0].tolist() == [2400, 12345.5]
    doubtful = "a\tb\n2,400\t7\n1,250\t8\n"
    with pytest.raises(RecordingError, match="set decimal"):
        read_text(doubtful)
    assert read_text(doubtful, "snapshot", decimal=",").values[0].tolist() == [2.4, 1.25]
    assert read_text(doubtful, "snapshot", decimal=".").values[0].tolist() == [2400, 1250]


def test_a_setting_names_another_encoding(read_text):
    assert read_text("振动,b\n1.5,2\n".encode("gbk"), encoding="gbk").channels == ("振动", "b")


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!", "ERR", "about 3"])
@pytest.mark.parametrize("row", [0, 1, 4])
@pytest.mark.parametrize("column", [0, 1])
def test_a_bad_cell_is_missing_and_moves_nothing(read_text, cell, row, column):
    rows = [[f"{i}.5", f"{i}.25"] for i in (3, 1, 4, 1, 5)]
    expected = np.array(rows, float)
    rows[row][column], expected[row, column] = cell, np.nan
    recording = read_text("EGT,FF\n" + "".join(",".join(r) + "\n" for r in rows), "snapshot")
    assert recording.channels == ("EGT", "FF")
    np.testing.assert_array_equal(recording.values.T, expected)


def test_a_cut_off_last_row_is_missing_throughout(read_text):
    recording = read_text("a,b,c\n1.5,2.5,3.5\n1.5,2.5,3.5\n1.5,2", "snapshot")
    assert np.isnan(recording.values[:, -1]).all()
    assert "truncated" in recording.findings[0]


def test_rows_whose_cells_may_have_shifted_are_missing(read_text):
    good = "1.5,2.5,3.5\n" * 6
    assert np.isnan(read_text(f"a,b,c\n{good}1,5,2.5,3.5\n{good}").values[:, 6]).all()
    assert np.isnan(read_text(f"a,b,c\n{good}1.5,3.5\n{good}".replace(",", " ")).values[:, 6]).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        (HEADER, "no table of numbers"),
        ("Read me\n\nThese files are from pump 3, taken in 2024.\nAsk on 555 1234 for more.\n", "no table"),
        ("Notes\n1 replaced the seal\n2 checked oil\n3 all fine now\n", "no table"),
        ("2024-03-01 replaced seal\n2024-04-01 checked oil\n", "no table|no column"),
        ("Pump 3\n", "no table|no column"),
        ("date,note\n2024-03-01,new seal\n2024-04-01,oil\n", "no column of measurements"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "header names 2 columns, but its rows have 4"),
        ("a,b\n1.5 g,2\n2.5 g,3\n", "units in its cells"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (",".join(["1.5"] * 3000), "limit is 2,048"),
        (",".join(["1.5"] * 500), "limit is 64"),
        ("7" * 200_000, "in one line"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_recording_is_refused_with_its_cause(read_text, content, cause):
    with pytest.raises(RecordingError, match=cause):
        read_text(content, name="README.txt")


@pytest.mark.parametrize(
    "notes", ["Sample rate,Speed,Gain\n2000,1480,1\n\n", "Rate: 25\nfs = 2000\nShaft speed: 1480 rpm\n"]
)
def test_notes_state_the_rate_and_speed(read_text, notes):
    recording = read_text(notes + "a,b\n" + "".join(f"{a},{b}\n" for a, b in VALUES.T))
    assert (recording.sample_rate_hz, recording.rpm, recording.values.shape) == (2000, 1480, (2, 40))


def test_settings_beside_the_samples_name_the_channel(read_text):
    side = ["Record Length,40", "Sample Interval,1e-3", "Source,CH1", "Vertical Units,V", *[","] * 36]
    recording = read_text("".join(f"{side[i]},,{i / 1000},{a},\n" for i, a in enumerate(VALUES[0])))
    assert (recording.channels, recording.measured_in, recording.sample_rate_hz) == (("CH1",), ("V",), 1000)
    np.testing.assert_allclose(recording.values, VALUES[:1], rtol=1e-6)


def test_a_second_table_is_never_taken_for_more_readings(read_text):
    small = read_text(CLEAN + "\nGain,Offset,Range\n1,0,10\n")
    assert small.values.shape == (2, 40)
    assert small.findings == ("a second table (Gain, Offset, Range) stands below the first, and is not read",)
    with pytest.raises(RecordingError, match="a second table begins"):
        read_text(CLEAN + "time (s),temp (°C),acc (m/s²)\n" + BODY * 2)


def test_a_label_or_a_tag_may_be_a_word_for_a_total(read_text):
    labelled = read_text("label,a,b\n" + "offset,1.5,2.5\n" * 6, "snapshot")
    tagged = read_text("tag,time,value\nspeed,2024-03-31,1480\npeak,2024-03-31,2.5\n", "snapshot")
    assert (labelled.values.shape, tagged.values.tolist()) == ((2, 6), [[1480], [2.5]])


def test_readings_below_a_loggers_message_are_kept(read_text):
    recording = read_text(CLEAN + "\nLogger restarted\n0.5,7.5,8.5\n", "snapshot")
    assert recording.values[:, -1].tolist() == [7.5, 8.5]


def test_settings_give_the_header_and_the_names(read_text):
    content = "Rig,Bay,Shift\nAnn,Bo,Cy\n" + BODY
    assert read_text(content).channels == ("Ann", "Bo", "Cy")
    assert read_text(content, header_line=1).channels == ("Rig", "Bay", "Shift")
    assert read_text(content, header_line=0).channels == ("column 2", "column 3")
    named = read_text(content, column_names=["t [ms]", "acc [g]", "temp"])
    assert (named.channels, named.measured_in, named.sample_rate_hz) == (("acc", "temp"), ("g", None), 1e6)
    with pytest.raises(RecordingError, match="column_names has 2 names, but it has 3 columns"):
        read_text(content, column_names=["t", "acc"])
    with pytest.raises(RecordingError, match="no table of numbers below header_line"):
        read_text(content, header_line=99)


PIECES = st.sampled_from(
    [*',;\t \n\r"#-.()0e\0°', "nan", "1e999", "2024-02-30", "99:99", "time", "label", "\n\n"]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 60), PIECES | st.text(max_size=3)), max_size=8)
LONG = "tag,time,value,quality\n" + "".join(f"T{i % 2},2024-03-1{i // 2},{i}.5,Good\n" for i in range(8))
DATED = "unit,date,time,EGT,label\n" + "".join(f"7,{d}.03.2024,10:00:{d},6{d}.5,ok\n" for d in range(11, 19))


@settings(
    max_examples=400, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.sampled_from([CLEAN[:200], GERMAN[:200], BODY[:200], PREAMBLE + CLEAN[:99], DATED, LONG]),
    EDITS,
    st.booleans(),
)
def test_mangled_text_gives_data_or_a_clear_error(read_text, content, edits, snapshot):
    for where, removed, inserted in edits:
        at = int(where * len(content))
        content = content[:at] + inserted + content[at + removed // 2 * (removed % 2) :]
    try:
        recording = read_text(content, "snapshot" if snapshot else "vibration")
    except RecordingError as error:
        # A cause would mean that an unforeseen exception had been wrapped.
        assert error.__cause__ is None  # noqa: PT017
    else:
        assert len(recording.values) == len(recording.channels) == len(recording.measured_in)
        assert recording.values.size
