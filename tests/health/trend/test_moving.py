import numpy as np
import pytest

from pumpflow.health.trend.moving import moving_sum, quantile


@pytest.mark.parametrize(("count", "stride"), [(1, 1), (3, 1), (10, 1), (96, 1), (3, 8)])
def test_moving_sums_add_what_there_is(count, stride):
    values = np.arange(30) ** 2
    assert moving_sum(values, count, stride).tolist() == [values[i::-stride][:count].sum() for i in range(30)]


def test_quantiles_skip_missing_values():
    values = np.array([[4, np.nan, 1, 2], [np.nan] * 4, [3, 1, 2, 9]])
    np.testing.assert_allclose(quantile(values, 0.75), [3, np.nan, 4.5])
