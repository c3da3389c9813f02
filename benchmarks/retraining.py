"""`pumpflow run` on an ingested fleet: the whole retrain job on `auto`, and then the verdicts on every row."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.figures import Figure
from benchmarks.projects import command, configure, ingest_untimed, scratch

UNITS, SENSORS = 50, 24
LABELS = np.array(["normal", "fan", "compressor", "turbine"])


def run() -> Iterator[Figure]:
    for rows, must in ((10_000, 20), (1_000_000, 180)):
        x, y = make_classification(
            rows,
            SENSORS,
            n_informative=8,
            n_classes=4,
            weights=[0.85, 0.05, 0.05],
            class_sep=2,
            random_state=0,
        )
        table = pd.DataFrame(x).add_prefix("sensor ").assign(label=LABELS[y])
        with scratch() as project:
            for unit in range(UNITS):
                (folder := project / "pumps" / f"E-{unit}").mkdir(parents=True)
                table[unit::UNITS].to_parquet(folder / "log.parquet", index=False)
            ingest_untimed(configure(project, kind="snapshot"))
            cost = command("run", project)
        what = f"retraining on `auto`, {rows:,} rows of {SENSORS} sensors"
        yield Figure(
            what,
            cost.seconds,
            "s",
            must,
            must / 2,
            "whole process, with every row's verdict and both reports",
        )
    yield Figure(f"peak memory of that, {rows:,} rows", cost.gigabytes, "GB", 2, 1)
