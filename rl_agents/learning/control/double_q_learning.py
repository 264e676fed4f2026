"""Double Q-learning: van Hasselt (2010); Sutton and Barto, section 6.7."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores


@rule
@stores("Q", "alpha", "policy", "twins")
class DoubleQLearningRule(NamedTuple):
    Q: np.ndarray  # the mean of the twins, which chooses the actions
    alpha: StepSize
    policy: Policy
    gamma: float
    twins: np.ndarray  # (2, S, A)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        seen, twins = self.policy.seen, self.twins
        one = seen.random.below(2)
        # One twin picks the next action and the other values it, which removes the maximisation bias.
        picker, valuer = twins[one, next_state], twins[1 - one, next_state]
        future = 0.0 if terminated else valuer[seen.greedy(picker, next_state)]
        key = one, state, action
        twins[key] += self.alpha.next(key) * (reward + self.gamma * future - twins[key])
        self.Q[state, action] = (twins[0, state, action] + twins[1, state, action]) / 2


@documented
class DoubleQLearning(Learner):
    """Q-learning without its bias towards noisy actions. Q is the mean of two tables.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("MaximizationBias-v0")
    >>> agent = rl.DoubleQLearning(env, seed=0).learn(episodes=1000)
    >>> agent.action("A")  # left leads to noisy rewards with a mean of -0.1
    'right'
    """

    def __init__(
        self,
        env: Env,
        *,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.DOUBLE_ALPHA,
        explore: Explorer = defaults.DOUBLE_POLICY,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        Q = self.table(initial)
        steps = self.step_size(alpha, (2, *self.shape))
        self.use(DoubleQLearningRule(Q, steps, self.exploring(explore), self.gamma, np.stack([Q, Q])))

    @property
    def Q(self) -> np.ndarray:
        """Read-only, as it follows from the twins. Assigning a whole table sets both."""
        mean = self.rule.Q.view()
        mean.flags.writeable = False
        return mean

    @Q.setter
    def Q(self, values: ArrayLike) -> None:
        self.rule.Q[:] = self.rule.twins[:] = self.table(values)
