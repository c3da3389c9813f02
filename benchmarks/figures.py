"""What every benchmark reports, and how it times a call."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """A measurement and its targets. Less is better unless the goal lies above `must`."""

    what: str
    value: float
    unit: str
    must: float | None = None
    goal: float | None = None
    detail: str = ""

    @property
    def outcome(self) -> str:
        if self.must is None:
            return ""
        sign = -1 if self.goal is not None and self.goal > self.must else 1
        if self.goal is not None and sign * self.value <= sign * self.goal:
            return "goal met"
        return "met" if sign * self.value <= sign * self.must else "missed"


def best_of(call: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of `call`, in seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)
