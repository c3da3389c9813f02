"""The pump paper's features as a scikit-learn step: raw windows in, normalised IMF energies out."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pumpflow.arrays import Floats
from pumpflow.signal.eemd.ensemble import eemd
from pumpflow.signal.features.spectra import energy_shares

_BATCH_SAMPLES = 2**18
"""IMFs are many times their windows' size, so only this much is decomposed at once."""


class IMFEnergy(TransformerMixin, BaseEstimator):
    """Each IMF's share of its channel's energy, the residue left out (Wang, Wang, Ma and Yuan, 2014).

    Windows have the shape (windows, samples) or (windows, channels, samples). The result has the shape
    (windows, channels × n_imfs), one channel after another. The parameters are those of `pumpflow.eemd`.

    Examples
    --------
    >>> IMFEnergy().fit_transform(np.sin(np.arange(3000.0)).reshape(3, 2, 500)).shape
    (3, 16)
    """

    def __init__(
        self,
        n_imfs: int = 8,
        trials: int = 100,
        noise: float = 0.2,
        sifts: int = 10,
        seed: int = 0,
        engine: Literal["compiled", "pyemd"] = "compiled",
    ) -> None:
        self.n_imfs = n_imfs
        self.trials = trials
        self.noise = noise
        self.sifts = sifts
        self.seed = seed
        self.engine = engine

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Note the windows' shape. There is nothing to learn."""
        self.window_shape_ = validate_data(self, X, allow_nd=True).shape[1:]
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The energy shares of each window."""
        check_is_fitted(self)
        windows = validate_data(self, X, allow_nd=True, reset=False)
        if windows.shape[1:] != self.window_shape_:
            raise ValueError(
                f"windows have the shape {windows.shape[1:]}, but {self.window_shape_} was fitted"
            )
        batches = np.array_split(windows, min(windows.size // _BATCH_SAMPLES + 1, len(windows)))
        shares = [energy_shares(eemd(batch, **self.get_params())) for batch in batches]
        return np.concatenate(shares).reshape(len(windows), -1)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """`channel0__imf1_share` and so on."""
        check_is_fitted(self)
        channels = range(int(np.prod(self.window_shape_[:-1])))
        return np.array(
            [f"channel{c}__imf{i + 1}_share" for c in channels for i in range(self.n_imfs)], object
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
