"""What several problems need."""

import math
from typing import Any

import numpy as np

from rl_envs import checks
from rl_envs.layouts import Graph, Variables

MODEL_STREAM = (int.from_bytes(b"mdp"),)


def generator(seed: int | None) -> np.random.Generator:
    """The stream that draws a random model. It is not that of `reset(seed=seed)`, or of an agent's seed."""
    entropy = None if seed is None else checks.integer("seed", seed, 0)
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=MODEL_STREAM))


def listed(
    name: str, values: Any, low: float = -math.inf, high: float = math.inf, count: int | None = None
) -> list[float]:
    """`values` as floats from `low` to `high`: `count` of them, or at least one."""
    if np.ndim(values) != 1 or len(values) == 0 or count not in (None, len(values)):
        raise ValueError(f"{name} must list {count or 'one or more'} numbers, not {values!r:.60}")
    return [checks.number(f"each of {name}", value, low, high) for value in values]


def in_line(name: str, count: int) -> Graph | Variables:
    """The layout of states 0 to count - 1: nodes in a row if they are few, else an axis."""
    if count <= 7:
        return Graph(tuple((state, 0) for state in range(count)))
    return Variables((name,), (tuple(range(count)),))
