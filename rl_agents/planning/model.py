"""The form of a model that planners work on: each state has a run of choices, each choice a row."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rl_agents.planning.threads import in_parallel
from rl_envs import MDP
from rl_envs.jit import Kernel, compiled

EPS = float(np.finfo(float).eps)


class Model(NamedTuple):
    """State s has choices `first[s]` to `first[s + 1]`; choice c has outcomes `offsets[c]` to the next.

    An outcome that ends the episode leads to state number S, "the end". So vectors of values have S + 1
    entries, and the last is 0. Indices are unsigned because Numba then skips its test for negative ones.
    """

    first: np.ndarray  # int64
    offsets: np.ndarray  # uint64
    next_state: np.ndarray  # uint32
    probability: np.ndarray
    reward: np.ndarray  # per choice: the mean, or -inf if the choice is forbidden
    slack: np.ndarray  # per choice: how far rounding may have moved `reward`
    ending: np.ndarray  # per choice: the chance that the episode ends

    @classmethod
    def of(cls, *arrays: np.ndarray) -> "Model":
        for array in arrays:
            array.setflags(write=False)  # like an MDP's own, or every kernel would be compiled twice
        return cls(*arrays)

    def paying(self, reward: np.ndarray, slack: np.ndarray | None = None) -> "Model":
        """The same moves with other rewards."""
        return self.of(*self[:4], reward, np.zeros(len(reward)) if slack is None else slack, self.ending)

    @property
    def n_states(self) -> int:
        return len(self.first) - 1

    def owners(self) -> np.ndarray:
        """The state of each choice."""
        return np.repeat(np.arange(self.n_states, dtype=np.int32), np.diff(self.first))

    def matrix(self) -> Any:
        """The chances as a SciPy matrix, from each choice to each state and the end."""
        from scipy.sparse import csr_array

        rows = self.probability, self.next_state.view(np.int32), self.offsets.view(np.int64)
        matrix = csr_array(rows, shape=(len(self.reward), self.n_states + 1), copy=True)
        matrix.sum_duplicates()
        return matrix


@compiled
def roundoff(terms: Any) -> float:
    """The relative error of a mean of so many terms, whose weights add up to 1 only to rounding."""
    return 2 * EPS * (terms + 2.0)


_models: WeakKeyDictionary[MDP, Model] = WeakKeyDictionary()


def prepare(mdp: MDP) -> Model:
    """The planners' form of an MDP. Choice `s * n_actions + a` is action a in state s."""
    model = _models.get(mdp)
    if model is None:
        offsets, probability, next_state, reward, terminated, _ = mdp.outcomes
        first = np.arange(0, len(offsets), mdp.n_actions)
        if np.count_nonzero(terminated):
            next_state = np.where(terminated, mdp.n_states, next_state)
        sums = np.empty((3, len(offsets) - 1))
        moves = first, offsets.view(np.uint64), next_state.view(np.uint32), probability
        model = Model.of(*moves, sums[0], sums[1], sums[2])
        in_parallel(_summarise, model, reward, sums)
        _models[mdp] = model
    return model


@Kernel
def _summarise(model: Model, low: int, high: int, rewards: np.ndarray, sums: np.ndarray) -> None:
    end = len(model.first) - 1
    for choice in range(model.first[low], model.first[high]):
        begin, stop = model.offsets[choice], model.offsets[choice + 1]
        mean = size = ending = 0.0
        for k in range(begin, stop):
            part = model.probability[k] * rewards[k]
            mean += part
            size += abs(part)
            if model.next_state[k] == end:
                ending += model.probability[k]
        slack = roundoff(stop - begin) * size
        if abs(mean) <= slack:  # a fair bet, whose rounding must not look like endless gain or loss
            mean, slack = 0.0, slack + abs(mean)
        sums[0, choice] = mean if stop > begin else -np.inf
        sums[1, choice], sums[2, choice] = slack, ending


def chain(model: Model, weights: np.ndarray) -> Model:
    """What a policy leaves of a model: one choice in each state, the mixture that `weights` gives."""
    return Model.of(*_chain(model, weights.ravel()))


def _mix(model: Model, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    n_states, size = len(model.first) - 1, 0
    for choice in range(len(weights)):
        if weights[choice] > 0:
            size += int(model.offsets[choice + 1] - model.offsets[choice])
    first, offsets = np.empty(n_states + 1, np.int64), np.empty(n_states + 1, np.uint64)
    next_state, probability = np.empty(size, np.uint32), np.empty(size, np.float64)
    reward, slack = np.empty(n_states, np.float64), np.empty(n_states, np.float64)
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
                error += weight * (model.slack[choice] + roundoff(high - low) * abs(model.reward[choice]))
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
        reward[state], slack[state], ending[state] = mean, error, ends
    return first, offsets, next_state[:size], probability[:size], reward, slack, ending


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


def select(model: Model, choices: np.ndarray, first: np.ndarray, number: np.ndarray | None = None) -> Model:
    """The model of the listed choices, dealt to states by `first`. `number` renumbers the next states.

    Choice -1 is a new one, which ends the episode for nothing.
    """
    number = np.arange(model.n_states + 1) if number is None else number
    offsets = np.zeros(len(choices) + 1, np.uint64)
    np.cumsum(np.where(choices < 0, 1, model.offsets[1:][choices] - model.offsets[choices]), out=offsets[1:])
    rows = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1]), np.empty((3, len(choices)))
    selected = Model.of(first, offsets, rows[0].view(), rows[1].view(), *rows[2])
    in_parallel(_copy_rows, selected, model, choices, number.astype(np.uint32), *rows)
    return selected


@Kernel
def _copy_rows(
    selected: Model,
    low: int,
    high: int,
    model: Model,
    choices: np.ndarray,
    number: np.ndarray,
    next_state: np.ndarray,
    probability: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(selected.first[low], selected.first[high]):
        choice, to = choices[row], selected.offsets[row]
        if choice < 0:
            next_state[to], probability[to] = number[-1], 1.0
            sums[0, row], sums[1, row], sums[2, row] = 0.0, 0.0, 1.0
            continue
        sums[0, row], sums[1, row], sums[2, row] = (
            model.reward[choice],
            model.slack[choice],
            model.ending[choice],
        )
        for k in range(model.offsets[choice], model.offsets[choice + 1]):
            next_state[to], probability[to] = number[model.next_state[k]], model.probability[k]
            to += np.uint64(1)
