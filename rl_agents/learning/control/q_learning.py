"""Q-learning: Watkins (1989); Sutton and Barto, section 6.5; Zhou, figure 16.13."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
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
        self.Q[state, action] += self.alpha.next((state, action)) * error


@documented
class QLearning(Learner):
    """Learns the values of the greedy policy from one step at a time, however it explores.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("CliffGrid-v0")
    >>> agent = rl.QLearning(env, seed=0).learn(episodes=500)
    >>> round(rl.evaluate(env, agent).value)  # 13 steps, along the edge of the cliff
    -13
    """

    def __init__(
        self,
        env: Env,
        *,
        gamma: float | None = None,
        alpha: Schedule = defaults.TD_ALPHA,
        explore: Explorer = defaults.OFF_POLICY,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed)
        self.use(QLearningRule(*self.parts(initial, alpha, explore)))
