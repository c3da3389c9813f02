"""Learning in orders, on simulated bearings that each ring at a resonance of their own."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pumpflow.learn.dataset import Dataset
from pumpflow.learn.ensemble.model import Model
from pumpflow.learn.ensemble.speeds import are_familiar, without_orders
from pumpflow.learn.ensemble.training import fit_projection
from pumpflow.learn.evaluation.validation import evaluate
from pumpflow.settings.learning import Recipe
from pumpflow.settings.machine import Machine
from pumpflow.signal.features.groups import RPM, extract, feature_names, in_orders
from pumpflow.signal.features.orders import order_features
from pumpflow.signal.machine.examination import examination_of
from pumpflow.signal.machine.survey import survey
from pumpflow.store.archive import dumps, loads
from tests.learn.fleets import AUTO, texts, train, truth
from tests.rig import BEARING, Rig

LABELS, RATE, MACHINE = ("normal", "inner race", "outer race"), 6000, Machine(bearings=[BEARING])


@cache
def fleet(rpm, labels=LABELS, seed=0, peak=0.2, power=1.5, units=3):
    """A recording a unit. Vibration grows with that `power` of the speed; "hiss" is a fault with no lines."""
    parts = []
    for number, label in enumerate(np.repeat(labels, units)):
        rig = Rig(rpm, rate=RATE, seconds=3, seed=1000 * seed + rpm + number)
        own = np.random.default_rng([seed, number])
        signal = rig.running() + rig.tone(own.uniform(300, 2800), 0.02) + rig.noise(0.15 * (label == "hiss"))
        if label in BEARING.orders:
            signal += rig.fault(label, peak, hz=own.uniform(1000, 2500))
        recording = rig.recording(signal * (rpm / 1500) ** power)
        speed, views = survey(recording, MACHINE, f"{rpm}rpm.wav", [slice(None)])
        found = order_features(views[0], examination_of(speed, views, MACHINE).channels[0], MACHINE, 1)
        x = recording.values.reshape(6, 1, -1)
        slow = (x + np.roll(x, 1, -1)) / 2
        windows = extract(x, np.stack([x - slow, slow, 0 * x], 2), RATE, "auto")
        names = (*feature_names(["x"], RATE // 2, 2, RATE, "auto"), RPM, *(f"x__{name}" for name in found))
        values = np.c_[windows, np.tile([speed.rpm, *found.values()], (6, 1))]
        unit, file, said = (texts([text] * 6) for text in (f"{label} {number}", f"{rpm}.wav", str(label)))
        parts.append(
            Dataset(
                "vibration", names, values, np.full(6, 100 * rpm + number), unit, file, np.arange(6), said
            )
        )
    return Dataset.join(parts)


@cache
def model():
    return loads(dumps(train(fleet(1500))), Model)


def without_speed(readings, which):
    blank = readings.unpool(which)[:, None] & np.array([in_orders(name) for name in readings.names])
    return replace(readings, values=np.where(blank, np.nan, readings.values))


@pytest.mark.parametrize("rpm", [900, 1500, 2400])
def test_a_fault_is_known_on_other_bearings_at_any_speed(rpm):
    found = model().diagnose(fleet(rpm, seed=1))
    assert list(found.best_match) == list(truth(fleet(rpm, seed=1)))
    assert np.count_nonzero(found.verdict == "unknown") <= 2


def test_without_orders_a_new_speed_is_not_recognised():
    assert set(replace(model(), in_orders=None).diagnose(fleet(900, seed=1)).verdict) == {"unknown"}


@pytest.mark.parametrize("rpm", [900, 1500, 2400])
def test_a_fault_never_labelled_is_unknown_at_any_speed(rpm):
    assert set(model().diagnose(fleet(rpm, ("hiss", "rolling element"))).verdict) == {"unknown"}


def test_signatures_lead_where_only_they_carry_over_between_units():
    faint, others = fleet(1500, peak=0.06), fleet(1500, seed=1, peak=0.06)
    assert "signatures" in fit_projection(faint, AUTO).chosen[0]
    assert list(train(faint).diagnose(others).best_match) == list(truth(others))


def test_readings_without_a_speed_are_judged_on_their_windows_and_keep_their_places():
    readings, which = fleet(1500, seed=1), np.arange(9) % 2 == 0
    mixed = model().diagnose(without_speed(readings, which))
    plain, whole = model().diagnose(without_orders(readings)), model().diagnose(readings)
    assert mixed.health_index == pytest.approx(np.where(which, plain.health_index, whole.health_index))
    assert plain.health_index != pytest.approx(whole.health_index)


def test_training_needs_a_speed_on_half_of_each_class():
    some = without_speed(fleet(1500), np.arange(9) % 3 == 0)
    assert list(train(some).diagnose(fleet(900)).best_match) == list(truth(fleet(900)))
    assert evaluate(some, AUTO).score > 0.7
    assert train(without_speed(fleet(1500), np.arange(9) < 2)).in_orders is None


def test_the_papers_recipe_uses_no_orders():
    trained = train(fleet(1500), Recipe(recipe="paper"))
    assert (trained.in_orders, trained.used) == (None, ("x__imf1_share", "x__imf2_share"))


def test_the_growth_with_speed_is_learnt_from_units_that_ran_at_several():
    trained = train(Dataset.join([fleet(rpm, ("normal",), power=3) for rpm in (1000, 1500)]))
    assert trained.in_orders.at_other_speeds.inputs.speed_law.slopes_db.max() == pytest.approx(55, abs=5)
    assert set(trained.diagnose(fleet(2400, ("normal",), power=3)).verdict) == {"normal"}


def test_a_speed_is_familiar_only_if_every_class_ran_at_it():
    speeds = (np.array([1000.0, 1500]), np.array([1480.0]))
    assert list(are_familiar(np.array([1000, 1450, 1700, np.nan]), speeds)) == [False, True, False, False]
