"""Time things side by side."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock


class Row(NamedTuple):
    """One comparison. Times are in seconds."""

    task: str
    ours: float
    peer: str = ""
    theirs: float = math.nan
    one_thread: float = math.nan  # our time with only one


def best(*tasks: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each task's shortest time. They take turns, so that a busy moment hits all, after a warm-up run."""
    times = [math.inf] * len(tasks)
    for task in tasks:
        task()
    for _ in range(repeats):
        for index, task in enumerate(tasks):
            began = time.perf_counter()
            task()
            times[index] = min(times[index], time.perf_counter() - began)
    return times


def one_thread() -> Any:
    """A context in which our planners start no threads."""
    return mock.patch("numba.config.NUMBA_NUM_THREADS", 1)
