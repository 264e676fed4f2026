"""Sarsa and n-step Sarsa: Sutton and Barto, sections 6.4 and 7.2; Zhou, figure 16.12."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import (
    Explorer,
)
from rl_agents.learning.parts.returns import Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_envs import checks


@rule
class SarsaRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    n: int
    recent: Episode

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        # This action is the one that the step n before it was waiting for.
        if self.recent.length() == self.n:
            self.recent.discount(self.gamma, self.Q[state, action])
            self.learn_from(0)
            self.recent.drop_oldest()
        self.recent.add(state, action, reward, 1.0)

    def end_episode(self, state: int, terminated: bool) -> None:
        # No next action follows a cut, so its expected value stands in.
        self.recent.discount(self.gamma, 0.0 if terminated else self.policy.expected(self.Q, state))
        for t in range(self.recent.length()):
            self.learn_from(t)
        self.recent.clear()

    def learn_from(self, t: int) -> None:
        step = self.recent.rows[t]
        pair = step.state, step.action
        self.Q[pair] += self.alpha.next(pair) * (step.target - self.Q[pair])


class Sarsa(Learner):
    """Learns the values of the policy it follows, from `n` rewards and the action really taken next."""

    def __init__(
        self,
        env: Env,
        *,
        n: int = 1,
        gamma: float | None = None,
        alpha: Schedule = defaults.TD_ALPHA,
        explore: Explorer = defaults.ON_POLICY,
        initial: Any = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed)
        self.use(
            SarsaRule(*self.parts(initial, alpha, explore), checks.integer("n", n, 1, 2**62), self.episode())
        )
