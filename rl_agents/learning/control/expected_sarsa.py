"""Expected Sarsa: Sutton and Barto, section 6.6."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import Initial, documented_linear
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.exploration import Explorer
from rl_agents.learning.parts.schedules import Schedule, StepSize
from rl_agents.learning.parts.storage import stores


@rule
@stores("Q", "alpha", "policy", "target")
class ExpectedSarsaRule(NamedTuple):
    Q: np.ndarray
    alpha: StepSize
    policy: Policy
    gamma: float
    target: Policy

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        future = 0.0 if terminated else self.target.expected(self.Q, next_state)
        error = reward + self.gamma * future - self.Q[state, action]
        self.alpha.move(self.Q, (state, action), error)


@documented_linear
class ExpectedSarsa(Learner):
    """Sarsa that averages over the next action.

    Given neither `target` nor `explore`, it explores as `QLearning` does and its target turns greedy over
    time, because the best exploring policy is often not the best policy.

    - `target`: the explorer whose values are learned. With `Greedy()` this is Q-learning.
    - `explore`: how to choose actions while learning, such as `EpsilonGreedy(0.1)`. It is the target too,
      unless that is given.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.ExpectedSarsa(gym.make("Watermelon-v0"), seed=0).learn(20_000)
    >>> agent.action("dry"), agent.action("overwatered")
    ('water', 'no_water')
    """

    needs_table = False

    def __init__(
        self,
        env: Env,
        *,
        target: Explorer | None = None,
        features: Features | None = None,
        gamma: float | None = None,
        alpha: Schedule = defaults.TD_ALPHAS,
        explore: Explorer | None = None,
        initial: Initial = defaults.INITIALS,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        if target is None:
            target = defaults.NEARLY_GREEDY if explore is None else explore
        parts = self.parts(initial, alpha, defaults.OFF_POLICIES if explore is None else explore)
        self.use(ExpectedSarsaRule(*parts, self.exploring(target, "target")), memory=1)
        self._resolved = {"explore": self.rule.policy.explorer, "target": self.rule.target.explorer}
