"""Where Dask runs the tasks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import dagster as dg

from pumpflow.errors import PumpflowError

WAIT_S = 30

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

        try:
            client = Client(self.scheduler, timeout=WAIT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PumpflowError(f"cannot reach the Dask scheduler at {self.scheduler}: {error}") from error
        with client:
            try:
                client.wait_for_workers(1, timeout=WAIT_S)
                return client.gather([client.submit(call, pure=False) for call in calls])
            except (TimeoutError, KilledWorker) as error:
                raise PumpflowError(
                    f"the Dask cluster at {self.scheduler} has no worker for the job: {error}"
                ) from error
