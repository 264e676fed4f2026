"""What the learners of a softmax policy share."""

import math
from typing import Any

import numpy as np

from rl_agents.learning.engine.learner import Learner
from rl_agents.learning.parts.actor import Actor
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Softmax
from rl_agents.learning.parts.schedules import Schedule, StepSize, schedule
from rl_agents.learning.parts.storage import record
from rl_envs import checks


class Preferring(Learner):
    """A learner whose `policy` is each state's most preferred action. Its Q plays no part in acting."""

    def _actor(self, alpha: Schedule, normalise: bool) -> Actor:
        steps = self.step_size(alpha, self.shape[:1], high=math.inf)
        recent = record(number=int, square=float)
        policy = self.exploring(Softmax(1.0))
        return Actor(self.table(), steps, policy, checks.flag("normalise", normalise), recent)

    def _critic(self, beta: Schedule) -> tuple[np.ndarray, StepSize, np.ndarray, StepSize]:
        """V and Q, each with its step size."""
        beta, states = schedule("beta", self._settled(beta)), self.shape[:1]
        return self.table(0.0, states), self.step_size(beta, states), self.table(), self.step_size(beta)

    @property
    def preferences(self) -> np.ndarray:
        """(S, A), live unless there are features."""
        return self._whole(self.rule.actor.H)

    def _scores(self) -> Any:
        return self.rule.actor.H

    def _behaviour(self) -> tuple[Policy, Any]:
        return self.rule.actor.policy, self.rule.actor.H
