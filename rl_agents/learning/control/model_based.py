"""What the learners that plan on their counts share: the plan that takes those counts at face value."""

from typing import Any

import numpy as np

from rl_agents.learning.engine.learner import Learner
from rl_agents.learning.parts.learned_model import LearnedModel
from rl_agents.learning.parts.pooling import pooled_chances
from rl_agents.planning import solve
from rl_envs import MDP

MAX_GAMMA = 0.9999  # a model from few steps may have loops whose undiscounted value is infinite
MAX_ENTRIES = 10**8  # steps times states times actions


class ModelBased(Learner):
    """Its `Q` and `policy` are solved from `rule.model` when read. An untried action is the worst."""

    _plan: tuple[int, np.ndarray, Any] | None = None  # the step that it was solved at, Q and the policy

    @property  # type: ignore[misc]
    def Q(self) -> np.ndarray:
        """Read-only, as it follows from the model."""
        Q = self._planned()[0].view()
        Q.flags.writeable = False
        return Q

    def _greedy_by_step(self) -> np.ndarray:
        (known, planned), first_legal = self._planned()[1], self._legal(slice(None)).argmax(axis=1)
        policy = np.tile(first_legal, (self._horizon or 1, 1))
        policy[:, known] = planned
        return policy

    def _tables_by_step(self, horizon: int) -> np.ndarray:
        if horizon * self.seen.legal.size > MAX_ENTRIES:
            raise ValueError(
                f"a horizon of {horizon:,} on this table is past the limit of {MAX_ENTRIES:,} entries"
            )
        return np.zeros((horizon, *self.shape))

    def _planned(self) -> tuple[np.ndarray, Any]:
        if self._plan is None or self._plan[0] != self.steps:
            gamma = self.gamma if self._horizon else min(self.gamma, MAX_GAMMA)
            found = _solved(self.rule.model, self.seen.legal, gamma, self._horizon, self._pools())
            self._plan = self.steps, *found
        return self._plan[1:]

    def _pools(self) -> bool:
        """Whether the plan takes `pooled_chances` in place of the plain frequencies."""
        return False


def _solved(
    model: LearnedModel, legal: np.ndarray, gamma: float, horizon: int | None, pools: bool
) -> tuple[np.ndarray, Any]:
    """Q on the model of the states acted in so far; and those states with their policy."""
    seen, mask = model.outcomes.rows[: model.outcomes.fill["used"]], legal & (model.tries > 0)
    known, Q = np.flatnonzero(mask.any(axis=1)), np.zeros(legal.shape)
    if len(known) == 0:
        return Q, (known, known)
    number = np.full(len(legal), -1)
    number[known] = np.arange(len(known))
    seen = seen[number[seen["state"]] >= 0]
    worst = min(0, seen["reward"].min()) * (horizon or 1 / (1 - gamma))

    state, action, following = number[seen["state"]], seen["action"], number[seen["next_state"]]
    unknown = (following < 0) & ~seen["terminated"]
    reward, tries = seen["reward"] + unknown * gamma * worst, model.tries[known][state, action]
    pair = state * legal.shape[1] + action
    chance = pooled_chances(pair, seen["times"], tries) if pools else seen["times"] / tries
    columns = state, action, np.maximum(following, 0), chance, reward, seen["terminated"] | unknown
    mdp = MDP.from_outcomes(*columns, states=len(known), actions=legal.shape[1], mask=mask[known])
    scale = np.abs(mdp.outcomes.reward).max() or 1
    found = solve(mdp, gamma=gamma, horizon=horizon, tol=1e-8 * scale * (horizon or 1 / (1 - gamma)))
    Q[known] = np.where(mask[known], found.Q, 2 * worst - 1e-6 * scale)
    return Q, (known, found.policy)
