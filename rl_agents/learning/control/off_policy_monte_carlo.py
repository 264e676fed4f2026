"""Off-policy Monte Carlo control: Sutton and Barto, section 5.7; Zhou, figure 16.11."""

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

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.episode.add(state, action, reward, self.policy.probability(self.Q, state, action))

    def end_episode(self, state: int, terminated: bool) -> None:
        G = self.greedy.best(self.Q, state) if self.horizon.needs_estimate(terminated) else 0.0
        W = rho = 1.0
        for t in range(self.episode.length() - 1, -1, -1):
            step = self.episode.rows[t]
            G, W = self.weighting.earlier(step.reward, self.gamma, rho, G, W)
            if W == 0 and self.weighting.normalised:
                break
            pair = step.state, step.action
            self.weighting.average(self.Q, pair, self.horizon.scaled(G, t), W, self.alpha, self.C)
            rho = ratio(self.greedy.probability(self.Q, step.state, step.action), step.chance)
        self.episode.clear()


@documented
class OffPolicyMonteCarlo(Learner):
    """Learns the greedy policy's values from every visit of episodes that explore.

    The textbook's average is `alpha=SampleAverage()`; the default lets returns of outdated policies fade.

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
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        span = Horizon.of(horizon, average)
        super().__init__(env, span.discount(gamma), seed, features)
        parts = self.parts(initial, alpha, explore)
        own: Any = self.exploring(Greedy()), self.episode(), span, Weighting.named(sampling), self.table()
        self.use(OffPolicyMonteCarloRule(*parts, *own), horizon=span.steps)
