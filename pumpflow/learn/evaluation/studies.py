"""The numbers behind the two papers' figures and tables, from a fleet's own features."""

import time
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MinMaxScaler

from pumpflow.arrays import Floats, Integers
from pumpflow.learn.estimators.fitted import Machines, Projection
from pumpflow.learn.estimators.fitting import k_means, sample_by_class
from pumpflow.learn.estimators.kernels import Kernel, squared_distances
from pumpflow.learn.estimators.kpca import KPCA
from pumpflow.learn.estimators.lssvm import LSSVM
from pumpflow.learn.estimators.lvq import LVQ
from pumpflow.learn.estimators.search import LSSVMCV
from pumpflow.settings.steps import KernelName

_TRAIN_ROWS, _TEST_ROWS = 400, 1000
_PLANE_STEPS = 120
_CENTRES_A_CLASS = 8


@dataclass(frozen=True)
class Plane:
    """The first two KPCA components, and classifiers fitted on those two alone. Classes are numbers."""

    points: Floats
    """The training rows, shape (rows, 2). The second column is zero where they span one component."""
    point_classes: Integers
    prototypes: Floats
    """LVQ's, shape (prototypes, 2)."""
    prototype_classes: Integers
    xs: Floats
    ys: Floats
    regions: NDArray[np.int16]
    """LS-SVM's class at each node, shape (len(ys), len(xs))."""


@dataclass(frozen=True)
class Grid:
    """KPCA-SVM's balanced accuracy by 3-fold cross-validation, shape (len(cs), len(gs)), and its choice."""

    cs: Floats
    gs: Floats
    accuracies: Floats
    c: float
    g: float


@dataclass(frozen=True)
class Trial:
    """A row of one of the engine paper's tables."""

    name: str
    recalls: Floats
    """Each class's on the test rows, 0 to 1; NaN for a class that has none."""
    training_s: float
    """Wall time, with any projection and search."""


@dataclass(frozen=True)
class Study:
    """The papers' figures and tables. A class's number is its place in `classes`."""

    classes: tuple[str, ...]
    train_rows: int
    test_rows: int
    """The sizes of the samples that were used."""
    contributions: Floats
    """Of every KPCA component, the largest first (the pump paper's figure 4a)."""
    components: int
    """How many of them reach 98 %."""
    plane: Plane
    """The pump paper's figure 4b and the engine paper's figure 8."""
    grid: Grid
    """The engine paper's figure 7."""
    kernels: tuple[Trial, ...]
    """LS-SVM on the KPCA components at c = 2 and g = 1 (the engine paper's table 2)."""
    methods: tuple[Trial, ...]
    """RBF network, SVM, PCA-SVM and KPCA-SVM (the engine paper's table 3)."""


def study(train_x: ArrayLike, train_y: ArrayLike, test_x: ArrayLike, test_y: ArrayLike) -> Study:
    """Run the papers' experiments on a sample by class of raw features, with the classes balanced.

    Test rows of a class that the training rows lack are left out.
    """
    rng = np.random.RandomState(0)
    classes = sorted(set(np.asarray(train_y).tolist()))
    train, codes = _sample(train_x, train_y, classes, _TRAIN_ROWS, rng)
    test, truths = _sample(test_x, test_y, classes, _TEST_ROWS, rng)
    scaler = MinMaxScaler().fit(train)
    train, test = (rows * scaler.scale_ + scaler.min_ for rows in (train, test.reshape(-1, train.shape[1])))

    def trial(name: str, started: float, machines: Machines, rows: Floats) -> Trial:
        seconds = time.perf_counter() - started
        right = np.bincount(truths, machines.scores(rows).argmax(axis=1) == truths, len(classes))
        counts = np.bincount(truths, minlength=len(classes))
        return Trial(name, right / np.where(counts, counts, np.nan), seconds)

    # First, so that loading the compiled code is in no method's time.
    plane = _plane(KPCA(n_components=2).fit_transform(train), codes)
    methods = [trial("RBF network", time.perf_counter(), _rbf_network(train, codes, rng), test)]
    for name, projection in (("SVM", None), ("PCA-SVM", KPCA("linear")), ("KPCA-SVM", kpca := KPCA())):
        started = time.perf_counter()
        inputs = projection.fit_transform(train) if projection else train
        search = LSSVMCV(class_weight="balanced").fit(inputs, codes)
        tested = projection.fitted_.transform(test) if projection else test
        methods.append(trial(name, started, search.fitted_, tested))
    kernels = []
    for kernel in get_args(KernelName):
        started = time.perf_counter()
        machine = LSSVM(c=2, g=1, kernel=kernel, class_weight="balanced").fit(inputs, codes)
        kernels.append(trial(kernel, started, machine.fitted_, tested))
    grid = Grid(search.cs_, search.gs_, search.accuracies_, search.c_, search.g_)
    return Study(
        classes=tuple(map(str, classes)),
        train_rows=len(train),
        test_rows=len(test),
        contributions=kpca.contributions_,
        components=kpca.n_components_,
        plane=plane,
        grid=grid,
        kernels=tuple(kernels),
        methods=tuple(methods),
    )


def _sample(
    X: ArrayLike, y: ArrayLike, classes: list[Any], size: int, rng: np.random.RandomState
) -> tuple[Floats, Integers]:
    """Some rows of each of the classes, and their classes' numbers."""
    numbers = {label: code for code, label in enumerate(classes)}
    codes = np.array([numbers.get(label, -1) for label in np.asarray(y).tolist()], np.intp)
    rows = np.flatnonzero(codes >= 0)
    if len(rows):
        rows = rows[sample_by_class(codes[rows], size, rng)]
    return np.asarray(X)[rows].astype(np.float64), codes[rows]


def _plane(components: Floats, codes: Integers) -> Plane:
    points = np.pad(components, ((0, 0), (0, 2 - components.shape[1])))
    margin = 0.08 * np.where(np.ptp(points, axis=0), np.ptp(points, axis=0), 1)
    xs, ys = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, _PLANE_STEPS).T
    nodes = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    regions = LSSVMCV(class_weight="balanced").fit(points, codes).predict(nodes).reshape(len(ys), len(xs))
    prototypes = LVQ(class_weight="balanced").fit(points, codes).fitted_
    return Plane(points, codes, prototypes.points, prototypes.owners, xs, ys, regions.astype(np.int16))


def _rbf_network(X: Floats, codes: Integers, rng: np.random.RandomState) -> Machines:
    """Gaussian units on each class's k-means, with a least-squares output layer."""
    counts = np.bincount(codes)
    centres = np.vstack([k_means(X, codes == code, _CENTRES_A_CLASS, rng) for code in range(len(counts))])
    kernel = Kernel("rbf", 1 / (squared_distances(centres, centres).mean() or 1))
    layer = Ridge(1e-3).fit(kernel(X, centres), np.eye(len(counts))[codes], counts.mean() / counts[codes])
    weights = layer.coef_.reshape(len(counts), -1).T
    return Machines(Projection(kernel, centres, weights, np.atleast_1d(layer.intercept_)), cascade=False)
