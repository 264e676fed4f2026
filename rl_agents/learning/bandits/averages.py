"""Bandits that average each arm's rewards: Sutton and Barto, chapter 2; Zhou, section 16.2."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_bandit
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores


@rule
@stores("Q", "alpha", "policy")
class BanditRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    unit_rewards: bool = False  # whether the explorer relies on rewards from 0 to 1

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        if self.unit_rewards and not 0 <= reward <= 1:
            raise ValueError("this bandit algorithm needs rewards from 0 to 1")
        self.Q[state, action] += self.alpha.next((state, action)) * (reward - self.Q[state, action])


@documented_bandit
class Bandit(Learner):
    """Seeks the best immediate reward, in each state separately.

    By default Q starts at 0 and is the sample average, and ties fall at random. For optimistic initial
    values that last beyond one pull, give `initial` and a constant `alpha`.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("KArmedBandit-v0", means=[0.2, 0.7, 0.4])
    >>> rl.Bandit(env, seed=0).learn(5000).policy  # the best arm of the only state
    array([1])
    """

    def __init__(
        self,
        env: Env,
        *,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.AVERAGE,
        explore: Explorer = defaults.ON_POLICY,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        self.use(BanditRule(self.table(initial), self.step_size(alpha), self.exploring(explore)))


class FixedBandit(Learner):
    """Sample averages under an explorer that defines the algorithm."""

    def _explore_by(self, explore: Explorer, unit_rewards: bool) -> None:
        averages = self.table(), self.step_size(defaults.AVERAGE)
        self.use(BanditRule(*averages, self.exploring(explore), unit_rewards))
