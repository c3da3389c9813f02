"""What kind of disk a folder is on, and where a project keeps the files that need a local one."""

import getpass
import os
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pumpflow.digest import digest
from pumpflow.settings.project import Project
from pumpflow.store.files import is_local

_NETWORK = (
    "nfs",
    "cifs",
    "smb",
    "afp",
    "afs",
    "ceph",
    "lustre",
    "gpfs",
    "beegfs",
    "ocfs",
    "gfs",
    "9p",
    "webdav",
)
_NETWORK_FUSE = (
    "sshfs",
    "s3fs",
    "gcsfuse",
    "rclone",
    "blobfuse",
    "mountpoint-s3",
    "glusterfs",
    "ceph",
    "juicefs",
)
_LOCKS_KEPT_LOCAL = {
    "nolock",
    "nolocks",
    "locallocks",
    "local_lock=all",
    "local_lock=flock",
    "nobrl",
    "localflock",
}


class Disk(NamedTuple):
    is_network: bool
    shares_locks: bool
    """Whether a file lock holds against every machine that can write there."""


def disk_of(folder: Path) -> Disk:
    place = folder.resolve()
    kind, options = next((mount[1:] for mount in _mounts() if place.is_relative_to(mount[0])), ("", ""))
    if kind.removeprefix("fuse.").startswith(_NETWORK_FUSE) and kind.startswith("fuse."):
        return Disk(is_network=True, shares_locks=False)
    is_network = kind.startswith(_NETWORK)
    return Disk(is_network, not is_network or _LOCKS_KEPT_LOCAL.isdisjoint(options.split(",")))


def local_folder(project: Project) -> Path:
    """Where Dagster's history goes, since SQLite is safe only on a local disk. If it can be, that is the store."""
    own = f"pumpflow/{project.folder.name}-{digest(str(project.folder))[:8]}"
    places = [
        project.store if is_local(project.store) else project.folder / "store",
        Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), own),  # noqa: PTH111
    ]
    found = next((place for place in places if not disk_of(place).is_network), None)
    return found or Path(tempfile.gettempdir(), f"{getpass.getuser()}-{own}")


@cache
def _mounts() -> list[tuple[str, str, str]]:
    """The place, kind and options of each mount. One that lies within or over another comes before it."""
    import psutil

    mounts = [(mount.mountpoint, mount.fstype, mount.opts) for mount in psutil.disk_partitions(all=True)]
    return sorted(mounts, key=lambda mount: len(mount[0]))[::-1]
