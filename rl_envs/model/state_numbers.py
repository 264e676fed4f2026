"""From a state's number to the values of its variables and back, in compiled code.

Variables may differ in type, and compiled code cannot loop over a mixed tuple. So each variable holds the one
before it. `label` gives a state's values. `number` gives its number, and whether there is such a state.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rl_envs.jit import compiled
from rl_envs.model.labels import ROOM, Combinations, rounding_room


@compiled
class NoVariable(NamedTuple):
    """What comes before the first variable."""

    def label(self, state: int) -> tuple[()]:
        return ()

    def number(self, label: Any) -> tuple[int, bool]:
        return 0, len(label) == 0


@compiled
class RangeVariable(NamedTuple):
    """A variable whose values are consecutive integers."""

    before: Any
    first: int
    size: int

    def label(self, state: int) -> Any:
        return self.before.label(state // self.size) + (self.first + state % self.size,)  # noqa: RUF005

    def number(self, label: Any) -> tuple[int, bool]:
        number, found = self.before.number(label[:-1])
        place, whole = nearest_integer(label[-1] - self.first)
        inside = np.uint64(np.int64(place)) < np.uint64(self.size)  # a negative place is too large too
        return number * self.size + place, found & whole & bool(inside)


@compiled
def nearest_integer(value: Any) -> tuple[int, bool]:
    """And whether the value misses it only by rounding."""
    if isinstance(value, (float, np.float32)):
        real = float(value)
        if not abs(real) < 2.0**62:
            return 0, False
        return round(real), abs(real - round(real)) <= ROOM
    return int(np.int64(value)), True


@compiled
class ListedVariable(NamedTuple):
    """A variable whose values are any numbers."""

    before: Any
    values: np.ndarray
    rising: np.ndarray  # the values in order of size
    places: np.ndarray  # where each of those is in `values`
    density: float  # values per unit, if they were evenly spaced
    room: float  # for rounding

    def label(self, state: int) -> Any:
        size = len(self.values)
        return self.before.label(state // size) + (self.values[state % size],)  # noqa: RUF005

    def number(self, label: Any) -> tuple[int, bool]:
        number, found = self.before.number(label[:-1])
        value, size = label[-1], len(self.values)
        guess = (value - self.rising[0]) * self.density + 0.5
        at = int(guess) if 0 <= guess < size else 0
        if not abs(self.rising[at] - value) <= self.room:
            at, high = 0, size - 1
            while at < high:
                middle = (at + high) >> 1
                if self.rising[middle] < value - self.room:
                    at = middle + 1
                else:
                    high = middle
        return number * size + self.places[at], found & (abs(self.rising[at] - value) <= self.room)


def as_numbers(labels: Sequence[Any]) -> np.ndarray | None:
    """The labels as an array, or None unless all are numbers."""
    if not (isinstance(labels, range) or all(isinstance(x, (int, float, np.number)) for x in labels)):
        return None
    array = np.array(labels)
    kind = {"b": bool, "i": np.int64, "f": np.float64}.get(array.dtype.kind)
    return array.astype(kind) if kind and np.isfinite(array).all() else None


def numbering(states: Combinations) -> Any:
    """The last variable, which holds the others. None unless every value is a number."""
    last: Any = NoVariable()
    for values in states.values:
        if isinstance(values, range) and values.step == 1:
            last = RangeVariable(last, values.start, len(values))
        elif (array := as_numbers(values)) is not None:
            places = array.argsort()
            rising = array[places].astype(float)
            density = (len(rising) - 1) / (float(rising[-1] - rising[0]) or 1)
            last = ListedVariable(last, array, rising, places, density, rounding_room(rising))
        else:
            return None
    return last
