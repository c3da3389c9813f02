"""The engine paper's (c, g) grid against scikit-learn's search of the same grid, both on one core."""

from functools import partial

from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, best_of
from pumpflow.learn.estimators.search import C_GRID, G_GRID, LSSVMCV

_UNSEEN_ROWS = 5000


def run() -> list[Figure]:
    with threadpool_limits(1):
        return [_compare(rows) for rows in (320, 2000)]


def _compare(rows: int) -> Figure:
    """Both search the same folds of six synthetic features in four overlapping classes, and refit."""
    X, y = make_classification(
        rows + _UNSEEN_ROWS, 6, n_informative=4, n_redundant=1, n_classes=4, class_sep=1.5, random_state=0
    )
    X = minmax_scale(X)
    train, unseen = (X[:rows], y[:rows]), (X[rows:], y[rows:])
    folds = list(StratifiedKFold(3).split(*train))
    ours, peer = LSSVMCV(cv=folds), GridSearchCV(SVC(), {"C": C_GRID, "gamma": G_GRID}, cv=folds)
    ours_s = best_of(partial(ours.fit, *train))
    peer_s = best_of(partial(peer.fit, *train), repeats=3 if rows < 1000 else 1)
    detail = (
        f"{ours_s:.3f} s against {peer_s:.1f} s; "
        f"accuracy on unseen rows {ours.score(*unseen):.3f} against {peer.score(*unseen):.3f}"
    )
    what = f"the paper's (c, g) grid against GridSearchCV(SVC()), {rows:,} rows"
    return Figure(what, peer_s / ours_s, "times", must=10, goal=30, detail=detail)
