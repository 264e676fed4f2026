"""Off-policy Monte Carlo control: Sutton and Barto, section 5.7; Zhou, figure 16.11."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer, Greedy
from rl_agents.learning.parts.importance import ratio
from rl_agents.learning.parts.returns import Episode, Horizon, Weighting
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs.wrappers import time_limit


@rule
@stores("Q", "alpha", "policy", "greedy", "episode", "C")
class OffPolicyMonteCarloRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    greedy: Policy
    episode: Episode
    horizon: Horizon
    weighting: Weighting
    C: np.ndarray
    pessimistic: bool

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.episode.add(state, action, reward, self.policy.probability(self.Q, state, action))

    def end_episode(self, state: int, terminated: bool) -> None:
        if self.pessimistic and self.horizon.needs_estimate(terminated) and self.episode.length():
            self.episode.discount(self.gamma, 0.0)  # or an unknown last state would pass for a goal
            self.lower_unlearned(state, self.episode.rows[0].target)
        G = self.greedy.best(self.Q, state) if self.horizon.needs_estimate(terminated) else 0.0
        W = rho = 1.0
        for t in range(self.episode.length() - 1, -1, -1):
            step = self.episode.rows[t]
            G, W = self.weighting.earlier(step.reward, self.gamma, rho, G, W)
            if W == 0 and self.weighting.normalised:
                break
            pair = step.state, step.action
            self.weighting.average(self.Q, pair, self.horizon.scaled(G, t), W, self.alpha, self.C)
            if self.pessimistic:
                self.lower_unlearned(step.state, self.Q[pair])
            rho = ratio(self.greedy.probability(self.Q, step.state, step.action), step.chance)
        self.episode.clear()

    def lower_unlearned(self, state: int, value: float) -> None:
        """Keep the actions with no return yet below this value, as if they had started low enough.

        If they looked best, the greedy policy would prefer them, and no return would pass through this state.
        """
        for action in range(self.Q.shape[1]):
            if self.alpha.updates[state, action] == 0:
                self.Q[state, action] = min(self.Q[state, action], 2 * value)


@documented
class OffPolicyMonteCarlo(Learner):
    """Learns the greedy policy's values from every visit of episodes that explore.

    - `alpha`: the step size. The textbook's average is `SampleAverage()`; the default lets the returns of
      outdated policies fade.
    - `initial`: the values to start from: one number, a whole table, or "pessimistic", which keeps an action
      with no return yet below those that have a negative one. That is the default, unless a horizon or a
      time limit under 1,000 steps ends the episodes: then it is 0.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.OffPolicyMonteCarlo(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    def __init__(
        self,
        env: Env,
        *,
        sampling: str = "weighted",
        horizon: int | None = None,
        average: bool = False,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.WEIGHTED_ALPHA,
        explore: Explorer = defaults.OFF_POLICY_MONTE_CARLO,
        initial: Initial | None = None,
        seed: int | None = None,
    ) -> None:
        span = Horizon.of(horizon, average)
        super().__init__(env, span.discount(gamma), seed, features)
        if initial is None:
            long = not span.steps and (time_limit(env) or math.inf) >= defaults.LONG_LIMIT
            initial = "pessimistic" if long else 0.0
        self._resolved = {"initial": initial}
        pessimistic = isinstance(initial, str) and initial == "pessimistic"
        parts = self.parts(0.0 if pessimistic else initial, alpha, explore)
        own: Any = self.exploring(Greedy()), self.episode(), span, Weighting.named(sampling), self.table()
        own += (pessimistic,)
        self.use(OffPolicyMonteCarloRule(*parts, *own), horizon=span.steps)
