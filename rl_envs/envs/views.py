"""`P` and `R`: read-only views of a model, as the textbook's arrays and as toy-text's lists."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rl_envs.mdp import MDP
from rl_envs.model.function import NotStored
from rl_envs.model.outcomes import MAX_DENSE_BYTES, Outcomes, pairs_of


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
        pairs = self._mdp.acting_pairs(*key[:1])[(..., *key[1:2])]
        return self._rows(pairs)[(..., *key[2:])][()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if not self._mdp.stored:
            raise NotStored("the whole of P or R, unlike a part such as P[s][a],")
        return self._rows(self._mdp.acting_pairs()).astype(dtype or float, copy=False)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of shape {self.shape}>"

    def _rows(self, pairs: np.ndarray) -> np.ndarray:
        """One dense row over next states for each pair."""
        n_states = self.shape[0]
        size = pairs.size * n_states
        if size * 8 > MAX_DENSE_BYTES:
            raise MemoryError(
                f"a dense array of shape {(*pairs.shape, n_states)} needs {size * 8 / 2**30:,.1f} GiB, past "
                f"the limit of {MAX_DENSE_BYTES >> 30} GiB; index a part, or use mdp.to_arrays(sparse=True)"
            )
        table = self._mdp.outcomes_of(pairs)
        cell = pairs_of(table) * n_states + table.next_state
        return self._fill(cell, table, size).reshape(*pairs.shape, n_states)

    def _fill(self, cell: np.ndarray, table: Outcomes, size: int) -> np.ndarray:
        raise NotImplementedError

    def _of_state(self, state: int) -> Any:
        raise NotImplementedError


class Transitions(ModelView):
    """P. `P[s][a]` lists (probability, next state, reward, terminated), as in Gymnasium's toy-text."""

    def _fill(self, cell: np.ndarray, table: Outcomes, size: int) -> np.ndarray:
        return np.bincount(cell, table.probability, size)

    def _of_state(self, state: int) -> "Choices":
        return Choices(self._mdp, state)


class Rewards(ModelView):
    """R: the mean reward of the outcomes from s by a to s2, and 0 where there are none."""

    def _fill(self, cell: np.ndarray, table: Outcomes, size: int) -> np.ndarray:
        share = table.probability / np.bincount(cell, table.probability, size)[cell]
        return np.bincount(cell, share * table.reward, size)

    def _of_state(self, state: int) -> np.ndarray:
        return self._rows(self._mdp.acting_pairs(state))


class Choices(Mapping[int, list[tuple[float, int, float, bool]]]):
    """`P[s]`: each action's outcomes."""

    def __init__(self, mdp: MDP, state: int) -> None:
        first, n_actions = state * mdp.n_actions, mdp.n_actions
        pairs = mdp.acting_pairs(state).tolist() if mdp.masked else range(first, first + n_actions)
        self._outcomes = mdp.outcomes if mdp.stored else mdp.outcomes_of(pairs)
        self._pairs = pairs if mdp.stored else range(n_actions)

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
