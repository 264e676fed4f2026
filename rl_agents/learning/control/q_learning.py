"""Q-learning: Watkins (1989); Sutton and Barto, section 6.5; Zhou, figure 16.13."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores


@rule
@stores("Q", "alpha", "policy")
class QLearningRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        future = 0.0 if terminated else self.policy.best(self.Q, next_state)
        error = reward + self.gamma * future - self.Q[state, action]
        self.alpha.move(self.Q, (state, action), error)


@documented_linear
class QLearning(Learner):
    """Learns the values of the greedy policy from one step at a time, however it explores.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("CliffGrid-v0")
    >>> agent = rl.QLearning(env, seed=0).learn(episodes=500)
    >>> round(rl.evaluate(env, agent).value)  # 13 steps, along the edge of the cliff
    -13
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        *,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.TD_ALPHAS,
        explore: Explorer = defaults.OFF_POLICIES,
        initial: Initial = defaults.INITIALS,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        self.use(QLearningRule(*self.parts(initial, alpha, explore)), memory=1)
