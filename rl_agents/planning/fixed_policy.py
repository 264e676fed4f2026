"""A policy set on a model, ready to be evaluated or analysed."""

import math
from typing import Any, NamedTuple

import numpy as np

from rl_agents.policies.domain import Domain
from rl_agents.policies.reader import PolicyTable
from rl_agents.problems import Problem, model_of
from rl_envs import MDP, checks


class FixedPolicy(NamedTuple):
    """The policy may have no action in states that no episode reaches. Here those states are terminal."""

    mdp: MDP
    domain: Domain
    table: np.ndarray  # (S, A) probabilities
    schedule: np.ndarray | None  # (T, S) actions instead, if they depend on the step
    horizon: int | None
    steps_to_undefined: np.ndarray | None  # (S,): how soon the policy may get to such a state

    @classmethod
    def of(
        cls, problem: Problem, policy: Any, deterministic: bool, horizon: int | None = None
    ) -> "FixedPolicy":
        mdp, horizon = model_of(problem), None if horizon is None else checks.integer("horizon", horizon, 1)
        domain = Domain.of_model(mdp, problem)
        read = PolicyTable(policy, domain, deterministic=deterministic, horizon=horizon)
        table, schedule, steps = read.table[:, : mdp.n_actions], read.schedule, None
        if schedule is not None:
            if horizon not in (None, len(schedule)):
                raise ValueError(
                    f"the policy has actions for {len(schedule)} steps, but the horizon is {horizon}"
                )
            horizon = len(schedule)
        if (faults := read.faults()).any():
            steps = read.steps_to_fault(mdp, horizon or math.inf)
            mdp = mdp.replace(terminal=faults)
        idle = np.flatnonzero(mdp.terminal)
        table[idle] = 0
        table[idle, resting := mdp.mask[idle].argmax(axis=1)] = 1
        if schedule is not None:
            schedule = schedule.astype(np.int32, order="C")
            schedule[:, idle] = resting
        return cls(mdp, domain._replace(terminal=mdp.terminal), table, schedule, horizon, steps)

    def blank_unknown(self, V: np.ndarray, Q: np.ndarray) -> None:
        """Write NaN over each value that depends on a state where the policy has no action."""
        if (steps := self.steps_to_undefined) is not None:
            horizon, outcomes = self.horizon or math.inf, self.mdp.outcomes
            V[steps < horizon] = np.nan
            risky = (steps[outcomes.next_state] + 1 < horizon) & (
                ~outcomes.terminated | (steps[outcomes.next_state] == 0)
            )
            Q.flat[self.mdp.outcome_pairs()[risky]] = np.nan
            Q[(steps == 0)[:, None] & self.mdp.mask] = np.nan
