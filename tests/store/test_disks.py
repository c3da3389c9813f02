"""Network disks are stood in for by a table of mounts."""

import pytest

from pumpflow.automation.instance import dagster_home
from pumpflow.errors import PumpflowError
from pumpflow.store import disks
from pumpflow.store.locks import Claim, DiskLock, store_lock


@pytest.fixture
def mount(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return lambda *mount: monkeypatch.setattr(disks, "_mounts", lambda: [mount, ("/", "ext4", "rw")])


@pytest.mark.parametrize(
    ("kind", "options", "lock", "stays"),
    [
        ("xfs", "rw", DiskLock, True),
        ("fuse.encfs", "rw", DiskLock, True),
        ("nfs4", "rw,local_lock=none", DiskLock, False),
        ("cifs", "rw", DiskLock, False),
        ("nfs", "rw,nolock", Claim, False),
        ("fuse.sshfs", "rw", Claim, False),
    ],
)
def test_the_disk_decides_the_lock_and_where_dagsters_history_goes(
    pumps, mount, tmp_path, kind, options, lock, stays
):
    mount(str(pumps.folder), kind, options)
    project = pumps.store.fleet.project
    assert type(store_lock(project, "unit")) is lock
    home = dagster_home(project)
    assert home == pumps.folder / "store/dagster" if stays else home.is_relative_to(tmp_path / "state")
    assert (home / "dagster.yaml").exists()


def test_a_dagster_home_on_a_network_disk_needs_a_database_elsewhere(pumps, mount, tmp_path, monkeypatch):
    mount(str(tmp_path), "nfs4", "rw")
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    with pytest.raises(PumpflowError, match="is on a network disk"):
        dagster_home(pumps.store.fleet.project)
    (tmp_path / "dagster.yaml").write_text("storage:\n  postgres: {}\n")
    assert dagster_home(pumps.store.fleet.project) == tmp_path
