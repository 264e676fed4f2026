"""The Markov chain that a policy induces on a model."""

import numpy as np

from rl_agents.planning.numerics.rounding import roundoff
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import Kernel, compiled


def induced_chain(model: SparseModel, weights: np.ndarray) -> SparseModel:
    """The model with one choice in each state: the mixture of its actions by the (S, A) `weights`."""
    return SparseModel.of(*_chain(model, weights.ravel()))


def _mix(model: SparseModel, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    n_states, size = len(model.first) - 1, 0
    for choice in range(len(weights)):
        if weights[choice] > 0:
            size += int(model.offsets[choice + 1] - model.offsets[choice])
    first, offsets = np.empty(n_states + 1, np.int64), np.empty(n_states + 1, np.uint64)
    next_state, probability = np.empty(size, np.uint32), np.empty(size, np.float64)
    reward, reward_error = np.empty(n_states, np.float64), np.empty(n_states, np.float64)
    ending = np.empty(n_states, np.float64)
    totals = np.empty(n_states + 1, np.float64)
    size = first[0] = offsets[0] = 0
    for state in range(n_states):
        mean = error = ends = 0.0
        begin, longest = size, 0
        low, high = model.first[state], model.first[state + 1]
        for choice in range(low, high):
            weight = weights[choice]
            if weight > 0:
                mean += weight * model.reward[choice]
                error += weight * (
                    model.reward_error[choice] + roundoff(high - low) * abs(model.reward[choice])
                )
                ends += weight * model.ending[choice]
                longest = max(longest, int(model.offsets[choice + 1] - model.offsets[choice]))
                for k in range(model.offsets[choice], model.offsets[choice + 1]):
                    next_state[size], probability[size] = model.next_state[k], weight * model.probability[k]
                    size += 1
        if size - begin > 2 * len(totals):  # a mixture of dense rows, which would slow every sweep
            row = next_state[begin:size], probability[begin:size]
            size = begin + _merge(row[0], row[1], totals, max(longest, high - low))
        if abs(mean) <= error:
            mean, error = 0.0, error + abs(mean)
        first[state + 1], offsets[state + 1] = state + 1, size
        reward[state], reward_error[state], ending[state] = mean, error, ends
    return first, offsets, next_state[:size], probability[:size], reward, reward_error, ending


@compiled
def _merge(next_state: np.ndarray, probability: np.ndarray, totals: np.ndarray, fewest: int) -> int:
    """Add up a row's chances of the same next state, in place, and give the row's new length.

    `roundoff` goes by that length, so the row is left alone if it would have under `fewest` terms.
    """
    for state in range(len(totals)):
        totals[state] = 0.0
    size = 0
    for k in range(len(next_state)):
        size += totals[next_state[k]] == 0 < probability[k]
        totals[next_state[k]] += probability[k]
    if size < fewest:
        return len(next_state)
    size = 0
    for state in range(len(totals)):
        if totals[state] > 0:
            next_state[size], probability[size] = state, totals[state]
            size += 1
    return size


_chain = Kernel(_mix, allocates=True)
