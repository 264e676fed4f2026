"""The agent that is told the model: Sutton and Barto, section 4.4; Zhou, figure 16.9."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rl_agents.learning.arguments import documented
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import following_rule
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.storage import stores
from rl_agents.planning import value_iteration
from rl_agents.problems import model_of


@following_rule
@stores("Q", "V", "policy")
class ValueIterationRule(NamedTuple):
    Q: np.ndarray
    V: np.ndarray
    policy: Policy

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        pass


@documented
class ValueIteration(Learner):
    """Plans from the environment's model when it is built, and then follows `solution`.

    - `env`: a Gymnasium environment with a known model.
    - `tol`: the largest error allowed in the values.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.ValueIteration(gym.make("Watermelon-v0"))
    >>> agent.steps, agent.action("dry")  # it needs no experience
    (0, 'water')
    """

    def __init__(
        self, env: Env, *, gamma: float | None = None, tol: float = 1e-6, seed: int | None = None
    ) -> None:
        if isinstance(env, gym.Env):
            model_of(env)  # or a Box would be refused with advice about features
        super().__init__(env, gamma, seed)
        self.solution = plan = value_iteration(env, gamma=self.gamma, tol=tol)
        self.use(ValueIterationRule(plan.Q.copy(), plan.V.copy(), self.following(plan.policy)))

    def _scores(self) -> np.ndarray:
        if self.gamma == 1:  # an action that ties for the best Q may loop for ever, so keep to the plan's
            return self.rule.policy.explorer.table
        return self.rule.Q
