"""Where Dask runs the tasks."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import dagster as dg

from pumpflow.errors import ClusterError, PumpflowError

WAIT_S = 30
"""How long a cluster may be without a worker, or its scheduler silent. That is time enough to restart a worker."""
_LOOKS = 15

T = TypeVar("T")


class Compute(dg.ConfigurableResource):
    """Dask's threads in this process, or the `dask.distributed` scheduler at an address."""

    scheduler: str | None = None
    workers: int | None = None

    def map(self, function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        """The function's result for each item, in order."""
        # Bound beforehand, since Dask would search plain arguments for keys and tasks of its own.
        calls = [partial(function, item) for item in items]
        if self.scheduler and calls:
            return self._on_cluster(calls)
        if len(calls) < 2:
            return [call() for call in calls]
        import dask.threaded

        graph = {
            (getattr(function, "func", function).__name__, number): (call,)
            for number, call in enumerate(calls)
        }
        return list(dask.threaded.get(graph, list(graph), num_workers=self.workers))

    def _on_cluster(self, calls: list[partial[T]]) -> list[T]:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            client = Client(self.scheduler, timeout=WAIT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise self._outage(f"cannot be reached ({error})") from error
        try:
            futures = [client.submit(call, pure=False) for call in calls]
            loop = cast(Any, client.loop).asyncio_loop
            results = asyncio.run_coroutine_threadsafe(client.gather(futures, asynchronous=True), loop)
            # Dask itself would wait for ever for a new worker.
            last_worker = time.monotonic()
            while not wait([results], WAIT_S / _LOOKS).done:
                if self._has_workers(client):
                    last_worker = time.monotonic()
                elif time.monotonic() - last_worker > WAIT_S:
                    raise self._outage(f"has had no worker for {WAIT_S} s")
            return results.result()
        except (CancelledError, CommClosedError, ClosedClientError) as error:
            raise self._outage("was lost") from error
        except KilledWorker as error:
            raise PumpflowError(
                f"each Dask worker that took up one of its tasks died, perhaps for lack of memory: {error}"
            ) from error
        finally:
            with suppress(OSError):  # a silent scheduler does not answer this either
                client.close(timeout=WAIT_S / _LOOKS)

    def _has_workers(self, client: Any) -> bool:
        try:
            return bool(client.sync(client.nthreads, callback_timeout=WAIT_S))
        except (OSError, AttributeError) as error:  # a client that has lost its scheduler has None for it
            raise self._outage("was lost") from error

    def _outage(self, what: str) -> ClusterError:
        return ClusterError(
            f"the Dask scheduler at {self.scheduler} {what}. Mend that and run again; finished work is kept"
        )
