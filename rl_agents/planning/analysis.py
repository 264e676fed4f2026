"""Where a policy spends its time."""

from __future__ import annotations

import numpy as np

from rl_agents.planning.criteria.criterion import Criterion
from rl_agents.planning.criteria.visits import (
    expected_visits,
    long_run_shares,
    transient_visits,
    visits_by_step,
)
from rl_agents.planning.fixed_policy import FixedPolicy
from rl_agents.planning.operators.chains import induced_chain
from rl_agents.planning.operators.sparse import SparseModel, sparse_model
from rl_agents.planning.parameters import planner
from rl_agents.policies.forms import PolicyLike
from rl_agents.problems import Problem
from rl_envs import MDP
from rl_envs.model.function import NotStored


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
    mdp, _, table, schedule, horizon, *_ = FixedPolicy.of(problem, policy, deterministic, horizon)
    model, start = _stored(mdp), mdp.known_start()
    gamma, horizon, _ = Criterion.of(mdp, gamma, horizon, False)
    if schedule is not None:
        return sum(visits_by_step(model, gamma, start, schedule), np.zeros(mdp.mask.shape))

    chain = induced_chain(model, table)
    moves = gamma * chain.matrix()[:, :-1]
    if horizon:
        into, here, visits = moves.T.tocsr(), start, np.zeros(mdp.n_states)
        for _ in range(horizon):
            visits += here
            here = into @ here
    elif gamma < 1:
        visits = expected_visits(moves, start)
    else:
        visits, absorption, _ = transient_visits(chain, moves, start)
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
    chain, start = induced_chain(_stored(mdp), table), mdp.known_start()
    moves = chain.matrix()[:, :-1]
    visits, absorption, label = transient_visits(chain, moves, start)
    if not absorption.any():
        return visits / visits.sum()
    found = long_run_shares(moves, absorption, label)
    return found / found.sum()


def _stored(mdp: MDP) -> SparseModel:
    if not mdp.stored:
        raise NotStored("finding where a policy spends its time")
    return sparse_model(mdp)
