"""Find an optimal policy.

Every planner here guarantees max |V - V*| <= `error_bound` <= `tol`, and that its policy's own values are as
near to V. Where rounding puts `tol` out of reach, it warns and reports the bound that it did reach.
"""

from functools import partial
from typing import Any

from rl_agents.planning.criteria.optimising import Criterion, plan
from rl_agents.planning.methods import textbook
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Callback, Solver
from rl_agents.planning.results import Solution
from rl_agents.problems import Problem, model_of
from rl_envs import checks


def solve(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float = 1e-6,
    initial: Any = None,
) -> Solution:
    """The optimal values and policy, by whichever method is fastest on this model.

    - `gamma`: the discount. The default is 1 with `horizon` or `average`, else the model's own, else 0.99.
    - `horizon`: count only so many steps. The policy then has a row for each.
    - `average`: the reward per step, over the horizon or else in the long run.
    - `tol`: the greatest error allowed in any value.
    - `initial`: values to start from, or an earlier result. They change the time taken, not the answer.
    """
    mdp, solver = model_of(problem), Solver(automatic, "policy iteration", tol, automatic=True)
    return plan(solver, mdp, Criterion.of(mdp, gamma, horizon, average), initial)


def value_iteration(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float = 1e-6,
    initial: Any = None,
    callback: Callback | None = None,
    in_place: bool = False,
) -> Solution:
    """Like `solve`, by sweeps of the Bellman backup. `callback(k, V)` sees the values after each sweep.

    With `in_place`, states are updated in order, and each sees the new values of those before it.
    """
    mdp, solver = model_of(problem), Solver(textbook.sweeps(in_place), "value iteration", tol, callback)
    return plan(solver, mdp, Criterion.of(mdp, gamma, horizon, average), initial)


def policy_iteration(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float = 1e-6,
    initial: Any = None,
    callback: Callback | None = None,
) -> Solution:
    """Like `solve`, by evaluating each greedy policy exactly. `callback(k, V)` sees its values."""
    mdp, solver = model_of(problem), Solver(textbook.policy_iteration, "policy iteration", tol, callback)
    return plan(solver, mdp, Criterion.of(mdp, gamma, horizon, average), initial)


def modified_policy_iteration(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float = 1e-6,
    initial: Any = None,
    callback: Callback | None = None,
    sweeps: int = 20,
) -> Solution:
    """Like `policy_iteration`, but each policy is evaluated by only so many `sweeps`."""
    method = partial(textbook.modified_policy_iteration, sweeps=checks.integer("sweeps", sweeps, 1))
    mdp, solver = model_of(problem), Solver(method, "modified policy iteration", tol, callback)
    return plan(solver, mdp, Criterion.of(mdp, gamma, horizon, average), initial)


def linear_program(
    problem: Problem,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float = 1e-6,
) -> Solution:
    """Like `solve`, as a linear program for SciPy's HiGHS."""
    mdp, solver = model_of(problem), Solver(textbook.linear_program, "linear program", tol)
    return plan(solver, mdp, Criterion.of(mdp, gamma, horizon, average), None)
