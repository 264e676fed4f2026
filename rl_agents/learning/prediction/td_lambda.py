"""TD(lambda), the backward view: Sutton and Barto, sections 12.2 and 12.5."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.engine.predictor import Predictor, following_rule
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.returns import Episode
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import record, stores
from rl_agents.learning.parts.traces import Traces
from rl_agents.policies.forms import PolicyLike
from rl_envs import checks


@following_rule
@stores("V", "alpha", "policy", "traces")
class TDLambdaRule(NamedTuple):
    V: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    traces: Traces

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        error = reward + self.gamma * (0.0 if terminated else self.V[next_state]) - self.V[state]
        self.traces.visit_state(self.V, state, self.alpha)
        self.traces.credit(self.V, error)

    def end_episode(self, state: int, terminated: bool) -> None:
        self.traces.clear()


@following_rule
@stores("V", "alpha", "policy", "traces", "pending", "episode")
class OfflineTDLambdaRule(NamedTuple):
    V: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    traces: Traces
    pending: np.ndarray
    episode: Episode

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        error = reward + self.gamma * (0.0 if terminated else self.V[next_state]) - self.V[state]
        self.traces.visit_state(self.V, state, self.alpha)
        self.traces.credit(self.pending, error)
        self.episode.add(state, action, reward, 1.0)

    def end_episode(self, state: int, terminated: bool) -> None:
        for t in range(self.episode.length()):
            visited = self.episode.rows[t].state
            self.V[visited] += self.pending[visited]
            self.pending[visited] = 0.0
        self.episode.clear()
        self.traces.clear()


@following_rule
@stores("V", "alpha", "policy", "traces", "old")
class TrueOnlineTDLambdaRule(NamedTuple):
    """Van Seijen and Sutton (2014): exactly the online lambda-return algorithm."""

    V: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    traces: Traces
    old: Any  # this state's value before the previous update

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        value = self.V[state]
        future = 0.0 if terminated else self.V[next_state]
        drift = value - self.old.value if self.policy.seen.clock.length > 0 else 0.0
        self.traces.visit_state(self.V, state, self.alpha)
        self.traces.credit(self.V, reward + self.gamma * future - value + drift)
        self.alpha.again(self.V, state, -drift)
        self.old.value = future

    def end_episode(self, state: int, terminated: bool) -> None:
        self.traces.clear()


@documented_linear
class TDLambda(Predictor):
    """Estimates V of `policy`, passing each TD error back along the states that led to it.

    - `trace`: "accumulating" adds to a state's trace at each visit, and "replacing" resets it. "true_online"
      gives exactly the online lambda-return algorithm.
    - `offline`: whether to add up the changes and make them at the end of the episode.
    - `alpha`: the step size: a number or a schedule. The default is `Harmonic(10)`. Where visits add up, it
      starts at 1 - gamma * lam for an accumulating trace, or a quarter of that offline, and ends alike.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.TDLambda(gym.make("RandomWalk-v0"), seed=0).learn(episodes=5000)
    >>> (6 * agent.V[1:6]).round()  # the true values are 1/6 to 5/6
    array([1., 2., 3., 4., 5.])
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        policy: PolicyLike = "uniform",
        *,
        lam: float = 0.8,
        trace: str = defaults.TD_TRACES,
        offline: bool = False,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule | None = None,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, policy, gamma, seed, features)
        trace, decay = self._settled(trace), self.gamma * checks.number("lam", lam, 0, 1)
        if alpha is None:
            adds_up = checks.flag("offline", offline) or trace == "accumulating"
            table = defaults.accumulating_alpha(decay, offline) if adds_up else defaults.RETURN_ALPHA
            alpha = self._settled(defaults.Usual(table, defaults.LINEAR_ALPHA))
        self._resolved = {"alpha": alpha}
        common = self.state_parts(initial, alpha)
        parts = *common, self._traces(common[0], lam, trace, dutch=True)
        if checks.flag("offline", offline) and self._basis:
            raise TypeError("offline=True needs a table. To make one of a Box, pass features=Bins(n)")
        if offline and trace == "true_online":
            raise ValueError('trace="true_online" cannot be offline')
        if offline:
            self.use(OfflineTDLambdaRule(*parts, np.zeros(self.shape[0]), self.episode()))
        elif trace == "true_online":
            self.use(TrueOnlineTDLambdaRule(*parts, record(value=float)), memory=1)
        else:
            self.use(TDLambdaRule(*parts), memory=1)
