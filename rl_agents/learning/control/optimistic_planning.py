"""Optimism in the face of uncertainty on a learned model, after R-max (Brafman and Tennenholtz, 2002).

Every pair is credited with one imaginary try that ended with a return better than any known. Real tries
outweigh it in time, and until then the plan steers towards what has been tried least.
"""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.learning import defaults
from rl_agents.learning.arguments import documented
from rl_agents.learning.engine.core import rule
from rl_agents.learning.engine.learner import Env, Learner
from rl_agents.learning.features.kinds import Features
from rl_agents.learning.parts.experience import Policy
from rl_agents.learning.parts.learned_model import LearnedModel
from rl_agents.learning.parts.storage import record, stores
from rl_agents.planning import solve
from rl_envs import MDP, checks

MAX_GAMMA = 0.9999  # a model from few steps may have loops whose undiscounted value is infinite
PATIENCE = 100  # replan when the experience has grown by one part in so many


@rule
@stores("optimistic", "policy", "model", "plan")
class OptimisticPlanningRule(NamedTuple):
    optimistic: np.ndarray  # Q, with the imaginary tries
    policy: Policy
    gamma: float
    optimism: float
    model: LearnedModel
    plan: Any

    def act(self, state: int) -> int:
        return self.policy.choose(self.optimistic, state)

    def update(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        self.model.add(state, action, reward, next_state, terminated)
        # Between plans, keep this pair's optimistic value up to date, so that the agent moves on.
        tries = self.model.tries[state, action]
        known = self.model.backup(self.optimistic, self.policy, self.gamma, state, action)
        self.optimistic[state, action] = (tries * known + self.plan.upper_bound) / (tries + 1)
        clock = self.policy.seen.clock
        if clock.steps >= self.plan.next_step or abs(reward) > 2 * self.plan.largest_reward:
            self.plan.due = clock.paused = True
        self.plan.largest_reward = max(self.plan.largest_reward, abs(reward))

    def _in_python(self) -> None:
        """Plan again, if that is what the loop paused for."""
        plan, steps = self.plan, self.policy.seen.clock.steps
        if plan.due:
            best = _solved(self, None)[self.model.tries > 0].max()
            # While every reward has been 0, any unit will do.
            upper_bound = max(best, 0) + self.optimism * (max(abs(best), plan.largest_reward) or 1)
            self.optimistic[:] = _solved(self, upper_bound)
            plan.upper_bound, plan.next_step, plan.due = upper_bound, steps + steps // PATIENCE, False


def _solved(rule: OptimisticPlanningRule, upper_bound: float | None) -> np.ndarray:
    """Q on the model of the states acted in so far. With an upper bound, each pair has its imaginary try."""
    model, gamma, legal = rule.model, rule.gamma, rule.policy.seen.legal
    seen = model.outcomes.rows[: model.outcomes.fill["used"]]
    mask = legal if upper_bound is not None else legal & (model.tries > 0)
    known = np.flatnonzero((mask & (model.tries > 0)).any(axis=1))
    Q = np.full(legal.shape, upper_bound or 0.0)
    if len(known) == 0:
        return Q
    number = np.full(len(legal), -1)
    number[known] = np.arange(len(known))
    seen = seen[number[seen["state"]] >= 0]
    worst = min(0, seen["reward"].min()) / (1 - gamma)

    tries = model.tries[known] + (upper_bound is not None)
    state, action, following = number[seen["state"]], seen["action"], number[seen["next_state"]]
    unknown = (following < 0) & ~seen["terminated"]
    reward = seen["reward"] + unknown * gamma * (worst if upper_bound is None else upper_bound)
    chance = seen["times"] / tries[state, action]
    columns = [state, action, np.maximum(following, 0), chance, reward, seen["terminated"] | unknown]
    if upper_bound is not None:
        state, action = np.indices(tries.shape).reshape(2, -1)
        imagined = np.broadcast_arrays(state, action, state, 1 / tries.ravel(), upper_bound, True)
        columns = [np.concatenate(both) for both in zip(columns, imagined, strict=True)]
    mdp = MDP.from_outcomes(*columns, states=len(known), actions=legal.shape[1], mask=mask[known])
    scale = np.abs(mdp.outcomes.reward).max() or 1
    found = solve(mdp, gamma=gamma, tol=1e-8 * scale / (1 - gamma)).Q
    Q[known] = np.where(mask[known], found, 2 * worst - 1e-6 * scale)
    return Q


@documented
class OptimisticPlanning(Learner):
    """Learns a model from counts and plans its exploration on it. Use it when steps are costly.

    `Q` and `policy` are the plan on the plain counts, where an untried action is worth the worst. Plans use a
    gamma of at most 0.9999.

    - `optimism`: how far the imaginary return lies above the best known one, in units of that or of the
      largest reward. More explores for longer.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> rl.OptimisticPlanning(gym.make("Watermelon-v0"), seed=0).learn(500).action("overwatered")
    'no_water'
    """

    def __init__(
        self,
        env: Env,
        *,
        optimism: float = 2.0,
        features: Features | None = None,
        gamma: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, seed, features)
        self._estimate = 0, self.table()  # the latest Q, and the step that it was solved at
        plan = record(upper_bound=float, largest_reward=float, next_step=int, due=bool)
        parts = self.table(), self.exploring(defaults.GREEDY), min(self.gamma, MAX_GAMMA)
        optimism = checks.positive("optimism", optimism)
        self.use(OptimisticPlanningRule(*parts, optimism, LearnedModel.blank(self.seen), plan))

    @property  # type: ignore[misc]
    def Q(self) -> np.ndarray:
        """Read-only, as it follows from the model."""
        if self._estimate[0] != self.steps:
            self._estimate = self.steps, _solved(self.rule, None)
        Q = self._estimate[1].view()
        Q.flags.writeable = False
        return Q

    def _behaviour(self) -> tuple[Policy, np.ndarray]:
        return self.rule.policy, self.rule.optimistic
