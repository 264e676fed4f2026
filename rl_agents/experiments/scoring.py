"""Turn checkpoints into measures, exactly where the environment has a model."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from rl_agents.experiments import regret
from rl_agents.experiments.time_dependent import schedule_of
from rl_agents.learning.engine.checkpoints import NO_SHORTFALLS, Checkpoints, packed, take, unpacked
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.engine.predictor import Predictor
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

    def __init__(
        self, mdp: MDP, gamma: float, limit: int | None, horizon: int | None = None, average: bool = False
    ) -> None:
        self.mdp, self.gamma, self.limit, self.asked = mdp, gamma, limit, (horizon, average)
        self.tol = 1e-7 * (mdp.largest_reward or 1.0)
        truth = {"gamma": gamma, "horizon": horizon, "average": average, "tol": self.tol}
        # Undiscounted, a policy that never ends is worth -inf. The time limit keeps its gap finite.
        self.horizon = horizon = horizon or (limit if gamma == 1 and not average else None)
        self.criterion: dict[str, Any] = truth | {"horizon": horizon}
        # A cached method would hold the scorer, and so its model, in a reference cycle.
        policy_bytes = mdp.n_states * -(-mdp.n_actions // 8)
        cached = lru_cache(max(16, 2**22 // policy_bytes))
        self._value = cached(partial(_value, mdp, self.criterion))
        # With a horizon each value takes a sweep for every step, so policies that act alike share one.
        if horizon and not (mdp.terminal | (mdp.start > 0)).all():
            self._value = cached(partial(_where_reached, self._value, mdp))
        self._truth = lru_cache(8)(partial(_true_values, mdp, truth))

    @classmethod
    def of(cls, env: Env, gamma: float, horizon: int | None = None, average: bool = False) -> "Scorer | None":
        mdp = find_model(env)
        if mdp is None or np.isnan(mdp.start[0]):
            return None
        return cls(mdp, gamma, time_limit(env), horizon, average)

    def on(self, env: Env) -> "Scorer":
        """The scorer for another run's environment: this one, if it poses the same problem."""
        mdp, limit = MDP.from_env(env), time_limit(env)
        ours, theirs = ((*model.storage, model.start) for model in (self.mdp, mdp))
        same = mdp is self.mdp or (mdp.stored and self.mdp.stored and all(map(np.array_equal, ours, theirs)))
        return self if same and limit == self.limit else Scorer(mdp, self.gamma, limit, *self.asked)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.mdp, self.gamma, self.limit, *self.asked)

    @property
    def myopic(self) -> bool:
        """Whether a policy's value is just its first reward."""
        return self.gamma == 0 and not self.criterion["average"]

    @cached_property
    def is_bandit(self) -> bool:
        mdp = self.mdp
        return mdp.n_states == 1 and (
            self.gamma == 0 or not mdp.outcomes_of(range(mdp.n_actions)).terminated.any()
        )

    @cached_property
    def shortfalls(self) -> np.ndarray:
        """For `Checkpoints`. A bandit needs none, as its regret follows from its pulls."""
        if self.is_bandit:
            return NO_SHORTFALLS
        return regret.shortfalls(self.mdp, self.gamma, *self.asked, self.tol)

    @cached_property
    def span(self) -> float:
        """The gap of the uniform policy."""
        return float(_gaps(self.optimum, np.array(evaluate(self.mdp, "uniform", **self.criterion).value)))

    @cached_property
    def optimum(self) -> float:
        if self.myopic:
            return float(self.mdp.start @ self.mdp.mean_rewards.max(axis=1))
        best = solve(self.mdp, **self.criterion)
        if self.horizon:
            return best.value
        return evaluate(self.mdp, best.policy, **self.criterion).value

    def score(self, learner: Learner) -> float:
        """The `rms_error` of a predictor, or the `gap` of another learner, as it stands."""
        if isinstance(learner, Predictor):
            return float(rms(self.errors(learner.policy, learner.V[None]))[0])
        if (schedule := schedule_of(learner, self.mdp.n_states)) is not None:
            return self.schedule_gap(schedule)
        rows = Checkpoints.blank(np.zeros(1, np.int64), False, learner.shape, predicts=False)
        take(rows, 0, learner.seen, learner.watched())
        return float(self.gaps(rows.greedy)[0])

    def schedule_gap(self, schedule: np.ndarray) -> float:
        """The gap of (T, S) actions. A masked one acts as it would in `step`."""
        mdp = self.mdp
        actions = mdp.acting_pairs()[np.arange(mdp.n_states), schedule] % mdp.n_actions
        return float(_gaps(self.optimum, np.array(evaluate(mdp, actions, **self.criterion).value)))

    def gaps(self, greedy: np.ndarray) -> np.ndarray:
        """The optimal value less that of each policy in `Checkpoints.greedy`, with any axes in front."""
        rows = greedy.reshape(-1, *greedy.shape[-2:])
        changed = np.append(True, (rows[1:] != rows[:-1]).any(axis=(1, 2)))  # a policy mostly settles early
        values = np.array([self._value(row.tobytes()) for row in rows[changed]])
        return _gaps(self.optimum, values[changed.cumsum() - 1].reshape(greedy.shape[:-2]))

    def control(self, greedy: np.ndarray, pulls: np.ndarray) -> Columns:
        """The measures of (runs, checkpoints, ...) greedy actions and, on a bandit, (..., A) pulls."""
        columns = {}
        if self.is_bandit:
            columns = bandit_measures(self.mdp.mean_rewards[None], greedy, pulls)
            if self.myopic:
                return columns
        return columns | {"gap": self.gaps(greedy), "optimum": np.full(len(greedy), self.optimum)}

    def errors(self, policy: np.ndarray, estimates: np.ndarray) -> np.ndarray:
        """(..., states) errors, over the states that the (S, A) policy can act in."""
        states, values = self._truth(policy.tobytes())
        return estimates[..., states] - values


