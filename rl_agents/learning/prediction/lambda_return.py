"""The offline lambda-return algorithm, the forward view: Sutton and Barto, section 12.1."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor, following_rule
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.returns import Episode, step_return
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_agents.policies.forms import PolicyLike
from rl_envs import checks


@following_rule
@stores("V", "alpha", "policy", "episode")
class LambdaReturnRule(NamedTuple):
    V: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    lam: float
    summed: bool
    episode: Episode

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.episode.add(state, action, reward, 1.0)

    def end_episode(self, state: int, terminated: bool) -> None:
        future = 0.0 if terminated else self.V[state]
        for t in range(self.episode.length() - 1, -1, -1):
            step = self.episode.rows[t]
            G = step_return(step.reward, self.gamma, future)
            future = (1 - self.lam) * self.V[step.state] + self.lam * G
            step.target = G - self.V[step.state] if self.summed else G
        for t in range(self.episode.length()):
            step = self.episode.rows[t]
            error = step.target if self.summed else step.target - self.V[step.state]
            self.V[step.state] += self.alpha.next(step.state) * error
        self.episode.clear()


@documented
class LambdaReturn(Predictor):
    """Estimates V of `policy` from a mix of all n-step returns, weighted (1 - lam) * lam ** (n - 1).

    - `summed`: whether to add up an episode's changes, all measured from the values before it, as offline
      `TDLambda` does. Otherwise they are made one after another, which cannot overshoot.
    - `alpha`: the step size: a number or a schedule. The default is offline `TDLambda`'s if the changes are
      summed, and otherwise `Harmonic(10)`.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.LambdaReturn(gym.make("RandomWalk-v0"), seed=0).learn(episodes=5000)
    >>> (6 * agent.V[1:6]).round()  # the true values are 1/6 to 5/6
    array([1., 2., 3., 4., 5.])
    """

    def __init__(
        self,
        env: Env,
        policy: PolicyLike = "uniform",
        *,
        lam: float = 0.8,
        summed: bool = True,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule | None = None,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, policy, gamma, seed, features)
        own = checks.number("lam", lam, 0, 1), checks.flag("summed", summed), self.episode()
        if alpha is None:
            alpha = defaults.accumulating_alpha(self.gamma * lam, True) if summed else defaults.RETURN_ALPHA
        self._resolved = {"alpha": alpha}
        self.use(LambdaReturnRule(*self.state_parts(initial, alpha), *own))
