import shutil

import pytest
from starlette.testclient import TestClient

from pumpflow.console.app import create_app
from tests.plant import Plant

MACHINE = "machine = { rpm = 1800, bearings = [{ bpfo = 3.585, bpfi = 5.415 }] }"


@pytest.fixture(scope="session")
def watched(tmp_path_factory):
    """A plant with no labels and awkward names. `P 3` has changed at one of its two points. Tests only read it."""
    plant = Plant(tmp_path_factory.mktemp("watched")).configure(f"baseline_readings = 5\n{MACHINE}")
    plant.daily("P 3/motor", range(14, 0, -1))
    plant.daily("P 3/pump", range(14, 6, -1))
    plant.daily("P 3/pump", range(6, 0, -1), "worn", gain=4)
    plant.daily("泵-4", range(8, 0, -1))
    for name in ("<b>", "a?b#c", "P[12]", "50%"):
        plant.daily(name, [1])
    plant.path("泵-4/broken.wav").touch()
    plant.path("P-0/broken.wav").touch()
    plant.update()
    return plant


@pytest.fixture
def changed(watched, tmp_path):
    """A copy of that to change."""
    return Plant(shutil.copytree(watched.folder, tmp_path / "changed"))


@pytest.fixture
def visit(monkeypatch):
    """Opens a plant's console. The fleets whose update it asks for are only noted, in `client.updated`."""

    def open_console(plant, access=None):
        client = TestClient(create_app(plant.folder, access), base_url="http://127.0.0.1:8040")
        client.updated = []
        monkeypatch.setattr(client.app.state.console.updates, "request", client.updated.append)
        return client

    return open_console
