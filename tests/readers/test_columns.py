"""Which columns are channels, and what the time column says."""

import numpy as np
import pytest
from pydantic import ValidationError

from pumpflow.errors import RecordingError
from pumpflow.readers.files import read
from pumpflow.readers.units import conversion
from pumpflow.settings.reading import ReadOptions

START = np.datetime64("2024-03-31T10:00:00", "us")
NOISE = np.random.default_rng(0).normal(size=6000).round(3)


def table(heading, times):
    return f"{heading},acc\n" + "".join(
        f"{time},{value}\n" for time, value in zip(times, NOISE, strict=False)
    )


def stamps(count=500, step_us=500):
    return np.datetime_as_string(START + np.arange(count) * np.timedelta64(step_us, "us"))


@pytest.mark.parametrize(
    ("heading", "times", "dated"),
    [
        ("t", np.arange(500) / 2000, False),
        ("Time [ms]", np.arange(500) / 2, False),
        ("time_ms", np.arange(500) / 2, False),
        ("TimeInSeconds", np.arange(500) / 2000, False),
        ("time_in_ms", np.arange(500) / 2, False),
        ("sample_rate", [2000] * 500, False),
        ("t_us", np.arange(500) * 500, False),
        ("seconds", np.arange(500) / 2000 - 0.1, False),
        ("Zeit / s", np.arange(500) / 2000, False),
        ("time", [stamp[11:] for stamp in stamps()], False),
        ("timestamp", stamps(), True),
        ("when", [f"{stamp}Z" for stamp in stamps()], True),
        ("timestamp", [stamp.replace("T10", " 12") + "+02:00" for stamp in stamps()], True),
        ("timestamp", [f"31/03/2024 {stamp[11:]}" for stamp in stamps()], True),
        ("Date,Time", [f"31.03.2024,{stamp[11:]}" for stamp in stamps()], True),
        ("date,time (s)", [f"2024-03-31 10:00,{i / 2000}" for i in range(500)], True),
        ("timestamp", [f"{1711879200 + i / 2000:.4f}" for i in range(500)], True),
        ("timestamp", 1711879200_000_000 + np.arange(500) * 500, True),
    ],
)
def test_time_gives_the_rate_and_is_no_channel(read_text, heading, times, dated):
    recording = read_text(table(heading, times), sample_rate_hz=123)
    assert (recording.channels, recording.sample_rate_hz, len(recording.gaps)) == (("acc",), 2000, 0)
    assert recording.started == (START if dated else None)


@pytest.mark.parametrize(
    ("rate", "form"), [(12000, ".6f"), (25600, ".4f"), (7000, ".4f"), (2048, ".3f"), (12940, ".6g")]
)
def test_a_rounded_time_column_has_no_gaps(read_text, rate, form):
    recording = read_text(table("time", [format(i / rate, form) for i in range(6000)]))
    assert (recording.sample_rate_hz, len(recording.gaps)) == (rate, 0)


def test_whole_seconds_and_jitter_are_no_gaps(read_text):
    coarse = read_text(table("timestamp", [stamp[:19] for stamp in stamps(6000, 1000)[300:]]))
    jittery = read_text(table("time", (np.arange(6000) + np.clip(NOISE / 6, -0.4, 0.4)) / 1000))
    for recording in (coarse, jittery):
        assert (recording.sample_rate_hz, len(recording.gaps)) == (1000, 0)


def test_gaps_are_found_and_leave_the_rate_alone(read_text):
    ticks = np.r_[0:100, 101:300, 900:1200, 0:50]
    recording = read_text(table("time", ticks / 1000))
    assert (recording.sample_rate_hz, recording.gaps.tolist()) == (1000, [100, 299, 599])


@pytest.mark.parametrize(
    "note",
    [
        "Sample rate: 25600",
        "Sampling Frequency (Hz)=,25600",
        "# fs = 25.6 kHz",
        "Sample Interval,3.90625e-05",
        "dt (ms): 0.0390625",
        "Abtastrate;25.600 Hz",
        "Pump 3, sample_rate=25600, gain 2",
    ],
)
def test_a_preamble_states_rate_start_and_unit(read_text, note):
    recording = read_text(f"{note}\nDate: 31 Mar 2024\nTime: 10:00\nUnits: g\n" + table("index", range(50)))
    assert (recording.sample_rate_hz, recording.started, recording.measured_in) == (25600, START, ("g",))


def test_an_index_with_the_step_beside_the_header(read_text):
    head = "X,CH1,Start,Increment,\nSequence,Volt,-3.5e-03,5.0e-06,\n"
    recording = read_text(head + "".join(f"{i + 22},{NOISE[i]},\n" for i in range(30)))
    assert (recording.channels, recording.measured_in, recording.sample_rate_hz) == (
        ("CH1",),
        ("V",),
        200_000,
    )


@pytest.mark.parametrize("heading", ["sample", "time", ""])
def test_the_rate_is_never_guessed(read_text, heading):
    assert read_text(table(heading, range(50))).sample_rate_hz is None
    assert read_text(table(heading, range(50)), sample_rate_hz=500).sample_rate_hz == 500


