"""The outcomes that a function gives over named variables, as checked rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from rl_envs.model.labels import Combinations, Labels
from rl_envs.model.outcomes import check_amounts, normalised, pair_name
from rl_envs.model.search import given_by

FIELDS = "pair", "probability", "next_state", "reward", "spread", "terminated"
ROW = np.dtype(list(zip(FIELDS, ("i8", "f8", "i8", "f8", "f8", "?"), strict=True)), align=True)
PLAIN_ROWS = 2**12  # held as Python objects at a time


class Findings(NamedTuple):
    """What is noted while the outcomes go by."""

    continued: np.ndarray  # (S,): whether an episode can go on in the state
    moving: np.ndarray  # (S,): whether it does anything but stay put, pay 0 and end; from compiled code only
    summaries: list[Any]  # (widest, largest reward, ends, gaussian) of each compiled call


class Listing(NamedTuple):
    """Calls a function from Python. Compiled code that meets an error comes here to have it explained."""

    outcomes: Callable[[Any, Any], Any]
    states: Combinations
    actions: Labels
    mask: np.ndarray
    terminal: np.ndarray

    def name(self, pair: int) -> str:
        return pair_name(self.states, self.actions, pair)

    def rows(self, found: Findings, states: range, counts: np.ndarray) -> Iterator[np.ndarray]:
        """The rows of these states, whole pairs at a time. `counts` gets each pair's possible ones."""
        rows, n_actions = [], len(self.actions)
        for state in states:
            label = self.states[state]
            for action in () if self.terminal[state] else self.mask[state].nonzero()[0].tolist():
                rows.extend(self.of_pair(state, label, action))
            if len(rows) >= PLAIN_ROWS or state == states[-1]:
                part, rows = np.array(rows, ROW), []
                possible = part[part["probability"] > 0]
                counts += np.bincount(possible["pair"] - states.start * n_actions, minlength=len(counts))
                found.continued[possible["next_state"][~possible["terminated"]]] = True
                yield part

    def of_pair(self, state: int, label: Any, action: int) -> Iterator[tuple[Any, ...]]:
        pair, number = state * len(self.actions) + action, self.states.number
        for probability, to, reward, terminated, spread in given_by(
            self.outcomes, label, self.actions[action]
        ):
            if (next_state := number(to)) is None:
                if probability and not terminated:
                    raise ValueError(f"{self.name(pair)}: the next state {self.states.why_not(to)}")
                next_state = state
            yield pair, probability, next_state, reward + 0.0, spread, terminated or self.terminal[next_state]

    def explain(self, pair: int, error: Exception) -> NoReturn:
        """Raise the error that compiled code met at this pair, in the words that Python has for it."""
        state, action = divmod(pair, len(self.actions))
        for _ in self.of_pair(state, self.states[state], action):
            pass
        raise ValueError(f"{self.name(pair)}: {error}") from error

    def checked(self, rows: np.ndarray) -> np.ndarray:
        """A copy of the rows that can happen, with each pair's probabilities adding up to 1."""
        if not len(rows):
            return rows
        pair = rows["pair"]
        check_amounts(rows["probability"], rows["reward"], rows["spread"], True, pair, self.name)
        firsts = np.flatnonzero(np.diff(pair, prepend=-1))
        pairs, possible = pair[firsts], rows["probability"] > 0
        counts = np.add.reduceat(possible, firsts, dtype=np.int64)
        if not counts.all():
            raise ValueError(
                f"{self.name(int(pairs[counts.argmin()]))}: the probabilities add up to 0, not 1"
            )
        rows, offsets = rows.compress(possible), np.append(0, counts.cumsum())
        rows["probability"] = normalised(
            rows["probability"].copy(), offsets, counts, lambda row: self.name(int(pairs[row]))
        )
        return rows
