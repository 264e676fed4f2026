"""A model learned from counts. It keeps every outcome seen, so it suits random environments too."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.experience import Experience, Policy
from rl_agents.learning.parts.storage import Buffer, buffer_parts, claim, stores
from rl_envs.jit import compiled

NONE = -1  # ends a linked list
MAX_PLANNING_STEPS = 10**6  # Ctrl-C has to wait for the planning of one real step


@compiled
@stores("outcomes", "tried", "tries", "leaving", "arriving")
class LearnedModel(NamedTuple):
    """Each outcome is on two linked lists: that of its pair, and that of its next state."""

    outcomes: Buffer
    tried: Buffer  # the pairs, in order of first try
    tries: np.ndarray  # (S, A)
    leaving: np.ndarray  # (S, A): the head of the pair's list
    arriving: np.ndarray  # (S,): the head of the state's list

    @classmethod
    def blank(cls, seen: Experience) -> "LearnedModel":
        pair: Any = {"state": int, "action": int}
        outcome = buffer_parts(
            seen.clock,
            **pair,
            next_state=int,
            times=int,
            reward=float,  # the mean
            next_leaving=int,
            next_arriving=int,
            terminated=bool,
        )
        shape = seen.legal.shape
        lists = np.full(shape, NONE), np.full(shape[0], NONE)
        tried = Buffer(*buffer_parts(seen.clock, **pair))
        return cls(Buffer(*outcome), tried, np.zeros(shape, np.int64), *lists)

    def add(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> float:
        """Count a step. Gives what it adds to the squared deviations of the outcome's rewards."""
        rows, index = self.outcomes.rows, self.leaving[state, action]
        if index == NONE:
            pair = self.tried.rows[claim(self.tried)]
            pair.state, pair.action = state, action
        while index != NONE and not (
            rows[index].next_state == next_state and rows[index].terminated == terminated
        ):
            index = rows[index].next_leaving
        if index == NONE:
            index = claim(self.outcomes)
            new = rows[index]
            new.state, new.action, new.next_state, new.terminated = state, action, next_state, terminated
            new.next_leaving, new.next_arriving = self.leaving[state, action], self.arriving[next_state]
            self.leaving[state, action] = self.arriving[next_state] = index
        self.tries[state, action] += 1
        rows[index].times += 1
        away = reward - rows[index].reward
        rows[index].reward += away / rows[index].times
        return away * (reward - rows[index].reward)

    def promote(self, state: int, action: int, next_state: int) -> None:
        """Move an outcome to the head of its pair's list, so that the common ones are found soonest."""
        rows, head = self.outcomes.rows, self.leaving[state, action]
        before, index = NONE, head
        while index != NONE and rows[index].next_state != next_state:
            before, index = index, rows[index].next_leaving
        if index != NONE and before != NONE:
            rows[before].next_leaving, rows[index].next_leaving = rows[index].next_leaving, head
            self.leaving[state, action] = index

    def recall(self, seen: Experience) -> int:
        """Draw a tried pair uniformly, then one of its outcomes by frequency. Gives the outcome's row."""
        rows, pair = self.outcomes.rows, self.tried.rows[seen.random.below(self.tried.fill.used)]
        index = self.leaving[pair.state, pair.action]
        skip = seen.random.below(self.tries[pair.state, pair.action])
        while skip >= rows[index].times:
            skip -= rows[index].times
            index = rows[index].next_leaving
        return index

    def backup(self, Q: np.ndarray, policy: Policy, gamma: float, state: int, action: int) -> float:
        """The expected reward of a tried pair, plus the discounted best value after it."""
        index, total = self.leaving[state, action], 0.0
        while index != NONE:
            outcome = self.outcomes.rows[index]
            future = 0.0 if outcome.terminated else policy.best(Q, outcome.next_state)
            total += outcome.times * (outcome.reward + gamma * future)
            index = outcome.next_leaving
        return total / self.tries[state, action]
