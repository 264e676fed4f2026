"""On-policy Monte Carlo control: Sutton and Barto, sections 5.3 and 5.4; Zhou, figure 16.10."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.returns import Episode, Horizon, Visits, step_return
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@rule
@stores("Q", "alpha", "policy", "episode", "visits")
class MonteCarloRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    episode: Episode
    visits: Visits
    horizon: Horizon
    exploring_starts: bool

    def start_state(self) -> int:
        return self.policy.seen.random.below(len(self.policy.seen.legal)) if self.exploring_starts else -1

    def act(self, state: int) -> int:
        if self.exploring_starts and self.episode.length() == 0:
            return self.policy.seen.any_from(self.Q[state], state, -math.inf)
        return self.policy.choose(self.Q, state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.visits.note((state, action), self.episode.length())
        self.episode.add(state, action, reward, 1.0)

    def end_episode(self, state: int, terminated: bool) -> None:
        G = self.policy.expected(self.Q, state) if self.horizon.needs_estimate(terminated) else 0.0
        for t in range(self.episode.length() - 1, -1, -1):
            step = self.episode.rows[t]
            G = step_return(step.reward, self.gamma, G)
            pair = step.state, step.action
            if self.visits.counts(pair, t):
                self.alpha.move(self.Q, pair, self.horizon.scaled(G, t) - self.Q[pair])
        self.episode.clear()


@documented_linear
class MonteCarlo(Learner):
    """Averages the returns that follow each state and action, at the end of each episode.

    - `exploring_starts`: whether to begin each episode with a random state and action. The environment must
      obey `reset(options={"state": ...})`.
    - `alpha`: the step size. The textbook's average is `SampleAverage()`; the default lets the returns of
      outdated policies fade.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.MonteCarlo(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        *,
        first_visit: bool = True,
        exploring_starts: bool = False,
        horizon: int | None = None,
        average: bool = False,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.RETURN_ALPHAS,
        explore: Explorer = defaults.MONTE_CARLO_POLICIES,
        initial: Initial = defaults.INITIALS,
        seed: int | None = None,
    ) -> None:
        span = Horizon.of(horizon, average)
        super().__init__(env, span.discount(gamma), seed, features)
        visits = Visits.blank(first_visit, self.shape)
        if (starts := checks.flag("exploring_starts", exploring_starts)) and self.run.box:
            raise ValueError("exploring starts need a list of states, which a Box has not")
        parts = self.parts(initial, alpha, explore)
        self.use(MonteCarloRule(*parts, self.episode(), visits, span, starts), horizon=span.steps)
