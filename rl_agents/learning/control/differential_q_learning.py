"""Differential Q-learning: Wan, Naik and Sutton (2021). Compare Sutton and Barto, section 10.3."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import (
    Explorer,
)
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_envs import checks


@rule
class DifferentialQLearningRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    eta: float
    gain: np.ndarray  # one number

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        future = 0.0 if terminated else self.policy.best(self.Q, next_state)
        change = self.alpha.next((state, action)) * (reward - self.gain[0] + future - self.Q[state, action])
        self.Q[state, action] += change
        self.gain[0] += self.eta * change


class DifferentialQLearning(Learner):
    """Seeks the best long-run reward per step, in tasks that never end, so gamma plays no part.

    Q holds values relative to `gain`, whose step size is `eta` times alpha.
    """

    def __init__(
        self,
        env: Env,
        *,
        eta: float = 0.1,
        gamma: float | None = None,
        alpha: Schedule = defaults.TD_ALPHA,
        explore: Explorer = defaults.ROAMING,
        initial: Any = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed)
        parts = self.parts(initial, alpha, explore)[:3]
        self.use(DifferentialQLearningRule(*parts, checks.positive("eta", eta), np.zeros(1)))

    @property
    def gain(self) -> float:
        """The estimated reward per step of the greedy policy."""
        return float(self.rule.gain[0])
