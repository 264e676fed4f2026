"""Sarsa(lambda): Sutton and Barto, section 12.7."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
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
        self.traces.visit(state * self.Q.shape[1] + action, self.alpha.next((state, action)))
        self.traces.credit(self.Q, error)


@documented
class SarsaLambda(Learner):
    """Sarsa whose errors also reach earlier steps, through eligibility traces.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.SarsaLambda(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    def __init__(
        self,
        env: Env,
        *,
        lam: float = 0.9,
        trace: str = "replacing",
        gamma: float | None = None,
        alpha: Schedule = defaults.RETURN_ALPHA,
        explore: Explorer = defaults.ON_POLICY,
        initial: Initial = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed)
        traces = Traces.blank(self.seen.legal.size, self.gamma, lam, trace)
        last = record(state=int, action=int, reward=float)
        self.use(SarsaLambdaRule(*self.parts(initial, alpha, explore), traces, last))
