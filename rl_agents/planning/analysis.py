"""Where a policy spends its time."""

from __future__ import annotations

from typing import Any

import numpy as np

from rl_agents.planning.criteria.criterion import Criterion
from rl_agents.planning.fixed_policy import FixedPolicy
from rl_agents.planning.numerics.linear import LinearSolver
from rl_agents.planning.operators.chains import induced_chain
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.sparse import SparseModel, sparse_model
from rl_agents.planning.parameters import planner
from rl_agents.policies.forms import PolicyLike
from rl_agents.problems import Problem
from rl_envs.model.reach import distances

LEAK = 1e-12  # the chance per step of leaving a closed class, which makes its equations solvable


@planner
def occupancy(
    problem: Problem,
    policy: PolicyLike,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    deterministic: bool = True,
) -> np.ndarray:
    """(S, A): the expected discounted number of times that each action is taken in each state in an
    episode.

    Weighted by the mean rewards, it adds up to the policy's value. At gamma 1, it is inf where the episode
    may go on for ever.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("RandomWalk-v0")
    >>> rl.occupancy(env, "uniform").round(6).ravel().tolist()
    [0.0, 1.0, 2.0, 3.0, 2.0, 1.0, 0.0]
    """
    mdp, _, table, schedule, horizon, _ = FixedPolicy.of(problem, policy, deterministic, horizon)
    model, start = sparse_model(mdp), mdp.known_start()
    gamma, horizon, _ = Criterion.of(mdp, gamma, horizon, False)
    if schedule is not None:
        moves, here, taken = gamma * model.matrix()[:, :-1], start, np.zeros(mdp.mask.size)
        for actions in schedule:
            choices = model.first[:-1] + actions
            taken[choices] += here
            here = here @ moves[choices]
        return taken.reshape(mdp.mask.shape)

    chain = induced_chain(model, table)
    moves = gamma * chain.matrix()[:, :-1]
    if horizon:
        into, here, visits = moves.T.tocsr(), start, np.zeros(mdp.n_states)
        for _ in range(horizon):
            visits += here
            here = into @ here
    elif gamma < 1:
        visits = _visits(moves, start)
    else:
        visits, absorption, _ = _transient_visits(chain, moves, start)
        visits[absorption > 0] = np.inf
    return np.where(table > 0, visits[:, None], 0) * table


@planner
def episode_length(
    problem: Problem, policy: PolicyLike, *, horizon: int | None = None, deterministic: bool = True
) -> float:
    """The expected number of steps until the episode terminates or `horizon` cuts it: inf if it may not.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("RandomWalk-v0")
    >>> round(rl.episode_length(env, "uniform"), 6)
    9.0
    """
    return float(occupancy(problem, policy, gamma=1, horizon=horizon, deterministic=deterministic).sum())


@planner
def stationary_distribution(
    problem: Problem, policy: PolicyLike, *, deterministic: bool = True
) -> np.ndarray:
    """(S,): the long-run share of steps taken in each state, if a new episode starts whenever one ends.

    It also exists for a periodic chain. With several closed classes, each has the chance of ending up in it.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("RandomWalk-v0")
    >>> rl.stationary_distribution(env, "uniform").round(2).tolist()
    [0.0, 0.11, 0.22, 0.33, 0.22, 0.11, 0.0]
    """
    mdp, _, table, schedule, *_ = FixedPolicy.of(problem, policy, deterministic)
    if schedule is not None:
        raise ValueError("a policy that changes from step to step has no long run")
    chain, start = induced_chain(sparse_model(mdp), table), mdp.known_start()
    moves = chain.matrix()[:, :-1]
    visits, absorption, label = _transient_visits(chain, moves, start)
    if not absorption.any():
        return visits / visits.sum()
    kept, found = np.flatnonzero(absorption), np.zeros(mdp.n_states)
    found[kept] = absorption[kept] * _shares(moves[kept][:, kept], label[kept])
    return found / found.sum()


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


def _transient_visits(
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
        visits[transient] = _visits(moves[transient][:, transient], start[transient])
    absorption = np.bincount(label, start + visits @ moves)[label]
    return visits, np.where(reached & recurrent, np.maximum(absorption, 1e-300), 0), label


def _visits(moves: Any, start: np.ndarray) -> np.ndarray:
    return np.maximum(LinearSolver().exactly(moves, start, transposed=True), 0)
