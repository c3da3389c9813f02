import datetime
import struct
import subprocess
import sys
import zipfile

import matio
import numpy as np
import openpyxl
import pandas as pd
import pytest
import pyuff
import scipy.io
import soundfile
import xlwt
from fsspec.implementations.memory import MemoryFile
from nptdms import ChannelObject, TdmsWriter
from upath import UPath

from pumpflow.errors import RecordingError
from pumpflow.readers import limits
from pumpflow.readers.files import read
from pumpflow.readers.formats import npy
from pumpflow.readers.tabular import table
from pumpflow.settings.reading import ReadOptions

X, Y = VALUES = np.random.default_rng(0).uniform(-0.9, 0.9, size=(2, 120)).round(4)
TIME = np.arange(120) / 1024
START = np.datetime64("2024-03-31T10:00:00", "us")
PLAIN = ReadOptions()


def write_wav(path):
    soundfile.write(path, VALUES.T, 1024, "PCM_24")


def write_parquet(path):
    index = pd.DatetimeIndex(START + (TIME * 1e9).astype("m8[ns]"), tz="UTC", name="at")
    pd.DataFrame({"x [g]": X, "y": Y, "unit": "007"}, index).to_parquet(path)


def write_npy(path):
    np.save(path, np.c_[TIME, X, Y])


def write_npz(path):
    np.savez_compressed(path, x=X, y=Y, fs=1024, rpm=1480.0)


def write_mat(path, version="v7"):
    matio.save_to_mat(
        path, {"run": {"x": X[:, None], "y": Y[:, None], "Fs": np.array([[1024.0]])}}, version=version
    )


def write_mat73(path):
    write_mat(path, "v7.3")


def write_tdms(path):
    properties = {"wf_increment": 1 / 1024, "unit_string": "g", "wf_start_time": START}
    with TdmsWriter(path) as writer:
        for part in (slice(60), slice(60, None)):
            slow = ChannelObject("Decimated", "x", X[part][::4], {"wf_increment": 4 / 1024})
            writer.write_segment(
                [slow, *(ChannelObject("All", n, v[part], properties) for n, v in [("x", X), ("y", Y)])]
            )


def write_uff(path, func_type=1):
    for name, values in [("x", X), ("y", Y)]:
        record = {"type": 58, "binary": 0, "func_type": func_type, "id1": name, "id3": "31-Mar-24 10:00:00"}
        record |= {"rsp_node": 1, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0, "data": values, "x": TIME}
        record |= {"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12}
        record |= {"orddenom_spec_data_type": 0, "ordinate_axis_units_lab": "g"}
        pyuff.UFF(str(path)).write_sets(record, "add")


def write_lvm(path):
    head = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\tNo\n***End_of_Header***\t\n\t\n"
        "Channels\t2\t\t\nDate\t2024/03/31\t2024/03/31\t\nTime\t10:00:00,000\t10:00:00,000\t\n"
        "Y_Unit_Label\tg\tm/s²\t\nDelta_X\t0,000977\t0,000977\t\n***End_of_Header***\t\t\t\nX_Value\tx\ty\tComment\n"
    )
    body = "".join(f"\t{x}\t{y}\n" for x, y in VALUES.T).replace(".", ",")
    path.write_text(head + body + "\n", "cp1252", newline="\r\n")


def write_xlsx(path):
    book = openpyxl.Workbook()
    book.active.append(["Report", 2024])
    hidden, data = book.create_sheet("Old"), book.create_sheet("Data")
    hidden.sheet_state = "hidden"
    for row in [[], [None, "Pump 3"], [None, "time", "x", "y"], [None, "s", "g", "g"]]:
        data.append(row)
    for time, x, y in zip(TIME, X, Y, strict=True):
        data.append([None, time, x, str(y).replace(".", ",")])
        hidden.append([1, 2, 3])
    book.save(path)


SHEET = [["time", "x [g]", "y"], *np.c_[TIME, X, Y].tolist()]


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for r, row in enumerate(SHEET):
        for c, cell in enumerate(row):
            sheet.write(r, c, cell)
    book.save(path)


def write_ods(path):
    pd.DataFrame(SHEET).to_excel(path, header=False, index=False)


