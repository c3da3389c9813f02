"""Describing a machine after its recordings have been ingested."""

import pytest

from pumpflow.pipeline.classifier import Classifier
from pumpflow.store.models import serving_card


def serving(plant):
    return Classifier.load(plant.store, serving_card(plant.store))


def test_a_description_leads_to_a_model_in_orders_with_no_new_decomposition(pumps):
    trained = pumps.populate(seconds=2)
    trained.update()
    first = serving(trained)
    assert first.model.in_orders is None
    assert trained.configure("machine.rpm = 1800").update() == 0
    second = serving(trained)
    assert second.version != first.version
    assert second.model.in_orders.speeds[0] == pytest.approx(1800, abs=10)
    assert trained.plan().retraining is None

    trained.configure("machine = { rpm = 1800, vanes = 5 }")
    assert serving(trained).model.in_orders is None
    trained.ingest()
    assert trained.plan().urgent_retraining(())
    trained.update()
    assert any(name.endswith("__vane_pass_tones_db") for name in serving(trained).model.in_orders.names)
    assert set(trained.diagnoses().query("unit == 'P 3'").best_match) == {"worn"}


def test_the_papers_recipe_is_not_retrained(pumps):
    plant = pumps.populate(seconds=2)
    plant.configure('recipe = "paper"').update()
    before = serving(plant).version
    plant.configure('recipe = "paper"\nmachine.rpm = 1800').update()
    assert serving(plant).version == before
