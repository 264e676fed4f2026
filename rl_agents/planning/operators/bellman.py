"""The Bellman backup, and the sweeps over all states that are made of it."""

import numpy as np

from rl_agents.planning.numerics.rounding import roundoff
from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.operator import Lookahead, Operator
from rl_envs.jit import Kernel, compiled


@compiled
def backup(ahead: Lookahead, gamma: float) -> float:
    return ahead.reward + gamma * ahead.mean


@compiled
def backup_error(ahead: Lookahead, size: float) -> float:
    """How far rounding can move the backup of an allowed choice, if no value is larger than `size`."""
    return ahead.reward_error + roundoff(ahead.terms) * size + roundoff(0.0) * abs(ahead.reward)


@compiled
def advantage(model: Operator, state: int, choice: int, gamma: float, V: np.ndarray) -> tuple[float, float]:
    """The backup less V[state], and its rounding error, which here grows only with differences of values."""
    ahead, lost = model.look(state, choice, V, V[state]), (1 - gamma) * V[state]
    return backup(ahead, gamma) - lost, backup_error(ahead, ahead.size) + roundoff(0.0) * abs(lost)


@compiled
def greedy(
    model: Operator, state: int, gamma: float, V: np.ndarray, Q: np.ndarray, skipped: int
) -> tuple[int, float]:
    """The first of a state's best choices, and its backup.

    Every backup goes into Q unless that is empty. Q leaves out the first `skipped` choices of the model.
    """
    best, most = model.first_choice(state), -np.inf
    for choice in range(best, model.first_choice(state + 1)):
        value = backup(model.look(state, choice, V, 0.0), gamma)
        if len(Q):
            Q[np.uint64(choice - skipped)] = value
        if value > most:
            best, most = choice, value
    return best, most


@compiled
def largest(V: np.ndarray) -> float:
    """The greatest finite magnitude."""
    size = 0.0
    for value in V:
        if size < abs(value) < np.inf:
            size = abs(value)
    return size


def greedy_sweep(
    model: Operator, gamma: float, V: np.ndarray, Q: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each state's best choice, and the values after one sweep. It fills Q, unless that is empty."""
    policy, best = np.empty(len(V) - 1, np.int64), np.zeros(len(V))
    in_parallel(sweep, model, gamma, V, Q, policy, best)
    return policy, best


@Kernel
def sweep(
    model: Operator,
    low: int,
    high: int,
    gamma: float,
    V: np.ndarray,
    Q: np.ndarray,
    policy: np.ndarray,
    new: np.ndarray,
) -> None:
    """A sweep of value iteration. It is in place if `new` is V."""
    for state in range(low, high):
        policy[state], new[state] = greedy(model, state, gamma, V, Q, 0)


def policy_sweep(
    model: Operator, gamma: float, V: np.ndarray, policy: np.ndarray, pays: bool = True
) -> tuple[np.ndarray, float, float]:
    """The values after a sweep of policy evaluation, and the least and greatest change.

    Unless it `pays`, rewards are left out.
    """
    new, share = np.zeros(len(V)), len(policy) / model.n_choices
    changes = in_parallel(_policy_sweep, model, gamma, V, policy, pays, new, share=share)
    return new, min(change[0] for change in changes), max(change[1] for change in changes)


@Kernel
def _policy_sweep(
    model: Operator,
    low: int,
    high: int,
    gamma: float,
    V: np.ndarray,
    policy: np.ndarray,
    pays: bool,
    new: np.ndarray,
) -> tuple[float, float]:
    least, most = np.inf, -np.inf
    for state in range(low, high):
        ahead = model.look(state, policy[state], V, 0.0)
        new[state] = backup(ahead, gamma) if pays else gamma * ahead.mean
        least, most = min(least, new[state] - V[state]), max(most, new[state] - V[state])
    return least, most
