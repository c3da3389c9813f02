import numpy as np
import pytest

from pumpflow.errors import RecordingError
from pumpflow.readers.recording import Recording
from pumpflow.signal.layout import common_layout


def recording(channels=("x",), rate=1000.0, unit=None, values=None):
    values = np.tile([0.0, 1.0], (len(channels), 1)) if values is None else np.array(values)
    return Recording(tuple(channels), (unit,) * len(channels), values, rate)


def test_the_channels_and_units_that_most_have():
    sample = [
        recording("x", unit="m/s²"),
        recording("xyz", unit="g"),
        recording("YX", unit="g"),
        recording("xy"),
    ]
    layout = common_layout([*sample, recording(["column 1", "column 2"])], "vibration", None)
    assert (layout.channels, layout.measured_in) == (("x", "y"), ("g", "g"))


@pytest.mark.parametrize(
    ("rates", "given", "expected"),
    [
        ([2000, 2000, 1000], None, 2000),
        ([2000, 1000], None, 2000),
        ([2000, 1000, 1000], None, 1000),
        ([2000] * 20 + [100], None, 2000),
        ([11999.8, 12000, 12000.3, None], None, 12000),
        ([2000], 500, 500),
    ],
)
def test_the_fleets_rate(rates, given, expected):
    assert common_layout([recording(rate=rate) for rate in rates], "vibration", given).rate_hz == expected


def test_dead_sensors_are_left_out_and_constant_ones_only_from_waveforms():
    sample = [recording(["acc", "speed", "dead"], values=[[0, 1], [1480, 1480], [np.nan, np.nan]])]
    assert common_layout(sample, "vibration", None).channels == ("acc",)
    layout = common_layout(sample, "snapshot", 1000)
    assert (layout.channels, layout.rate_hz) == (("acc", "speed"), None)


def test_single_channels_need_not_share_a_name():
    assert len(common_layout([recording([f"X{i}_DE"]) for i in range(3)], "vibration", None).channels) == 1


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ([], "no readable"),
        ([recording(rate=None)], "sample_rate_hz"),
        ([recording("ab"), recording("cd")], "setting channels"),
    ],
)
def test_no_usable_recording(sample, cause):
    with pytest.raises(RecordingError, match=cause):
        common_layout(sample, "vibration", None)
