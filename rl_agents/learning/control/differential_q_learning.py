"""Differential Q-learning: Wan, Naik and Sutton (2021). Compare Sutton and Barto, section 10.3."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@rule
@stores("Q", "alpha", "policy", "gain")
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


@documented
class DifferentialQLearning(Learner):
    """Seeks the best long-run reward per step, in tasks that never end. Q is relative to that `gain`.

    - `eta`: the step size of `gain`, as a multiple of alpha.
    - `gamma`: plays no part in learning. It is accepted so that all learners can be made alike.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Forest-v0")
    >>> agent = rl.DifferentialQLearning(env, seed=0).learn(200_000)
    >>> round(agent.gain, 1), round(rl.solve(env, average=True).value, 1)
    (3.2, 3.2)
    """

    def __init__(
        self,
        env: Env,
        *,
        eta: float = 0.1,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.TD_ALPHA,
        explore: Explorer = defaults.CONTINUING,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        parts = self.parts(initial, alpha, explore)[:3]
        self.use(DifferentialQLearningRule(*parts, checks.positive("eta", eta), np.zeros(1)))

    @property
    def gain(self) -> float:
        """The estimated reward per step of the greedy policy."""
        return float(self.rule.gain[0])
