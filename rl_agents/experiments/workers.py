"""Spread tasks over threads, processes or a Dask cluster."""

import itertools
from collections.abc import Generator, Iterator, Mapping
from concurrent import futures
from threading import Event
from typing import Any, TypeVar

import joblib

from rl_agents.experiments.runs import Task
from rl_agents.experiments.scoring import Columns

K = TypeVar("K")
WORTH_A_PROCESS = 500_000  # steps of the plain loop that take as long as starting one
PATIENCE = 10  # seconds to wait for a scheduler, and then for its first worker


def finished(
    tasks: Mapping[K, Task], workers: int | None, scheduler: str | None
) -> Generator[tuple[K, Columns], None, None]:
    """Each task's result, as soon as it is done."""
    if scheduler is not None:
        yield from _on_cluster(tasks, scheduler)
        return
    # Compiled runs release the GIL, so threads serve them at no cost. Others need processes.
    compiled = {key: task for key, task in tasks.items() if task.compiled}
    plain = {key: task for key, task in tasks.items() if not task.compiled}
    # Making an agent holds the GIL, so threads only get in each other's way on very short runs.
    short = all(task.budget.steps < _worth_a_thread(task) for task in compiled.values())
    yield from _on_threads(compiled, workers or (1 if short else joblib.cpu_count()))
    if plain:
        effort = sum(len(t.seeds) * t.budget.steps * (100 if t.external else 1) for t in plain.values())
        processes = workers or (-1 if effort > WORTH_A_PROCESS else 1)
        parallel = joblib.Parallel(processes, backend="loky", return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(_run)(key, task) for key, task in plain.items())


def _worth_a_thread(task: Task) -> int:
    """The steps of one run from which a second thread pays."""
    if task.copyable:
        return 500 if task.source.fixed or task.testbeds else 2000
    return 2000 if task.source.fixed else 20_000


def _on_threads(tasks: Mapping[K, Task], workers: int) -> Iterator[tuple[K, Columns]]:
    if workers == 1:
        yield from ((key, task.run()) for key, task in tasks.items())
        return
    pool, stop = futures.ThreadPoolExecutor(workers), Event()
    try:
        running = {pool.submit(_run, *item, stop) for item in tasks.items()}
        while running:  # on Windows, a wait with no timeout would not hear Ctrl-C
            done, running = futures.wait(running, 0.1, futures.FIRST_COMPLETED)
            yield from (future.result() for future in done)
    finally:
        stop.set()  # a thread cannot be ended from outside, so the runs end themselves
        pool.shutdown(wait=False, cancel_futures=True)


def _run(key: Any, task: Task, stop: Event | None = None) -> tuple[Any, Columns]:
    return key, task.run(stop)


def _on_cluster(tasks: Mapping[K, Task], address: str) -> Iterator[tuple[K, Columns]]:
    # Not through joblib, which runs the tasks here if the cluster has only one thread.
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ImportError('a scheduler needs Dask: install the extra with pip install ".[dask]"') from None
    if not tasks:
        return
    with Client(address, timeout=PATIENCE, set_as_default=False) as client:
        waiting, running = iter(tasks.items()), as_completed(loop=client.loop)
        keys: dict[Any, K] = {}

        def submit() -> None:
            """Each task carries the model, so send only enough to keep every thread busy."""
            room = 2 * max(1, sum(client.nthreads().values())) - len(keys)
            for key, task in itertools.islice(waiting, max(0, room)):
                keys[future := client.submit(task.run, pure=False)] = key
                running.add(future)

        submit()  # first, since an adaptive cluster starts workers only when it has work
        client.wait_for_workers(1, timeout=PATIENCE)
        for future in running:
            yield keys.pop(future), future.result()
            submit()
