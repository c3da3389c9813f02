import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pumpflow.errors import PumpflowError
from pumpflow.signal.eemd.ensemble import MAX_SAMPLES, _noises, eemd

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
both_engines = pytest.mark.parametrize("engine", ["compiled", "pyemd"])


def vibration(samples=500, seed=0):
    """A simulated pump: shaft and piston tones, ringing impacts, and noise."""
    rng, t = np.random.default_rng(seed), np.arange(samples)
    shaft, pistons = (np.sin(rate * t + rng.uniform(0, 6)) for rate in (0.055, 0.39))
    return shaft + 0.6 * pistons + 2 * np.exp(-(t % 114) / 8) * np.sin(1.9 * t) + rng.normal(0, 0.2, samples)


def shares(rows):
    energies = np.square(rows[:-1]).sum(axis=1)
    return energies / energies.sum()


def correlation(a, b):
    middle = slice(len(a) // 10, -len(a) // 10)
    return np.corrcoef(a[middle], b[middle])[0, 1]


def test_two_tones_come_apart():
    t = np.arange(2000)
    fast, slow = np.sin(0.7 * t), np.sin(0.05 * t)
    rows = eemd(fast + slow)
    assert correlation(rows[:3].sum(axis=0), fast) > 0.995
    assert correlation(rows[3:].sum(axis=0), slow) > 0.995


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (vibration(500), {"trials": 19}),
        (vibration(2048, seed=1), {"trials": 4, "sifts": 3, "noise": 0.4, "seed": 7}),
        (vibration(700, seed=2), {"noise": 0}),
        (np.random.default_rng(3).normal(size=500).cumsum(), {"trials": 8}),
        # Rounding to float32 is largest against the curvature of a slow mode's crest.
        (
            np.sin(np.arange(25_600) / 1500) + 0.3 * np.sin(np.arange(25_600) / 200),
            {"trials": 2, "n_imfs": 12},
        ),
    ],
    ids=["pump", "other-parameters", "plain-emd", "drift", "slow-modes"],
)
def test_the_engines_agree(x, options):
    compiled, reference = eemd(x, **options), eemd(x, engine="pyemd", **options)
    np.testing.assert_allclose(shares(compiled), shares(reference), atol=0.003)
    assert min(map(correlation, compiled[:3], reference[:3])) > 0.999


def test_one_sift_matches_pyemd_up_to_the_ends():
    # Windows this short reach every case of the mirroring rule.
    windows = np.random.default_rng(0).normal(size=(400, 12)).cumsum(axis=1)
    extrema = (np.diff(np.sign(np.diff(windows))) != 0).sum(axis=1)
    assert {2, 3, 4, 5, 6} <= set(extrema)
    compiled, reference = (eemd(windows, 1, noise=0, sifts=1, engine=name) for name in ("compiled", "pyemd"))
    error = np.abs(compiled - reference).max(axis=(1, 2)) / windows.std(axis=1)
    assert error[extrema < 3].max() == 0
    assert error[extrema > 4].max() < 1e-4
    assert error[extrema == 4].max() < 0.02
    assert np.median(error[extrema == 3]) < 0.02


@pytest.mark.parametrize("trials", [2, 3, 7, 100])
def test_the_trials_noises_differ_have_the_level_and_cancel(trials):
    noises = _noises(4000, trials, 0.2, seed=0)
    assert len(np.unique(noises[:8], axis=1).T) == trials
    np.testing.assert_allclose(noises.std(axis=0), 0.2, rtol=0.05)
    np.testing.assert_allclose(noises.sum(axis=1), 0, atol=1e-6)


@pytest.mark.parametrize("trials", [1, 3, 17, 33])
def test_an_odd_count_of_trials_leaves_no_noise_in_the_residue(trials):
    assert np.abs(np.diff(eemd(vibration(), trials=trials)[-1], 2)).max() < 1e-3


