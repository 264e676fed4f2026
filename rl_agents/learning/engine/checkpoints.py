"""What an experiment notes about an agent at set moments, cheaply enough to do in compiled code."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.storage import fields, record
from rl_envs.jit import Kernel, compiled

NEVER = 2**62
NO_TABLE, NO_VALUES, NO_MASKS = np.empty((0, 0)), np.empty(0), np.empty((0, 0), bool)


def packed(actions: np.ndarray) -> np.ndarray:
    """(..., A) booleans with eight to a byte, as `Checkpoints.greedy` holds them."""
    return np.packbits(actions, axis=-1, bitorder="little")


def unpacked(bits: np.ndarray, n_actions: int) -> np.ndarray:
    return np.unpackbits(bits, axis=-1, count=n_actions, bitorder="little").view(bool)


@compiled
class Checkpoints(NamedTuple):
    """One row for each checkpoint of each run, filled in order."""

    by_episode: bool
    marks: np.ndarray  # the step or episode count at which each row is due, then NEVER
    filled: Any
    totals: np.ndarray
    greedy: np.ndarray  # by state, a bit for each legal action that ties for the best of `scores`
    estimates: np.ndarray  # of a predictor with `values`
    pulls: np.ndarray  # the actions taken in state 0, which is all there is to a bandit
    scores: np.ndarray = NO_TABLE
    values: np.ndarray = NO_VALUES
    masks: np.ndarray = NO_MASKS  # the model's, for the states where the learner has seen none

    @classmethod
    def blank(
        cls, marks: np.ndarray, by_episode: bool, shape: tuple[int, int], predicts: bool
    ) -> "Checkpoints":
        rows, (n_states, n_actions) = len(marks), shape
        totals = np.zeros(rows, fields(steps=int, episodes=int, reward=float, finished_reward=float))
        greedy = np.zeros((rows, 0 if predicts else n_states, -(-n_actions // 8)), np.uint8)
        estimates = np.zeros((rows, n_states if predicts else 0))
        pulls = np.zeros((rows, n_actions), np.int64)
        return cls(by_episode, np.append(marks, NEVER), record(rows=int), totals, greedy, estimates, pulls)

    def due(self, clock: Any) -> bool:
        return (clock.episodes if self.by_episode else clock.steps) >= self.marks[self.filled.rows]

    def take(self, seen: Experience) -> None:
        row, clock = self.filled.rows, seen.clock
        totals = self.totals[row]
        totals.steps, totals.episodes, totals.reward = clock.steps, clock.episodes, clock.total_reward
        totals.finished_reward = clock.finished_reward
        for state in range(self.greedy.shape[1]):
            self.note_greedy(seen, state, self.greedy[row, state])
        for state in range(self.estimates.shape[1]):
            self.estimates[row, state] = self.values[state]
        for action in range(self.pulls.shape[1]):
            self.pulls[row, action] = seen.visits[0, action]
        self.filled.rows = row + 1

    def note_greedy(self, seen: Experience, state: int, bits: np.ndarray) -> None:
        scores, best = self.scores[state], -math.inf
        for action in range(len(scores)):
            if self.is_legal(seen, state, action) and scores[action] > best:
                best = scores[action]
        for action in range(len(scores)):
            # A NaN counts as a tie, as it does when the learner acts.
            if self.is_legal(seen, state, action) and not scores[action] < best:
                bits[action >> 3] |= 1 << (action & 7)

    def is_legal(self, seen: Experience, state: int, action: int) -> bool:
        if len(self.masks) and seen.state_visits[state] == 0:
            return self.masks[state, action]
        return seen.legal[state, action]


NO_CHECKPOINTS = Checkpoints.blank(np.empty(0, np.int64), False, (0, 0), False)


@Kernel
def take(checkpoints: Checkpoints, seen: Experience) -> None:
    checkpoints.take(seen)
