"""Turn checkpoints into measures, exactly where the environment has a model."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rl_agents.learning.learner import Env
from rl_agents.planning import evaluate, solve
from rl_agents.problems import find_model
from rl_envs import MDP
from rl_envs.model.reach import distances
from rl_envs.wrappers import time_limit

Columns = dict[str, np.ndarray]
ROUNDING = 1e-9  # a gap below this share of the values is the solver's rounding


def counted(totals: np.ndarray) -> Columns:
    """The measures that need no model, from (runs, checkpoints) totals."""
    finished = np.diff(totals["episodes"], prepend=0)
    earned = np.diff(totals["finished_reward"], prepend=0)
    return {
        "step": totals["steps"],
        "episode": totals["episodes"],
        "mean_reward": totals["reward"] / totals["steps"],
        "return": np.divide(earned, finished, out=np.full(earned.shape, np.nan), where=finished > 0),
    }


class Scorer:
    """Scores policies and estimates on one model. Threads may share one."""

    def __init__(self, mdp: MDP, gamma: float, limit: int | None) -> None:
        self.mdp, self.gamma, self.limit = mdp, gamma, limit
        # Undiscounted, a policy that never ends is worth -inf. The time limit keeps its gap finite.
        horizon, scale = limit if gamma == 1 else None, float(np.abs(mdp.outcomes.reward).max()) or 1.0
        self.criterion: dict[str, Any] = {"gamma": gamma, "horizon": horizon, "tol": 1e-7 * scale}
        self._value = lru_cache(max(16, 2**22 // mdp.n_states))(self._evaluate)
        self._truth = lru_cache(8)(self._true_values)

    @classmethod
    def of(cls, env: Env, gamma: float) -> "Scorer | None":
        mdp = find_model(env)
        return None if mdp is None or np.isnan(mdp.start[0]) else cls(mdp, gamma, time_limit(env))

    def on(self, env: Env) -> "Scorer":
        """The scorer for another run's environment: this one, if it poses the same problem."""
        mdp, limit = MDP.from_env(env), time_limit(env)
        ours, theirs = ((*model.outcomes, model.start) for model in (self.mdp, mdp))
        same = mdp is self.mdp or all(map(np.array_equal, ours, theirs))
        return self if same and limit == self.limit else Scorer(mdp, self.gamma, limit)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.mdp, self.gamma, self.limit)

    @cached_property
    def optimum(self) -> float:
        if self.gamma == 0:
            return float(self.mdp.start @ self.mdp.mean_rewards.max(axis=1))
        best = solve(self.mdp, **self.criterion)
        return (
            best.value
            if self.criterion["horizon"]
            else evaluate(self.mdp, best.policy, **self.criterion).value
        )

    def gaps(self, policies: np.ndarray) -> np.ndarray:
        """The optimal value less that of each (..., S) policy."""
        mdp, states = self.mdp, np.arange(self.mdp.n_states)
        if self.gamma == 0:
            values = (self.mdp.mean_rewards[states, policies] * mdp.start).sum(axis=-1)
        else:
            acting = mdp.acting_pairs()[states, policies] % mdp.n_actions if mdp.masked else policies
            rows = np.where(mdp.terminal, mdp.mask.argmax(axis=1), acting).reshape(-1, mdp.n_states)
            values = np.reshape([self._value(row.tobytes()) for row in rows], policies.shape[:-1])
        gaps = self.optimum - values
        return np.where(gaps <= ROUNDING * abs(self.optimum), 0.0, gaps)

    def control(self, policies: np.ndarray, pulls: np.ndarray) -> Columns:
        """The measures of (runs, checkpoints, S) greedy policies and, on a bandit, (..., A) pulls."""
        columns = {"gap": self.gaps(policies), "optimum": np.full(len(policies), self.optimum)}
        if self.mdp.n_states == 1 and (self.gamma == 0 or not self.mdp.outcomes.terminated.any()):
            loss = self.mdp.mean_rewards[0].max() - self.mdp.mean_rewards[0]
            columns["regret"] = (pulls * loss).sum(axis=-1)
            columns["optimal_share"] = pulls @ (loss == 0) / pulls.sum(axis=-1)
        return columns

    def errors(self, policy: np.ndarray, estimates: np.ndarray) -> np.ndarray:
        """(checkpoints, states) errors, over the states that the (S, A) policy can act in."""
        states, values = self._truth(policy.tobytes())
        return estimates[:, states] - values

    def _evaluate(self, policy: bytes) -> float:
        return evaluate(self.mdp, np.frombuffer(policy, np.int64), **self.criterion).value

    def _true_values(self, table: bytes) -> tuple[np.ndarray, np.ndarray]:
        mdp = self.mdp
        policy = np.frombuffer(table).reshape(mdp.mask.shape)
        distance = distances(*mdp.moves(policy), mdp.start > 0)
        states = np.flatnonzero(np.isfinite(distance) & ~mdp.terminal)
        return states, evaluate(mdp, policy, gamma=self.gamma, tol=self.criterion["tol"]).V[states]
