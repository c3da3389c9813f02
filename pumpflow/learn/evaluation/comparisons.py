"""The methods that a recipe is compared with, each trained and tested on one fold."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pumpflow.arrays import Texts
from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.cleaning import cleaned
from pumpflow.learn.ensemble.inputs import fit_inputs
from pumpflow.learn.ensemble.members import Sample, fit_member, fit_view
from pumpflow.learn.ensemble.plans import plans
from pumpflow.learn.ensemble.speeds import without_orders
from pumpflow.learn.evaluation.studies import Study, study
from pumpflow.learn.splitting import encode, thin
from pumpflow.settings.learning import Recipe

_COMPARED_ROWS = 1500


def without_holes(train: Dataset, test: Dataset, recipe: Recipe) -> tuple[Dataset, Dataset]:
    """The fold for the methods of comparison, which take no features in orders and no NaN.

    A test row's hole gets the training mean.
    """
    train, test = without_orders(train), without_orders(test)
    if np.isfinite(train.values).all() and np.isfinite(test.values).all():
        return train, test
    train = cleaned(thin(train, _COMPARED_ROWS), recipe)
    return train, replace(
        test, values=np.where(np.isfinite(test.values), test.values, train.values.mean(axis=0))
    )


def paper_matches(train: Dataset, test: Dataset, recipe: Recipe) -> Texts:
    """The best matches of the papers' recipe, without the cost of its calibration and ranges."""
    train = thin(train, _COMPARED_ROWS)
    inputs = fit_inputs(train, recipe)
    sample, (plan,) = Sample.of(train, inputs), plans(train.kind, recipe, inputs.names)
    member = fit_member(fit_view(plan, sample, recipe), sample, recipe)
    return np.array(encode(train.label)[0], object)[test.pool(member(inputs(test.values))).argmax(axis=1)]


def baseline_matches(train: Dataset, test: Dataset, recipe: Recipe) -> Texts:
    train = thin(train, _COMPARED_ROWS)
    inputs = fit_inputs(train, recipe)
    regression = LogisticRegression(class_weight="balanced", max_iter=2000, tol=1e-3)
    plain = make_pipeline(StandardScaler(), regression).fit(inputs(train.values), train.label)
    return plain.classes_[test.pool(plain.predict_proba(inputs(test.values))).argmax(axis=1)]


def fold_study(train: Dataset, test: Dataset, recipe: Recipe) -> Study:
    train, test = thin(train, _COMPARED_ROWS), thin(test, _COMPARED_ROWS)
    inputs = fit_inputs(train, recipe)
    return study(inputs(train.values), train.label, inputs(test.values), test.label)
