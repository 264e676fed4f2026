"""A softmax policy over learned preferences, as gradient methods use (Sutton and Barto, section 13.1)."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.schedules import StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs.jit import compiled

SCALE_WINDOW = 1000  # advantages that set the scale: enough to be steady, few enough to follow learning


@compiled
@stores("H", "alpha", "policy", "recent")
class Actor(NamedTuple):
    H: np.ndarray  # the preferences
    alpha: StepSize
    policy: Policy
    normalise: bool
    recent: Any  # the number and the mean square of the recent advantages

    def choose(self, state: int) -> int:
        return self.policy.choose(self.H, state)

    def ascend(self, state: int, action: int, advantage: float, weight: float) -> None:
        """A step of `weight * advantage` along the gradient of log pi(action | state)."""
        if self.normalise:
            # Divide by the root mean square of recent advantages, so that one alpha suits any rewards.
            self.recent.number = min(self.recent.number + 1, SCALE_WINDOW)
            self.recent.square += (advantage * advantage - self.recent.square) / self.recent.number
            advantage = advantage / math.sqrt(self.recent.square) if self.recent.square > 0 else 0.0
        pi = self.policy.seen.scratch
        self.policy.weigh(self.H, state, pi)
        self.alpha.prefer(self.H, state, action, pi, weight, advantage)