def test_snapshots_keep_sensors_apart_from_the_rest(read_text):
    recording = read_text(
        "Engine No.,Serial Number,run,Cycle,date,T,EGT (°C),N1,remark,fault code, Label \n"
        "007,1001,1,1,13/03/2024,21.1,600.5,90,,0,Normal \n"
        "007,1001,1,2,01/04/2024,21.5,999.0,90,washed,0,\n"
        "007,1001,1,3,,22.8,612.25,90,,2,FAN  wear\n"
        "007,1001,1,4,03/04/2024,23.0,613,90,,2,unknown\n",
        "snapshot",
        sentinels=[999],
        timezone="Europe/Berlin",
    )
    assert recording.channels == ("T", "EGT", "N1")
    np.testing.assert_array_equal(recording.values[1], [600.5, np.nan, 612.25, 613])
    assert recording.labels.tolist() == ["normal", "", "fan wear", ""]
    assert recording.times.astype("M8[h]").astype(str).tolist() == [
        "2024-03-12T23",
        "2024-03-31T22",
        "2024-04-01T22",
        "2024-04-02T22",
    ]
    assert (recording.counter_name, recording.counter.tolist()) == ("Cycle", [1, 2, 3, 4])


def test_a_counter_of_any_name_is_no_sensor(read_text):
    assert read_text(table("Starts", range(30)), "snapshot").channels == ("acc",)


def test_channels_may_be_named_after_where_they_sit(read_text):
    assert read_text("unit,pump,motor\n7,0.5,12\n7,0.25,-30\n7,0.75,4\n").channels == ("pump", "motor")


def test_a_spreadsheets_day_numbers_are_dates(read_text):
    assert read_text("date,EGT\n45382.5,600\n45383,601\n", "snapshot").started == np.datetime64(
        "2024-03-31T12"
    )


def test_swappable_day_and_month_name_the_setting(read_text):
    content = "date,EGT\n01/02/2024,600\n02/02/2024,601\n"
    with pytest.raises(RecordingError, match="date_order"):
        read_text(content, "snapshot")
    assert read_text(content, "snapshot", date_order="month-first").started == np.datetime64("2024-01-02")


def test_an_unnamed_sensor_that_warms_up_stays_a_sensor(read_text):
    content = "".join(f"{20 + i**0.5:.3f} {NOISE[i]}\n" for i in range(50))
    assert read_text(content, "snapshot").channels == ("column 1", "column 2")


@pytest.mark.parametrize(
    ("settings", "channels", "values"),
    [
        ({"channels": ["run", "x105_de_time"]}, ("run", "x105_de_time"), [4, 1]),
        ({"channels": ["*_DE_time"]}, ("*_DE_time",), [1]),
        ({"channels": ["X*"]}, ("X105_DE_time", "X105_FE_time"), [1, 2]),
        ({"channels": {"fan": ["FE", "*_FE_*"], "speed": "N", "absent": "z"}}, ("fan", "speed"), [2, 3]),
        ({"ignore": ["x*"]}, ("speed",), [3]),
        ({"time_column": "speed"}, ("X105_DE_time", "X105_FE_time"), [1, 2]),
    ],
)
def test_settings_choose_channels(read_text, settings, channels, values):
    recording = read_text("X105_DE_time,X105_FE_time,speed (rpm),run\n1,2,3,4\n", **settings)
    assert (recording.channels, recording.values[:, 0].tolist()) == (channels, values)


@pytest.mark.parametrize(
    ("channels", "cause"), [(["z"], "asks for z, but it has ax, ay"), ({"a": "a*"}, "several")]
)
def test_channels_that_do_not_fit_are_an_error(read_text, channels, cause):
    with pytest.raises(RecordingError, match=cause):
        read_text("ax,ay\n1.5,2.5\n", channels=channels)


def test_brackets_that_hold_no_unit_are_part_of_the_name(read_text):
    recording = read_text("acc (DE),acc (NDE) [g],acc_z_ms2,V (V),V (V)\n1.5,2,3,4,5\n")
    assert recording.channels == ("acc (DE)", "acc (NDE)", "acc_z_ms2", "V", "V 2")
    assert recording.measured_in == (None, "g", "m/s²", "V", "V")


def test_a_small_signal_on_a_large_offset_keeps_its_digits(read_text):
    assert read_text("p\n20000000.25\n20000000.75\n").values.tolist() == [[20000000.25, 20000000.75]]


@pytest.mark.parametrize(
    "setting", [{"encoding": "utf-9"}, {"encoding": "hex"}, {"timezone": "Berlin"}, {"timezone": "/x"}]
)
def test_encoding_and_time_zone_are_checked(setting):
    with pytest.raises(ValidationError, match="is not a t"):
        ReadOptions(**setting)


