"""The outcomes that a function gives over named variables, as checked rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from rl_envs.jit import compiled
from rl_envs.model.labels import Combinations, Labels
from rl_envs.model.outcomes import check_amounts, normalised, pair_name
from rl_envs.model.search import given_by

KINDS = np.int64, np.float64, np.int32, np.float64, np.bool_, np.float64  # of `Rows` and of `Outcomes`
PLAIN_ROWS = 2**12  # held as Python objects at a time


@compiled
class Rows(NamedTuple):
    """Outcomes of whole pairs, in the order of the pairs."""

    pair: np.ndarray  # state * n_actions + action
    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    spread: np.ndarray

    @classmethod
    def blank(cls, count: int) -> "Rows":
        return cls(*(np.empty(count, kind) for kind in KINDS))

    def put(self, row: int, pair: int, outcome: tuple[Any, ...]) -> None:
        at = np.uint64(row)
        self.pair[at], self.probability[at], self.next_state[at] = pair, outcome[0], outcome[1]
        self.reward[at], self.terminated[at], self.spread[at] = outcome[2:]

    def take(self, which: Any) -> "Rows":
        return Rows(*(column[which] for column in self))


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
    mask: np.ndarray  # (S, A): the pairs to ask about
    terminal: np.ndarray  # (S,)

    def name(self, pair: int) -> str:
        return pair_name(self.states, self.actions, pair)

    def rows(self, found: Findings, states: range, counts: np.ndarray) -> Iterator[Rows]:
        """The rows of these states, some at a time. `counts` gets the number of each pair's possible ones."""
        listed: list[tuple[Any, ...]] = []
        for state in states:
            label = self.states[state]
            for action in () if self.terminal[state] else self.mask[state].nonzero()[0].tolist():
                listed.extend(self.of_pair(state, label, action))
            if listed and (len(listed) >= PLAIN_ROWS or state == states[-1]):
                rows, listed = Rows(*map(np.array, zip(*listed, strict=True), KINDS)), []
                possible = rows.take(rows.probability > 0)
                counts += np.bincount(possible.pair - states.start * len(self.actions), minlength=len(counts))
                found.continued[possible.next_state[~possible.terminated]] = True
                rows.terminated[self.terminal[rows.next_state]] = True
                yield rows

    def of_pair(self, state: int, label: Any, action: int) -> Iterator[tuple[Any, ...]]:
        pair, number = state * len(self.actions) + action, self.states.number
        given = given_by(self.outcomes, label, self.actions[action])
        for probability, to, reward, terminated, spread in given:
            if (next_state := number(to)) is None:
                if probability and not terminated:
                    raise ValueError(f"{self.name(pair)}: the next state {self.states.why_not(to)}")
                next_state = state
            yield pair, probability, next_state, reward + 0.0, terminated, spread  # never -0.0

    def explain(self, pair: int, error: Exception) -> NoReturn:
        """Raise the error that compiled code met at this pair, in the words that Python has for it."""
        state, action = divmod(pair, len(self.actions))
        for _ in self.of_pair(state, self.states[state], action):
            pass
        raise ValueError(f"{self.name(pair)}: {error}") from error

    def checked(self, rows: Rows) -> Rows:
        """The rows that can happen, with each pair's probabilities adding up to 1."""
        check_amounts(rows.probability, rows.reward, rows.spread, True, rows.pair, self.name)
        offsets = np.flatnonzero(np.concatenate([[True], rows.pair[1:] != rows.pair[:-1], [True]]))
        pairs = rows.pair[offsets[:-1]]
        if not (possible := rows.probability > 0).all():
            counts = np.add.reduceat(possible, offsets[:-1], dtype=np.int64)
            rows, offsets = rows.take(possible), np.append(0, counts.cumsum())
            if not counts.all():
                empty = self.name(int(pairs[counts.argmin()]))
                raise ValueError(f"{empty}: the probabilities add up to 0, not 1")
        probability = normalised(rows.probability, offsets, lambda row: self.name(int(pairs[row])))
        return rows._replace(probability=probability)
