from dataclasses import replace

import numpy as np
import pytest

from pumpflow.errors import PumpflowError
from pumpflow.learn.ensemble.training import fit_projection
from pumpflow.learn.estimators.fitted import Machines, Prototypes
from pumpflow.settings.learning import Recipe
from pumpflow.store.archive import dumps
from tests.learn.fleets import AUTO, SHIFTS, bearings, snapshots, train, truth

PAPER = Recipe(recipe="paper")
pytestmark = pytest.mark.filterwarnings("error")


def accuracy(model, new):
    return np.mean(model.diagnose(new).best_match == truth(new))


def throttled(readings, low, high, seed=0):
    """N1 becomes a power setting, which moves every other sensor far more than a fault does."""
    power = np.random.default_rng(seed).uniform(low, high, (len(readings.row), 1))
    values = readings.values + power * [90, 200, 0, 50, 70, 40] + power**2 * [80, -50, 0, 90, 0, 60]
    values[:, 2:3] = power
    return replace(readings, values=values)


def test_training_is_deterministic():
    assert dumps(train(bearings())) == dumps(train(bearings()))


def test_the_papers_steps():
    (pump,), (engine,) = train(bearings(), PAPER).members, train(snapshots(), PAPER).members
    assert isinstance(pump.classifier, Prototypes)
    assert len(pump.view.columns) == 2  # the shares alone
    assert engine.classifier.cascade
    assert engine.view.contributions[:-1].sum() < 0.98 <= engine.view.contributions.sum()


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"recipe": "paper", "classifier": "lvq", "lvq": {"prototypes": 2}}, Prototypes),
        ({"recipe": "paper", "lssvm": {"kernel": "poly", "c": 4, "g": 1, "multiclass": "ovr"}}, Machines),
        ({"classifier": "lvq", "lvq": {"prototypes": 1}}, Prototypes),
        ({"classifier": "lssvm", "lssvm": {"c": 4, "g": 1}}, Machines),
    ],
)
def test_a_classifier_can_be_overridden(settings, kind):
    model = train(snapshots(units=2, rows=15), Recipe(**settings))
    assert all(isinstance(member.classifier, kind) for member in model.members)
    assert accuracy(model, snapshots(seed=1)) > 0.95


def test_kpca_can_be_overridden():
    views = fit_projection(snapshots(), Recipe(kpca={"kernel": "poly", "n_components": 2})).views
    assert {(view.kpca.kernel.name, len(view.contributions)) for view in views} == {("poly", 2)}


def test_selection_drops_the_members_that_fail():
    # A steady tone leaves no line in the envelope.
    names = [view.name for view in fit_projection(bearings(["normal", "whine"], units=6), AUTO).views]
    assert names[0] == "all features"
    assert "envelope lines" not in names


def test_a_rare_fault_is_not_drowned():
    close = {label: np.array(shift) / 3 for label, shift in SHIFTS.items()}
    fleet = snapshots(["normal", "hot"], units=10, rows=57, shifts=close)
    model = train(fleet.take((fleet.label == "normal") | (fleet.row < 3)))
    assert accuracy(model, snapshots(["hot"], units=10, seed=1, shifts=close)) > 0.8


def test_a_change_of_power_is_no_fault():
    model = train(throttled(snapshots(units=4), 0.3, 0.9), Recipe(conditions=("n1",)))
    new = throttled(snapshots(seed=1), 0.3, 0.95, seed=1)
    assert np.mean(model.diagnose(new).verdict == new.label) > 0.95
    beyond = model.diagnose(throttled(snapshots(["hot"], seed=1), 1.1, 1.2))
    assert set(beyond.verdict) == {"unknown"}
    assert beyond.evidence[0].startswith("operating conditions outside")


def test_a_power_setting_that_nobody_named_is_still_no_fault():
    assert (
        accuracy(train(throttled(snapshots(units=4), 0.3, 0.9)), throttled(snapshots(seed=1), 0.3, 0.9, 1))
        > 0.95
    )


@pytest.mark.parametrize(
    ("readings", "conditions", "message"),
    [
        (snapshots(), ("speed",), "'speed', which is none of EGT"),
        (snapshots(), snapshots().names, "leaves no sensor"),
        (bearings(), ("x__rms",), "a vibration fleet has none"),
        (snapshots(units=1, rows=1), (), "too little data"),
        (snapshots().take(slice(0)), (), "too little data"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_the_cause(readings, conditions, message):
    with pytest.raises(PumpflowError, match=message):
        fit_projection(readings, Recipe(conditions=conditions))


@pytest.mark.parametrize("recipe", [AUTO, PAPER])
def test_constant_sensors_are_harmless_until_they_move(recipe):
    old, new = snapshots(), snapshots(["normal"], seed=1)
    old.values[:, 1:3] = new.values[:, 1:3] = [0, 518.67]
    model = train(old, recipe)
    assert np.mean(model.diagnose(new).verdict == "normal") > 0.9
    new.values[:, 2] = 400
    assert set(model.diagnose(new).verdict) == {"unknown"}


@pytest.mark.parametrize("recipe", [AUTO, PAPER])
@pytest.mark.parametrize(
    "readings",
    [
        snapshots(["hot"]),
        snapshots(["normal"], units=1, rows=2),
        snapshots(["normal"], units=3, rows=1),
        snapshots(units=1).take(np.arange(41)),
        bearings(units=1, windows=2),
        bearings(["normal"], units=1, windows=2),
        replace(snapshots(["normal"]), values=np.ones((60, 6))),
        replace(snapshots(["normal", "hot"], units=1), values=np.repeat([[1.0] * 6, [2.0] * 6], 20, axis=0)),
    ],
    ids=[
        "one fault",
        "two rows",
        "a row a unit",
        "a class of one",
        "few windows",
        "two windows",
        "flat",
        "no noise",
    ],
)
def test_a_meagre_fleet_gives_a_model_that_knows_its_own_readings(readings, recipe):
    found = train(readings, recipe).diagnose(readings)
    assert np.mean(found.verdict == truth(readings)) > 0.9
    assert ((found.confidence > 0) & (found.confidence <= 1)).all()


def test_a_glitch_does_not_blind_the_model_to_its_sensor():
    fleet, new = snapshots(), snapshots(seed=1)
    fleet.values[[5, 70], [0, 5]] = 9999, -9999
    assert np.mean(train(fleet).diagnose(new).verdict == new.label) > 0.95
