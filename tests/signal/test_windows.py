import numpy as np
import pytest

from pumpflow.errors import RecordingError
from pumpflow.readers.recording import Recording
from pumpflow.settings.reading import Layout
from pumpflow.signal import windows
from pumpflow.signal.windows import cut

LAYOUT = Layout(channels=("acc x", "acc y"), measured_in=("g", "g"), rate_hz=1000)
NOISE = np.random.default_rng(0).normal(size=(2, 2700)).astype(np.float32)


def waveform(values=NOISE, channels=LAYOUT.channels, unit="g", rate=1000, **more):
    return Recording(tuple(channels), (unit,) * len(channels), values, rate, **more)


def whole(recording, layout=LAYOUT):
    chunks = list(cut(recording, layout, 0.5))
    return np.concatenate([c.values for c in chunks]), [problem for c in chunks for problem in c.problems]


def tones(rate, seconds, *frequencies):
    time = np.arange(int(rate * seconds)) / rate
    return np.tile(100 + sum(np.sin(2 * np.pi * f * time) for f in frequencies), (2, 1))


def test_windows_come_in_chunks(monkeypatch):
    monkeypatch.setattr(windows, "CHUNK_VALUES", 2000)
    chunks = list(cut(waveform(), LAYOUT, 0.5))
    assert [(c.first, c.values.shape) for c in chunks] == [
        (0, (2, 2, 500)),
        (2, (2, 2, 500)),
        (4, (1, 2, 500)),
    ]
    assert chunks[1].values.dtype == np.float32
    np.testing.assert_array_equal(chunks[1].values[1], NOISE[:, 1500:2000])


@pytest.mark.parametrize(
    "recording",
    [
        waveform(NOISE[[1, 0, 0]], ["ACC_Y", "Acc X", "other"]),
        waveform(channels=["channel 1", "channel 2"], unit=None),
        waveform(NOISE * 9.80665, ["acc_x_ms2", "acc_y_ms2"], "m/s²"),
        waveform(rate=1000.3),
    ],
)
def test_other_names_orders_and_units_give_the_same_windows(recording):
    values, problems = whole(recording)
    np.testing.assert_allclose(values, whole(waveform())[0], rtol=1e-6)
    assert problems == [""] * 5


@pytest.mark.parametrize("rate", [800, 1024, 2000, 12940, 25600, 44100, 3333])
def test_resampling_keeps_the_band_and_drops_what_would_alias(monkeypatch, rate):
    monkeypatch.setattr(windows, "CHUNK_VALUES", 2000)
    values, problems = whole(waveform(tones(rate, 2.5, 37, 310, *[640] * (rate > 1280)), rate=rate))
    assert problems == [""] * 5
    np.testing.assert_allclose(values[:, 0].ravel()[50:-50], tones(1000, 2.5, 37, 310)[0, 50:-50], atol=0.01)


@pytest.mark.parametrize("rate", [801, 1025, 12941, 48000])
def test_a_file_of_exactly_one_window_at_another_rate(rate):
    assert whole(waveform(tones(rate, 0.5, 37), rate=rate))[1] == [""]


@pytest.mark.parametrize("rate", [1000, 2000])
def test_only_the_faulty_windows_are_set_aside(rate):
    values, half = tones(rate, 3, 37, 310), rate // 2
    values[1, half] = np.nan
    values[0, 4 * half : 5 * half] = values[0, 4 * half : 5 * half].clip(99, 101)
    cut_values, problems = whole(waveform(values, rate=rate, gaps=np.array([2 * half + 9, 4 * half - half])))
    assert problems == ["", "missing values in acc y", "gap in time", "", "clipped signal in acc x", ""]
    assert np.abs(cut_values[0] - 100).max() < 2.5


@pytest.mark.parametrize(
    ("recording", "reason"),
    [
        (waveform(NOISE[:, :499]), "too short: 0.499 s, and a window is 0.5 s"),
        (waveform(channels=["acc x", "acc z"]), "lacks acc y"),
        (waveform(NOISE[:1], ["channel 1"]), "only 1 of the fleet's 2 channels"),
        (waveform(unit="mm/s"), "acc y is in mm/s, but the fleet's is in g"),
        (waveform(rate=400), "sampled at 400 Hz, under half the model's 1000 Hz"),
    ],
)
def test_a_file_that_cannot_be_used_gives_one_window_with_the_reason(recording, reason):
    values, problems = whole(recording)
    assert (values.shape, problems) == ((1, 2, 500), [reason])


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (waveform(rate=None), "set sample_rate_hz"),
        (waveform(NOISE[[0, 1, 1]], ["column 1", "column 2", "column 3"]), "add a header"),
    ],
)
def test_what_a_setting_must_settle_is_an_error(recording, cause):
    with pytest.raises(RecordingError, match=cause):
        cut(recording, LAYOUT, 0.5)


def test_snapshots():
    layout = Layout(channels=("EGT", "N1"), measured_in=("°C", None))
    table = Recording(("n1", "egt"), ("%", "°F"), np.array([[90, np.nan], [212, 32]]))
    values, problems = whole(table, layout)
    np.testing.assert_allclose(values, [[100, 90], [0, np.nan]], atol=1e-9)
    assert problems == ["", ""]
    assert whole(Recording(("EGT",), (None,), np.ones((1, 3))), layout)[1] == ["lacks N1"] * 3
