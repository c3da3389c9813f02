"""The locks by which runs take turns. They lie in the store, so they hold on every machine that shares it."""

import socket
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

from filelock import FileLock, Timeout

from pumpflow.digest import digest
from pumpflow.errors import PumpflowError
from pumpflow.settings.project import Project
from pumpflow.store import leases
from pumpflow.store.disks import disk_of, local_folder
from pumpflow.store.files import entries_in, is_local, remove, url_of, write_bytes, writing

Holding = Literal["absent", "held", "abandoned"]


class Lock(Protocol):
    def taken(self) -> AbstractContextManager[None]:
        """Wait for the lock, and hold it."""

    def probe(self) -> Holding:
        """For a lock that is taken only once. One whose holder has died is cleared away, so it is found only once."""


@dataclass(frozen=True)
class DiskLock:
    """A file lock, which the system frees when its holder dies."""

    path: Path
    once: bool = False
    """Whether it will never be needed again, so that its file can go."""

    @contextmanager
    def taken(self, *, wait: bool = True) -> Iterator[None]:
        # Where the disk has no locks, the library's stand-in would stay behind when its holder is killed.
        with FileLock(self.path, blocking=wait, fallback_to_soft=False):
            try:
                yield
            finally:
                if self.once:
                    with suppress(OSError):
                        self.path.unlink()

    def probe(self) -> Holding:
        if not self.path.exists():
            return "absent"
        with suppress(Timeout), self.taken(wait=False):
            return "abandoned"
        return "held"


@dataclass(frozen=True)
class Claim:
    """For a store with neither shared file locks nor conditional writes, such as an FTP server.

    This machine's runs take turns by a local lock. The holder puts a claim in the store, and then looks for other
    machines' claims, so of two that meet at least one sees the other. It cannot tell whether the other is alive, and
    so it stops with an error.
    """

    local: DiskLock
    folder: Path

    @contextmanager
    def taken(self) -> Iterator[None]:
        with self.local.taken():
            write_bytes(self._own, b"")
            try:
                if others := self._others():
                    raise PumpflowError(
                        f"another machine is writing to {self.folder.parent}, where machines cannot wait for one "
                        "another; keep the store on S3, or on a disk that shares its file locks. If that "
                        f"machine's run has died, delete {others[0]}"
                    )
                yield
            finally:
                remove(self._own)

    def probe(self) -> Holding:
        if (here := self.local.probe()) == "abandoned":
            remove(self._own)
        return "held" if self._others() else here

    @cached_property
    def _own(self) -> Path:
        """Named after all who share the local lock. Containers can have one host name, so it is partly random."""
        path = self.local.path.with_name("machine")
        with DiskLock(path.with_suffix(".lock")).taken():
            if not path.exists():
                write_bytes(path, uuid.uuid4().bytes)
        machine = f"{socket.gethostname()}-{digest(path.read_bytes(), str(path))[:8]}"
        return self.folder / f"{self.local.path.stem}@{machine}.claim"

    def _others(self) -> list[Path]:
        claims = (self.folder / name for name in entries_in(self.folder, ".claim"))
        return [
            path for path in claims if path.name.startswith(f"{self.local.path.stem}@") and path != self._own
        ]


def store_lock(project: Project, name: str, *, once: bool = False) -> Lock:
    """The kind of lock that holds where the project's store is."""
    folder, file = project.store / "locks", f"{name}.lock"
    if is_local(folder) and disk_of(folder).shares_locks:
        return DiskLock(folder / file, once)
    if not is_local(folder) and url_of(folder).protocol in leases.PROTOCOLS:
        return leases.Lease(url_of(folder / file))
    return Claim(DiskLock(local_folder(project) / "locks" / file, once), folder)


def run_lock(project: Project, run_id: str) -> Lock:
    """A run holds this for as long as it lives, which is how a killed one is told from a slow one."""
    return store_lock(project, f"run-{run_id}", once=True)


@contextmanager
def held(lock: Lock, place: Path) -> Iterator[None]:
    """Wait for a lock and hold it. A failure to take it is one to write `place`."""
    with ExitStack() as stack:
        with writing(place):
            stack.enter_context(lock.taken())
        yield
