"""Number the elements of a discrete Gymnasium space from 0, to serve as rows or columns of a table."""

import math
import operator
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_envs.model.labels import Coordinates, Labels


def is_box(owner: Any) -> bool:
    """Whether an environment's observations are a Box."""
    return isinstance(owner.observation_space, spaces.Box)


def shape_of(env: Any) -> tuple[int, int]:
    """The numbers of states, or 0 for a Box, and of actions."""
    states = 0 if is_box(env) else Numbering(env.observation_space).size
    return states, Numbering(env.action_space, "action").size


class Numbering:
    """Covers Discrete, MultiDiscrete, MultiBinary and a Tuple of Discrete. The last part counts fastest."""

    def __init__(self, space: spaces.Space[Any], kind: str = "observation") -> None:
        self.space, self.kind = space, kind
        self.scalar = isinstance(space, spaces.Discrete)
        parts: Any = space.spaces if not self.scalar and isinstance(space, spaces.Tuple) else [space]
        if self.scalar or all(isinstance(part, spaces.Discrete) for part in parts):
            self.sizes, self.starts = [int(p.n) for p in parts], [int(p.start) for p in parts]
        elif isinstance(space, spaces.MultiDiscrete):
            self.sizes, self.starts = space.nvec.ravel().tolist(), space.start.ravel().tolist()
        elif isinstance(space, spaces.MultiBinary):
            self.sizes, self.starts = [2] * math.prod(space.shape), [0] * math.prod(space.shape)
        else:
            raise TypeError(
                f"a table needs a discrete {kind} space (Discrete, MultiDiscrete, MultiBinary or a Tuple of "
                f"Discrete), not {space}. For a Box, use gymnasium.wrappers.Discretize{kind.capitalize()}"
            )
        self.size = math.prod(self.sizes)
        self.shape = (len(parts),) if space.shape is None else space.shape  # a Tuple has none
        self.plain = self.scalar and self.starts == [0]  # each element is its own number

    def number(self, element: Any) -> int:
        if type(element) is int and self.plain and 0 <= element < self.size:
            return element
        number = 0
        try:
            parts = (element,) if self.scalar else element if type(element) is tuple else np.ravel(element)
            for part, size, start in zip(parts, self.sizes, self.starts, strict=True):
                digit = operator.index(part) - start
                if not 0 <= digit < size:
                    raise ValueError
                number = number * size + digit
        except (TypeError, ValueError):
            raise self._outside(element) from None
        return number

    def next_number(self, element: Any, terminated: bool, state: int) -> int:
        """Nothing is read from the observation that ends an episode, so one outside counts as `state`."""
        try:
            return self.number(element)
        except ValueError:
            if terminated:
                return state
            raise

    def element(self, number: int) -> Any:
        if self.scalar:
            return number + self.starts[0]
        found = self.elements(np.asarray(number))
        return tuple(found.tolist()) if isinstance(self.space, spaces.Tuple) else found

    def numbers(self, elements: Any) -> np.ndarray:
        """The numbers of one element or of a batch, whose axes come first."""
        if isinstance(elements, tuple) and not self.scalar and np.ndim(elements[0]):
            elements = np.stack(elements, axis=-1)  # vector environments batch a Tuple part by part
        given = np.asarray(elements)
        if self.plain and given.dtype == np.int64 and given.size:
            # Seen as unsigned, a negative number is too large, so one comparison checks both ends.
            unsigned = given.view(np.uint64)
            if (unsigned.item() if given.size == 1 else unsigned.max()) < self.size:
                return given
        batch = given.shape[: max(0, given.ndim - len(self.shape))]
        if given.dtype.kind not in "iub" or given.shape != batch + self.shape:
            raise self._outside(elements)
        digits = given.reshape(-1, len(self.sizes)).astype(np.int64) - self.starts
        if (outside := ((digits < 0) | (digits >= self.sizes)).any(axis=1)).any():
            raise self._outside(given.reshape(-1, *self.shape)[outside][0].tolist())
        return (digits[:, 0] if self.scalar else np.ravel_multi_index(digits.T, self.sizes)).reshape(batch)

    def elements(self, numbers: np.ndarray) -> np.ndarray:
        if self.scalar:
            return np.asarray(numbers + self.starts[0])
        digits = np.stack(np.unravel_index(numbers, self.sizes), axis=-1) + self.starts
        return digits.reshape(numbers.shape + self.shape).astype(self.space.dtype or np.int64)

    def labels(self) -> Labels:
        """The elements in order, as integers or tuples of them."""
        if self.scalar:
            return range(self.starts[0], self.starts[0] + self.size)
        if not any(self.starts):
            return Coordinates(tuple(self.sizes))
        return tuple(map(tuple, self.elements(np.arange(self.size)).reshape(self.size, -1).tolist()))

    def _outside(self, element: Any) -> ValueError:
        return ValueError(f"the {self.kind} {element!r} is not in {self.space}")
