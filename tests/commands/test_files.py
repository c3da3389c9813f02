import json
import tomllib

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from pumpflow.commands import files
from pumpflow.readers.files import read
from pumpflow.settings.reading import ReadOptions

APP = typer.Typer()
APP.command()(files.inspect)
APP.command("import")(files.import_)
NOISE = np.random.default_rng(0).normal(size=1000).round(4)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pumpflow.toml").write_text(
        '[fleets.engines]\nkind = "snapshot"\n[fleets.pumps]\nkind = "vibration"\nsample_rate_hz = 1000\n'
    )
    return lambda *arguments: CliRunner().invoke(APP, arguments)


@pytest.fixture
def import_(run, tmp_path):
    def split(content, *options, fleet="engines"):
        (tmp_path / "export.txt").write_text(content, "utf-8")
        return run("import", ".", "export.txt", "--fleet", fleet, *options)

    return split


def imported(tmp_path, fleet="engines", kind="snapshot"):
    return {path.parent.name: read(path, kind, ReadOptions()) for path in (tmp_path / fleet).glob("*/*")}


def test_inspect_goes_on_after_a_bad_file(run, tmp_path):
    (tmp_path / "README.txt").write_text("No numbers here\n")
    np.savetxt(tmp_path / "2024-03-31.txt", NOISE)
    result = run("inspect", "README.txt", "absent.csv", "./2024-03-31.txt", "--json")
    bad, absent, good = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert bad == {"file": "README.txt", "error": "it holds no table of numbers"}
    assert absent["error"] == "there is no such file or folder"
    assert (good["file"], good["sample_rate_hz"], good["time"][:10]) == (
        "./2024-03-31.txt",
        None,
        "2024-03-31",
    )
    (channel,) = good["channels"]
    assert (channel["samples"], channel["mean"], channel["std"]) == pytest.approx(
        (1000, NOISE.mean(), NOISE.std())
    )
    assert "sample_rate_hz" in good["findings"][0]


def test_inspect_uses_a_fleets_settings_and_shows_quality(run, tmp_path):
    np.savetxt(tmp_path / "a.csv", np.r_[NOISE, np.zeros(500)], header="acc (g)")
    result = run("inspect", "a.csv", "--project", ".", "--fleet", "pumps")
    assert result.exit_code == 0
    for shown in (
        "1,500 samples at 1,000 Hz (1.5 s)",
        "usable windows: 2",
        "set aside: flat signal in acc (1)",
    ):
        assert shown in result.stdout


def test_inspect_recognises_snapshots(run, tmp_path):
    (tmp_path / "a.csv").write_text(
        "date,EGT,label\n2024-03-01,600,normal\n2024-03-02,,wear\n2024-03-03,602,\n"
    )
    line = json.loads(run("inspect", "a.csv", "--json").stdout)
    assert (line["kind"], line["sample_rate_hz"], line["labels"]) == (
        "snapshot",
        None,
        {"normal": 1, "wear": 1},
    )
    assert (line["channels"][0]["mean"], line["usable"], line["set_aside"]) == (
        601,
        2,
        {"every sensor is missing": 1},
    )


def test_import_splits_an_export_with_no_header(import_, tmp_path):
    rows = [(unit, cycle) for unit, life in [(1, 9), (2, 12), (3, 1)] for cycle in range(1, life + 1)]
    content = "".join(f"{unit} {cycle} {NOISE[i]} 518.67  \n" for i, (unit, cycle) in enumerate(rows))
    assert "22 rows of 3 units" in import_(content).stdout
    units = imported(tmp_path)
    assert {recording.channels for recording in units.values()} == {("column 3", "column 4")}
    np.testing.assert_array_equal(units["2"].values[0], NOISE[9:21])

    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "engines").rglob("*")}
    assert "0 files written" in import_(content).stdout
    refused = import_(content.replace("518.67", "518.68", 1) + "4 1 0.5 518.67\n")
    assert "exists with other content" in str(refused.exception)
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "engines").rglob("*")} == before


def test_import_keeps_names_dates_and_labels(import_, tmp_path):
    names = ["007", "7", "泵-1", "../up", ".hidden", "CON", "a.tmp", "=1+1"]
    rows = "".join(f"{name};{10 + i}/03/2024;60{i},5;Normal\n" for i, name in enumerate(names))
    assert import_("Serial No;date;EGT (°C);label\n" + rows).exit_code == 0
    units = imported(tmp_path)
    assert set(units) == {"007", "7", "泵-1", "%2E.%2Fup", "%2Ehidden", "%43O%4E", "%61.tm%70", "=1+1"}
    first = units["007"]
    assert (first.values.tolist(), first.measured_in, first.labels.tolist()) == (
        [[600.5]],
        ("°C",),
        ["normal"],
    )
    assert first.started == np.datetime64("2024-03-10")
    assert "\n=" not in (tmp_path / "engines/=1+1/export.csv").read_text("utf-8")


@pytest.mark.parametrize("column", ["Rig", "2"])
def test_import_asks_where_the_unit_column_is_not_evident(import_, tmp_path, column):
    content = "Sample rate: 2 kHz\nacc,rig\n0.5,1\n0.25,2\n0.75,1\n"
    assert "--unit-column" in str(import_(content, fleet="pumps").exception)
    assert import_(content, "--unit-column", column, fleet="pumps").exit_code == 0
    first = imported(tmp_path, "pumps", "vibration")["1"]
    assert (first.values.tolist(), first.sample_rate_hz) == ([[0.5, 0.75]], 2000)


