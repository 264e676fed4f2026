"""Monte Carlo prediction, on- and off-policy: Sutton and Barto, sections 5.1, 5.5 and 5.6."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.features.linear import weights_of
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.importance import ratio
from rl_agents.learning.parts.returns import Episode, Horizon, Visits, Weighting
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores
from rl_agents.policies.forms import PolicyLike


@rule
@stores(
    "V",
    "alpha",
    "policy",
    "Q",
    "pair_alpha",
    "target",
    "episode",
    "state_visits",
    "pair_visits",
    "state_weights",
    "pair_weights",
)
class MonteCarloPredictionRule(NamedTuple):
    V: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    Q: np.ndarray
    pair_alpha: StepSize
    target: Policy
    off_policy: bool
    episode: Episode
    state_visits: Visits
    pair_visits: Visits
    horizon: Horizon
    weighting: Weighting
    state_weights: np.ndarray
    pair_weights: np.ndarray

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.state_visits.note(state, self.episode.length())
        self.pair_visits.note((state, action), self.episode.length())
        chance = self.policy.probability(self.Q, state, action) if self.off_policy else 1.0
        self.episode.add(state, action, reward, chance)

    def end_episode(self, state: int, terminated: bool) -> None:
        G = self.V[state] if self.horizon.needs_estimate(terminated) else 0.0
        W = rho = 1.0
        for t in range(self.episode.length() - 1, -1, -1):
            step = self.episode.rows[t]
            G, W = self.weighting.earlier(step.reward, self.gamma, rho, G, W)
            if self.off_policy:
                rho = ratio(self.target.probability(self.Q, step.state, step.action), step.chance)
            value, pair = self.horizon.scaled(G, t), (step.state, step.action)
            if self.pair_visits.counts(pair, t):
                self.weighting.average(self.Q, pair, value, W, self.pair_alpha, self.pair_weights)
            if self.state_visits.counts(step.state, t):  # V's weight includes this action's ratio too
                self.weighting.average(self.V, step.state, value, W * rho, self.alpha, self.state_weights)
        self.episode.clear()


@documented_linear
class MonteCarloPrediction(Predictor):
    """Estimates V and Q of `policy` by averaging returns.

    - `initial`: the values to start from: one number, or one for each state or feature.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.MonteCarloPrediction(gym.make("RandomWalk-v0"), seed=0).learn(episodes=5000)
    >>> (6 * agent.V[1:6]).round()  # the true values are 1/6 to 5/6
    array([1., 2., 3., 4., 5.])
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        policy: PolicyLike = "uniform",
        *,
        first_visit: bool = True,
        behaviour: PolicyLike | None = None,
        sampling: str = "weighted",
        horizon: int | None = None,
        average: bool = False,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.AVERAGES,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        span, weighting = Horizon.of(horizon, average), Weighting.named(sampling)
        super().__init__(env, policy, span.discount(gamma), seed, features, behaviour)
        off_policy = behaviour is not None
        if off_policy and self.run.asks_python and not self.run.slotted:
            raise ValueError("Bins forget what a function did earlier in a cell: use TileCoding(tilings=1)")
        V, state_alpha, followed, gamma = self.state_parts(initial, alpha)
        Q = self.table()
        weights_of(Q)[...] = weights_of(V)[:, None]
        rule = MonteCarloPredictionRule(
            V=V,
            alpha=state_alpha,
            policy=followed,
            gamma=gamma,
            Q=Q,
            pair_alpha=self.step_size(alpha),
            target=self.target,
            off_policy=off_policy,
            episode=self.episode(),
            state_visits=Visits.blank(first_visit, self.shape[:1]),
            pair_visits=Visits.blank(first_visit, self.shape),
            horizon=span,
            weighting=weighting if off_policy else Weighting.named("ordinary"),
            state_weights=self.table(0.0, self.shape[:1]),
            pair_weights=self.table(),
        )
        self.use(rule, horizon=span.steps)
