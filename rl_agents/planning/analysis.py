"""Where a policy spends its time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rl_agents.planning.criteria import Criterion
from rl_agents.planning.following import Following
from rl_agents.planning.graphs import Graph
from rl_agents.planning.linear import factorise, krylov
from rl_agents.planning.model import Model, chain, prepare
from rl_agents.planning.threads import interruptible
from rl_agents.problems import Problem
from rl_envs.reach import distances


def occupancy(
    problem: Problem,
    policy: Any,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    deterministic: bool = True,
) -> np.ndarray:
    """(S, A): the expected discounted number of times that each action is taken in each state in an episode.

    Weighted by the mean rewards, it adds up to the policy's value. At gamma 1, it is inf where the episode
    may go on for ever.
    """
    mdp, _, table, schedule, horizon, _ = Following.of(problem, policy, deterministic, horizon)
    model, start = prepare(mdp), mdp.known_start()
    gamma, horizon, _ = Criterion.of(mdp, gamma, horizon, False)
    if schedule is not None:
        moves, here, taken = gamma * model.matrix()[:, :-1], start, np.zeros(mdp.mask.size)
        for actions in schedule:
            choices = model.first[:-1] + actions
            taken[choices] += here
            here = here @ moves[choices]
        return taken.reshape(mdp.mask.shape)

    followed = chain(model, table)
    moves = gamma * followed.matrix()[:, :-1]
    if horizon:
        into, here, visits = moves.T.tocsr(), start, np.zeros(mdp.n_states)
        for _ in range(horizon):
            visits += here
            here = into @ here
    elif gamma < 1:
        visits = _visits(moves, start)
    else:
        visits, settling, _ = _passing(followed, moves, start)
        visits[settling > 0] = np.inf
    return np.where(table > 0, visits[:, None], 0) * table


def episode_length(
    problem: Problem, policy: Any, *, horizon: int | None = None, deterministic: bool = True
) -> float:
    """The expected number of steps until the episode terminates or `horizon` cuts it: inf if it may not."""
    return float(occupancy(problem, policy, gamma=1, horizon=horizon, deterministic=deterministic).sum())


def stationary_distribution(problem: Problem, policy: Any, *, deterministic: bool = True) -> np.ndarray:
    """(S,): the long-run share of steps taken in each state, if a new episode starts whenever one ends.

    It also exists for a periodic chain. With several closed classes, each has the chance of ending up in it.
    """
    mdp, _, table, schedule, *_ = Following.of(problem, policy, deterministic)
    if schedule is not None:
        raise ValueError("a policy that changes from step to step has no long run")
    followed, start = chain(prepare(mdp), table), mdp.known_start()
    moves = followed.matrix()[:, :-1]
    visits, settling, label = _passing(followed, moves, start)
    if not settling.any():
        return visits / visits.sum()
    kept, found = np.flatnonzero(settling), np.zeros(mdp.n_states)
    found[kept] = settling[kept] * interruptible(_shares, moves[kept][:, kept], label[kept])
    return found / found.sum()


def _shares(moves: Any, label: np.ndarray) -> np.ndarray:
    """Each state's long-run share of the steps in its closed class."""
    # Inverse iteration: each round spreads the shares over about 1e12 steps.
    shares, spread = np.ones(len(label)), _solver((1 - 1e-12) * moves)
    for _ in range(20):
        shares /= np.bincount(label, shares)[label]
        imbalance = shares @ moves - shares
        if np.abs(imbalance).sum() < 1e-15 * shares.sum():
            break
        imbalance -= shares * np.bincount(label, imbalance)[label]  # rounding, which no shares could remove
        shares = np.maximum(shares + spread(imbalance), 0)
    return shares / np.bincount(label, shares)[label]


def _passing(followed: Model, moves: Any, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each state: its visits if it is transient, else the chance of settling in its class; its class."""
    graph = Graph(followed)
    label, recurrent = graph.end_components(graph.legal)
    # Found by search, so that rounding can neither invent a way into a class nor lose one.
    source, target = moves.nonzero()
    reached = distances(source, target, start > 0) < np.inf
    passing, visits = np.flatnonzero(reached & ~recurrent), np.zeros(len(start))
    if len(passing):
        visits[passing] = _visits(moves[passing][:, passing], start[passing])
    settling = np.bincount(label, start + visits @ moves)[label]
    return visits, np.where(reached & recurrent, np.maximum(settling, 1e-300), 0), label


def _visits(moves: Any, start: np.ndarray) -> np.ndarray:
    return np.maximum(interruptible(lambda: _solver(moves)(start)), 0)


def _solver(moves: Any) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a start to the expected visits, x = start + x @ moves."""
    into, direct = moves.T.tocsr(), None

    def apply(x: np.ndarray) -> np.ndarray:
        return x - into @ x

    def visits(start: np.ndarray) -> np.ndarray:
        nonlocal direct
        # A large chain that mixes fast is beyond factorising, and needs few iterations.
        if direct is None and len(start) > 1000 and (found := krylov(apply, start, 300, 1e-7)) is not None:
            better = krylov(apply, start - apply(found), 300, 1e-7)
            return found if better is None else found + better
        direct = direct or factorise(into)
        return direct(start)

    return visits
