"""The features behind a verdict, in words."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pumpflow.learn.inputs import Inputs
from pumpflow.learn.kernels import Floats
from pumpflow.signal.features import in_words

_MOST = 3


def explain(
    inputs: Inputs, departure: Floats, signature: Floats, spread: Floats, against: Iterable[str]
) -> NDArray[np.object_]:
    """Each reading's largest departures from a reference, measured in `spread` and named in `against`.

    Where a reading has a `signature`, its class's own departure, only what the two share counts.
    """
    shared = np.clip(departure * np.sign(signature), 0, np.abs(signature))
    weight = np.where(shared.any(axis=1, keepdims=True), shared, np.abs(departure)) / spread
    top = np.argsort(-weight, axis=1, kind="stable")[:, :_MOST]
    telling = np.take_along_axis(weight, top, axis=1) >= np.minimum(weight.max(axis=1, keepdims=True), 1)
    words = {i: in_words(inputs.names[i]) for i in np.unique(top).tolist()}

    def phrase(column: int, size: float, reference: str) -> str:
        if inputs.ratios[column]:
            return f"{words[column]} {10 ** (size / 20):.3g} times {reference}"
        if inputs.in_decibels and inputs.names[column].endswith("_db"):
            amount = f"{abs(size):.1f} dB"
        else:
            amount = format(abs(size), ".3g" if abs(size) < 100 else ".0f")
        return f"{words[column]} {amount} {'below' if size < 0 else 'above'} {reference}"

    rows = zip(
        top.tolist(),
        np.take_along_axis(departure, top, axis=1).tolist(),
        telling.sum(axis=1),
        against,
        strict=True,
    )
    texts = [
        "; ".join([phrase(columns[i], sizes[i], reference) for i in range(count)])
        for columns, sizes, count, reference in rows
    ]
    return np.array(texts, object)
