"""TD with gradient correction: Sutton and others (2009); Sutton and Barto, section 11.7."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor, following_rule
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.importance import ratio_of
from rl_agents.learning.parts.schedules import Schedule, StepSize, schedule
from rl_agents.learning.parts.storage import stores
from rl_agents.policies.forms import PolicyLike


@following_rule
@stores("V", "alpha", "policy", "target", "errors", "beta")
class TDCRule(NamedTuple):
    V: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    target: Policy
    errors: np.ndarray  # an estimate of each state's mean TD error
    beta: StepSize

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        rho, expected = ratio_of(self.target, self.policy, state, action), self.errors[state]
        error = reward + self.gamma * (0.0 if terminated else self.V[next_state]) - self.V[state]
        self.alpha.move(self.V, state, rho * error)
        if not terminated:
            self.alpha.again(self.V, next_state, -rho * self.gamma * expected)
        self.beta.move(self.errors, state, rho * (error - expected))


@documented_linear
class TDC(Predictor):
    """TD(0) with a correction that makes it converge off-policy too, to the same values.

    - `beta`: the step size of its estimate of the TD errors. The smaller it is, the more TDC is like TD.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.TDC(gym.make("LongWalk-v0"), features=rl.Aggregation(10), seed=0).learn(2_000_000)
    >>> agent.weights[[0, -1]].round(1)
    array([-0.7,  0.7])
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        policy: PolicyLike = "uniform",
        *,
        behaviour: PolicyLike | None = None,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.GRADIENT_ALPHA,
        beta: Schedule = defaults.GRADIENT_BETA,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, policy, gamma, seed, features, behaviour)
        second = self.table(0.0, self.shape[:1]), self.step_size(schedule("beta", beta), self.shape[:1])
        self.use(TDCRule(*self.state_parts(initial, alpha), self.target, *second), memory=1)
