"""`solve` beside the best of our named methods, on seeded models of many shapes."""

import copy
import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import rl_agents as rl
from benchmarks.speed.shape_models import Shape, shape
from benchmarks.speed.timing import Row

SEEDS = range(560, 840)  # five of each family under each criterion. The method was tuned on lower ones.
LONGEST = 5.0  # seconds for a named method, where `solve` has no answer
NAMED: dict[str, Callable[..., Any]] = {
    "value_iteration": rl.value_iteration,
    "value_iteration, in place": partial(rl.value_iteration, in_place=True),
    "modified_policy_iteration": rl.modified_policy_iteration,
    "policy_iteration": rl.policy_iteration,
}


class Beaten(Exception):
    """A method has taken longer than the best so far."""


def rows() -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore", category=rl.PrecisionWarning):
        for seed in SEEDS[:112]:  # so that nothing is left to compile
            compared(shape(seed, sizes=(1000, 1100)))
        found = [row for seed in SEEDS if (row := compared(shape(seed)))]
    timed = sorted(found, key=lambda row: row.theirs / row.ours)
    over = sum(row.ours > 3 * row.theirs for row in timed)
    total = sum(row.ours for row in timed)
    yield Row(
        f"{len(timed)} of {len(SEEDS)} shapes have an answer; {over} took over 3 times a named method",
        total,
    )
    for row in timed[:3]:
        yield row._replace(task=f"Worst ratio: {row.task}")
    slowest = max(timed, key=lambda row: row.ours)
    yield slowest._replace(task=f"Slowest: {slowest.task}")


def compared(model: Shape) -> Row | None:
    """A named method is stopped once it cannot win, so the ratio is at most 1. None if no method answers."""
    ours = _shortest(rl.solve, model, None)
    theirs, name = ours, "none is quicker"
    for label, method in NAMED.items():
        if (taken := _shortest(method, model, theirs if ours < math.inf else LONGEST)) < theirs:
            theirs, name = taken, f"`{label}`"
    return Row(model.name, ours, name, theirs) if theirs < math.inf else None


def _shortest(method: Callable[..., Any], model: Shape, limit: float | None) -> float:
    def watch(sweep: int, V: np.ndarray) -> None:
        if time.perf_counter() - began > (limit or 0):
            raise Beaten

    times: list[float] = []
    options, first = {} if limit is None else {"callback": watch}, time.perf_counter()
    for _ in range(5):
        began = time.perf_counter()
        with suppress(Beaten, ValueError):  # as when episodes are so long that no bound can be proven
            method(copy.copy(model.mdp), **model.criterion, **options)
            times, options = [*times, time.perf_counter() - began], {}
        if time.perf_counter() - first > 0.2:
            break
    return min(times, default=math.inf)