@pytest.mark.parametrize(
    ("content", "rpm", "channels"),
    [
        ("Speed: 1480 rpm\n" + table("t", range(9)), 1480, ("acc",)),
        ("RPM,1480\n" + table("t", range(9)), 1480, ("acc",)),
        ("# fs = 2000, shaft speed = 1,480, load 3\n" + table("t", range(9)), 1480, ("acc",)),
        ("Motor speed (Hz): 24.5\n" + table("t", range(9)), 1470, ("acc",)),
        ("Speed: 80 %\nMax speed: 3000\n" + table("t", range(9)), None, ("acc",)),
        (table("rpm", [1480] * 9), 1480, ("acc",)),
        (table("n [1/min]", [1480] + [""] * 8), 1480, ("acc",)),
        (table("speed", [0] * 9), None, ("acc",)),
        (table("speed", [1480] * 8 + [1490]), None, ("speed", "acc")),
        (table("speed [mm/s]", [2] * 9), None, ("speed", "acc")),
    ],
)
def test_a_stated_speed_is_no_channel(read_text, content, rpm, channels):
    recording = read_text(content)
    assert (recording.rpm, recording.channels) == (rpm, channels)
    np.testing.assert_allclose(recording.values[-1], NOISE[:9], rtol=1e-6)


def test_a_speed_that_changes_late_in_a_long_file_stays_a_channel(tmp_path, monkeypatch):
    monkeypatch.setattr("pumpflow.readers.tabular.table.BLOCK_VALUES", 20)
    np.savez(tmp_path / "a.npz", rpm=np.r_[[1480.0] * 50, 1500], acc=NOISE[:51])
    recording = read(tmp_path / "a.npz", "vibration", ReadOptions())
    assert (recording.rpm, recording.channels, recording.values[0, -1]) == (None, ("rpm", "acc"), 1500)


def test_a_scalar_beside_the_arrays_is_the_speed(tmp_path):
    np.savez(tmp_path / "a.npz", X105_DE_time=NOISE, X105RPM=1797)
    assert read(tmp_path / "a.npz", "vibration", ReadOptions()).rpm == 1797


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("unit,Operating hours,EGT\n7,1,600.5\n7,2,601\n7,3,602.5\n", "Operating hours"),
        ("".join(f"7 {i + 1} {NOISE[i]} {NOISE[i + 40]}\n" for i in range(30)), "column 2"),
        ("row,EGT\n1,600.5\n2,601\n3,602.5\n", None),
    ],
)
def test_cycles_and_hours_are_the_counter(read_text, content, name):
    recording = read_text(content, "snapshot")
    assert recording.counter_name == name
    assert recording.counter is None if name is None else recording.counter[:3].tolist() == [1, 2, 3]


def test_flags_and_answers_are_no_sensors(read_text):
    content = "EGT,anomaly,is_faulty,TWF,Pump status,state of charge,RUL,valve\n" + "".join(
        f"{NOISE[i]},0,{i // 20},{int(i == 7)},{i % 3},{NOISE[i + 50]},{30 - i},{i % 2}\n" for i in range(30)
    )
    assert read_text(content, "snapshot").channels == ("EGT", "state of charge")
    recording = read_text(
        content, "snapshot", roles={"valve": "channel", "anomaly": "label", "TWF": "counter"}
    )
    assert (recording.channels, recording.counter_name) == (("EGT", "state of charge", "valve"), "TWF")
    assert set(recording.labels) == {"0"}


@pytest.mark.parametrize("header", ["", "Hour,Minute,Second,µs,acc\n"])
@pytest.mark.parametrize("start_us", [0, 3_599_990_000])
def test_a_clock_in_several_columns_gives_the_rate(read_text, header, start_us):
    ticks = [start_us + round(i * 1e6 / 25600) for i in range(2560)]
    rows = (f"{9 + t // 3_600_000_000},{t // 60_000_000 % 60},{t // 10**6 % 60},{t % 10**6}" for t in ticks)
    recording = read_text(header + table("", rows).partition("\n")[2])
    assert (len(recording.channels), recording.sample_rate_hz, len(recording.gaps)) == (1, 25600, 0)


def test_small_whole_numbers_are_no_clock(read_text):
    rows = np.random.default_rng(0).integers(0, 20, (50, 5))
    assert len(read_text("".join(",".join(map(str, row)) + "\n" for row in rows)).channels) == 5


def test_case_tells_milli_from_mega(read_text):
    recording = read_text("a [mPa],b [MPa],c [mpa],d [mW],e [MW]\n1.5,2,3,4,5\n")
    assert recording.measured_in == ("mPa", "MPa", "MPa", "mW", "MW")
    assert conversion("mPa", "MPa") == (pytest.approx(1e-9), 0)


@pytest.mark.parametrize("form", ["9,5,{},{}", "9,5,{}"])
def test_an_unnamed_clock_in_milliseconds_or_seconds(read_text, form):
    rows = table("", (form.format(*divmod(i, 1000)) for i in range(3500))).partition("\n")[2]
    recording = read_text(rows)
    assert (len(recording.channels), recording.sample_rate_hz) == (1, 1000)


def test_sensors_may_have_the_names_of_a_clocks_parts_or_of_flags(read_text):
    content = "H,M,S,Tz,oil quality\n" + "".join(
        f"{50 + NOISE[i]},3.5,2.5,0.5,{100 - 2 * i}\n" for i in range(30)
    )
    assert read_text(content, "snapshot").channels == ("H", "M", "S", "Tz", "oil quality")
