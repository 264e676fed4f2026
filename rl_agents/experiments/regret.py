"""Regret on a model: the sum, over the actions taken, of how far each falls short of the best."""

from typing import Any

import numpy as np

from rl_agents.learning.engine.checkpoints import NO_SHORTFALLS
from rl_agents.learning.engine.learner import Env
from rl_agents.planning import Solution, solve
from rl_agents.spaces import Numbering
from rl_envs import MDP
from rl_envs.wrappers import Transparent

MAX_ENTRIES = 2**25  # of the tables for all steps of a horizon: 256 MB


def shortfalls(mdp: MDP, gamma: float, horizon: int | None, average: bool, tol: float) -> np.ndarray:
    """V* less Q*, as (1, S, A), or as (T, S, A) under a horizon. Empty if it cannot be had."""
    if not mdp.stored or (horizon and horizon * mdp.mask.size > MAX_ENTRIES):
        return NO_SHORTFALLS
    try:
        if horizon:
            tables, later = np.empty((horizon, *mdp.mask.shape)), None
            for step in reversed(range(horizon)):
                best = solve(mdp, gamma=gamma, horizon=1, terminal_values=later, tol=tol * horizon)
                tables[step], later = _below_best(mdp, best), best.V
        elif average or not mdp.outcomes.terminated.any():
            tables = _below_best(mdp, solve(mdp, average=True, tol=tol))[None]
        else:
            tables = _below_best(mdp, solve(mdp, gamma=gamma, tol=tol))[None]
    except ValueError:  # the optimal values are undefined
        return NO_SHORTFALLS
    return tables if np.isfinite(tables).all() else NO_SHORTFALLS


def _below_best(mdp: MDP, best: Solution) -> np.ndarray:
    """(S, A). What is within the solver's error is 0, and a masked action costs what it acts as."""
    with np.errstate(invalid="ignore"):  # infinite values
        below = best.Q.max(axis=1, keepdims=True) - best.Q
    below[best.optimal_actions & np.isfinite(below)] = 0
    return below.ravel()[mdp.acting_pairs()]


class CountRegret(Transparent):
    """Sums the shortfalls step by step, for runs in which nothing else can."""

    def __init__(self, env: Env, shortfalls: np.ndarray) -> None:
        super().__init__(env)
        self.shortfalls, self.regret, self.elapsed = shortfalls, 0.0, 0
        self.numberings = Numbering(env.observation_space), Numbering(env.action_space, "action")
        self.latest: Any = None  # observation

    def reset(self, **options: Any) -> Any:
        self.latest, info = self.env.reset(**options)
        self.elapsed = 0
        return self.latest, info

    def step(self, action: Any) -> Any:
        result, (states, actions) = self.env.step(action), self.numberings
        step = min(self.elapsed, len(self.shortfalls) - 1)
        self.regret += self.shortfalls.item(step, states.number(self.latest), actions.number(action))
        self.latest, self.elapsed = result[0], self.elapsed + 1
        return result
