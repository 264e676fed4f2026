"""The offline lambda-return algorithm, the forward view: Sutton and Barto, section 12.1."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor, following_rule
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.returns import Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_envs import checks


@following_rule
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
        self.episode.discount(self.gamma, 0.0 if terminated else self.V[state], self)
        if self.summed:  # measure every error before any value changes
            for t in range(self.episode.length()):
                step = self.episode.rows[t]
                step.target -= self.V[step.state]
        for t in range(self.episode.length()):
            step = self.episode.rows[t]
            error = step.target if self.summed else step.target - self.V[step.state]
            self.V[step.state] += self.alpha.next(step.state) * error
        self.episode.clear()

    def bootstrap(self, step: Any) -> float:
        return (1 - self.lam) * self.V[step.state] + self.lam * step.target


class LambdaReturn(Predictor):
    """Estimates V of `policy` from a mix of all n-step returns, weighted (1 - lam) * lam ** (n - 1).

    At the end of an episode it adds up the changes, all measured from the values before it, as offline
    `TDLambda` does. With `summed=False` it makes them one after another, which cannot overshoot.
    """

    def __init__(
        self,
        env: Env,
        policy: Any = "uniform",
        *,
        lam: float = 0.8,
        summed: bool = True,
        gamma: float | None = None,
        alpha: Schedule = defaults.RETURN_ALPHA,
        initial: Any = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, policy, gamma, seed)
        own = checks.number("lam", lam, 0, 1), checks.flag("summed", summed), self.episode()
        self.use(LambdaReturnRule(*self.state_parts(initial, alpha), *own))
