"""The unlabelled readings of a fleet whose labels would teach the most."""

from itertools import islice

import pyarrow.compute as pc

from pumpflow.health.standing import Standing
from pumpflow.health.teaching import Question, questions
from pumpflow.pipeline.status import fleet_status
from pumpflow.store import models
from pumpflow.store.files import GONE, read_table
from pumpflow.store.fleet import FleetStore


def worth_labelling(store: FleetStore, most: int = 20) -> list[Question]:
    card = models.serving_card(store)
    ranked = questions(fleet_status(store), card.training_set.readings if card else ())
    return list(islice((each for each in ranked if _is_unlabelled(store, each.unit)), most))


def _is_unlabelled(store: FleetStore, unit: Standing) -> bool:
    try:
        table = read_table(store.unit(unit.unit).baselines, columns=["file", "row", "label"])
    except GONE:
        return False
    here = table.filter(pc.and_(pc.equal(table["file"], unit.file), pc.equal(table["row"], unit.row)))
    return here["label"][-1:].to_pylist() == [""]