def test_import_writes_nothing_if_a_row_names_no_unit(import_, tmp_path):
    assert "row 1 (counting from 0) names no unit" in str(import_("unit,EGT\nA,600\n,601\n").exception)
    assert not (tmp_path / "engines").exists()


@pytest.mark.parametrize(
    "times",
    [
        [f"2024-03-31 10:{i // 60:02}:{i % 60:02}" for i in range(1000)],
        [f"2024-03-31 10:00:{i / 20:06.3f}" for i in range(1000)],
        1711879200 + np.cumsum(np.abs(NOISE) ** 4 * 600 + 1).round(),
        [f"{45382 + i / 1440:.8f}" for i in range(1000)],
    ],
    ids=["1 Hz", "20 Hz", "uneven", "day numbers"],
)
def test_inspect_takes_a_slow_log_for_snapshots(run, tmp_path, times):
    (tmp_path / "a.csv").write_text("timestamp,EGT\n" + "".join(map("{},{}\n".format, times, NOISE)))
    line = json.loads(run("inspect", "a.csv", "--json").stdout)
    assert (line["kind"], line["usable"], line["time"][:10]) == ("snapshot", 1000, "2024-03-31")


def test_inspect_shows_a_constant_column_as_the_speed(run, tmp_path):
    (tmp_path / "a.csv").write_text("fs = 1000\nrpm,acc\n" + "".join(f"1480,{x}\n" for x in NOISE))
    shown = run("inspect", "a.csv").stdout
    assert (
        "speed: 1,480 rpm (from the file)\nexpect: shaft at 24.67 Hz (1 × shaft speed)\nusable windows: 2"
        in shown
    )


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("tag,time,value", "{unit}.{tag},{time},{value}"),
        ("time,TagName,Value,unit", "{time},{unit}_{tag},{value},bar"),
        ("asset,time,sensor,value,unit", "{unit},{time},{tag},{value},bar"),
    ],
)
def test_import_splits_a_long_export_of_many_units(import_, tmp_path, header, form):
    records = [(day, unit, tag) for day in (1, 2, 3) for unit in ("P7", "P8") for tag in ("IN", "OUT")]
    values = [*NOISE[:11], "Bad"]
    lines = (
        form.format(time=f"2024-03-0{d}", unit=u, tag=t, value=v)
        for (d, u, t), v in zip(records, values, strict=True)
    )
    assert "12 rows of 2 units" in import_("\n".join([header, *lines]) + "\n").stdout
    units = imported(tmp_path)
    assert {name: recording.channels for name, recording in units.items()} == {
        "P7": ("IN", "OUT"),
        "P8": ("IN", "OUT"),
    }
    np.testing.assert_array_equal(units["P8"].values, [NOISE[[2, 6, 10]], [*NOISE[[3, 7]], np.nan]])


def test_imported_files_are_read_with_the_settings_that_their_export_needed(import_, tmp_path):
    settings = 'header_line = 2\ndecimal = ","\ncolumn_names = ["rig", "EGT"]\n'
    (tmp_path / "pumpflow.toml").write_text('[fleets.engines]\nkind = "snapshot"\n' + settings)
    assert import_("Export\na;b\n7;1,234\n7;2,345\n", "--unit-column", "rig").exit_code == 0
    options = ReadOptions(**tomllib.loads(settings))
    recording = read(tmp_path / "engines/7/export.csv", "snapshot", options)
    assert (recording.channels, recording.values.tolist()) == (("EGT",), [[1.234, 2.345]])


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("year,month,day,hour", "2024,3,{},19"),
        ("date,hour", "2024-03-0{},19"),
        ("date,time,utc offset", "2024-03-0{},14:00,-05:00"),
    ],
)
def test_import_keeps_a_time_that_is_in_several_columns(import_, tmp_path, header, form):
    rows = "".join(f"A,{form.format(day)},60{day}.5\n" for day in (1, 2))
    assert import_(f"unit,{header},EGT\n{rows}").exit_code == 0
    recording = imported(tmp_path)["A"]
    assert recording.channels == ("EGT",)
    assert recording.times.astype("M8[h]").astype(str).tolist() == ["2024-03-01T19", "2024-03-02T19"]


def test_inspect_shows_the_speed_and_what_to_expect_at_a_units_point(run, tmp_path):
    with (tmp_path / "pumpflow.toml").open("a") as settings:
        settings.write(
            'points = { motor = ["m*"], pump = ["p*"] }\nmachine = { rpm = 1480, vanes = 6 }\n'
            'units.P7.machine = { rpm = 1200, bearings = [{ point = "motor", bpfo = 3.5 }] }\n'
        )
    (tmp_path / "pumps/P7").mkdir(parents=True)
    for name in ("a.csv", "pumps/P7/m.csv", "pumps/P7/p.csv"):
        np.savetxt(tmp_path / name, NOISE)
    project = ("--project", ".", "--fleet", "pumps")
    shown = run("inspect", "pumps/P7/m.csv", *project).stdout
    assert "point: motor\nspeed: 1,200 rpm (from the settings)\n" in shown
    assert "expect: outer race at 70.00 Hz (3.5 × shaft speed)" in shown
    lines = map(json.loads, run("inspect", "a.csv", "pumps/P7/p.csv", *project, "--json").stdout.splitlines())
    assert [(line["point"], line["rpm"], [each["fault"] for each in line["expected"]]) for line in lines] == [
        (None, 1480, ["shaft", "vane pass"]),
        ("pump", 1200, ["shaft", "vane pass"]),
    ]
    assert "speed: not established, since neither" in run("inspect", "a.csv").stdout
