"""Threads that last for one call. A pool that outlived it would hang after a fork."""

import _thread
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from numba import config

T = TypeVar("T")

WORTH_A_THREAD = 200_000  # outcomes: sweeping fewer takes less time than starting a thread
MAX_THREADS = 8  # more would only wait for memory
WORK_PER_CALL = 10**7  # outcomes in one compiled call, which Ctrl-C cannot interrupt


def in_parallel(kernel: Callable[..., T], model: Any, *args: Any, share: float = 1.0) -> list[T]:
    """Call `kernel(model, low, high, *args)` on ranges of states. It reads `share` of their outcomes."""
    n_states, parts = model.n_states, int(len(model.probability) * share) // WORTH_A_THREAD
    if parts < 2:
        return [kernel(model, 0, n_states, *args)]
    parts = min(parts, config.NUMBA_NUM_THREADS, MAX_THREADS)
    cuts = [n_states * part // parts for part in range(parts + 1)]
    others = [_start(kernel, model, cuts[i], cuts[i + 1], *args) for i in range(1, parts)]
    return [kernel(model, 0, cuts[1], *args), *(other.result() for other in others)]


def interruptible(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Make a long call into SciPy on a thread, so that Ctrl-C ends the wait. The call itself runs on."""
    return _start(function, *args, **kwargs).result()


def _start(function: Callable[..., T], *args: Any, **kwargs: Any) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    _thread.start_new_thread(run, ())  # `Thread.start` would wait until the thread is running
    return future
