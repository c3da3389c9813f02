import shutil

import pytest


def open_plant(folder):
    from tests.plant import Plant  # it loads Dagster and scikit-learn, which most tests do without

    return Plant(folder)


@pytest.fixture(autouse=True)
def _no_dagster_home(monkeypatch):
    monkeypatch.delenv("DAGSTER_HOME", raising=False)


@pytest.fixture
def plant(tmp_path):
    """Four labelled pumps, not yet run."""
    return open_plant(tmp_path / "plant").configure().populate()


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The same, run once. Tests only read it."""
    plant = open_plant(tmp_path_factory.mktemp("undisturbed")).configure().populate()
    plant.update()
    return plant


@pytest.fixture
def trained(undisturbed, tmp_path):
    """A copy of that to change."""
    plant = open_plant(shutil.copytree(undisturbed.folder, tmp_path / "trained"))
    plant.update()
    return plant


@pytest.fixture
def pumps(tmp_path):
    """An empty vibration fleet."""
    return open_plant(tmp_path / "pumps").configure()


@pytest.fixture
def engines(tmp_path):
    """An empty snapshot fleet."""
    return open_plant(tmp_path / "engines").configure(kind="snapshot")
