"""Exp3: Auer, Cesa-Bianchi, Freund and Schapire (2002)."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import documented_bandit
from rl_agents.learning.bandits.averages import BanditRule
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Experience, Policy
from rl_agents.learning.parts.exploration import explorer, softmax
from rl_agents.learning.parts.importance import ratio
from rl_agents.learning.parts.schedules import Schedule, schedule
from rl_agents.learning.parts.storage import stores


@explorer
class Hedge(NamedTuple):
    """The softmax of the log weights, mixed with a uniform choice."""

    epsilon: Schedule

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        epsilon, arms = seen.now(self.epsilon, state), seen.how_many(values, state, -math.inf)
        softmax(values, state, seen, 1.0, out)
        for arm in range(len(out)):
            out[arm] = (1 - epsilon) * out[arm] + epsilon / arms * seen.legal[state, arm]


@rule
@stores("Q", "averages", "log_weights", "policy")
class Exp3Rule(NamedTuple):
    Q: np.ndarray  # sample averages, only to read
    averages: BanditRule
    log_weights: np.ndarray
    policy: Policy

    def act(self, state: int) -> int:
        return self.policy.choose(self.log_weights, state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.averages.update(state, action, reward, next_state, terminated)
        seen = self.policy.seen
        rate = seen.now(self.policy.explorer.epsilon, state) / seen.how_many(self.Q[state], state, -math.inf)
        chance = self.policy.probability(self.log_weights, state, action)
        self.log_weights[state, action] += rate * ratio(reward, chance)


@documented_bandit
class Exp3(Learner):
    """A bandit for rewards from 0 to 1 that may follow no distribution at all.

    - `epsilon`: the share of uniform choices, which also sets the learning rate: a number from 0 to 1, or a
      schedule. It is the paper's gamma.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("KArmedBandit-v0", means=[0.2, 0.7, 0.4])
    >>> rl.Exp3(env, seed=0).learn(5000).policy  # the best arm of the only state
    array([1])
    """

    def __init__(
        self,
        env: Env,
        *,
        epsilon: Schedule = 0.1,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        policy = self.exploring(Hedge(schedule("epsilon", epsilon)))
        averages = BanditRule(self.table(), self.step_size(defaults.AVERAGE), policy, unit_rewards=True)
        self.use(Exp3Rule(averages.Q, averages, self.table(), policy))

    def _scores(self) -> np.ndarray:
        return self.rule.log_weights
