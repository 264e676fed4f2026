"""TD(0) and n-step TD: Sutton and Barto, sections 6.1, 7.1, 7.3 and 11.1."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor, following_rule
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.importance import ratio_of
from rl_agents.learning.parts.returns import MAX_LENGTH, Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_agents.policies.forms import PolicyLike
from rl_envs import checks


@following_rule
@stores("V", "alpha", "policy", "recent", "target")
class TDRule(NamedTuple):
    V: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    n: int
    recent: Episode
    target: Policy
    off_policy: bool

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        rho = ratio_of(self.target, self.policy, state, action) if self.off_policy else 1.0
        self.recent.add(state, action, reward, rho)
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
        step, rho = self.recent.rows[t], 1.0
        for later in range(t, self.recent.length() * self.off_policy):
            rho *= self.recent.rows[later].chance  # here it holds the importance ratio
        self.alpha.move(self.V, step.state, rho * (step.target - self.V[step.state]))


@documented_linear
class TD(Predictor):
    """Estimates V of `policy` from the next `n` rewards and the estimate after them.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.TD(gym.make("RandomWalk-v0"), seed=0).learn(episodes=5000)
    >>> (6 * agent.V[1:6]).round()  # the true values are 1/6 to 5/6
    array([1., 2., 3., 4., 5.])
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        policy: PolicyLike = "uniform",
        *,
        n: int = 1,
        behaviour: PolicyLike | None = None,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.RETURN_ALPHAS,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, policy, gamma, seed, features, behaviour)
        n = checks.integer("n", n, 1, MAX_LENGTH)
        self.use(
            TDRule(*self.state_parts(initial, alpha), n, self.episode(), self.target, behaviour is not None),
            memory=n,
        )
