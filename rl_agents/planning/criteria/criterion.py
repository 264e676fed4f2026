"""Which criterion a planner's arguments ask for."""

from typing import NamedTuple

from rl_agents.planning.criteria.horizon import MAX_HORIZON
from rl_agents.problems import discount
from rl_envs import MDP, checks


class Criterion(NamedTuple):
    gamma: float
    horizon: int | None
    average: bool

    @classmethod
    def of(cls, mdp: MDP, gamma: float | None, horizon: int | None, average: bool) -> "Criterion":
        average = checks.flag("average", average)
        horizon = None if horizon is None else checks.integer("horizon", horizon, 1, MAX_HORIZON)
        gamma = discount(mdp, gamma, undiscounted=average or horizon is not None)
        if average and horizon is None and gamma < 1:
            raise ValueError(
                f"the long-run average has no discount: leave out gamma={gamma}, or give a horizon"
            )
        return cls(gamma, horizon, average)
