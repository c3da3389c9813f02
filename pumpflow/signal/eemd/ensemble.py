"""Ensemble empirical mode decomposition: the public function, its noise, and the two engines behind it."""

import functools
import math
import numbers
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pumpflow.errors import PumpflowError

MAX_SAMPLES = 2**22  # the kernel counts samples in float32, and needs about 1 kB for each
MAX_NOISE = 100

_FEWEST_SAMPLES = 5  # two ends and three extrema
_CHUNK_SAMPLES = 2**16  # a batch goes through in chunks: that bounds temporary arrays, and lets Ctrl-C in
_CACHED_NOISE_VALUES = 2**23  # 32 MiB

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
    """Split each window into intrinsic mode functions (IMFs), fastest first, and a residue.

    Parameters
    ----------
    x : array of shape (..., samples)
        Finite real numbers. Each window along the last axis is decomposed on its own.
    n_imfs : int
        The number of IMFs. Those for which a window has too few extrema are zero.
    trials : int
        The number of noisy copies whose IMFs are averaged. Their noises sum to zero, so one trial has none.
    noise : float
        The noise's standard deviation, relative to each window's. With 0, this is plain EMD.
    sifts : int
        How many times the envelopes' mean is taken off each IMF.
    seed : int
        Chooses the noise. Every window gets the same, so its result does not depend on the batch.
    engine : "compiled" or "pyemd"
        "pyemd" has PyEMD sift the same trials. It is the reference, and hundreds of times slower.

    Returns
    -------
    array of shape (..., n_imfs + 1, samples)
        The IMFs and, last, the residue; the rows sum to the window. float32 if ``x`` is, otherwise float64.

    References
    ----------
    Z. Wu and N. E. Huang, "Ensemble empirical mode decomposition: a noise-assisted data analysis method",
    Advances in Adaptive Data Analysis 1(1), 2009.

    Examples
    --------
    >>> time_s = np.arange(500) / 1000
    >>> x = np.sin(2 * np.pi * 9 * time_s) + np.sin(2 * np.pi * 120 * time_s)
    >>> rows = eemd(x)
    >>> rows.shape, np.allclose(rows.sum(axis=0), x)
    ((9, 500), True)
    """
    _check_parameters(n_imfs, trials, noise, sifts, seed, engine)
    x = _checked_windows(x)
    n_imfs, trials, samples = int(n_imfs), int(trials), x.shape[-1]  # NumPy's small integers would overflow
    windows = x.reshape(-1, samples)
    rows = np.zeros((len(windows), n_imfs + 1, samples), np.float32 if x.dtype == np.float32 else np.float64)

    if noise == 0:
        trials = 1  # they would all be the same
    draw = _cached_noises if samples * trials <= _CACHED_NOISE_VALUES else _noises
    noises = draw(samples, trials, float(noise), seed)
    step = max(1, _CHUNK_SAMPLES // samples)
    for start in range(0, len(windows), step):
        chunk = np.ascontiguousarray(windows[start : start + step], dtype=np.float64)
        imfs, residues = rows[start : start + step, :-1], rows[start : start + step, -1]
        if samples >= _FEWEST_SAMPLES:
            standard, deviation = _standardise(chunk)
            np.multiply(
                _ENGINES[engine](standard, noises, n_imfs, sifts), deviation[..., None] / trials, out=imfs
            )
        np.subtract(chunk, imfs.sum(axis=1, dtype=np.float64), out=residues)
    return rows.reshape(*x.shape[:-1], n_imfs + 1, samples)


def _check_parameters(n_imfs: int, trials: int, noise: float, sifts: int, seed: int, engine: str) -> None:
    counts = ("n_imfs", n_imfs, 1), ("trials", trials, 1), ("sifts", sifts, 1), ("seed", seed, 0)
    for name, value, least in counts:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
            raise EEMDError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if not isinstance(noise, numbers.Real) or not 0 <= noise <= MAX_NOISE:
        raise EEMDError(f"noise must be a number from 0 to {MAX_NOISE} standard deviations, not {noise!r}")
    if engine not in _ENGINES:
        raise EEMDError(f"engine must be {' or '.join(map(repr, _ENGINES))}, not {engine!r}")


def _checked_windows(x: ArrayLike) -> NDArray:
    x = np.asarray(x)
    if x.dtype.kind not in "biuf":
        raise EEMDError(f"x must hold real numbers, not {x.dtype}")
    if x.ndim == 0 or not 1 <= x.shape[-1] <= MAX_SAMPLES:
        raise EEMDError(
            f"x must have 1 to {MAX_SAMPLES:,} samples on its last axis, but has the shape {x.shape}"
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


def _noises(samples: int, trials: int, level: float, seed: int) -> NDArray[np.float32]:
    """White noise as ``[sample, trial]``, each draw once with each sign, so that the trials' noises cancel."""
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


_cached_noises = functools.lru_cache(maxsize=4)(_noises)


def _sum_compiled(
    windows: NDArray[np.float32], noises: NDArray[np.float32], n_imfs: int, sifts: int
) -> NDArray:
    from pumpflow.signal.eemd.native import sum_imfs  # loads LLVM

    return sum_imfs(windows, noises, n_imfs, sifts)


def _sum_pyemd(windows: NDArray[np.float32], noises: NDArray[np.float32], n_imfs: int, sifts: int) -> NDArray:
    # PyEMD's own EEMD draws other noise, scales it by the range, and averages over unequal counts.
    from PyEMD import EMD

    emd = EMD(FIXE=sifts, MAX_ITERATION=sifts + 1, range_thr=0, total_power_thr=0)
    imfs = np.zeros((len(windows), n_imfs, windows.shape[1]))
    for window, sums in zip(windows, imfs, strict=True):
        for noise in noises.T:
            emd.emd((window + noise).astype(np.float64), max_imf=n_imfs)
            modes, _ = emd.get_imfs_and_residue()
            sums[: len(modes)] += modes
    return imfs


# Each returns the sum of the trials' IMFs, as [window, imf, sample].
_ENGINES = {"compiled": _sum_compiled, "pyemd": _sum_pyemd}
