"""`P` and `R`: read-only views of a model, as the textbook's arrays and as toy-text's lists."""

import operator
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rl_envs.mdp import MDP
from rl_envs.model.outcomes import MAX_DENSE_BYTES


class ModelView(Mapping[int, Any]):
    """`view[s, a, s2]` and `np.asarray(view)` read an (S, A, S) array that is built only where asked."""

    ndim = 3
    dtype = np.dtype(float)

    def __init__(self, mdp: MDP) -> None:
        self._mdp = mdp
        self.shape = mdp.n_states, mdp.n_actions, mdp.n_states

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.shape[0]))

    def __contains__(self, state: object) -> bool:
        return isinstance(state, (int, np.integer)) and 0 <= int(state) < self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, (int, np.integer)):
            if key not in self:
                raise KeyError(key)
            return self._of_state(int(key))
        key = key if isinstance(key, tuple) else (key,)
        if any(part is Ellipsis or part is None or np.ndim(part) for part in key):
            return np.asarray(self)[key]
        return self._rows(self._pairs[key[:2]])[(..., *key[2:])][()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self._rows(self._pairs).astype(dtype or float, copy=False)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of shape {self.shape}>"

    @cached_property
    def _pairs(self) -> np.ndarray:
        return self._mdp.acting_pairs()

    def _rows(self, pairs: np.ndarray) -> np.ndarray:
        """One dense row over next states for each pair."""
        n_states, offsets = self.shape[0], self._mdp.outcomes.offsets
        size = pairs.size * n_states
        if size * 8 > MAX_DENSE_BYTES:
            raise MemoryError(
                f"a dense array of shape {(*pairs.shape, n_states)} needs {size * 8 / 2**30:,.1f} GiB, past "
                f"the limit of {MAX_DENSE_BYTES >> 30} GiB; index a part, or use mdp.to_arrays(sparse=True)"
            )
        first = offsets[pairs.ravel()]
        counts = offsets[pairs.ravel() + 1] - first
        outcome = np.arange(counts.sum()) + np.repeat(first - np.cumsum(counts) + counts, counts)
        cell = np.repeat(np.arange(pairs.size) * n_states, counts) + self._mdp.outcomes.next_state[outcome]
        return self._fill(cell, outcome, size).reshape(*pairs.shape, n_states)

    def _fill(self, cell: np.ndarray, outcome: np.ndarray, size: int) -> np.ndarray:
        raise NotImplementedError

    def _of_state(self, state: int) -> Any:
        raise NotImplementedError


class Transitions(ModelView):
    """P. `P[s][a]` lists (probability, next state, reward, terminated), as in Gymnasium's toy-text."""

    def _fill(self, cell: np.ndarray, outcome: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(cell, self._mdp.outcomes.probability[outcome], size)

    def _of_state(self, state: int) -> "Choices":
        return Choices(self._mdp, self._pairs[state].tolist())


class Rewards(ModelView):
    """R: the mean reward of the outcomes from s by a to s2, and 0 where there are none."""

    def _fill(self, cell: np.ndarray, outcome: np.ndarray, size: int) -> np.ndarray:
        probability = self._mdp.outcomes.probability[outcome]
        share = probability / np.bincount(cell, probability, size)[cell]
        return np.bincount(cell, share * self._mdp.outcomes.reward[outcome], size)

    def _of_state(self, state: int) -> np.ndarray:
        return self._rows(self._pairs[state])


class Choices(Mapping[int, list[tuple[float, int, float, bool]]]):
    """`P[s]`: each action's outcomes."""

    def __init__(self, mdp: MDP, pairs: list[int]) -> None:
        self._outcomes, self._pairs = mdp.outcomes, pairs

    def __len__(self) -> int:
        return len(self._pairs)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self._pairs)))

    def __getitem__(self, action: int) -> list[tuple[float, int, float, bool]]:
        if not 0 <= operator.index(action) < len(self._pairs):
            raise KeyError(action)
        offsets, probability, next_state, reward, terminated, _ = self._outcomes
        pair = self._pairs[action]
        part = slice(offsets[pair], offsets[pair + 1])
        columns = probability[part], next_state[part], reward[part], terminated[part]
        return list(zip(*map(np.ndarray.tolist, columns), strict=True))

    def __repr__(self) -> str:
        return repr(dict(self))
