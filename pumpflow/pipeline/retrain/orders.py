"""Which features in orders a training set has."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pumpflow.digest import digest
from pumpflow.pipeline.survey import Survey
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.groups import RPM, in_orders, meaning
from pumpflow.signal.features.orders import MEANING, meanings
from pumpflow.signal.measures import split_name
from pumpflow.store.files import open_table
from pumpflow.store.tables import names_of, to_numpy


class Orders(NamedTuple):
    """All three are empty where no chosen reading has a speed."""

    names: tuple[str, ...]
    """The speed, and the features in orders that any unit has on the model's channels."""
    meanings: dict[str, int]
    """For each unit that has them, the digest of its description."""
    tags: tuple[str, ...]
    """For the fingerprint: a digest of each such unit's description, and of which of its readings have them."""


def orders_of(survey: Survey, spec: Spec, chosen: pd.DataFrame) -> Orders:
    """The features in orders of the chosen readings, as far as they were computed with today's description."""
    names: set[str] = set()
    described, tags = {}, []
    is_wanted = spec.traits.has_waveforms and spec.recipe == "auto"
    for unit, readings in chosen.groupby("unit") if is_wanted else ():
        with open_table(survey.stored[str(unit)].measures) as table:
            stored = names_of(table.schema_arrow)
            if MEANING not in stored:
                continue
            identity, meant = map(to_numpy, table.read(["identity", MEANING]).columns)
        machine = survey.store.fleet.described(str(unit)).machine
        current = np.intersect1d(identity[np.isin(meant, meanings(machine))], readings.identity)
        if len(current):
            names.update(n for n in stored if in_orders(n) and split_name(n, True)[0] in spec.layout.channels)
            described[str(unit)] = meaning(machine)
            tags.append(digest(meaning(machine), current.data))
    return Orders((RPM, *sorted(names)) if names else (), described, tuple(tags))
