"""`pumpflow.eemd` at its defaults on one core: beside PyEMD and emd, across lengths, and starting up."""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import emd
import numpy as np
import PyEMD

from benchmarks.figures import Figure, best_of
from pumpflow.signal.eemd.ensemble import eemd

N_IMFS, TRIALS, NOISE, SIFTS = 8, 100, 0.2, 10
TIMES_PYEMD = {512: (1100, 1850), 2048: (340, 560), 8192: (115, 190)}  # must, goal
LENGTHS = (512, 1000, 2048, 6000, 6470, 8192, 12_800, 25_600, 50_001, 65_536)


def simulated_window(samples):
    """Two tones in broadband noise, which keeps every IMF as dense in extrema as it gets."""
    t = np.arange(samples)
    return np.sin(0.3 * t) + 0.5 * np.sin(0.04 * t) + np.random.default_rng(0).normal(0, 0.5, samples)


def with_pumpflow(x):
    eemd(x, N_IMFS, TRIALS, NOISE, SIFTS)


def with_pyemd(x):
    width = NOISE * x.std() / np.ptp(x)  # PyEMD scales its noise by the range
    ensemble = PyEMD.EEMD(trials=TRIALS, noise_width=width, parallel=False, FIXE=SIFTS)
    ensemble.noise_seed(0)
    ensemble.eemd(x, max_imf=N_IMFS)


def with_emd(x):
    warnings.filterwarnings("ignore", module="emd")
    fixed = {"stop_method": "fixed", "max_iters": SIFTS}
    emd.sift.ensemble_sift(
        x, TRIALS, NOISE, noise_seed=0, nprocesses=1, max_imfs=N_IMFS, imf_opts=fixed, verbose="CRITICAL"
    )


def seconds_a_window(samples):
    """The whole call, its noise already drawn, as for every window after the first.

    The windows differ: sifting one again and again would let the processor learn its branches.
    """
    count = max(1, 32_768 // samples)
    windows = simulated_window(count * samples).reshape(count, samples)
    return best_of(lambda: [with_pumpflow(x) for x in windows], repeats=7) / count


def against_peers(samples):
    x = simulated_window(samples)
    ours = seconds_a_window(samples)
    for peer, call, targets in (("PyEMD", with_pyemd, TIMES_PYEMD[samples]), ("emd", with_emd, ())):
        theirs = best_of(partial(call, x), repeats=2)
        detail = f"{ours * 1e3:.2f} ms against {theirs * 1e3:,.0f} ms"
        yield Figure(
            f"EEMD against {peer}, {samples:,} samples", theirs / ours, "times", *targets, detail=detail
        )


def across_lengths():
    costs = {samples: seconds_a_window(samples) / samples * 1e6 for samples in LENGTHS}
    detail = "µs a sample: " + "; ".join(f"{cost:.2f} at {samples:,}" for samples, cost in costs.items())
    spread = max(costs.values()) / min(costs.values())
    return Figure("EEMD's cost a sample, dearest length over cheapest", spread, "times", 1.5, 1.1, detail)


def starting_up():
    command = [sys.executable, "-c", "from pumpflow.signal.eemd.ensemble import eemd; eemd(range(500))"]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        process = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
        yield Figure("a process that compiles EEMD and calls it", best_of(process, repeats=1), "s", must=15)
        yield Figure("a process that loads EEMD and calls it", best_of(process), "s")


def run() -> list[Figure]:
    peers = [figure for samples in TIMES_PYEMD for figure in against_peers(samples)]
    return [*peers, across_lengths(), *starting_up()]
