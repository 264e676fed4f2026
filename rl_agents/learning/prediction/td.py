"""TD(0) and n-step TD: Sutton and Barto, sections 6.1 and 7.1."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor, following_rule
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.returns import MAX_LENGTH, Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_agents.policies.forms import PolicyLike
from rl_envs import checks


@following_rule
@stores("V", "alpha", "policy", "recent")
class TDRule(NamedTuple):
    V: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    n: int
    recent: Episode

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.recent.add(state, action, reward, 1.0)
        if self.recent.length() == self.n:
            self.recent.discount(self.gamma, 0.0 if terminated else self.V[next_state])
            self.learn_from(0)
            self.recent.drop_oldest()

    def end_episode(self, state: int, terminated: bool) -> None:
        self.recent.discount(self.gamma, 0.0 if terminated else self.V[state])
        for t in range(self.recent.length()):
            self.learn_from(t)
        self.recent.clear()

    def learn_from(self, t: int) -> None:
        step = self.recent.rows[t]
        self.V[step.state] += self.alpha.next(step.state) * (step.target - self.V[step.state])


@documented
class TD(Predictor):
    """Estimates V of `policy` from the next `n` rewards and the estimate after them.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.TD(gym.make("RandomWalk-v0"), seed=0).learn(episodes=5000)
    >>> (6 * agent.V[1:6]).round()  # the true values are 1/6 to 5/6
    array([1., 2., 3., 4., 5.])
    """

    def __init__(
        self,
        env: Env,
        policy: PolicyLike = "uniform",
        *,
        n: int = 1,
        gamma: float | None = None,
        alpha: Schedule = defaults.RETURN_ALPHA,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, policy, gamma, seed)
        n = checks.integer("n", n, 1, MAX_LENGTH)
        self.use(TDRule(*self.state_parts(initial, alpha), n, self.episode()))
