"""The Markov chain that a policy induces on a model."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.numerics.rounding import roundoff, snapped
from rl_agents.planning.operators.function import Unstored
from rl_agents.planning.operators.operator import Extremes, Lookahead
from rl_agents.planning.operators.shaping import Form
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.jit import Kernel, compiled


def induced_chain(model: Form, weights: np.ndarray) -> Form:
    """The model with one choice in each state: the mixture of its actions by the (S, A) `weights`."""
    mixture: Any = Mixture(model, weights.ravel())
    return SparseModel.of(*_chain(mixture)) if isinstance(model, SparseModel) else mixture  # type: ignore[return-value]


class _MixtureFields(NamedTuple):
    inner: Any
    weights: np.ndarray  # per choice


@compiled
class Mixture(Unstored, _MixtureFields):
    """It mixes a state's choices anew each time."""

    @property
    def n_choices(self) -> int:
        return self.n_states

    @property
    def n_outcomes(self) -> int:
        return self.inner.n_outcomes * self.n_states // len(self.weights)  # if each state has one action

    @property
    def extremes(self) -> Extremes:
        reward, error, ending, terms = self.inner.extremes
        n_actions = len(self.weights) / self.n_states
        return Extremes(reward, 2 * (error + roundoff(n_actions) * reward), ending, terms + n_actions)

    def first_choice(self, state: int) -> int:
        return state

    def look(self, state: int, choice: int, V: np.ndarray, base: float) -> Lookahead:
        low, high = self.inner.first_choice(state), self.inner.first_choice(state + 1)
        reward = error = ending = terms = mean = size = 0.0
        for taken in range(low, high):
            weight = self.weights[taken]
            if weight > 0:
                ahead = self.inner.look(state, taken, V, base)
                reward += weight * ahead.reward
                error += weight * (ahead.reward_error + roundoff(float(high - low)) * abs(ahead.reward))
                ending, terms = ending + weight * ahead.ending, max(terms, ahead.terms)
                mean, size = mean + weight * ahead.mean, size + weight * ahead.size
        reward, error = snapped(reward, error)
        return Lookahead(reward, error, ending, terms + (high - low), mean, size)


def paying(model: Form, reward: np.ndarray) -> Form:
    """The same moves, with another reward for each choice."""
    return model.with_rewards(reward) if isinstance(model, SparseModel) else Paying(model, reward)  # type: ignore[return-value]


class _PayingFields(NamedTuple):
    inner: Any
    reward: np.ndarray  # per choice


@compiled
class Paying(Unstored, _PayingFields):
    def look(self, state: int, choice: int, V: np.ndarray, base: float) -> Lookahead:
        ahead = self.inner.look(state, choice, V, base)
        return Lookahead(self.reward[choice], 0.0, ahead.ending, ahead.terms, ahead.mean, ahead.size)


def _mix(mixture: Mixture) -> tuple[np.ndarray, ...]:
    model, weights = mixture
    n_states, size = len(model.first) - 1, 0
    for choice in range(len(weights)):
        if weights[choice] > 0:
            size += int(model.offsets[choice + 1] - model.offsets[choice])
    first, offsets = np.empty(n_states + 1, np.int64), np.empty(n_states + 1, np.uint64)
    next_state, probability = np.empty(size, np.uint32), np.empty(size, np.float64)
    reward, reward_error = np.empty(n_states, np.float64), np.empty(n_states, np.float64)
    ending = np.empty(n_states, np.float64)
    totals = np.zeros(n_states + 1, np.float64)
    size = first[0] = offsets[0] = 0
    for state in range(n_states):
        begin, longest = size, 0
        low, high = model.first[state], model.first[state + 1]
        for choice in range(low, high):
            weight = weights[choice]
            if weight > 0:
                longest = max(longest, int(model.offsets[choice + 1] - model.offsets[choice]))
                for k in range(model.offsets[choice], model.offsets[choice + 1]):
                    next_state[size], probability[size] = model.next_state[k], weight * model.probability[k]
                    size += 1
        if size - begin > 2 * len(totals):  # a mixture of dense rows, which would slow every sweep
            row = next_state[begin:size], probability[begin:size]
            size = begin + _merge(row[0], row[1], totals, max(longest, high - low))
        first[state + 1], offsets[state + 1] = state + 1, size
        ahead = mixture.look(state, state, totals, 0.0)  # any values will do
        reward[state], reward_error[state], ending[state] = ahead.reward, ahead.reward_error, ahead.ending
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
