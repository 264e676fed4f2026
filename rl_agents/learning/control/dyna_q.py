"""Dyna-Q: Sutton and Barto, section 8.2."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.control.q_learning import QLearningRule
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import (
    Explorer,
)
from rl_agents.learning.parts.learned_model import Model
from rl_agents.learning.parts.schedules import Schedule
from rl_envs import checks


@rule
class DynaQRule(NamedTuple):
    Q: np.ndarray
    policy: Policy
    q_learning: QLearningRule  # on the same Q
    model: Model
    planning_steps: int

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.q_learning.update(state, action, reward, next_state, terminated)
        self.model.add(state, action, reward, next_state, terminated)
        for _ in range(self.planning_steps):
            past = self.model.outcomes.rows[self.model.recall(self.policy.seen)]
            self.q_learning.update(past.state, past.action, past.reward, past.next_state, past.terminated)


class DynaQ(Learner):
    """Q-learning that follows each real step with `planning_steps` steps recalled from a learned model."""

    def __init__(
        self,
        env: Env,
        *,
        planning_steps: int = 5,
        gamma: float | None = None,
        alpha: Schedule = defaults.DYNA_ALPHA,
        explore: Explorer = defaults.OFF_POLICY,
        initial: Any = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed)
        inner = QLearningRule(*self.parts(initial, alpha, explore))
        recalls = checks.integer("planning_steps", planning_steps, 0, 10**6)
        self.use(DynaQRule(inner.Q, inner.policy, inner, Model.blank(self.seen), recalls))
