"""UCBVI with the Chernoff-Hoeffding bonus: Azar, Osband and Munos (2017), algorithms 1 to 3."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import documented
from rl_agents.learning.control.model_based import ModelBased
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.learned_model import LearnedModel
from rl_agents.learning.parts.storage import stores
from rl_envs import checks
from rl_envs.wrappers import time_limit


@rule
@stores("upper", "policy", "model")
class UCBVIRule(NamedTuple):
    upper: np.ndarray  # (H, S, A): upper bounds on Q
    policy: Policy
    gamma: float
    model: LearnedModel
    bonus: float  # after one try

    def act(self, state: int) -> int:
        return self.policy.choose(self.upper[self.policy.seen.clock.length], state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        if not 0 <= reward <= 1:
            raise ValueError("UCBVI needs rewards from 0 to 1")
        self.model.add(state, action, reward, next_state, terminated)

    def end_episode(self, state: int, terminated: bool) -> None:
        upper, last = self.upper, len(self.upper) - 1
        for step in range(last, -1, -1):
            for row in range(self.model.tried.fill.used):
                s, a = self.model.tried.rows[row].state, self.model.tried.rows[row].action
                Q = self.model.backup(
                    upper[min(step + 1, last)], self.policy, self.gamma * (step < last), s, a
                )
                upper[step, s, a] = min(upper[step, s, a], Q + self.bonus / math.sqrt(self.model.tries[s, a]))


@documented
class UCBVI(ModelBased):
    """Before each episode, backward induction on its counts with a bonus of 7 H L / sqrt(tries).

    L is ln(5 S A T / delta). Rewards must be from 0 to 1. `Q` and `policy` are the plan with no bonus: the
    first step's values, and (H, S) actions.

    - `horizon`: H, the steps of an episode; by default the time limit. Gamma defaults to 1.
    - `scale`: multiplies the bonus. The published 1 is what the proof needs, and experiments use far less.
    - `delta`: the chance that the bounds may fail.
    - `budget`: T, the steps for which they are to hold.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> agent = rl.UCBVI(gym.make("RiverSwim-v0"), horizon=20, scale=1e-3, seed=0).learn(episodes=500)
    >>> agent.policy.shape, agent.action(0), agent.action(0, step=19)
    ((20, 6), 'right', 'left')
    """

    def __init__(
        self,
        env: Env,
        *,
        horizon: int | None = None,
        scale: float = 1.0,
        delta: float = 0.05,
        budget: int = 10**6,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, 1.0 if gamma is None else gamma, seed, features)
        if horizon is None and not (horizon := time_limit(env)):
            raise ValueError("UCBVI needs a horizon, and this environment has no time limit")
        self._horizon = H = checks.integer("horizon", horizon, 1)
        chances = 5 * self.seen.legal.size * checks.integer("budget", budget, 1)
        bonus = (
            checks.number("scale", scale, 0) * 7 * H * math.log(chances / checks.positive("delta", delta, 1))
        )
        parts = self._tables_by_step(H) + H, self.exploring(defaults.GREEDY), self.gamma
        self.use(UCBVIRule(*parts, LearnedModel.blank(self.seen), bonus), horizon=H)
        self._resolved = {"horizon": H}

    def _behaviour(self) -> tuple[Policy, np.ndarray]:
        return self.rule.policy, self.rule.upper[self.seen.clock["length"]]
