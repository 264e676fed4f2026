"""What an experiment notes about an agent at set moments, cheaply enough to do in compiled code."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.storage import fields
from rl_envs.jit import Kernel, compiled
from rl_envs.jit.stacking import arrays

NEVER = 2**62
TOTALS = fields(steps=int, episodes=int, reward=float, finished_reward=float, regret=float)
NO_SHORTFALLS = np.empty((0, 0, 0))


def packed(actions: np.ndarray) -> np.ndarray:
    """(..., A) booleans with eight to a byte, as `Checkpoints.greedy` holds them."""
    return np.packbits(actions, axis=-1, bitorder="little")


def unpacked(bits: np.ndarray, n_actions: int) -> np.ndarray:
    return np.unpackbits(bits, axis=-1, count=n_actions, bitorder="little").view(bool)


class Watched(NamedTuple):
    """The tables of an agent that a checkpoint notes."""

    scores: np.ndarray = np.empty((0, 0))  # whose largest entry in each row is a learner's greedy action
    values: np.ndarray = np.empty(0)  # a predictor's
    masks: np.ndarray = np.empty((0, 0), bool)  # the model's, for the states where the learner has seen none

    def are_live(self, rule: Any) -> bool:
        """Whether they are the very arrays that the rule keeps up to date, so compiled code can read them."""
        own = [(array.ctypes.data, array.shape, array.strides) for array in arrays(rule)]
        return all((table.ctypes.data, table.shape, table.strides) in own for table in self[:2] if table.size)


@compiled
class Checkpoints(NamedTuple):
    """One row for each checkpoint of each run."""

    by_episode: bool
    marks: np.ndarray  # the step or episode count at which each row is due, then NEVER
    totals: np.ndarray
    greedy: np.ndarray  # by state, a bit for each legal action that ties for the best
    estimates: np.ndarray  # of a predictor
    pulls: np.ndarray  # the actions taken in state 0, which is all there is to a bandit
    shortfalls: np.ndarray  # the regret of each action: (1, S, A), or (T, S, A) by an episode's step, or none

    @classmethod
    def blank(
        cls,
        marks: np.ndarray,
        by_episode: bool,
        shape: tuple[int, int],
        predicts: bool,
        shortfalls: np.ndarray = NO_SHORTFALLS,
    ) -> "Checkpoints":
        rows, (n_states, n_actions) = len(marks), shape
        totals = np.zeros(rows, TOTALS)
        greedy = np.zeros((rows, 0 if predicts else n_states, -(-n_actions // 8)), np.uint8)
        estimates = np.zeros((rows, n_states if predicts else 0))
        pulls = np.zeros((rows, n_actions), np.int64)
        return cls(by_episode, np.append(marks, NEVER), totals, greedy, estimates, pulls, shortfalls)

    def budget(self, row: int) -> tuple[int, int]:
        """The steps and the episodes after which a row is due."""
        return (NEVER, int(self.marks[row])) if self.by_episode else (int(self.marks[row]), NEVER)

    def due(self, row: int, clock: Any) -> bool:
        return (clock.episodes if self.by_episode else clock.steps) >= self.marks[row]

    def take(self, row: int, seen: Experience, watched: Watched) -> None:
        totals, clock = self.totals[row], seen.clock
        totals.steps, totals.episodes, totals.reward = clock.steps, clock.episodes, clock.total_reward
        totals.finished_reward = clock.finished_reward
        # Visits do not tell an episode's steps apart, so under a horizon the loop sums the regret itself.
        totals.regret = _weighted(seen.visits, self.shortfalls[0]) if len(self.shortfalls) == 1 else math.nan
        for state in range(self.greedy.shape[1]):
            unmet = len(watched.masks) > 0 and seen.state_visits[state] == 0
            legal = watched.masks[state] if unmet else seen.legal[state]
            _note_greedy(watched.scores[state], legal, self.greedy[row, state])
        for state in range(self.estimates.shape[1]):
            self.estimates[row, state] = watched.values[state]
        for action in range(self.pulls.shape[1]):
            self.pulls[row, action] = seen.visits[0, action]


@compiled
def _weighted(visits: np.ndarray, shortfalls: np.ndarray) -> float:
    total = 0.0
    for state in range(shortfalls.shape[0]):
        for action in range(shortfalls.shape[1]):
            total += visits[state, action] * shortfalls[state, action]
    return total


@compiled
def _note_greedy(scores: np.ndarray, legal: np.ndarray, bits: np.ndarray) -> None:
    best = -math.inf
    for action in range(len(scores)):
        if legal[action] and scores[action] > best:
            best = scores[action]
    for action in range(len(scores)):
        if legal[action] and not scores[action] < best:  # a NaN counts as a tie, as it does in acting
            bits[action >> 3] |= 1 << (action & 7)


NOTHING, NO_CHECKPOINTS = Watched(), Checkpoints.blank(np.empty(0, np.int64), False, (0, 0), False)


@Kernel
def take(checkpoints: Checkpoints, row: int, seen: Experience, watched: Watched) -> None:
    checkpoints.take(row, seen, watched)
