"""Parts of a computation side by side. NumPy frees the GIL, and no part's result depends on another's."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_MOST_THREADS = 4
"""Each holds its part's working memory."""
T = TypeVar("T")
R = TypeVar("R")


def in_threads(function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    if len(parts) < 2:
        return list(map(function, parts))
    from threadpoolctl import threadpool_limits  # a single verdict does without it

    with threadpool_limits(1), ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(function, parts))
