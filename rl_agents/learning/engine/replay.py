"""Episodes that were written down rather than lived."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rl_agents.policies.domain import Domain, whole
from rl_agents.spaces import Numbering
from rl_envs import checks
from rl_envs.model.labels import END, UNKNOWN, Finder


class Step(NamedTuple):
    state: Any
    action: Any
    reward: float
    next_state: Any
    terminated: bool


def steps_of(episodes: Iterable[Iterable[Sequence[Any]]]) -> list[list[Step]]:
    """The episodes that have steps, checked. A last step terminates unless it says otherwise."""
    if hasattr(episodes, "episodes"):  # a Log, which was checked when it was made
        # A step whose next state was not logged has nothing to bootstrap from.
        known = ([Step(*step) for step in steps if step[3] != UNKNOWN] for steps in episodes.episodes())
        return list(filter(None, known))

    def checked(step: Any, last: bool) -> Step:
        if not (isinstance(step, (tuple, list)) and len(step) in (4, 5)):
            raise ValueError(f"a step is (state, action, reward, next_state[, terminated]), not {step!r}")
        terminated = bool(step[4]) if len(step) == 5 else last
        if terminated and not last:
            raise ValueError(f"the step {step!r} terminates its episode, but more steps follow it")
        return Step(step[0], step[1], checks.number("a reward", step[2]), step[3], terminated)

    listed = [list(episode) for episode in episodes]
    return [[checked(step, t == len(steps)) for t, step in enumerate(steps, 1)] for steps in listed if steps]


def numbered(
    episodes: Any, domain: Domain, labels: bool | None
) -> list[list[tuple[int, int, float, int, bool]]]:
    """The episodes with rows and columns of a table in place of observations, actions or their labels."""
    labels = True if labels is None and hasattr(episodes, "episodes") else labels  # a Log holds labels
    observations, actions = domain.numberings()
    state = _reader(domain.named and domain.states, observations, "state", labels)
    action = _reader(domain.named and domain.actions, actions, "action", labels)

    def converted(step: Step) -> tuple[int, int, float, int, bool]:
        here = state(step.state)
        try:
            onward = state(step.next_state)
        except ValueError:
            named = isinstance(step.next_state, str) and whole(step.next_state) is None
            if not step.terminated or (named and step.next_state != END):  # a name may be misspelt
                raise
            onward = here  # nothing is read from where an episode ends
        return here, action(step.action), step.reward, onward, step.terminated

    return [list(map(converted, episode)) for episode in steps_of(episodes)]


def _reader(known: Any, numbering: Numbering, kind: str, labels: bool | None) -> Callable[[Any], int]:
    if labels is False or not (known or labels):
        return numbering.number
    known = known or numbering.labels()
    numbers = Finder(known)
    ambiguous = any(isinstance(label, int) and label != number for label, number in numbers.items())

    def read(value: Any) -> int:
        if labels is None and isinstance(value, (int, np.integer, np.ndarray)):
            if ambiguous:
                raise ValueError(f"the {kind} {value} may be a number or a label: pass labels=True or False")
            return numbering.number(value)
        if (number := numbers.find(value)) is None:
            numbered = ": for numbers, pass labels=False" * isinstance(value, (int, np.integer))
            raise ValueError(f"there is no {kind} {value!r}{numbered or checks.suggestion(value, known)}")
        return number

    return read