def test_the_seed_chooses_the_noise():
    assert not np.array_equal(eemd(vibration(), seed=1), eemd(vibration(), seed=2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_window_has_the_same_bytes_in_any_batch_order_layout_or_thread(dtype):
    windows = np.array([vibration(9001, seed) for seed in range(10)], dtype)  # more than one chunk

    def decompose(x):
        return eemd(x, trials=4)

    alone = np.array([decompose(window) for window in windows])
    assert alone.dtype == dtype
    assert decompose(windows.reshape(5, 2, -1)).tobytes() == alone.tobytes()
    assert decompose(windows[::-1])[::-1].tobytes() == alone.tobytes()
    assert decompose(np.asfortranarray(windows)).tobytes() == alone.tobytes()
    with ThreadPoolExecutor(4) as pool:
        assert np.array(list(pool.map(decompose, windows))).tobytes() == alone.tobytes()


@seeded
@given(seed=st.integers(0, 1000), power=st.floats(-6, 6) | st.sampled_from([-300, 300]))
def test_scale_changes_no_share(seed, power):
    x = vibration(seed=seed)
    np.testing.assert_allclose(shares(eemd(x * 10.0**power) / 10.0**power), shares(eemd(x)), atol=1e-4)


@seeded
@given(seed=st.integers(0, 1000), offset=st.floats(-1e4, 1e4))
def test_an_offset_goes_to_the_residue_alone(seed, offset):
    x = vibration(seed=seed)
    expected = eemd(x)
    expected[-1] += offset
    np.testing.assert_allclose(eemd(x + offset), expected, rtol=0, atol=0.01)


@settings(seeded, max_examples=300)
@given(
    x=arrays(np.float64, st.integers(1, 200), elements=st.floats(-1e6, 1e6)),
    n_imfs=st.integers(1, 12),
    trials=st.integers(1, 20),
    noise=st.sampled_from([0, 1e-7, 0.2, 5]),
)
def test_any_window_gives_finite_rows_that_sum_to_it(x, n_imfs, trials, noise):
    rows = eemd(x, n_imfs, trials, noise)
    assert rows.shape == (n_imfs + 1, len(x))
    assert np.isfinite(rows).all()
    np.testing.assert_allclose(rows.sum(axis=0), x, rtol=0, atol=1e-12 * np.abs(x).max())


@both_engines
def test_pyemds_faults_of_scale_and_offset_are_mended(engine):
    x = vibration(200)
    plain = eemd(x, trials=2, engine=engine)
    moved = eemd(x * 1e-5 + 100, trials=2, engine=engine)
    moved[-1] -= 100
    np.testing.assert_allclose(moved * 1e5, plain, atol=1e-3)


@both_engines
def test_modes_that_a_window_lacks_are_zero(engine):
    rows = eemd(vibration(40), trials=2, engine=engine)
    assert rows.shape == (9, 40)
    assert rows[0].any()
    assert not rows[5:-1].any()


@both_engines
@pytest.mark.parametrize(
    ("x", "noise"),
    [
        (np.zeros(64), 0.2),
        (np.full(77, 0.1), 0.2),
        (np.arange(64.0), 0),
        (np.repeat([0.0, 1.0], 32), 0),
        (np.sin(np.linspace(0, 6, 64)), 0),
        ([3.0], 0.2),
        ([1.0, -1.0, 1.0, -1.0], 0.2),
    ],
    ids=["zeros", "constant", "ramp", "step", "one-cycle", "one-sample", "four-samples"],
)
def test_a_window_without_three_extrema_is_all_residue(x, noise, engine):
    rows = eemd(x, trials=2, noise=noise, engine=engine)
    assert not rows[:-1].any()
    np.testing.assert_array_equal(rows[-1], x)


@both_engines
@pytest.mark.parametrize("gain", [2, 1e9], ids=["clipped", "square"])
def test_plateaus_are_extrema(gain, engine):
    x = np.clip(gain * np.sin(np.arange(400) * np.pi / 20 + 0.1), -1, 1)
    np.testing.assert_allclose(eemd(x, noise=0, engine=engine)[0], x, atol=1e-5)
    noisy = eemd(x, trials=2, engine=engine)
    assert np.abs(noisy).max() < 2


def test_the_steps_of_a_quantised_slope_are_not_extrema():
    x = np.round(20 * np.sin(np.arange(4000) / 100))
    assert shares(eemd(x, noise=0))[0] > 0.99


def test_int16_near_full_scale_is_read_as_float64():
    x = vibration()
    counts = np.round(x / np.abs(x).max() * 32767).astype(np.int16)
    assert eemd(counts).tobytes() == eemd(counts.astype(np.float64)).tobytes()


@both_engines
def test_the_input_is_untouched(engine):
    x = vibration(100)
    eemd(x, trials=2, engine=engine)
    np.testing.assert_array_equal(x, vibration(100))
    x.flags.writeable = False
    eemd(x, trials=2, engine=engine)


def test_an_empty_batch_gives_an_empty_result():
    assert eemd(np.empty((0, 2, 500))).shape == (0, 2, 9, 500)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [0, 1, np.nan, 1, 0]}, "NaN or infinity"),
        ({"x": [0, 1, -np.inf, 1, 0], "engine": "pyemd"}, "NaN or infinity"),
        ({"x": [1j, 2j]}, "real numbers"),
        ({"x": ["1", "2"]}, "real numbers"),
        ({"x": 1.0}, "samples"),
        ({"x": []}, "samples"),
        ({"x": np.broadcast_to(0.0, MAX_SAMPLES + 1)}, "4,194,304 samples"),
        ({"n_imfs": 0}, "n_imfs"),
        ({"trials": 2.5}, "trials"),
        ({"sifts": True}, "sifts"),
        ({"seed": None}, "seed"),
        ({"seed": -1}, "seed"),
        ({"noise": -0.1}, "noise"),
        ({"noise": np.nan}, "noise"),
        ({"noise": "0.2"}, "noise"),
        ({"engine": "numba"}, "'compiled' or 'pyemd'"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(PumpflowError, match=message) as caught:
        eemd(**{"x": vibration()} | arguments)
    assert isinstance(caught.value, ValueError)


def test_a_cached_kernel_needs_neither_numba_nor_pyemd():
    eemd(vibration())
    script = "import sys; from pumpflow.signal.eemd.ensemble import eemd; eemd(range(9)); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"numba", "scipy", "PyEMD"} & set(result.stdout.split())
    assert not result.stderr
