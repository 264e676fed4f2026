"""What the Bellman backup asks of a model, in whichever form the model is kept."""

from typing import NamedTuple, Protocol

import numpy as np


class Lookahead(NamedTuple):
    """One step of a choice. It is inlined, so a field that nobody reads is never computed."""

    reward: float  # the mean, or -inf if the choice is forbidden
    reward_error: float  # how far rounding may have moved `reward`
    ending: float  # the chance that the episode ends
    terms: float  # how many roundings went into each sum
    mean: float  # of V[next state] - base
    size: float  # the mean magnitude of that


class Extremes(NamedTuple):
    """The most that any choice has of a `Lookahead`'s first four, with rewards by magnitude."""

    reward: float
    reward_error: float
    ending: float
    terms: float


class Operator(Protocol):
    """A model as the sweeps see it. A choice is a state-action pair, and they are numbered state by state.

    An outcome that ends the episode leads to state number S, "the end". So vectors of values have S + 1
    entries, and the last is 0. The two methods are compiled.
    """

    @property
    def n_states(self) -> int: ...

    @property
    def n_choices(self) -> int: ...

    @property
    def n_outcomes(self) -> int: ...

    @property
    def ends(self) -> bool:
        """Whether any choice may end the episode."""

    @property
    def extremes(self) -> Extremes: ...

    def first_choice(self, state: int) -> int:
        """The state's choices run from this to the next state's first."""

    def look(self, state: int, choice: int, V: np.ndarray, base: float) -> Lookahead: ...
