"""Ensemble empirical mode decomposition (Wu and Huang, 2009)."""

import ctypes
import functools
import math
import numbers
import threading
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pumpflow.errors import PumpflowError

VERSION = 1
"""Raised whenever results change, so that stored decompositions are made again."""

MAX_SAMPLES = 2**22
_CHUNK_SAMPLES = 2**16
_CACHED_NOISE_VALUES = 2**23
_FEWEST_SAMPLES = 5

Engine = Literal["compiled", "pyemd"]


class EEMDError(PumpflowError, ValueError):
    """An argument that `eemd` cannot work with. It is a ValueError too, as NumPy's users expect."""


def eemd(
    x: ArrayLike,
    n_imfs: int = 8,
    trials: int = 100,
    noise: float = 0.2,
    sifts: int = 10,
    seed: int = 0,
    engine: Engine = "compiled",
) -> NDArray[np.floating]:
    """Split each window into intrinsic mode functions (IMFs), fastest first, and a residue."""
    x = _checked_windows(x)
    for name, value, least in (
        ("n_imfs", n_imfs, 1),
        ("trials", trials, 1),
        ("sifts", sifts, 1),
        ("seed", seed, 0),
    ):
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
            raise EEMDError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if not isinstance(noise, numbers.Real) or not 0 <= noise < math.inf:
        raise EEMDError(f"noise must be a finite number of at least 0, not {noise!r}")
    if engine not in _ENGINES:
        raise EEMDError(f"engine must be 'compiled' or 'pyemd', not {engine!r}")

    samples = x.shape[-1]
    windows = x.reshape(-1, samples)
    rows = np.empty((len(windows), n_imfs + 1, samples), np.float32 if x.dtype == np.float32 else np.float64)
    draw = _cached_noise if samples * trials <= _CACHED_NOISE_VALUES else _noise
    noises = draw(samples, trials, float(noise), seed)
    step = max(1, _CHUNK_SAMPLES // samples)
    for start in range(0, len(windows), step):
        chunk = np.ascontiguousarray(windows[start : start + step], dtype=np.float64)
        standard, deviation = _standardise(chunk)
        imfs = rows[start : start + step, :-1]
        imfs[:] = _ENGINES[engine](standard, noises, n_imfs, sifts) * (deviation[..., None] / trials)
        rows[start : start + step, -1] = chunk - imfs.sum(axis=1, dtype=np.float64)
    return rows.reshape(*x.shape[:-1], n_imfs + 1, samples)


def _checked_windows(x: ArrayLike) -> NDArray:
    x = np.asarray(x)
    if x.dtype.kind not in "biuf":
        raise EEMDError(f"x must hold real numbers, not {x.dtype}")
    if x.ndim == 0 or not 1 <= x.shape[-1] <= MAX_SAMPLES:
        raise EEMDError(
            f"x must have 1 to {MAX_SAMPLES:,} samples on its last axis, but its shape is {x.shape}"
        )
    if not np.isfinite(x).all():
        raise EEMDError("x holds NaN or infinity")
    return x


def _standardise(windows: NDArray[np.float64]) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Each window at zero mean and unit variance, and the standard deviation that it had."""
    # Squares of very large or very small values leave float64's range; a power of two rescales exactly.
    _, exponent = np.frexp(np.abs(windows).max(axis=1, keepdims=True))
    centred = np.ldexp(windows, -exponent)
    centred -= centred[:, :1].copy()  # a constant window becomes exactly zero, which its mean may not do
    centred -= centred.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.square(centred).mean(axis=1, keepdims=True))
    centred /= np.where(deviation > 0, deviation, 1)
    return centred.astype(np.float32), np.ldexp(deviation, exponent)


def _noise(samples: int, trials: int, level: float, seed: int) -> NDArray[np.float32]:
    """White noise as ``[sample, trial]``, which sums to zero over the trials."""
    noises = np.zeros((samples, trials), np.float32)
    if trials > 1:
        draws = np.random.default_rng(seed).standard_normal((samples, (trials + 1) // 2), np.float32)
        draws *= level
        noises[:, 0::2] = draws
        np.negative(draws[:, : trials // 2], out=noises[:, 1::2])
        if trials % 2:
            # No pair is left for the last trial: the last three lie 120° apart in the plane of two draws.
            along, across = draws[:, -2] / 2, draws[:, -1] * math.sqrt(0.75)
            noises[:, -2], noises[:, -1] = across - along, -across - along
    noises.flags.writeable = False
    return noises


_cached_noise = functools.lru_cache(maxsize=4)(_noise)
_loading = threading.Lock()


def _sum_compiled(
    windows: NDArray[np.float32], noises: NDArray[np.float32], n_imfs: int, sifts: int
) -> NDArray:
    with _loading:
        from pumpflow.signal.sifting import WIDTH, ensemble
    count, samples = windows.shape
    imfs = np.zeros((count, n_imfs, samples), np.float32)
    if samples >= _FEWEST_SAMPLES:
        scratch = np.empty((6 * samples + 5) * WIDTH, np.float32)
        mode = -(-scratch.ctypes.data // 64) * 64
        size = samples * WIDTH * 4
        call = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 6, *[ctypes.c_ssize_t] * 5)(ensemble.address)
        call(
            windows.ctypes.data,
            noises.ctypes.data,
            imfs.ctypes.data,
            mode,
            mode + size,
            mode + 2 * size,
            count,
            samples,
            n_imfs,
            noises.shape[1],
            sifts,
        )
    return imfs


def _sum_pyemd(windows: NDArray[np.float32], noises: NDArray[np.float32], n_imfs: int, sifts: int) -> NDArray:
    """The trials' IMFs summed, as ``[window, imf, sample]``, with PyEMD doing the sifting."""
    from PyEMD import EMD

    emd = EMD(FIXE=sifts, MAX_ITERATION=sifts + 1)
    imfs = np.zeros((len(windows), n_imfs, windows.shape[1]))
    if windows.shape[1] >= _FEWEST_SAMPLES:
        for window, total in zip(windows, imfs, strict=True):
            for noise in noises.T:
                emd.emd((window + noise).astype(np.float64), max_imf=n_imfs)
                modes, _ = emd.get_imfs_and_residue()
                total[: len(modes)] += modes
    return imfs


_ENGINES = {"compiled": _sum_compiled, "pyemd": _sum_pyemd}
