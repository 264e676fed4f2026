"""n-step tree backup: Sutton and Barto, section 7.5."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.returns import MAX_LENGTH, Episode, step_return
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@rule
@stores("Q", "alpha", "policy", "target", "recent")
class TreeBackupRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    target: Policy
    n: int
    recent: Episode

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.recent.add(state, action, reward, 1.0)
        if self.recent.length() == self.n:
            self.learn_oldest(next_state, terminated)

    def end_episode(self, state: int, terminated: bool) -> None:
        while self.recent.length():
            self.learn_oldest(state, terminated)

    def learn_oldest(self, last_state: int, terminated: bool) -> None:
        future = 0.0 if terminated else self.target.expected(self.Q, last_state)
        for t in range(self.recent.length() - 1, 0, -1):
            # The action taken counts with its return, and the others with their estimates.
            step = self.recent.rows[t]
            error = step_return(step.reward, self.gamma, future) - self.Q[step.state, step.action]
            chance = self.target.probability(self.Q, step.state, step.action)
            future = self.target.expected(self.Q, step.state) + chance * error
        step = self.recent.rows[0]
        pair = step.state, step.action
        self.Q[pair] += self.alpha.next(pair) * (step_return(step.reward, self.gamma, future) - self.Q[pair])
        self.recent.drop_oldest()


@documented
class TreeBackup(Learner):
    """Learns the values of `target` from `n` steps at a time, off-policy but with no importance ratios.

    - `target`: the explorer whose values are learned.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.TreeBackup(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    def __init__(
        self,
        env: Env,
        *,
        n: int = 3,
        target: Explorer = defaults.GREEDY,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.TD_ALPHA,
        explore: Explorer = defaults.OFF_POLICY,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        own = self.exploring(target, "target"), checks.integer("n", n, 1, MAX_LENGTH), self.episode()
        self.use(TreeBackupRule(*self.parts(initial, alpha, explore), *own))
