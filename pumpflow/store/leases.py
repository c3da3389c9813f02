"""Locks on S3, which has no file locks but can make a write depend on what is there.

A lease is a small object that its holder keeps rewriting. Once it has not been rewritten for its term, anyone may
take it over. Every write to it names the state that it replaces, so of two takers only one succeeds. Its age is
read from S3's own clock, so the machines' clocks need not agree.
"""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from pumpflow.errors import PumpflowError
from pumpflow.urls import Url

PROTOCOLS = ("s3", "s3a")
TERM_S = 60
_RENEWALS = 6
_LONGEST_PAUSE_S = 2
_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_ONE_REQUEST_BYTES = 2**26  # s3fs sends larger files in parts, and cannot put a condition on those

_honour_conditions: set[str] = set()
"""The stores that this process has tested."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.leases: list[Lease] = []


_this_thread = _Thread()


class State(NamedTuple):
    etag: str
    holder: str
    has_expired: bool


class Lease:
    def __init__(self, place: Url) -> None:
        self.place = place
        self._holder = f"{uuid.uuid4().hex} {quote(socket.gethostname())} {os.getpid()}"
        self._etag = ""
        self._renewed = (0.0, 0.0)
        self._renewing = threading.Lock()

    def probe(self) -> Literal["absent", "held", "abandoned"]:
        state = _state(self.place)
        if not state or not state.has_expired:
            return "held" if state else "absent"
        return "abandoned" if _succeeds(self.place, "delete_object", IfMatch=state.etag) else "held"

    def _try_to_take(self) -> bool:
        if not self._write(IfNoneMatch="*"):
            state = _state(self.place)
            if not state or not (state.has_expired or state.holder == self._holder):
                return False
            if not self._write(IfMatch=state.etag):
                return False
        self._test_conditions()
        return True

    @contextmanager
    def taken(self) -> Iterator[None]:
        pause = 0.05
        while not self._try_to_take():
            time.sleep(pause := min(2 * pause, _LONGEST_PAUSE_S))
        done, held = threading.Event(), _this_thread.leases
        heartbeat = threading.Thread(target=self._keep_alive, args=(done,), daemon=True)
        heartbeat.start()
        held.append(self)
        try:
            yield
        finally:
            held.remove(self)
            done.set()
            heartbeat.join()
            with suppress(OSError, PumpflowError):  # it is another's by now, or will expire
                self.confirm()
                _request(self.place, "delete_object", IfMatch=self._etag)

    def confirm(self) -> None:
        """Raise unless the lease is sure to last for half its term more."""
        # The first clock stops while a machine sleeps, and the second can be set back.
        age = max(time.monotonic() - self._renewed[0], time.time() - self._renewed[1])
        if age > TERM_S / 2 and not self._renew():
            raise PumpflowError(
                f"this run was stalled or cut off for over {TERM_S} s, and has lost the lock {self.place} "
                "to another. It has stopped writing; run again"
            )

    def _keep_alive(self, done: threading.Event) -> None:
        while not done.wait(TERM_S / _RENEWALS):
            with suppress(OSError):  # `confirm` decides whether the outage was too long
                self._renew()

    def _renew(self) -> bool:
        with self._renewing:
            if self._write(IfMatch=self._etag):
                return True
            # If the answer to a write was lost, that write may have succeeded all the same.
            state = _state(self.place)
            if state and state.holder == self._holder and self._write(IfMatch=state.etag):
                return True
            self._renewed = (0, 0)
            return False

    def _write(self, **condition: str) -> bool:
        sent = (time.monotonic(), time.time())
        metadata = {"holder": self._holder, "term": str(TERM_S)}
        body = f"{self._holder} {uuid.uuid4().hex}\n".encode()  # new content gives a new ETag
        if not (answer := _succeeds(self.place, "put_object", Body=body, Metadata=metadata, **condition)):
            return False
        self._etag, self._renewed = answer["ETag"], sent
        return True

    def _test_conditions(self) -> None:
        """Some imitations of S3 ignore conditions, and would hand the lease to everyone."""
        if self.place.root not in _honour_conditions:
            if self._write(IfNoneMatch="*") or self._write(IfMatch=f'"{"0" * 32}"'):
                self.place.unlink()
                raise PumpflowError(
                    f"{Url(self.place.root)} ignores S3's conditional writes, so runs cannot lock it; "
                    "upgrade that server, or keep the store on a disk"
                )
            _honour_conditions.add(self.place.root)


def confirm_leases() -> None:
    """To be called before anything is written or deleted."""
    for lease in _this_thread.leases:
        lease.confirm()


def upload_fenced(source: str, target: Url) -> None:
    """Write an object, as the holder of this thread's leases.

    A process can stall between confirming its leases and writing. So the write names the state that the object had
    before the confirmation, and S3 refuses it if a later holder has written there since.
    """
    while True:
        condition = {}
        if _this_thread.leases and target.protocol in PROTOCOLS:
            state = _state(target)
            if not state:
                condition = {"mode": "create"}
            elif os.path.getsize(source) < _ONE_REQUEST_BYTES:  # noqa: PTH202
                condition = {"IfMatch": state.etag}
        confirm_leases()
        try:
            return target.upload(source, **condition)
        except OSError as error:
            if not _is_conflict(error):
                raise


def _state(place: Url) -> State | None:
    try:
        head = _request(place, "head_object")
    except FileNotFoundError:
        return None
    now = parsedate_to_datetime(head["ResponseMetadata"]["HTTPHeaders"]["date"])
    said = {key.lower(): value for key, value in head["Metadata"].items()}
    age = (now - head["LastModified"]).total_seconds()
    return State(head["ETag"], said.get("holder", ""), age > float(said.get("term", TERM_S)))


def _request(place: Url, method: str, **arguments: object) -> Any:
    with place.driver() as (fs, path):
        bucket, _, key = path.partition("/")
        return fs.call_s3(method, Bucket=bucket, Key=key, **arguments)


def _succeeds(place: Url, method: str, **arguments: object) -> Any:
    """S3's answer to a conditional request, or None if the condition does not hold."""
    try:
        return _request(place, method, **arguments)
    except OSError as error:
        if _is_conflict(error):
            return None
        raise


def _is_conflict(error: BaseException | None) -> bool:
    """Whether S3 refused a write because the object was not in the state that the write named."""
    while error and not getattr(error, "response", None):
        error = error.__cause__
    return getattr(error, "response", {}).get("Error", {}).get("Code") in _CONFLICTS
