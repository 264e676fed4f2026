"""A policy read against a model, ready to be evaluated or analysed."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.planning.criteria.action_values import may_enter
from rl_agents.planning.criteria.optimising import Optimum, operator_of
from rl_agents.planning.results import Tables
from rl_agents.policies.domain import Domain
from rl_agents.policies.forms import PolicyLike
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import Problem, model_of
from rl_envs import MDP, checks


class FixedPolicy(NamedTuple):
    """A policy may be undefined in states that no episode reaches. `mdp` has those states made terminal."""

    mdp: MDP
    domain: Domain
    table: np.ndarray  # (S, A) probabilities
    schedule: np.ndarray | None  # (T, S) actions or (T, S, A) probabilities, if they depend on the step
    horizon: int | None
    steps_to_undefined: np.ndarray | None  # (S,): how soon it may get to such a state, if there is one
    original: MDP

    @classmethod
    def of(
        cls, problem: Problem, policy: PolicyLike, deterministic: bool, horizon: int | None = None
    ) -> "FixedPolicy":
        mdp, horizon = model_of(problem), None if horizon is None else checks.integer("horizon", horizon, 1)
        domain, original = Domain.of_model(mdp, problem), mdp
        read = PolicyTable(policy, domain, deterministic=deterministic, horizon=horizon)
        table, schedule, steps = read.table[:, : mdp.n_actions], read.schedule, None
        if schedule is not None:
            if horizon not in (None, len(schedule)):
                raise ValueError(
                    f"the policy has actions for {len(schedule)} steps, but the horizon is {horizon}"
                )
            horizon = len(schedule)
        if np.count_nonzero(faults := read.faults()):
            steps = read.steps_to_fault(mdp, horizon or math.inf)
            mdp = mdp.replace(terminal=faults)
            domain = domain._replace(terminal=mdp.terminal)
        # In a terminal state, take the first legal action, whatever the policy says.
        idle = mdp.terminal.nonzero()[0]
        resting = mdp.mask.take(idle, axis=0).argmax(axis=1) if mdp.masked else 0
        table[idle] = 0
        table[idle, resting] = 1
        if schedule is not None and schedule.ndim == 3:
            schedule = np.ascontiguousarray(schedule[..., : mdp.n_actions])
            schedule[:, idle] = table[idle]
        elif schedule is not None:
            schedule = schedule.astype(np.int32, order="C")
            schedule[:, idle] = resting
        return cls(mdp, domain, table, schedule, horizon, steps, original)

    def blanked(self, found: Optimum) -> Optimum:
        """With NaN for each value that depends on a state where the policy has no action."""
        if (steps := self.steps_to_undefined) is None:
            return found
        unknown = steps < (self.horizon or math.inf)

        def tables() -> Tables:
            Q, optimal, bias = found.tables()
            # Look ahead in the model as it was, where entering such a state did not end the episode.
            later = np.append(steps + 1 < (self.horizon or math.inf), 0).astype(float)
            Q[(may_enter(operator_of(self.original), later) | (steps == 0)[:, None]) & self.mdp.mask] = np.nan
            return Tables(Q, optimal, None if bias is None else np.where(unknown, np.nan, bias))

        return found._replace(V=np.where(unknown, np.nan, found.V), tables=tables)
