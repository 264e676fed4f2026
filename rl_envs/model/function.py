"""A model that is a compiled function, seen by the numbers of its states and actions."""

from typing import Any, NamedTuple

import numpy as np

from rl_envs.jit import compiled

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


@compiled
class ModelFunction(NamedTuple):
    """What planners and environments call, in compiled code, where a model keeps no table of outcomes.

    Ask for `outcomes` only where the action is legal and the state is not terminal, `read` each, and divide
    by their total probability. A terminal state stays put, pays 0 and is terminated.
    """

    source: Any  # has the generator `outcomes`, which takes labels
    variables: Any  # from `state_numbers.numbering`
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
