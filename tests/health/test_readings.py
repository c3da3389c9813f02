import numpy as np
import pytest

from pumpflow.health.readings import misdated


def days(*numbers):
    return np.datetime64("2026-01-01", "us") + np.array(numbers) * np.timedelta64(1, "D")


@pytest.mark.parametrize(
    ("time", "arrived", "moment", "wrong"),
    [
        ((0, 1, 2), (9, 9, 9), (0, 1, 2), ()),
        ((0, 4000, 2), (0, 1, 2), (0, 2, 2), (1,)),
        ((0, 1, -9000), (0, 1, 2), (0, 1, 2), (2,)),
        ((-9000, 0, 1), (-5, 0, 1), (-9000, 0, 1), ()),
        ((0, 1, -700), (0, 1, 2), (0, 1, -700), ()),
    ],
    ids=["right", "ahead", "reset", "old history that came first", "a backfill"],
)
def test_a_reading_with_a_wrong_clock_is_placed_at_its_arrival(time, arrived, moment, wrong):
    placed, reasons = misdated(days(*time), days(*arrived), np.zeros(3, int))
    assert placed.tolist() == days(*moment).tolist()
    assert tuple(np.flatnonzero(reasons)) == wrong
