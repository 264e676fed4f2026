"""Evaluate a policy by eliminating its states one at a time: sparse Gaussian elimination.

A pivot is found as the sum of the chances of leaving (Grassmann, Taksar and Heyman, 1985). With nothing
subtracted it is accurate however long episodes are, and exactly 0 if the policy never ends.
"""

from typing import NamedTuple

import numpy as np

from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import compiled

SOLVED, ENDLESS, TOO_COSTLY = range(3)
NEGLIGIBLE = 1e-100  # smaller chances would only become subnormal numbers, which are slow


class UpperFactor(NamedTuple):
    """The triangular factor, by place in the order. A finished row leads only to later places, or ends."""

    V: np.ndarray  # S + 1: the reward until a later place is reached; after back substitution, the value
    steps: np.ndarray  # S + 1: the same for a reward of 1 a step
    ending: np.ndarray  # S + 1: the chance of the end, discounting included
    chance: np.ndarray  # S + 1: the row being worked on
    seen: np.ndarray  # S + 1: the latest row that led to each place
    offsets: np.ndarray  # S + 1
    places: np.ndarray  # as many as there is room for, and at least S + 1
    chances: np.ndarray


@compiled
def eliminate(
    model: SparseModel, gamma: float, policy: np.ndarray, place: np.ndarray, rows: UpperFactor, budget: float
) -> int:
    """Fill `rows.V` and `rows.steps`. State s is in `place[s]`, and `policy` lists choices by place."""
    end, work, size = len(policy), 0, 0
    for i in range(end + 1):
        rows.chance[i], rows.seen[i] = 0.0, -1
    for i in range(end):
        # Give up early if the work is well ahead of its share of the budget, or the factor is full.
        if work > budget * (0.1 + i / end) or size + end > len(rows.places):
            return TOO_COSTLY
        choice, low = policy[i], i
        rows.offsets[i] = size
        V, steps, ending = model.reward[choice], 1.0, (1 - gamma) + gamma * model.ending[choice]
        for k in range(model.offsets[choice], model.offsets[choice + 1]):
            j = place[model.next_state[k]]
            if j < end:
                size, low = _add(rows, i, j, gamma * model.probability[k], size), min(low, j)
        work += (i - low) // 4
        for j in range(low, i):
            chance, rows.chance[j] = rows.chance[j], 0.0
            if chance > NEGLIGIBLE:
                V += chance * rows.V[j]
                steps += chance * rows.steps[j]
                ending += chance * rows.ending[j]
                work += 2 + rows.offsets[j + 1] - rows.offsets[j]
                for entry in range(rows.offsets[j], rows.offsets[j + 1]):
                    size = _add(rows, i, rows.places[entry], chance * rows.chances[entry], size)
        leaving, rows.chance[i] = ending, 0.0
        for entry in range(rows.offsets[i], size):
            leaving += rows.chance[rows.places[entry]]
        if leaving == 0:
            return ENDLESS
        for entry in range(rows.offsets[i], size):
            rows.chances[entry] = rows.chance[rows.places[entry]] / leaving
            rows.chance[rows.places[entry]] = 0.0
        rows.V[i], rows.steps[i], rows.ending[i] = V / leaving, steps / leaving, ending / leaving
    rows.offsets[end] = size
    rows.V[end] = rows.steps[end] = 0.0
    for i in range(end - 1, -1, -1):
        for entry in range(rows.offsets[i], rows.offsets[i + 1]):
            rows.V[i] += rows.chances[entry] * rows.V[rows.places[entry]]
            rows.steps[i] += rows.chances[entry] * rows.steps[rows.places[entry]]
    return SOLVED


@compiled
def _add(rows: UpperFactor, i: int, j: int, chance: float, size: int) -> int:
    rows.chance[j] += chance
    if j > i and rows.seen[j] != i:
        rows.seen[j], rows.places[size] = i, j
        size += 1
    return size
