"""The agent that is told the model: Sutton and Barto, section 4.4; Zhou, figure 16.9."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import following_rule
from rl_agents.learning.parts.experience import Policy
from rl_agents.planning import value_iteration


@following_rule
class PlannedRule(NamedTuple):
    Q: np.ndarray
    V: np.ndarray
    policy: Policy

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        pass


class ValueIteration(Learner):
    """Plans from the environment's model when it is built, and then follows `solution`."""

    def __init__(
        self, env: Env, *, gamma: float | None = None, tol: float = 1e-6, seed: int | None = None
    ) -> None:
        super().__init__(env, gamma, seed)
        self.solution = plan = value_iteration(env, gamma=self.gamma, tol=tol)
        self.use(PlannedRule(plan.Q.copy(), plan.V.copy(), self.following(plan.policy)))

    def _scores(self) -> np.ndarray:
        if self.gamma == 1:  # an action can tie for the best Q and yet never finish; the plan's own does
            return self.rule.policy.explorer.table
        return self.solution.Q
