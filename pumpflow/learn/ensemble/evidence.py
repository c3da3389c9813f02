"""The features behind a verdict, in words, and the labelled reading that is most like it."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Floats, Texts
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.inputs import Inputs
from pumpflow.learn.estimators.kernels import chunks
from pumpflow.signal.features.groups import in_words

_MOST = 3


def explain(
    inputs: Inputs,
    departure: Floats,
    signature: Floats,
    spread: Floats,
    against: Iterable[str],
    healthy: NDArray[np.bool_],
) -> NDArray[np.object_]:
    """Each reading's largest departures from a reference, measured in `spread` and named in `against`.

    A `signature` is the typical departure of the reading's class. Where there is one, a departure counts only
    as far as it agrees with the signature. For a `healthy` reading, only the largest departure is given.
    """
    shared = np.clip(departure * np.sign(signature), 0, np.abs(signature))
    weight = np.where(shared.any(axis=1, keepdims=True), shared, np.abs(departure)) / spread
    top = np.argsort(-weight, axis=1, kind="stable")[:, :_MOST]
    counts = np.where(healthy, 1, np.clip(np.count_nonzero(weight >= 1, axis=1), 1, _MOST))
    words = {i: in_words(inputs.names[i]) for i in np.unique(top).tolist()}

    def phrase(column: int, size: float, reference: str) -> str:
        if inputs.ratios[column]:
            return f"{words[column]} is {10 ** (size / 20):.3g} times {reference}"
        if inputs.in_decibels and inputs.names[column].endswith("_db"):
            amount = f"{abs(size):.1f} dB"
        else:
            amount = format(abs(size), ".3g" if abs(size) < 100 else ".0f")
        return f"{words[column]} is {amount} {'below' if size < 0 else 'above'} {reference}"

    sizes = np.take_along_axis(departure, top, axis=1)
    rows = zip(top.tolist(), sizes.tolist(), counts.tolist(), against, strict=True)
    texts = np.array(["; ".join([phrase(c[i], s[i], to) for i in range(n)]) for c, s, n, to in rows], object)
    texts[healthy] = "within the healthy range; furthest out: " + texts[healthy]
    return texts


def with_missing(evidence: str, sensors: list[str], undecided: bool) -> str:
    """The evidence of a row, and which of its sensors are missing."""
    missing = f"{', '.join(sensors)} {'is' if len(sensors) == 1 else 'are'} missing"
    if not evidence:
        return f"{missing}, so the row cannot be judged"
    if undecided:
        return f"{missing}, and the other sensors do not tell the classes apart; {evidence}"
    return f"{evidence}; {missing}"


def nearest(white: Floats, readings: Dataset, examples: Floats, names: Texts) -> Texts:
    """The name of the example that is nearest to each reading, other than the reading itself."""
    origin, own = examples.mean(axis=0), places(readings)
    # A reading's own squared length is the same for every example, so it is left out of the distances.
    left = np.column_stack([white - origin, np.ones(len(white))]).astype(np.float32)
    right = np.vstack([-2 * (examples - origin).T, np.sum((examples - origin) ** 2, axis=1)])
    found = np.empty(len(white), object)
    for rows in chunks(len(white), 4 * len(examples)):
        squares = left[rows] @ right
        best = squares.argmin(axis=1)
        itself = np.fromiter(map(str.startswith, names[best], own[rows]), bool)
        squares[itself, best[itself]] = np.inf
        best[itself] = squares[itself].argmin(axis=1)
        found[rows] = np.where(itself & (len(examples) == 1), "", names[best])
    return found


def places(readings: Dataset) -> list[str]:
    """How the name of each row would begin if it were an example. Its label and a bracket complete it."""
    rows = zip(readings.unit, readings.file, readings.row.tolist(), strict=True)
    if readings.kind == "snapshot":
        return [f"{unit}/{file}, row {row} (" for unit, file, row in rows]
    return [f"{unit}/{file} (" for unit, file, _ in rows]
