"""The gradient bandit: Sutton and Barto, section 2.8."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.control.preferring import Preferring
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.parts.actor import Actor
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_envs import checks


@rule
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


class GradientBandit(Preferring):
    """Prefers the arms that pay more than the mean reward so far or, with no `baseline`, more than 0."""

    def __init__(
        self,
        env: Env,
        *,
        baseline: bool = True,
        gamma: float | None = None,
        alpha: Schedule = 0.1,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed)
        parts = self.actor(alpha, normalise=False), *self.critic(defaults.AVERAGE)
        self.use(GradientBanditRule(*parts, checks.flag("baseline", baseline)))
