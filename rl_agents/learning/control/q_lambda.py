"""Watkins's Q(lambda): Sutton and Barto, section 12.10."""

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
from rl_agents.learning.parts.traces import Traces


@rule
@stores("Q", "alpha", "policy", "traces")
class QLambdaRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    traces: Traces

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        if self.Q[state, action] < self.policy.best(self.Q, state):
            self.traces.clear()  # what follows an exploring action says nothing about the greedy policy
        future = 0.0 if terminated else self.policy.best(self.Q, next_state)
        error = reward + self.gamma * future - self.Q[state, action]
        self.traces.visit(self.Q, state, action, self.alpha)
        self.traces.credit(self.Q, error)

    def end_episode(self, state: int, terminated: bool) -> None:
        self.traces.clear()


@documented_linear
class QLambda(Learner):
    """Q-learning with eligibility traces that reach back to the last exploring action.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.QLambda(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        *,
        lam: float = 0.9,
        trace: str = defaults.Q_TRACES,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.RETURN_ALPHAS,
        explore: Explorer = defaults.OFF_POLICIES,
        initial: Initial = defaults.INITIALS,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        parts = self.parts(initial, alpha, explore)
        self.use(QLambdaRule(*parts, self._traces(parts[0], lam, trace)), memory=1)
