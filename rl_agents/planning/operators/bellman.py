"""The Bellman backup, and the sweeps over all states that are made of it."""

from typing import NamedTuple

import numpy as np

from rl_agents.planning.numerics.rounding import roundoff
from rl_agents.planning.numerics.threads import WORTH_A_THREAD, in_parallel
from rl_agents.planning.operators.operator import Lookahead, Operator
from rl_envs.jit import Kernel, compiled


class Goal(NamedTuple):
    """Sweeps of a policy stop once the `spread` of their changes is small enough."""

    enough: float
    centred: bool = False
    pays: bool = True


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
) -> np.ndarray:
    """The values after a sweep of policy evaluation. Unless it `pays`, rewards are left out."""
    return policy_sweeps(model, gamma, V, policy, 1, Goal(0.0, False, pays))[0]


def policy_sweeps(
    model: Operator, gamma: float, V: np.ndarray, policy: np.ndarray, most: int, goal: Goal
) -> tuple[np.ndarray, int, float, float]:
    """The values after up to `most` sweeps; their number; and the last one's least and greatest change."""
    new, share = np.zeros(len(V)), len(policy) / model.n_choices
    if model.n_outcomes * share >= 2 * WORTH_A_THREAD:  # threads have to meet after each sweep
        most = 1
    parts = in_parallel(
        _policy_sweeps, model, gamma, V.copy() if most > 1 else V, policy, most, *goal, new, share=share
    )
    done, least, greatest = zip(*parts, strict=True)
    return new, done[0], min(least), max(greatest)


@compiled
def spread(least: float, most: float, centred: bool) -> float:
    """How far changes are from 0 or, if they are to be `centred`, from their middle."""
    return (most - least) / 2 if centred else max(most, -least)


def less_expected(model: Operator, gamma: float, policy: np.ndarray, V: np.ndarray) -> np.ndarray:
    """V - gamma P V, the left side of the policy's equations."""
    expected = policy_sweep(model, gamma, V, policy, pays=False)
    return np.subtract(V, expected, out=expected)


@Kernel
def _policy_sweeps(
    model: Operator,
    low: int,
    high: int,
    gamma: float,
    V: np.ndarray,
    policy: np.ndarray,
    sweeps: int,
    enough: float,
    centred: bool,
    pays: bool,
    new: np.ndarray,
) -> tuple[int, float, float]:
    done = 0
    while True:
        least, most, done = np.inf, -np.inf, done + 1
        for state in range(np.uint64(low), np.uint64(high)):
            ahead = model.look(np.int64(state), policy[state], V, 0.0)  # type: ignore[arg-type]
            new[state] = value = backup(ahead, gamma) if pays else gamma * ahead.mean
            least, most = min(least, value - V[state]), max(most, value - V[state])
        if done == sweeps or spread(least, most, centred) <= enough:
            return done, least, most
        for state in range(len(V)):
            V[state] = new[state]