def write_xlsb(path):
    """The fewest records of [MS-XLSB] that make a workbook, since no common library writes the format."""

    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data

    def text(string):
        return struct.pack("<I", len(string)) + string.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(SHEET) - 1, 0, 2)) + record(145)
    for r, row in enumerate(SHEET):
        sheet += record(0, struct.pack("<I", r) + bytes(13))
        for c, cell in enumerate(row):
            place = struct.pack("<II", c, 0)
            sheet += record(6, place + text(cell)) if r == 0 else record(5, place + struct.pack("<d", cell))
    listing = record(143) + record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Data")) + record(144)
    relation = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", relation.format(kinds + "officeDocument", "xl/workbook.bin"))
        book.writestr("xl/workbook.bin", record(131) + listing + record(157, bytes(26)) + record(132))
        book.writestr(
            "xl/_rels/workbook.bin.rels", relation.format(kinds + "worksheet", "worksheets/sheet1.bin")
        )
        book.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))


NAMED = ("x", "y")
FILES = {
    "a.wav": (write_wav, ("channel 1", "channel 2"), None, None),
    "a.parquet": (write_parquet, NAMED, "g", START),
    "a.npy": (write_npy, ("column 2", "column 3"), None, None),
    "a.npz": (write_npz, NAMED, None, None),
    "v5.mat": (write_mat, NAMED, None, None),
    "v73.mat": (write_mat73, NAMED, None, None),
    "a.tdms": (write_tdms, NAMED, "g", START),
    "a.uff": (write_uff, NAMED, "g", START),
    "a.lvm": (write_lvm, NAMED, "g", START),
    "a.xlsx": (write_xlsx, NAMED, "g", None),
    "a.xls": (write_xls, NAMED, "g", None),
    "a.xlsb": (write_xlsb, NAMED, "g", None),
    "a.ods": (write_ods, NAMED, "g", None),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, (write, *_) in FILES.items():
        write(folder / name)
    return folder


@pytest.fixture
def remote(tmp_path):
    root = UPath(f"memory://{tmp_path.name}")
    root.mkdir()
    yield root
    root.fs.rm(root.path, recursive=True)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_recording_here_and_on_a_store(folder, remote, monkeypatch, name):
    monkeypatch.setattr(table, "BLOCK_VALUES", 100)
    (remote / name.upper()).write_bytes((folder / name).read_bytes())
    for path in (folder / name, remote / name.upper()):
        recording = read(path, "vibration", PLAIN)
        assert (recording.channels, recording.measured_in[0], recording.started) == FILES[name][1:]
        assert (recording.sample_rate_hz, len(recording.gaps), recording.findings) == (1024, 0, ())
        np.testing.assert_allclose(recording.values, VALUES, atol=1e-6)
    assert {path.name for path in folder.iterdir()} == set(FILES)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("other", ["2024.03.31.10.00.00", "capture.dat"])
def test_content_shows_the_format_of_a_file_with_no_telling_ending(folder, read_text, name, other):
    recording = read_text((folder / name).read_bytes(), name=other)
    assert (recording.channels, recording.sample_rate_hz) == (FILES[name][1], 1024)


@pytest.mark.parametrize("name", ["a", "a.001", "a.asc", "a.log", "a.xls", "a.lvm"])
def test_plain_text_is_read_under_other_endings(read_text, name):
    assert read_text("0.5\t1.5\n0.25\t2.5\n", name=name).values.tolist() == [[0.5, 0.25], [1.5, 2.5]]


@pytest.mark.parametrize("name", FILES)
def test_other_content_is_refused(read_text, name):
    with pytest.raises(RecordingError):
        read_text("<html>404 not found</html>" * 20, name=name)


@pytest.mark.parametrize("name", sorted(set(FILES) - {"a.lvm"}))
def test_a_truncated_file_is_never_taken_for_whole(folder, read_text, name):
    content = (folder / name).read_bytes()
    try:
        recording = read_text(content[:-203], name=name)
    except RecordingError:
        return
    assert "truncated" in recording.findings[0]


@pytest.mark.parametrize("name", ["a.wav", "a.parquet", "a.tdms"])
def test_a_failing_store_is_not_a_damaged_file(folder, remote, monkeypatch, name):
    def fail(*arguments):
        raise RuntimeError("connection lost")

    (remote / name).write_bytes((folder / name).read_bytes())
    monkeypatch.setattr(MemoryFile, "read", fail)
    with pytest.raises(OSError, match="connection lost"):
        read(remote / name, "vibration", PLAIN)
    with pytest.raises(FileNotFoundError):
        read(folder / f"no-{name}", "vibration", PLAIN)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.mat", "a.npy"])
def test_tables_serve_snapshots(tmp_path, name):
    days = pd.date_range("2024-03-01", periods=3)
    frame = pd.DataFrame(
        {"date": days, "cycle": [1, 2, 3], "EGT": [600.1, np.nan, 602.3], "label": ["Normal", "", "wear"]}
    )
    path = tmp_path / name
    {
        "a.parquet": lambda: frame.to_parquet(path),
        "a.xlsx": lambda: frame.to_excel(path),
        "a.mat": lambda: matio.save_to_mat(path, {"readings": frame}, version="v7"),
        "a.npy": lambda: np.save(path, frame.to_records(index=False, column_dtypes={"label": "U8"})),
    }[name]()
    recording = read(path, "snapshot", PLAIN)
    assert (recording.channels, recording.labels.tolist()) == (("EGT",), ["normal", "", "wear"])
    assert recording.times.tolist() == [datetime.datetime(2024, 3, day) for day in (1, 2, 3)]
    np.testing.assert_array_equal(recording.values, [[600.1, np.nan, 602.3]])


@pytest.mark.parametrize("streamed_bytes", [0, 2**26])
@pytest.mark.parametrize("array", [VALUES, VALUES.T, VALUES.T.copy(), np.asfortranarray(VALUES), X])
def test_an_arrays_longer_axis_is_time(tmp_path, monkeypatch, array, streamed_bytes):
    monkeypatch.setattr(npy, "_STREAMED_BYTES", streamed_bytes)
    monkeypatch.setattr(table, "BLOCK_VALUES", 100)
    np.save(tmp_path / "a.npy", array)
    recording = read(tmp_path / "a.npy", "vibration", PLAIN)
    np.testing.assert_allclose(recording.values, VALUES[: array.ndim], atol=1e-6)
    assert recording.sample_rate_hz is None


def test_numbers_typed_as_text_share_one_decimal_mark(tmp_path):
    pd.DataFrame({"FF": ["2.450", "2.500"], "EGT": ["600,5", 601.125]}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    assert read(tmp_path / "a.xlsx", "snapshot", PLAIN).values.tolist() == [[2450, 2500], [600.5, 601.125]]


def test_a_stray_cell_far_away_is_refused_before_it_costs_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ100000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(RecordingError, match="70,200,000 cells in a sheet"):
        read(tmp_path / "a.xlsx", "snapshot", PLAIN)


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, 1], dtype=object))
    with pytest.raises(RecordingError, match="pickled"):
        read(tmp_path / "a.npy", "vibration", PLAIN)


