"""Contextual bandits: LinUCB (Li and others, 2010) and Thompson sampling (Agrawal and Goyal, 2013)."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning.arguments import documented_bandit
from rl_agents.learning.bandits.thompson import DRAWS
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.coders import RAW
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.features.linear import FeatureRows, LinearQ
from rl_agents.learning.parts.experience import Experience, Policy
from rl_agents.learning.parts.exploration import epsilon_greedy, explorer
from rl_agents.learning.parts.storage import stores
from rl_envs import checks

LEVEL_VARIANCE = 1e8  # no penalty on an arm's mean level, or one that pays well above 0 would be underrated
MOST_ENTRIES = 10**8  # of all the arms' matrices


@explorer
@stores("covariance")
class Uncertainty(NamedTuple):
    """Adds to each arm's value a multiple of its standard error: a fixed one, or a normal draw."""

    rows: FeatureRows
    covariance: np.ndarray  # (d, d, A): with the arms last, all are summed at once
    errors: np.ndarray  # (A,)
    width: float
    draws: bool

    def measure(self, state: int) -> None:
        index, value, errors = self.rows.numbers[state], self.rows.value[state], self.errors
        for arm in range(len(errors)):
            errors[arm] = 0.0
        for i in range(len(index)):
            for j in range(i + 1):
                product, entries = value[i] * value[j] * (1 + (j < i)), self.covariance[index[i], index[j]]
                for arm in range(len(errors)):
                    errors[arm] += product * entries[arm]
        for arm in range(len(errors)):
            errors[arm] = self.width * math.sqrt(max(errors[arm], 0.0))

    def indices(self, values: np.ndarray, seen: Experience) -> None:
        for arm in range(len(values)):
            seen.scratch[arm] = values[arm] + self.errors[arm] * (seen.random.normal() if self.draws else 1.0)

    def choose(self, values: np.ndarray, state: int, seen: Experience) -> int:
        self.measure(state)
        self.indices(values, seen)
        return seen.greedy(seen.scratch, state)

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        self.measure(state)
        if not self.draws:
            self.indices(values, seen)
            epsilon_greedy(seen.scratch, state, seen, 0.0, out)
            return
        out[:] = 0.0
        for _ in range(DRAWS):
            self.indices(values, seen)
            out[seen.greedy(seen.scratch, state)] += 1 / DRAWS


@rule
@stores("Q", "policy")
class RidgeRule(NamedTuple):
    """Ridge regression for each arm, by recursive least squares."""

    Q: Any  # LinearQ
    policy: Policy
    gain: np.ndarray  # (d,)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        C, gain, error = self.policy.explorer.covariance, self.gain, reward - self.Q[state, action]
        index, x, arm, total = self.Q.rows.numbers[state], self.Q.rows.value[state], np.uint64(action), 1.0
        for i in range(len(gain)):
            product = 0.0
            for k in range(len(index)):
                product += C[i, index[k], arm] * x[k]
            gain[i] = product
        for k in range(len(index)):
            total += x[k] * gain[index[k]]
        shrink = 1 / total
        for i in range(len(gain)):
            self.Q.weights[i, arm] += gain[i] * shrink * error
            for j in range(len(gain)):
                C[i, j, arm] -= gain[i] * gain[j] * shrink


class LinearBandit(Learner):
    needs_table = False
    _usual_features = RAW

    def _explore_by(self, width: float, ridge: float, draws: bool) -> None:
        arms = self.shape[1]
        rows, size, constant = self._basis_for_matrices(math.isqrt(MOST_ENTRIES // arms))
        prior = np.eye(size) / checks.positive("ridge", ridge)
        prior += 0 if constant is None else LEVEL_VARIANCE * np.outer(constant, constant)
        covariance = np.repeat(prior[..., None], arms, axis=2)
        policy = self.exploring(Uncertainty(rows, covariance, np.zeros(arms), width, draws))
        self.use(
            RidgeRule(LinearQ(np.zeros((size, arms)), rows, np.zeros(arms)), policy, np.zeros(size)), memory=1
        )


@documented_bandit
class LinUCB(LinearBandit):
    """Fits each arm's reward as a linear function of the context, and pulls the best upper confidence bound.

    - `c`: how many standard errors to add, if the noise has a standard deviation of 1.
    - `ridge`: the penalty on the squares of the weights, apart from an arm's mean level.
    - `features`: by default the observation itself and a 1, or on a finite space one for each state.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("ContextualBandit-v0")
    >>> agent = rl.LinUCB(env, seed=0).learn(10_000)
    >>> agent.weights.shape, env.unwrapped.optimal_pulls > 8000
    ((11, 10), True)
    """

    def __init__(
        self,
        env: Env,
        *,
        c: float = 2.0,
        ridge: float = 1.0,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        self._explore_by(checks.number("c", c, 0), ridge, draws=False)


@documented_bandit
class LinearThompson(LinearBandit):
    """Fits each arm's reward as `LinUCB` does, and pulls each with the probability that it is the best.

    - `std`: the standard deviation of the rewards' noise.
    - `ridge`: the noise's variance divided by that of the prior on each weight.
    - `features`: by default the observation itself and a 1, or on a finite space one for each state.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("ContextualBandit-v0")
    >>> agent = rl.LinearThompson(env, seed=0).learn(10_000)
    >>> env.unwrapped.optimal_pulls > 8000
    True
    """

    def __init__(
        self,
        env: Env,
        *,
        std: float = 1.0,
        ridge: float = 1.0,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        self._explore_by(checks.positive("std", std), ridge, draws=True)
