"""Find an optimal policy.

Every planner here guarantees max |V - V*| <= `error_bound` <= `tol`, and that its policy's own values are as
near to V. Where rounding puts `tol` out of reach, it warns and reports the bound that it did reach.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from rl_agents.planning.criteria.constrained import Constraints, solve_constrained
from rl_agents.planning.criteria.criterion import Criterion
from rl_agents.planning.criteria.optimising import Objective
from rl_agents.planning.criteria.soft import solve_soft
from rl_agents.planning.methods import textbook
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Callback, Solver
from rl_agents.planning.methods.soft_policy_iteration import soft_solver
from rl_agents.planning.parameters import planner
from rl_agents.planning.results import ConstrainedSolution, SoftSolution, Solution
from rl_agents.planning.running import posed, run
from rl_agents.policies.domain import Domain
from rl_agents.problems import Problem, model_of
from rl_envs import MDP, checks
from rl_envs.layouts import Grid
from rl_envs.model.reach import distances


@planner
def solve(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    terminal_values: Any = None,
    tol: float = 1e-6,
    progress: bool = False,
    initial: Any = None,
    constraints: Mapping[Any, tuple[Any, float]] | None = None,
    temperature: float | None = None,
) -> Solution:
    """The optimal values and policy, by whichever method is fastest on this model.

    The Solution's V is within its `error_bound` of the optimum, and of its policy's own values. With a
    horizon, the policy has a row for each step.

    - `constraints`: {name: (usage, limit)}, where usage is (S, A), {action: amount}, a function of the
      state's and action's labels, or a pandas object by those. The expected sum of each usage from the start,
      discounted or averaged like the reward, may not pass its limit. Gives a ConstrainedSolution.
    - `temperature`: each step also earns this times the entropy of the policy's choice, in nats. Gives a
      SoftSolution, whose `probabilities` are the softmax of Q / temperature.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> best = rl.solve(env)
    >>> best.action("dry")
    'water'
    >>> rl.solve(env, horizon=3).policy.shape
    (3, 4)
    """
    solver = Solver(automatic, "policy iteration", tol, automatic=True)
    if temperature is not None and constraints is not None:
        raise ValueError("a temperature is not supported together with constraints: leave one out")
    objective = _objective(problem, gamma, horizon, average)
    if temperature is not None:
        return _soft(soft_solver(tol), objective, temperature, initial, terminal_values, progress)
    if constraints is not None:
        return _constrained(solver, objective, constraints, initial, terminal_values, progress)
    return _solved(solver, objective, initial, terminal_values, progress)


@planner
def value_iteration(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    terminal_values: Any = None,
    tol: float = 1e-6,
    progress: bool = False,
    initial: Any = None,
    callback: Callback | None = None,
    in_place: bool = False,
) -> Solution:
    """Like `solve`, by sweeps of the Bellman backup.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> sweeps = []
    >>> best = rl.value_iteration(env, callback=lambda k, V: sweeps.append(V))
    >>> sweeps[0].round(1).tolist()
    [0.2, 0.0, 0.2, 0.0]
    """
    solver = Solver(textbook.sweeps(in_place), "value iteration", tol, callback)
    return _solved(solver, _objective(problem, gamma, horizon, average), initial, terminal_values, progress)


@planner
def policy_iteration(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    terminal_values: Any = None,
    tol: float = 1e-6,
    progress: bool = False,
    initial: Any = None,
    callback: Callback | None = None,
) -> Solution:
    """Like `solve`, by evaluating each greedy policy exactly.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> rl.policy_iteration(env).action("overwatered")
    'no_water'
    """
    solver = Solver(textbook.policy_iteration, "policy iteration", tol, callback)
    return _solved(solver, _objective(problem, gamma, horizon, average), initial, terminal_values, progress)


@planner
def modified_policy_iteration(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    terminal_values: Any = None,
    tol: float = 1e-6,
    progress: bool = False,
    initial: Any = None,
    callback: Callback | None = None,
    sweeps: int = 20,
) -> Solution:
    """Like `policy_iteration`, but each policy is evaluated only roughly.

    - `sweeps`: how many sweeps evaluate each policy. 1 is value iteration.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> rl.modified_policy_iteration(env, sweeps=5).action("dry")
    'water'
    """
    method = partial(textbook.modified_policy_iteration, sweeps=checks.integer("sweeps", sweeps, 1))
    solver = Solver(method, "modified policy iteration", tol, callback)
    return _solved(solver, _objective(problem, gamma, horizon, average), initial, terminal_values, progress)


@planner
def linear_program(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    terminal_values: Any = None,
    tol: float = 1e-6,
    progress: bool = False,
) -> Solution:
    """Like `solve`, as a linear program for SciPy's HiGHS.

    >>> import gymnasium as gym, rl_agents as rl, rl_envs
    >>> env = gym.make("Watermelon-v0")
    >>> round(rl.linear_program(env).value, 3)
    2.0
    """
    solver = Solver(textbook.linear_program, "linear program", tol)
    return _solved(solver, _objective(problem, gamma, horizon, average), None, terminal_values, progress)


def _objective(problem: Problem, gamma: float | None, horizon: int | None, average: bool) -> Objective:
    mdp = model_of(problem)
    return Objective.of(mdp, Criterion.of(mdp, gamma, horizon, average))


def _solved(solver: Solver, objective: Objective, initial: Any, final: Any, progress: bool) -> Solution:
    mdp, found = objective.mdp, run(solver, objective, initial, final, progress)
    if (value := found.value(mdp)) == -math.inf and isinstance(mdp.layout, Grid):
        _refuse_closed_map(mdp)
    parts = solver.methods_used, solver.iterations, Domain.of_model(mdp), found.policy, found.kept_tables(mdp)
    return Solution(found.V, value, found.bound, *parts, _posed=posed(objective, final))


def _constrained(
    solver: Solver, objective: Objective, given: Any, initial: Any, final: Any, progress: bool
) -> ConstrainedSolution:
    mdp, constraints = objective.mdp, Constraints.of(given, objective.mdp)
    criterion = partial(solve_constrained, constraints)
    found, *numbers = run(solver, objective, initial, final, progress, criterion)
    prices, usage = (dict(zip(constraints.names, each.tolist(), strict=True)) for each in numbers)
    parts = solver.name, solver.iterations, Domain.of_model(mdp), found.policy, found.tables()
    return ConstrainedSolution(
        found.V, found.value(mdp), found.bound, *parts, prices, usage, _posed=posed(objective, final)
    )


def _soft(
    solver: Solver, objective: Objective, temperature: float, initial: Any, final: Any, progress: bool
) -> SoftSolution:
    if (temperature := checks.number("temperature", temperature, 0)) == 0:
        raise ValueError("temperature must be above 0: for the plain optimum, leave it out")
    mdp = objective.mdp
    found = run(solver, objective, initial, final, progress, partial(solve_soft, temperature))
    parts = solver.name, solver.iterations, Domain.of_model(mdp), found.policy, found.kept_tables(mdp)
    keywords = posed(objective, final) | {"temperature": temperature}
    return SoftSolution(found.V, found.value(mdp), found.bound, *parts, temperature, _posed=keywords)


def _refuse_closed_map(mdp: MDP) -> None:
    if not np.isfinite(distances(*mdp.moves(mdp.mask, to_the_end=True), mdp.start > 0)[mdp.terminal]).any():
        cause = "no goal can be reached from the start" if b"G" in mdp.layout.letters else "it has no goal, G"
        raise ValueError(
            f"on this map every policy is worth -inf at gamma 1, because {cause}. Change the map, or use a "
            "gamma below 1 or a horizon"
        )
