"""Find a model by calling a function on every state that can be reached."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from rl_envs.model.constructors import Arguments, terminal_labels
from rl_envs.model.labels import as_labels
from rl_envs.model.transitions import Numbers, listed

FORM = "(probability, next_state, reward[, terminated[, spread]])"


class Search:
    """A breadth-first search that keeps each outcome as seven numbers."""

    def __init__(self, max_states: int, max_outcomes: int) -> None:
        self.max_states, self.max_outcomes = max_states, max_outcomes
        self.states, self.actions = Numbers(), Numbers()
        self.rows = array("d")
        self.tried = 0

    def run(
        self, outcomes: Callable[[Any, Any], Any], start: Any, actions: Any, sort: bool, options: Arguments
    ) -> Arguments:
        """The arguments of `MDP.from_outcomes`."""
        start = dict(start.items()) if isinstance(start, Mapping) or hasattr(start, "iloc") else {start: 1}
        self.states.of(start)
        if not callable(actions):
            self.actions.of(as_labels("action", actions))
            options = options | {"actions": list(self.actions)}
        given = options.get("terminal")
        terminal = set(terminal_labels(given, [given] if _like_a_state(given, start) else []))
        waiting, seen = deque(state for state in start if state not in terminal), terminal | set(start)
        while waiting:
            state = waiting.popleft()
            for action in actions(state) if callable(actions) else self.actions:
                for found in self._record(state, action, given_by(outcomes, state, action)):
                    if found not in seen:
                        seen.add(found)
                        waiting.append(found)

        state, action, next_state, probability, reward, ended, spread = np.reshape(self.rows, (-1, 7)).T
        numbers = (column.astype(np.int32) for column in (state, action, next_state))
        columns = *numbers, probability, reward, ended > 0, spread
        if (states := options.get("states")) is not None:
            states = as_labels("state", states)
        ends = [label for label in states or self.states if label in terminal]  # the rest are never reached
        options = options | {"states": states, "start": start, "terminal": ends}
        return listed(columns, list(self.states), list(self.actions), sort, options)

    def _record(self, state: Any, action: Any, outcomes: Any) -> list[Any]:
        """Keep one pair's outcomes, and give the states in which an episode can go on."""
        pair, onward = (self.states[state], self.actions[action]), []
        for probability, next_state, reward, terminated, spread in outcomes:
            self.tried += 1
            # What cannot happen is not explored. Its row stays, so that a pair of such rows is an error.
            number = self.states[next_state] if probability else pair[0]
            self.rows.extend((*pair, number, probability, reward, terminated, spread))
            if probability and not terminated:
                onward.append(next_state)
            if number >= self.max_states or self.tried > self.max_outcomes:
                limit = "max_states" if number >= self.max_states else "max_outcomes"
                raise ValueError(
                    f"the model has at least {len(self.states):,} states and {self.tried:,} outcomes, past "
                    f"{limit}={getattr(self, limit):,}. The last state found was {next_state!r}: bound the "
                    "states, or raise the limit"
                )
        return onward


def given_by(outcomes: Callable[[Any, Any], Any], state: Any, action: Any) -> Iterator[tuple[Any, ...]]:
    """A pair's outcomes, each with all five items. Any error names the pair."""
    wrong = ""
    try:
        given = outcomes(state, action)
        for outcome in given if isinstance(given, Iterable) else ():
            try:
                probability, next_state, reward, terminated, spread = (*outcome, False, 0)[:5]
                if not 3 <= len(outcome) <= 5 or terminated not in (0, 1):
                    raise ValueError("it has another form")
                if probability:
                    hash(next_state)
                whole = float(probability), next_state, float(reward), bool(terminated), float(spread)
            except (TypeError, ValueError) as error:
                wrong = f"{outcome!r}: {error}"
                break
            yield whole
    except Exception as error:
        raise ValueError(f"outcomes({state!r}, {action!r}) raised {type(error).__name__}: {error}") from error
    if not isinstance(given, Iterable):
        raise TypeError(f"outcomes({state!r}, {action!r}) must give {FORM} tuples, not {given!r}")
    if wrong:
        raise ValueError(f"outcomes({state!r}, {action!r}) must give {FORM} tuples, not {wrong}")


def _like_a_state(given: Any, start: Iterable[Any]) -> bool:
    """Whether this is one tuple such as (3, 4), rather than several states."""
    first = next(iter(start), None)
    if not (isinstance(given, tuple) and isinstance(first, tuple) and len(given) == len(first)):
        return False
    return all(isinstance(a, tuple) == isinstance(b, tuple) for a, b in zip(given, first, strict=True))
