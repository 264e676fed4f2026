"""The Bellman backup, and the sweeps over all states that are made of it."""

import numpy as np

from rl_agents.planning.numerics.rounding import roundoff
from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import Kernel, compiled


@compiled
def expected(model: SparseModel, choice: int, V: np.ndarray) -> float:
    """The mean value of the next state."""
    total = 0.0
    for k in range(model.offsets[choice], model.offsets[choice + 1]):
        total += model.probability[k] * V[model.next_state[k]]
    return total


@compiled
def backup(model: SparseModel, choice: int, gamma: float, V: np.ndarray) -> float:
    return model.reward[choice] + (gamma * expected(model, choice, V) if gamma else 0.0)


@compiled
def backup_error(model: SparseModel, choice: int, size: float) -> float:
    """How far rounding can move the backup of an allowed choice, if no value is larger than `size`."""
    terms = model.offsets[choice + 1] - model.offsets[choice]
    return model.reward_error[choice] + roundoff(terms) * size + roundoff(0) * abs(model.reward[choice])


@compiled
def advantage(
    model: SparseModel, state: int, choice: int, gamma: float, V: np.ndarray
) -> tuple[float, float]:
    """The backup less V[state], and its rounding error, which here grows only with differences of values."""
    change = size = 0.0
    for k in range(model.offsets[choice], model.offsets[choice + 1]):
        part = model.probability[k] * (V[model.next_state[k]] - V[state])
        change += part
        size += abs(part)
    lost = (1 - gamma) * V[state]
    return model.reward[choice] + gamma * change - lost, backup_error(model, choice, size) + roundoff(
        0
    ) * abs(lost)


@compiled
def greedy(model: SparseModel, state: int, gamma: float, V: np.ndarray, Q: np.ndarray) -> int:
    """Back up a state's choices into Q, and return the first of the best."""
    best, most = model.first[state], -np.inf
    for choice in range(model.first[state], model.first[state + 1]):
        Q[choice] = value = backup(model, choice, gamma, V)
        if value > most:
            best, most = choice, value
    return best


@compiled
def largest(V: np.ndarray) -> float:
    """The greatest finite magnitude."""
    size = 0.0
    for value in V:
        if size < abs(value) < np.inf:
            size = abs(value)
    return size


def greedy_sweep(
    model: SparseModel, gamma: float, V: np.ndarray, Q: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Q for every choice, each state's best choice, and the values after one sweep."""
    Q = np.empty(len(model.reward)) if Q is None else Q
    policy, best = np.empty(len(V) - 1, np.int64), np.zeros(len(V))
    in_parallel(sweep, model, gamma if V.any() else 0.0, V, Q, policy, best)
    return Q, policy, best


@Kernel
def sweep(
    model: SparseModel,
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
        policy[state] = choice = greedy(model, state, gamma, V, Q)
        new[state] = Q[choice]


def policy_sweep(
    model: SparseModel, gamma: float, V: np.ndarray, policy: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """The values after a sweep of policy evaluation, and the least and greatest change."""
    new = np.zeros(len(V))
    changes = in_parallel(_policy_sweep, model, gamma, V, policy, new, share=len(policy) / len(model.reward))
    return new, min(change[0] for change in changes), max(change[1] for change in changes)


@Kernel
def _policy_sweep(
    model: SparseModel, low: int, high: int, gamma: float, V: np.ndarray, policy: np.ndarray, new: np.ndarray
) -> tuple[float, float]:
    least, most = np.inf, -np.inf
    for state in range(low, high):
        new[state] = backup(model, policy[state], gamma, V)
        least, most = min(least, new[state] - V[state]), max(most, new[state] - V[state])
    return least, most


def shaped(model: SparseModel, gamma: float, V: np.ndarray) -> SparseModel:
    """The model shaped by the potential V: it pays advantages, and any policy's values fall by V."""
    reward, reward_error = np.full(len(model.reward), -np.inf), np.zeros(len(model.reward))
    in_parallel(_shape, model, gamma, V, reward, reward_error)
    return model.with_rewards(reward, reward_error)


@Kernel
def _shape(
    model: SparseModel,
    low: int,
    high: int,
    gamma: float,
    V: np.ndarray,
    reward: np.ndarray,
    reward_error: np.ndarray,
) -> None:
    for state in range(low, high):
        for choice in range(model.first[state], model.first[state + 1]):
            if model.reward[choice] > -np.inf:
                reward[choice], reward_error[choice] = advantage(model, state, choice, gamma, V)
