"""How often a Markov chain visits its states."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rl_agents.planning.numerics.linear import LinearSolver
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.sparse import SparseModel
from rl_agents.policies.labelled import as_probabilities
from rl_envs.model.reach import distances

LEAK = 1e-12  # the chance per step of leaving a closed class, which makes its equations solvable


def visits_by_step(
    model: SparseModel, gamma: float, start: np.ndarray, schedule: np.ndarray
) -> Iterator[np.ndarray]:
    """For each step of a schedule, the (S, A) discounted chances of taking each action."""
    into, here = (gamma * model.matrix()[:, :-1]).T.tocsr(), start
    for choices in schedule:
        yield (taken := here[:, None] * as_probabilities(choices, model.n_choices // model.n_states))
        here = into @ taken.ravel()


def long_run_shares(moves: Any, absorption: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Each state's long-run share of the steps, from what `transient_visits` gives."""
    kept, found = np.flatnonzero(absorption), np.zeros(len(label))
    if len(kept):
        found[kept] = absorption[kept] * _shares(moves[kept][:, kept], label[kept])
    return found


def _shares(moves: Any, label: np.ndarray) -> np.ndarray:
    """Each state's long-run share of the steps in its closed class."""
    # Inverse iteration: each round spreads the shares over about 1 / LEAK steps.
    shares, solver, leaking = np.ones(len(label)), LinearSolver(), (1 - LEAK) * moves
    for _ in range(20):
        shares /= np.bincount(label, shares)[label]
        imbalance = shares @ moves - shares
        if np.abs(imbalance).sum() < 1e-15 * shares.sum():
            break
        imbalance -= shares * np.bincount(label, imbalance)[label]  # each class's total is 0 but for rounding
        shares = np.maximum(shares + solver.exactly(leaking, imbalance, transposed=True), 0)
    return shares / np.bincount(label, shares)[label]


def transient_visits(
    chain: SparseModel, moves: Any, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By state: the expected visits if transient, the chance of entering its class if not, and its class."""
    graph = TransitionGraph(chain)
    label, recurrent = graph.end_components(graph.legal)
    # Found by search, so that rounding can neither invent a way into a class nor lose one.
    source, target = moves.nonzero()
    reached = distances(source, target, start > 0) < np.inf
    transient, visits = np.flatnonzero(reached & ~recurrent), np.zeros(len(start))
    if len(transient):
        visits[transient] = expected_visits(moves[transient][:, transient], start[transient])
    absorption = np.bincount(label, start + visits @ moves)[label]
    return visits, np.where(reached & recurrent, np.maximum(absorption, 1e-300), 0), label


def expected_visits(moves: Any, start: np.ndarray) -> np.ndarray:
    return np.maximum(LinearSolver().exactly(moves, start, transposed=True), 0)
