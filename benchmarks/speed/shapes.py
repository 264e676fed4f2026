"""`solve` beside the best of our named methods, on seeded models of many shapes."""

import copy
import math
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import rl_agents as rl
from benchmarks.speed.shape_models import Shape, shape
from benchmarks.speed.timing import Row

SEEDS = range(336)  # six of each family under each criterion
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
        timed = sorted((compared(shape(seed)) for seed in SEEDS), key=lambda row: row.theirs / row.ours)
    over = sum(row.ours > 3 * row.theirs for row in timed)
    total = sum(row.ours for row in timed)
    yield Row(f"All {len(timed)} shapes; {over} took over 3 times a named method", total)
    for row in timed[:3]:
        yield row._replace(task=f"Worst ratio: {row.task}", target=1 / 3)
    slowest = max(timed, key=lambda row: row.ours)
    yield slowest._replace(task=f"Slowest: {slowest.task}")


def compared(model: Shape) -> Row:
    """A named method is stopped once it cannot win. So where none does, the ratio is just 1."""
    ours = _shortest(rl.solve, model, None)
    theirs, name = ours, "none is quicker"
    for label, method in NAMED.items():
        if (taken := _shortest(method, model, theirs)) < theirs:
            theirs, name = taken, f"`{label}`"
    return Row(model.name, ours, name, theirs)


def _shortest(method: Callable[..., Any], model: Shape, limit: float | None) -> float:
    def watch(sweep: int, V: np.ndarray) -> None:
        if time.perf_counter() - began > (limit or 0):
            raise Beaten

    shortest, options = math.inf, {} if limit is None else {"callback": watch}
    for _ in range(3):
        began = time.perf_counter()
        try:
            method(copy.copy(model.mdp), **model.criterion, **options)
        except Beaten:
            if time.perf_counter() - began < 0.3:  # with no compiling in it
                break
            continue
        shortest, options = min(shortest, time.perf_counter() - began), {}
        if shortest > 0.3 and _ > 0:
            break
    return shortest
