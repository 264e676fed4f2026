"""Sarsa(lambda): Sutton and Barto, section 12.7."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import record, stores
from rl_agents.learning.parts.traces import Traces


@rule
@stores("Q", "alpha", "policy", "traces", "last")
class SarsaLambdaRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    traces: Traces
    last: Any  # the step that waits for the next action

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        if self.policy.seen.clock.length > 0:
            self.learn_last(self.Q[state, action])
        self.last.state, self.last.action, self.last.reward = state, action, reward

    def end_episode(self, state: int, terminated: bool) -> None:
        self.learn_last(0.0 if terminated else self.policy.expected(self.Q, state))
        self.traces.clear()

    def learn_last(self, future: float) -> None:
        state, action = self.last.state, self.last.action
        error = self.last.reward + self.gamma * future - self.Q[state, action]
        self.traces.visit(self.Q, state, action, self.alpha)
        self.traces.credit(self.Q, error)


class TrueOnlineSarsaLambdaRule(SarsaLambdaRule):
    """Van Seijen and others (2016). `last.value` is the waiting step's value before the previous update."""

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        value = self.Q[state, action]
        if self.policy.seen.clock.length > 0:
            self.learn_last(value)
        self.last.state, self.last.action, self.last.reward, self.last.value = state, action, reward, value

    def learn_last(self, future: float) -> None:
        state, action = self.last.state, self.last.action
        drift = self.Q[state, action] - self.last.value
        self.traces.visit(self.Q, state, action, self.alpha)
        self.traces.credit(self.Q, self.last.reward + self.gamma * future - self.last.value)
        self.alpha.again(self.Q, (state, action), -drift)


@documented_linear
class SarsaLambda(Learner):
    """Sarsa whose errors also reach earlier steps, through eligibility traces.

    - `trace`: "replacing" resets an entry's trace at each visit, and "accumulating" adds to it. "true_online"
      gives exactly the online lambda-return algorithm.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.SarsaLambda(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        *,
        lam: float = 0.9,
        trace: str = defaults.SARSA_TRACES,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.RETURN_ALPHAS,
        explore: Explorer = defaults.ON_POLICIES,
        initial: Initial = defaults.INITIALS,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        parts = self.parts(initial, alpha, explore)
        traces = self._traces(parts[0], lam, trace, dutch=True)
        if self._settled(trace) == "true_online":
            last = record(state=int, action=int, reward=float, value=float)
            self.use(TrueOnlineSarsaLambdaRule(*parts, traces, last), memory=2)
        else:
            self.use(SarsaLambdaRule(*parts, traces, record(state=int, action=int, reward=float)), memory=2)
