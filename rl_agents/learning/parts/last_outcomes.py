"""The model of the textbook's Dyna-Q, in which each pair does again what it did last."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.storage import fields, record, stores
from rl_envs.jit import compiled

OUTCOME = fields(state=int, action=int, reward=float, next_state=int, terminated=bool, step=int)


@compiled
@stores("outcomes", "places", "known")
class LastOutcomes(NamedTuple):
    outcomes: np.ndarray  # the first `known.pairs` are in use
    places: np.ndarray  # (S, A): 1 + the place of the pair's outcome, or 0 if it has none
    known: Any

    @classmethod
    def blank(cls, seen: Experience) -> "LastOutcomes":
        return cls(
            np.zeros(seen.legal.size, OUTCOME), np.zeros(seen.legal.shape, np.int64), record(pairs=int)
        )

    def add(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool, step: int
    ) -> None:
        if self.places[state, action] == 0:
            self.known.pairs += 1
            self.places[state, action] = self.known.pairs
        last = self.outcomes[self.places[state, action] - 1]
        last.state, last.action, last.step = state, action, step
        last.reward, last.next_state, last.terminated = reward, next_state, terminated

    def add_untried(self, state: int, seen: Experience) -> None:
        """Take the state's untried actions to stay there and pay 0, as if tried at step 0."""
        for action in range(self.places.shape[1]):
            if seen.legal[state, action] and self.places[state, action] == 0:
                self.add(state, action, 0.0, state, False, 0)

    def recall(self, seen: Experience) -> int:
        """The place of an outcome, drawn uniformly."""
        return seen.random.below(self.known.pairs)
