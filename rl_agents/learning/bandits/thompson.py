"""Thompson sampling: Thompson (1933); Agrawal and Goyal (2012)."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.learning.arguments import documented_bandit
from rl_agents.learning.bandits.averages import FixedBandit
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.exploration import explorer
from rl_envs import checks

DRAWS = 2000  # the probabilities have no closed form; this many draws give them to about 0.01


@explorer
class Posterior(NamedTuple):
    """Draws a mean for each arm from its posterior, and takes the best."""

    bernoulli: bool
    std: float

    def choose(self, values: np.ndarray, state: int, seen: Experience) -> int:
        for arm in range(len(values)):
            pulls = seen.visits[state, arm]
            if self.bernoulli:
                wins = pulls * min(max(values[arm], 0.0), 1.0)
                seen.scratch[arm] = seen.random.beta(1 + wins, 1 + pulls - wins)
            elif pulls:
                seen.scratch[arm] = values[arm] + self.std / math.sqrt(pulls) * seen.random.normal()
            else:
                seen.scratch[arm] = math.inf
        return seen.greedy(seen.scratch, state)

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        out[:] = 0.0
        for _ in range(DRAWS):
            out[self.choose(values, state, seen)] += 1 / DRAWS


@documented_bandit
class ThompsonSampling(FixedBandit):
    """Pulls each arm with the probability that it is the best.

    - `distribution`: "bernoulli" takes rewards from 0 to 1, under a uniform prior. "gaussian" takes any,
      under a flat prior, so it tries every arm once first.
    - `std`: the standard deviation of Gaussian rewards.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("KArmedBandit-v0", means=[0.2, 0.7, 0.4])
    >>> rl.ThompsonSampling(env, seed=0).learn(5000).policy  # the best arm of the only state
    array([1])
    """

    def __init__(
        self,
        env: Env,
        *,
        distribution: str = "bernoulli",
        std: float = 1.0,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        bernoulli = checks.choice("distribution", distribution, ["bernoulli", "gaussian"]) == "bernoulli"
        self._explore_by(Posterior(bernoulli, checks.positive("std", std)), unit_rewards=bernoulli)
