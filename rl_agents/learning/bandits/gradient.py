"""The gradient bandit: Sutton and Barto, section 2.8."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import documented_bandit
from rl_agents.learning.control.preferring import Preferring
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.actor import Actor
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@rule
@stores("actor", "V", "beta", "Q", "pair_beta")
class GradientBanditRule(NamedTuple):
    actor: Actor
    V: np.ndarray  # the mean reward so far
    beta: StepSize
    Q: np.ndarray
    pair_beta: StepSize
    baseline: bool

    def act(self, state: int) -> int:
        return self.actor.choose(state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.V[state] += self.beta.next(state) * (reward - self.V[state])
        self.Q[state, action] += self.pair_beta.next((state, action)) * (reward - self.Q[state, action])
        self.actor.ascend(state, action, reward - self.V[state] if self.baseline else reward, 1.0)


@documented_bandit
class GradientBandit(Preferring):
    """A softmax over preferences, which rise for the arms that pay more than a baseline.

    - `baseline`: whether to compare each reward with the mean so far, or else with 0.
    - `alpha`: the step size of the preferences: a positive number, or a schedule.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("KArmedBandit-v0", means=[0.2, 0.7, 0.4])
    >>> rl.GradientBandit(env, seed=0).learn(5000).policy  # the best arm of the only state
    array([1])
    """

    def __init__(
        self,
        env: Env,
        *,
        baseline: bool = True,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = 0.1,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        parts = self._actor(alpha, normalise=False), *self._critic(defaults.AVERAGE)
        self.use(GradientBanditRule(*parts, checks.flag("baseline", baseline)))
