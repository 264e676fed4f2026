"""The exact values of a given policy, under the same criteria and guarantee as `solve`."""

from __future__ import annotations

from typing import Any

from rl_agents.planning.criteria.criterion import Criterion
from rl_agents.planning.criteria.optimising import Objective
from rl_agents.planning.fixed_policy import FixedPolicy
from rl_agents.planning.methods import textbook
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Callback, Solver
from rl_agents.planning.parameters import planner
from rl_agents.planning.results import Evaluation
from rl_agents.planning.running import posed, run
from rl_agents.policies.forms import PolicyLike
from rl_agents.problems import Problem


@planner
def evaluate(
    problem: Problem,
    policy: PolicyLike,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    terminal_values: Any = None,
    tol: float = 1e-6,
    progress: bool = False,
    initial: Any = None,
    deterministic: bool = True,
) -> Evaluation:
    """The values of a policy, under the same criteria and guarantee as `solve`.

    A value that depends on a state where the policy has no action is NaN.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> policy = {"healthy": "water", "dry": "water", "overwatered": "no_water"}
    >>> round(rl.evaluate(env, policy).value, 3)
    2.0
    """
    solver = Solver(automatic, "policy iteration", tol, automatic=True)
    fixed = FixedPolicy.of(problem, policy, deterministic, horizon)
    return _evaluated(solver, fixed, gamma, average, initial, terminal_values, progress)


@planner
def iterative_evaluation(
    problem: Problem,
    policy: PolicyLike,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    terminal_values: Any = None,
    tol: float = 1e-6,
    progress: bool = False,
    initial: Any = None,
    deterministic: bool = True,
    callback: Callback | None = None,
    in_place: bool = False,
) -> Evaluation:
    """Like `evaluate`, by sweeps of the policy's Bellman backup.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("RandomWalk-v0")
    >>> rl.iterative_evaluation(env, "uniform", in_place=True).V.round(2).tolist()
    [0.0, 0.17, 0.33, 0.5, 0.67, 0.83, 0.0]
    """
    solver = Solver(textbook.sweeps(in_place), "iterative evaluation", tol, callback)
    fixed = FixedPolicy.of(problem, policy, deterministic, horizon)
    return _evaluated(solver, fixed, gamma, average, initial, terminal_values, progress)


def _evaluated(
    solver: Solver,
    policy: FixedPolicy,
    gamma: float | None,
    average: bool,
    initial: Any,
    final: Any,
    progress: bool,
) -> Evaluation:
    mdp, schedule = policy.mdp, policy.schedule
    table, choices = (policy.table, policy.table) if schedule is None else (None, schedule)
    objective = Objective.of(mdp, Criterion.of(mdp, gamma, policy.horizon, average), table, schedule)
    found = policy.blanked(run(solver, objective, initial, final, progress))
    parts = solver.methods_used, solver.iterations, policy.domain, choices, found.kept_tables(mdp)
    return Evaluation(found.V, found.value(mdp), found.bound, *parts, _posed=posed(objective, final))