def test_a_spectrum_is_not_a_recording(tmp_path):
    write_uff(tmp_path / "a.uff", func_type=9)
    with pytest.raises(RecordingError, match="spectrum"):
        read(tmp_path / "a.uff", "vibration", PLAIN)


def test_settings_choose_a_group_and_a_sheet(folder):
    slow = read(folder / "a.tdms", "vibration", ReadOptions(channels={"slow": "Decimated/x"}))
    assert (slow.sample_rate_hz, slow.values.shape) == (256, (1, 30))
    assert read(folder / "a.xlsx", "snapshot", ReadOptions(sheet="old")).values[:, 0].tolist() == [1, 2, 3]
    with pytest.raises(RecordingError, match="no sheet 'New', only Sheet, Old, Data"):
        read(folder / "a.xlsx", "vibration", ReadOptions(sheet="New"))


@pytest.mark.parametrize("limit", ["FILE_BYTES", "VALUES"])
def test_input_past_a_limit_is_refused(folder, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 200)
    with pytest.raises(RecordingError, match="the limit is 200"):
        read(folder / "a.wav", "vibration", PLAIN)


def test_csv_and_wav_need_no_slow_import(folder, tmp_path):
    (tmp_path / "a.csv").write_text(
        "time,x,label\n2024-03-31 10:00:00,1.5,a\n2024-03-31 10:00:01,,b\n2024-03-31 10:00:02,1,b\n"
    )
    program = (
        "import sys, pathlib, pumpflow.signal.inspection as i\n"
        "for name in sys.argv[1:]: i.inspect_file(pathlib.Path(name), None, i.ReadOptions(), 0.05)\n"
        "print(*{'pandas', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, folder / "a.wav", tmp_path / "a.csv"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == []


def test_header_line_counts_a_worksheets_rows(folder):
    recording = read(folder / "a.xlsx", "vibration", ReadOptions(sheet="Data", header_line=3))
    assert (recording.channels, recording.measured_in) == (NAMED, ("g", "g"))


@pytest.mark.parametrize("stated", [0, 60, 0xFFFFFFFF])
def test_a_wav_header_that_was_never_finalised_loses_no_samples(folder, read_text, stated):
    content = (folder / "a.wav").read_bytes()
    at = content.index(b"data") + 4
    recording = read_text(content[:at] + struct.pack("<I", stated) + content[at + 4 :], name="a.wav")
    np.testing.assert_allclose(recording.values, VALUES, atol=1e-6)
    assert stated > 60 or "never finalised" in recording.findings[0]


@pytest.mark.parametrize("tail", [b"LIST\x14\0\0\0" + b"INFO" * 5, b"ID3" + b"x" * 40, bytes(600)])
def test_what_follows_a_wavs_samples_is_no_signal(folder, read_text, tail):
    recording = read_text((folder / "a.wav").read_bytes() + tail, name="a.wav")
    assert (recording.values.shape, recording.findings) == ((2, 120), ())


@pytest.mark.parametrize("own_groups", [False, True])
@pytest.mark.parametrize(("apart_s", "gaps"), [(3600, [40, 80]), (0.04, [])])
def test_captures_in_one_tdms_file_are_parted_by_gaps(tmp_path, own_groups, apart_s, gaps):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        for i, part in enumerate(np.split(X, 3)):
            start = START + np.timedelta64(round(i * apart_s * 1e6), "us")
            properties = {"wf_increment": 0.001, "wf_start_time": start, "Shaft speed": 1480.0}
            writer.write_segment([ChannelObject(f"Capture {i * own_groups}", "x", part, properties)])
    recording = read(tmp_path / "a.tdms", "vibration", PLAIN)
    assert (recording.channels, recording.started, recording.gaps.tolist()) == (("x",), START, gaps)
    assert (recording.rpm, len(recording.findings)) == (1480, bool(gaps))
    np.testing.assert_allclose(recording.values[0], X, atol=1e-6)


@pytest.mark.parametrize(
    ("variables", "setting", "rate"),
    [
        ({"run": {"rate": 25.0, "x": X, "sr": 48828.0}}, None, 48828),
        ({"run": {"rate": 25.0, "x": X}}, 48828, 48828),
        ({"run": {"x": X}, "info": {"daq": {"SampleRate": 2000.0, "gains": np.ones(4)}}}, None, 2000),
        ({"run": {"x": X, "Fs": 2000.0}, "Fs": 500.0}, None, 2000),
        ({"x": X, "fs": 2000.0, "dt": 0.0005}, 100, 2000),
        ({"x": X, "fs": 2000.0, "sampling_rate": 12000.0}, 12000, 12000),
        ({"x": X, "fs": 2000.0, "sampling_rate": 12000.0}, None, None),
    ],
)
def test_a_rate_in_a_struct_is_found_and_never_guessed(tmp_path, variables, setting, rate):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    recording = read(tmp_path / "a.mat", "vibration", ReadOptions(sample_rate_hz=setting))
    assert (recording.channels, recording.sample_rate_hz) == (("x",), rate)
    assert ["2000 and 12000 Hz): set sample_rate_hz" in text for text in recording.findings] == [True] * (
        not rate
    )


def test_structs_name_their_own_signals(tmp_path):
    def items(*rows):
        return np.array(list(rows), [("Name", object), ("Data", object), ("Unit", object)])

    axes = items(("", TIME[::4], ""), ("", TIME, ""))
    signals = items(("force", X[::4], "N"), ("current", X, "A"), ("vibration", Y, "g"))
    scipy.io.savemat(tmp_path / "a.mat", {"run_7": {"X": axes, "Y": signals}})
    recording = read(tmp_path / "a.mat", "vibration", PLAIN)
    assert (recording.channels, recording.measured_in) == (("current", "vibration"), ("A", "g"))
    assert recording.sample_rate_hz == 1024
    slow = read(tmp_path / "a.mat", "vibration", ReadOptions(channels=["force"]))
    assert (slow.channels, slow.sample_rate_hz) == (("force",), 256)
