from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pumpflow.report.axes import calendar, linear, logarithmic, number

seeded = settings(derandomize=True, database=None, deadline=None)


@seeded
@given(st.lists(st.floats(width=32), max_size=4))
def test_any_values_get_a_few_distinct_ticks(values):
    for axis in (linear(values), logarithmic(values)):
        labels = [label for _, label in axis.ticks]
        assert 2 <= len(set(labels)) == len(labels) <= 6
        assert [float(label) for label in labels] == pytest.approx(
            [at for at, _ in axis.ticks], rel=1e-11, abs=0
        )
        assert np.isfinite(axis.share([value for value in values if value == value])).all()


@seeded
@given(st.integers(0, 2 * 10**9), st.floats(2.1, 9.5))
def test_any_span_of_time_gets_a_few_ticks(first, power):
    assert 1 <= len(calendar(first, first + 10**power, ZoneInfo("America/Denver")).ticks) <= 6


def test_days_begin_at_local_midnight():
    first = datetime(2026, 3, 1, 20, tzinfo=UTC).timestamp()
    axis = calendar(first, first + 3 * 86_400, ZoneInfo("Asia/Shanghai"))
    assert axis.ticks[0] == (datetime(2026, 3, 2, 16, tzinfo=UTC).timestamp(), "03 Mar")
    assert axis.title == "2026-03-02 to 2026-03-05"


@pytest.mark.parametrize(
    ("value", "resolution", "text"),
    [(0.30000000004, 0, "0.3"), (2388.114, 0.01, "2388.11"), (12345.6, 0, "12346"), (-2.5e-7, 0, "-2.5e-7")],
)
def test_numbers_are_short_but_show_their_resolution(value, resolution, text):
    assert number(value, resolution) == text
