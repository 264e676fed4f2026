"""Explore-then-commit: Lattimore and Szepesvári, Bandit Algorithms, chapter 6."""

from typing import NamedTuple

import numpy as np

from rl_agents.learning.arguments import documented_bandit
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Experience, Policy, first_best
from rl_agents.learning.parts.exploration import explorer, least_tried
from rl_agents.learning.parts.returns import MAX_LENGTH
from rl_agents.learning.parts.storage import stores
from rl_envs import checks


@explorer
class Commit(NamedTuple):
    pulls: int

    def weigh(self, values: np.ndarray, state: int, seen: Experience, out: np.ndarray) -> None:
        arm = least_tried(state, seen)
        if seen.visits[state, arm] >= self.pulls:
            arm = first_best(values, seen.legal[state])
        for other in range(len(out)):
            out[other] = other == arm


@rule
@stores("Q", "policy")
class ExploreThenCommitRule(NamedTuple):
    Q: np.ndarray
    policy: Policy

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        pulls = self.policy.seen.visits[state, action] + 1
        if pulls <= self.policy.explorer.pulls:  # later rewards must not undo the commitment
            self.Q[state, action] += (reward - self.Q[state, action]) / pulls


@documented_bandit
class ExploreThenCommit(Learner):
    """Tries the arms in turn, then keeps to the one that paid most.

    - `pulls`: how often to try each arm.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("KArmedBandit-v0", means=[0.2, 0.7, 0.4])
    >>> rl.ExploreThenCommit(env, seed=0).learn(5000).policy  # the best arm of the only state
    array([1])
    """

    def __init__(
        self,
        env: Env,
        *,
        pulls: int = 50,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        explore = Commit(checks.integer("pulls", pulls, 1, MAX_LENGTH))
        self.use(ExploreThenCommitRule(self.table(), self.exploring(explore)))
