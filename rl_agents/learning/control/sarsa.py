"""Sarsa and n-step Sarsa: Sutton and Barto, sections 6.4 and 7.2; Zhou, figure 16.12."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.returns import MAX_LENGTH, Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@rule
@stores("Q", "alpha", "policy", "recent")
class SarsaRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    n: int
    recent: Episode

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        # The target of the step taken n steps ago ends with the value of this state and action.
        if self.recent.length() == self.n:
            self.recent.discount(self.gamma, self.Q[state, action])
            self.learn_from(0)
            self.recent.drop_oldest()
        self.recent.add(state, action, reward, 1.0)

    def end_episode(self, state: int, terminated: bool) -> None:
        # A truncated episode has no next action, so use the expected value over actions.
        self.recent.discount(self.gamma, 0.0 if terminated else self.policy.expected(self.Q, state))
        for t in range(self.recent.length()):
            self.learn_from(t)
        self.recent.clear()

    def learn_from(self, t: int) -> None:
        step = self.recent.rows[t]
        pair = step.state, step.action
        self.alpha.move(self.Q, pair, step.target - self.Q[pair])


@documented_linear
class Sarsa(Learner):
    """Learns the values of the policy it follows, from `n` rewards and the action really taken next.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("CliffGrid-v0")
    >>> agent = rl.Sarsa(env, seed=0).learn(episodes=2000)
    >>> round(rl.evaluate(env, agent).value)  # it keeps away from the edge, where the way takes 13 steps
    -17
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        *,
        n: int = 1,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.TD_ALPHAS,
        explore: Explorer = defaults.ON_POLICIES,
        initial: Initial = defaults.INITIALS,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        n = checks.integer("n", n, 1, MAX_LENGTH)
        self.use(SarsaRule(*self.parts(initial, alpha, explore), n, self.episode()), memory=n + 1)
