"""Small simulated fleets of readings, and a model of one."""

import numpy as np

from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.training import fit_model, fit_projection
from pumpflow.settings.learning import Recipe
from pumpflow.signal.features.groups import extract, feature_names

SENSORS = ("EGT", "FF", "N1", "N2", "EPR", "VIB")
SHIFTS = {"normal": [0, 0, 0, 0, 0, 0], "hot": [9, 0, 0, 0, 0, 0], "shaking": [0, 0, 0, 0, 0, 9]}
RATE_HZ, SAMPLES = 2000, 1000
AUTO = Recipe()


def texts(values):
    return np.array(list(values), object)


def snapshots(labels=tuple(SHIFTS), units=3, files=1, rows=20, seed=0, offset=0.3, shifts=SHIFTS):
    """Each label on its own `units`, which differ by about `offset` standard deviations in each sensor."""
    rng, parts, places = np.random.default_rng(seed), [], []
    for label in labels:
        for unit in range(units):
            middle = 100 + np.array(shifts[label]) + offset * rng.normal(size=len(SENSORS))
            parts.append(middle + rng.normal(size=(files * rows, len(SENSORS))))
            places += [(f"{label}-{unit}", f"{i // rows}.csv", i % rows, label) for i in range(files * rows)]
    unit, file, row, label = map(texts, zip(*places, strict=True))
    return Dataset(
        "snapshot", SENSORS, np.vstack(parts), np.arange(len(row)), unit, file, row.astype(int), label
    )


def bearings(labels=("normal", "inner", "outer"), units=2, windows=4, seed=0, recipe="auto", gain=1.0):
    """A recording a unit. A fault rings a resonance, the unit's own, at the fault's rate; "whine" is a tone."""
    rng, time, parts = np.random.default_rng(seed), np.arange(windows * SAMPLES) / RATE_HZ, []
    for label in labels:
        for _ in range(units):
            x = (
                rng.normal(size=len(time))
                + np.sin(2 * np.pi * 30 * time)
                + (label == "whine") * 3 * np.sin(500 * time)
            )
            if hz := {"inner": 54, "outer": 36}.get(label):
                x += 12 * np.exp(-300 * (time % (1 / hz))) * np.sin(2 * np.pi * rng.uniform(500, 700) * time)
            parts.append(gain * x.reshape(windows, 1, SAMPLES))
    x = np.concatenate(parts).astype(np.float32)
    # Two bands and no residue stand in for a decomposition, which these tests are not about.
    slow = (x + np.roll(x, 1, -1)) / 2
    values = extract(x, np.stack([x - slow, slow, 0 * x], 2), RATE_HZ, recipe)
    row, label = np.arange(len(x)), np.repeat(texts(labels), units * windows)
    unit = label + texts(f"-{i // windows % units}" for i in row)
    names = feature_names(["x"], SAMPLES, 2, RATE_HZ, recipe)
    return Dataset(
        "vibration", names, values, row // windows, unit, texts(["a.wav"] * len(x)), row % windows, label
    )


def train(readings, recipe=AUTO, **options):
    return fit_model(readings, recipe, fit_projection(readings, recipe), **options)


def truth(readings):
    return readings.label[readings.starts()]
