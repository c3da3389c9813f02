"""Simulated histories that several tests start from."""

import pandas as pd

from tests.plant import snapshots


def failing(plant, unit="P-1", healthy=range(14, 26), faulty=range(1, 14)):
    """A pump that has been four times as loud for longer than a baseline takes. Returns its healthy files."""
    plant.daily(unit, faulty, gain=4)
    return plant.daily(unit, healthy)


def archive(plant, paths):
    plant.update()
    for path in paths:
        path.unlink()
    plant.update()


def overheating(healthy=80, faulty=80):
    return pd.concat([snapshots("normal", 0, healthy), snapshots("hot", 1, faulty)], ignore_index=True)
