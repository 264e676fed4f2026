"""KL-UCB: Garivier and Cappé (2011)."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.learning.arguments import documented_bandit
from rl_agents.learning.bandits.averages import FixedBandit
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Experience
from rl_agents.learning.parts.exploration import epsilon_greedy, explorer
from rl_envs.jit import compiled

TOLERANCE = 1e-7  # for Newton's last step; the error left after it is of the order of its square


@compiled
def divergence(p: float, q: float) -> float:
    """Kullback-Leibler, between two Bernoulli distributions with p <= q < 1."""
    return (p * math.log(p / q) if p > 0 else 0.0) + (1 - p) * math.log((1 - p) / (1 - q))


@compiled
def upper_bound(mean: float, allowed: float) -> float:
    """The largest q with divergence(mean, q) <= allowed."""
    if not (mean < 1 and allowed > 0):
        return mean
    # Start from the smaller of two upper bounds. The divergence is convex, so Newton's method descends.
    entropy = -(1 - mean) * math.log(1 - mean) - (mean * math.log(mean) if mean > 0 else 0.0)
    q = min(mean + math.sqrt(allowed / 2), 1 - math.exp(-(allowed + entropy) / (1 - mean)))
    step = 1.0
    while step > TOLERANCE and mean < q < 1:
        step = (divergence(mean, q) - allowed) * q * (1 - q) / (q - mean)
        q -= step
    return q


@explorer
class KLBound(NamedTuple):
    """The arm with the highest mean that its rewards so far still allow. Untried arms go first."""

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        log_visits = math.log(max(1, seen.state_visits[state]))
        for arm in range(len(values)):
            pulls = seen.visits[state, arm]
            out[arm] = upper_bound(values[arm], log_visits / pulls) if pulls else math.inf
        epsilon_greedy(out, state, seen, 0.0, out)


@documented_bandit
class KLUCB(FixedBandit):
    """UCB with the tightest bound for rewards from 0 to 1.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("KArmedBandit-v0", means=[0.2, 0.7, 0.4])
    >>> rl.KLUCB(env, seed=0).learn(5000).policy  # the best arm of the only state
    array([1])
    """

    def __init__(
        self,
        env: Env,
        *,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        self._explore_by(KLBound(), unit_rewards=True)
