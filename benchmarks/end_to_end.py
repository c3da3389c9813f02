"""The pump paper's experiment on simulated records: a plain PyEMD and scikit-learn script, and `pumpflow run`.

The script takes several minutes on two cores.
"""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import PyEMD
import soundfile
from sklearn.decomposition import KernelPCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import pumpflow
from benchmarks.figures import Figure, best_of
from benchmarks.projects import command, scratch
from pumpflow.demo.project import write_demo


def energy_shares(path: Path) -> np.ndarray:
    x = soundfile.read(path)[0]
    x = (x - x.mean()) / x.std()  # PyEMD's thresholds are absolute, and would cut its work short
    ensemble = PyEMD.EEMD(trials=100, noise_width=0.2 / np.ptp(x), parallel=False, FIXE=10)
    ensemble.noise_seed(0)
    energies = np.square(ensemble.eemd(x, max_imf=8)[:8]).sum(axis=1)
    return np.pad(energies / energies.sum(), (0, 8 - len(energies)))


def script(train: list[Path], labels: list[str], test: list[Path]) -> list[str]:
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        shares = np.array(list(pool.map(energy_shares, train + test)))
    # scikit-learn has no LVQ; nearest neighbours is its closest kin, and costs as little.
    model = make_pipeline(MinMaxScaler(), KernelPCA(3, kernel="rbf"), KNeighborsClassifier())
    return list(model.fit(shares[: len(train)], labels).predict(shares[len(train) :]))


def run() -> Iterator[Figure]:
    with scratch() as project:
        truths = {
            place[1:3]: label for place, label in write_demo(project).truths.items() if place[0] == "pumps"
        }
        shutil.rmtree(project / "engines")
        ours = command("run", project, "--fleet", "pumps").seconds
        verdicts = pumpflow.read_diagnoses(project, "pumps").set_index(["unit", "file"]).best_match
        known = pd.read_parquet(project / "store/record/pumps/models/v1/trained_on.parquet")
        train = [project / "pumps" / unit / file for unit, file in zip(known.unit, known.file, strict=True)]
        test, said = [project.joinpath("pumps", *place) for place in truths], []
        theirs = best_of(lambda: said.extend(script(train, list(known.label), test)), repeats=1)
    right = [
        int(np.equal(list(truths.values()), found).sum()) for found in (list(verdicts[list(truths)]), said)
    ]
    detail = f"{ours:.1f} s against {theirs:.0f} s; {right[0]} and {right[1]} of {len(test)} simulated records right"
    yield Figure(
        "the pump experiment: `pumpflow run` against a PyEMD script", theirs / ours, "times", detail=detail
    )
