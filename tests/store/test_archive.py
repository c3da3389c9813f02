import io
import json
import zipfile
from dataclasses import astuple, dataclass

import numpy as np
import pytest

from pumpflow.errors import PumpflowError
from pumpflow.learn.ensemble.model import Model
from pumpflow.learn.ensemble.training import Projections, fit_model, fit_projection
from pumpflow.settings.learning import Recipe
from pumpflow.store.archive import dumps, loads
from tests.learn.fleets import snapshots, texts


@dataclass(frozen=True)
class Box:
    values: np.ndarray
    added_later: int = 7


def zipped(document, **arrays):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("document.json", json.dumps(document))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array)
    return buffer.getvalue()


def boxed(values, name="Box", version=1):
    return {"format": version, "value": {"class": name, "fields": {"values": values}}}


@pytest.mark.parametrize(
    ("labels", "recipe"),
    [(["normal"], Recipe(conditions=("N1",))), (["normal", "hot"], Recipe(recipe="paper", classifier="lvq"))],
)
def test_a_loaded_model_gives_the_same_verdicts_and_bytes(labels, recipe):
    readings = snapshots(labels)
    projections = loads(dumps(fit_projection(readings, recipe)), Projections)
    model = fit_model(readings, recipe, projections)
    loaded = loads(dumps(model), Model)
    assert dumps(loaded) == dumps(model)
    for ours, theirs in zip(*(astuple(m.diagnose(readings)) for m in (model, loaded)), strict=True):
        assert ours.tolist() == pytest.approx(theirs.tolist())


def test_a_field_added_later_takes_its_default():
    assert loads(zipped(boxed({"array": "a"}), a=np.arange(2)), Box).added_later == 7


@pytest.mark.parametrize(
    "data",
    [
        b"",
        dumps(Box(np.arange(9)))[:-30],
        zipped(boxed({"array": "a"}), a=texts(["a pickle"])),
        zipped(boxed(0, name="os.system")),
        zipped({"format": 1, "value": 3}),
    ],
    ids=["empty", "cut short", "a pickle", "another class", "no class"],
)
def test_anything_else_is_refused(data):
    with pytest.raises(PumpflowError, match="not a stored box"):
        loads(data, Box)


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(PumpflowError, match="upgrade"):
        loads(zipped(boxed(0, version=2)), Box)
