"""The operators of a stored model, in which each choice has one row."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rl_agents.planning.numerics.rounding import roundoff, snapped
from rl_agents.planning.numerics.threads import in_parallel
from rl_agents.planning.operators.operator import Extremes, Lookahead
from rl_envs import MDP
from rl_envs.jit import Kernel, compiled
from rl_envs.jit.marks import any_order

DENSE_ROW, DENSE_OUTCOMES = 32, 100_000  # shorter rows, or fewer outcomes, gain nothing as a matrix


@compiled
class SparseModel(NamedTuple):
    """State s has choices `first[s]` to `first[s + 1]`; choice c has outcomes `offsets[c]` to the next.

    Indices are unsigned because Numba then skips its test for negative ones.
    """

    first: np.ndarray  # int64
    offsets: np.ndarray  # uint64
    next_state: np.ndarray  # uint32
    probability: np.ndarray
    reward: np.ndarray  # per choice: the mean, or -inf if the choice is forbidden
    reward_error: np.ndarray  # per choice: how far rounding may have moved `reward`
    ending: np.ndarray  # per choice: the chance that the episode ends

    @classmethod
    def of(cls, *arrays: np.ndarray) -> "SparseModel":
        for array in arrays:
            array.setflags(write=False)  # like an MDP's own, or every kernel would be compiled twice
        return cls(*arrays)

    def with_rewards(self, reward: np.ndarray, reward_error: np.ndarray | None = None) -> "SparseModel":
        """The same moves with other rewards."""
        return self.of(
            *self[:4], reward, np.zeros(len(reward)) if reward_error is None else reward_error, self.ending
        )

    @property
    def n_states(self) -> int:
        return len(self.first) - 1

    @property
    def n_choices(self) -> int:
        return len(self.reward)

    @property
    def n_outcomes(self) -> int:
        return len(self.probability)

    @property
    def ends(self) -> bool:
        return bool(self.ending.any())

    @property
    def extremes(self) -> Extremes:
        return Extremes(*_extremes(self))

    def first_choice(self, state: int) -> int:
        return self.first[state]

    def look(self, state: int, choice: int, V: np.ndarray, base: float) -> Lookahead:
        choice = np.uint64(choice)  # type: ignore[assignment]
        begin, stop = self.offsets[choice], self.offsets[choice + np.uint64(1)]
        mean, size = self.weigh(begin, stop, V, base)
        reward, error = self.reward[choice], self.reward_error[choice]
        return Lookahead(reward, error, self.ending[choice], float(stop - begin), mean, size)

    def weigh(self, begin: Any, stop: Any, V: np.ndarray, base: float) -> tuple[float, float]:
        mean = size = 0.0
        for k in range(begin, stop):
            part = self.probability[k] * (V[self.next_state[k]] - base)
            mean += part
            size += abs(part)
        return mean, size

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


class DenseModel(SparseModel):
    """Each row leads to consecutive states, as a matrix's does. So it is summed with no look at indices."""

    @any_order
    def weigh(self, begin: Any, stop: Any, V: np.ndarray, base: float) -> tuple[float, float]:
        mean = size = 0.0
        first = self.next_state[begin] if stop > begin else np.uint32(0)
        for k in range(stop - begin):
            part = self.probability[begin + k] * (V[first + k] - base)
            mean += part
            size += abs(part)
        return mean, size


@Kernel
def _extremes(model: SparseModel) -> tuple[float, float, float, float]:
    reward = error = ending = terms = 0.0
    for choice in range(len(model.reward)):
        if model.reward[choice] > -np.inf:
            reward, error = max(reward, abs(model.reward[choice])), max(error, model.reward_error[choice])
            ending = max(ending, model.ending[choice])
            terms = max(terms, float(model.offsets[choice + 1] - model.offsets[choice]))
    return reward, error, ending, terms


_models: WeakKeyDictionary[MDP, SparseModel] = WeakKeyDictionary()


def sparse_model(mdp: MDP) -> SparseModel:
    """The planners' form of an MDP. Choice `s * n_actions + a` is action a in state s."""
    model = _models.get(mdp)
    if model is None:
        offsets, probability, next_state, reward, terminated, _ = mdp.outcomes
        first = np.arange(0, len(offsets), mdp.n_actions)
        if np.count_nonzero(terminated):
            next_state = np.where(terminated, mdp.n_states, next_state)
        sums = np.empty((3, len(offsets) - 1))
        moves = first, offsets.view(np.uint64), next_state.view(np.uint32), probability
        model = SparseModel.of(*moves, sums[0], sums[1], sums[2])
        in_parallel(_summarise, model, reward, sums)
        large = len(probability) >= max(DENSE_OUTCOMES, DENSE_ROW * model.n_choices)
        if large and all(in_parallel(_consecutive, model)):
            model = DenseModel(*model)
        _models[mdp] = model
    return model


@Kernel
@any_order
def _summarise(model: SparseModel, low: int, high: int, rewards: np.ndarray, sums: np.ndarray) -> None:
    end = len(model.first) - 1
    for choice in range(model.first[low], model.first[high]):
        begin, stop = model.offsets[choice], model.offsets[choice + 1]
        mean = size = ending = 0.0
        for k in range(begin, stop):
            part = model.probability[k] * rewards[k]
            mean += part
            size += abs(part)
            ending += model.probability[k] * (model.next_state[k] == end)
        mean, reward_error = snapped(mean, roundoff(stop - begin) * size)
        sums[0, choice] = mean if stop > begin else -np.inf
        sums[1, choice], sums[2, choice] = reward_error, ending


@Kernel
def _consecutive(model: SparseModel, low: int, high: int) -> bool:
    for choice in range(model.first[low], model.first[high]):
        row, gaps = model.next_state[model.offsets[choice] : model.offsets[choice + 1]], 0
        for k in range(len(row)):
            gaps += row[k] != row[0] + k
        if gaps:
            return False
    return True


def select(
    model: SparseModel, choices: np.ndarray, first: np.ndarray, number: np.ndarray | None = None
) -> SparseModel:
    """The model of the listed choices, of which state s gets `first[s]` to `first[s + 1]`.

    `number` renumbers the next states. Choice -1 is a new one, which ends the episode and pays 0.
    """
    number = np.arange(model.n_states + 1) if number is None else number
    offsets = np.zeros(len(choices) + 1, np.uint64)
    np.cumsum(np.where(choices < 0, 1, model.offsets[1:][choices] - model.offsets[choices]), out=offsets[1:])
    rows = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1]), np.empty((3, len(choices)))
    selected = SparseModel.of(first, offsets, rows[0].view(), rows[1].view(), *rows[2])
    in_parallel(_copy_rows, selected, model, choices, number.astype(np.uint32), *rows)
    return selected


@Kernel
def _copy_rows(
    selected: SparseModel,
    low: int,
    high: int,
    model: SparseModel,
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
            model.reward_error[choice],
            model.ending[choice],
        )
        for k in range(model.offsets[choice], model.offsets[choice + 1]):
            next_state[to], probability[to] = number[model.next_state[k]], model.probability[k]
            to += np.uint64(1)
