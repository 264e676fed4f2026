"""A softmax policy over learned preferences, as gradient methods use (Sutton and Barto, section 13.1)."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.schedules import StepSize
from rl_envs.jit import compiled

MEMORY = 1000  # the number of recent advantages that set the scale


@compiled
class Actor(NamedTuple):
    H: np.ndarray  # the preferences
    alpha: StepSize
    policy: Policy
    normalise: bool
    recent: Any

    def choose(self, state: int) -> int:
        return self.policy.choose(self.H, state)

    def ascend(self, state: int, action: int, advantage: float, weight: float) -> None:
        """A step of `weight * advantage` along the gradient of log pi(action | state)."""
        if self.normalise:
            # In units of the recent advantages' size, one alpha suits rewards of any scale.
            self.recent.number = min(self.recent.number + 1, MEMORY)
            self.recent.square += (advantage * advantage - self.recent.square) / self.recent.number
            advantage = advantage / math.sqrt(self.recent.square) if self.recent.square > 0 else 0.0
        step, pi = self.alpha.next(state) * weight * advantage, self.policy.seen.scratch
        self.policy.weigh(self.H, state, pi)
        for other in range(len(pi)):
            self.H[state, other] += step * ((other == action) - pi[other])