def bandit_measures(means: np.ndarray, greedy: np.ndarray, pulls: np.ndarray) -> Columns:
    """At gamma 0, for all runs at once. `means` is (runs, 1, arms), or (1, 1, arms) for one bandit."""
    best, tied = means.max(axis=-1), unpacked(greedy[:, :, 0], means.shape[-1])
    loss = best[..., None] - means

    def total(counts: np.ndarray, worth: np.ndarray) -> np.ndarray:
        return np.einsum("rca,ra->rc", counts.astype(float), np.broadcast_to(worth[:, 0], counts[:, 0].shape))

    ones = np.ones_like(means)
    return {
        "gap": _gaps(best, total(tied, means) / total(tied, ones)),
        "optimum": np.broadcast_to(best[:, 0], len(greedy)),
        "regret": total(pulls, loss),
        "optimal_share": total(pulls, 1.0 * (loss == 0)) / total(pulls, ones),
    }


def _gaps(optimum: Any, values: np.ndarray) -> np.ndarray:
    gaps = optimum - values
    return np.where(gaps <= ROUNDING * np.abs(optimum), 0.0, gaps)


def rms(errors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(errors**2, axis=-1))


def _shares(mdp: MDP, greedy: bytes) -> np.ndarray:
    """(S, A) probabilities, shared equally among the greedy actions."""
    tied = unpacked(np.frombuffer(greedy, np.uint8).reshape(mdp.n_states, -1), mdp.n_actions)
    shares = tied / tied.sum(axis=-1, keepdims=True)
    if mdp.masked:  # a masked action acts as the first legal one
        return np.bincount(mdp.acting_pairs().ravel(), shares.ravel(), shares.size).reshape(shares.shape)
    return shares


def _where_reached(value: Callable[[bytes], float], mdp: MDP, greedy: bytes) -> float:
    """The `value` of the same policy with the first action in each state that it never reaches."""
    bits = np.frombuffer(greedy, np.uint8).reshape(mdp.n_states, -1).copy()
    bits[~_reached(mdp, _shares(mdp, greedy))] = packed(np.arange(mdp.n_actions) == 0)
    return value(bits.tobytes())


def _reached(mdp: MDP, policy: np.ndarray) -> np.ndarray:
    """(S,): whether the (S, A) policy ever acts in each state."""
    return np.isfinite(distances(*mdp.moves(policy), mdp.start > 0)) & ~mdp.terminal


def _value(mdp: MDP, criterion: dict[str, Any], greedy: bytes) -> float:
    policy = _shares(mdp, greedy)
    if criterion["gamma"] == 0 and not criterion["average"]:
        return float(mdp.start @ (policy * mdp.mean_rewards).sum(axis=1))
    return evaluate(mdp, policy, **criterion).value


def _true_values(mdp: MDP, criterion: dict[str, Any], table: bytes) -> tuple[np.ndarray, np.ndarray]:
    policy = np.frombuffer(table).reshape(mdp.mask.shape)
    states = np.flatnonzero(_reached(mdp, policy))
    return states, evaluate(mdp, policy, **criterion).V[states]
