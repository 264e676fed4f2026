"""Threads that last for one call. A pool that outlived it would hang after a fork."""

import _thread
from collections.abc import Callable
from concurrent.futures import Future
from itertools import pairwise
from typing import Any, TypeVar

from numba import config

T = TypeVar("T")

WORTH_A_THREAD = 200_000  # outcomes: sweeping fewer takes less time than starting a thread
MAX_THREADS = 8  # more would only wait for memory
WORK_PER_CALL = 10**7  # outcomes in one compiled call, which Ctrl-C cannot interrupt


def in_parallel(kernel: Callable[..., T], model: Any, *args: Any, share: float = 1.0) -> list[T]:
    """Call `kernel(model, low, high, *args)` on ranges of states. It reads `share` of their outcomes."""
    work = int(model.n_outcomes * share)
    if work < 2 * WORTH_A_THREAD:
        return [kernel(model, 0, model.n_states, *args)]
    threads = min(work // WORTH_A_THREAD, config.NUMBA_NUM_THREADS, MAX_THREADS)
    waiting, results = ranges(model.n_states, work, threads), []

    def take_turns() -> None:
        while True:
            try:
                low, high = waiting.pop()
            except IndexError:
                return
            results.append(kernel(model, low, high, *args))

    try:
        others = [_start(take_turns) for _ in range(threads - 1)]
        take_turns()
        for other in others:
            other.result()
    finally:
        waiting.clear()  # so that Ctrl-C stops the others too
    return results


def ranges(n_states: int, work: int, threads: int = 1) -> list[tuple[int, int]]:
    """The states in equal parts, as many for each thread, none of which is too much work for one call."""
    parts = threads * (1 + work // (threads * WORK_PER_CALL))
    return list(pairwise(n_states * part // parts for part in range(parts + 1)))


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
