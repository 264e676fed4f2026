"""A model that is a compiled function, seen by the numbers of its states and actions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rl_envs.jit import compiled
from rl_envs.model.labels import ROOM, Combinations, rounding_room

OUTSIDE = "the model's function gave a next state outside its variables"
IMPURE = "the model's function gives other outcomes than it gave when the model was made"


class NotStored(ValueError):
    """Something needs the table of outcomes, and the model keeps none."""

    def __init__(self, what: str = "this") -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return (
            f"{self.args[0]} needs a table of outcomes, and a model made with stored=False keeps none: "
            "build it with stored=True, with fewer states if it does not fit in memory"
        )


# Variables may differ in type, and compiled code cannot loop over a mixed tuple. So each variable holds
# the one before it. `label` gives a state's values. `number` gives its number, and whether there is one.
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


class UserFunction(NamedTuple):
    """A user's generator, held as a `@compiled` class would hold a method of that name."""

    outcomes: Any


@compiled
class ModelFunction(NamedTuple):
    """What planners and environments call, in compiled code, where a model keeps no table of outcomes.

    Ask for `outcomes` only where the action is legal and the state is not terminal, `read` each, and divide
    by their total probability. A terminal state stays put, pays 0 and is terminated.
    """

    source: Any  # has the generator `outcomes`, which takes labels
    variables: Any
    actions: np.ndarray  # what the generator is given for each
    mask: np.ndarray  # (S, A), or empty if every action is legal
    terminal: np.ndarray  # (S,)
    ending: np.ndarray  # (S,), or empty if none: the terminal states that end an episode on entry
    sign: float  # -1 if the generator gives costs
    n_states: int
    n_actions: int
    n_outcomes: int = 0  # as many as a table would hold
    widest: int = 0  # the most that a pair gives, even of probability 0
    ends: bool = False  # whether any episode can end
    largest_reward: float = 0.0  # in magnitude
    gaussian: bool = False  # whether any reward has a spread

    def legal(self, state: int, action: int) -> bool:
        return len(self.mask) == 0 or self.mask[state, action]

    def is_terminal(self, state: int) -> bool:
        return self.terminal[state]

    def outcomes(self, state: int, action: int) -> Any:
        return self.source.outcomes(self.variables.label(np.int64(state)), self.actions[action])

    def read(self, outcome: Any) -> tuple[float, Any, float, bool, float]:
        """An outcome's probability, next state, reward, terminated and spread."""
        return self.read_from(0, outcome)

    def read_from(self, state: int, outcome: Any) -> tuple[float, Any, float, bool, float]:
        """The same. What ends an episode or cannot happen may lead anywhere, and then stays in `state`."""
        probability = float(outcome[0])
        terminated = bool((outcome + (False,))[3])  # noqa: RUF005
        spread = float((outcome + (0.0, 0.0))[4])  # noqa: RUF005
        number, found = self.variables.number(outcome[1])
        if not found:
            if probability != 0 and not terminated:
                raise ValueError(OUTSIDE)
            number = np.int64(state)
        next_state = np.uint64(number)
        if len(self.ending):
            terminated |= self.ending[next_state]
        return probability, next_state, self.sign * outcome[2] + 0.0, terminated, spread
