"""The exact values of a given policy, under the same criteria and guarantee as `solve`."""

from typing import Any

from rl_agents.planning.criteria.optimising import Criterion, plan
from rl_agents.planning.fixed_policy import FixedPolicy
from rl_agents.planning.methods import textbook
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Callback, Solver
from rl_agents.planning.operators.chains import induced_chain
from rl_agents.planning.operators.sparse import sparse_model
from rl_agents.planning.results import Evaluation
from rl_agents.problems import Problem


def evaluate(
    problem: Problem,
    policy: Any,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float = 1e-6,
    initial: Any = None,
    deterministic: bool = True,
) -> Evaluation:
    """The values of a policy. The keywords are those of `solve`.

    `policy` is "uniform", (S,) actions, (S, A) probabilities, (T, S) actions for each step of a horizon, a
    mapping or function from state to action, a result, a learner, or anything with Stable-Baselines3's
    `predict`. The last two are taken as greedy; with `deterministic=False`, their probabilities are used.
    It needs an action only in the states that it can reach, and a value that depends on any other is NaN.
    """
    solver = Solver(automatic, "policy iteration", tol, automatic=True)
    return _evaluated(
        solver, FixedPolicy.of(problem, policy, deterministic, horizon), gamma, average, initial
    )


def iterative_evaluation(
    problem: Problem,
    policy: Any,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    tol: float = 1e-6,
    initial: Any = None,
    deterministic: bool = True,
    callback: Callback | None = None,
    in_place: bool = False,
) -> Evaluation:
    """Like `evaluate`, by sweeps. `callback` and `in_place` are those of `value_iteration`."""
    solver = Solver(textbook.sweeps(in_place), "iterative evaluation", tol, callback)
    return _evaluated(
        solver, FixedPolicy.of(problem, policy, deterministic, horizon), gamma, average, initial
    )


def _evaluated(
    solver: Solver, policy: FixedPolicy, gamma: float | None, average: bool, initial: Any
) -> Evaluation:
    mdp, schedule = policy.mdp, policy.schedule
    chain = induced_chain(sparse_model(mdp), policy.table) if schedule is None else None
    criterion = Criterion.of(mdp, gamma, policy.horizon, average)
    V, Q, *rest = plan(solver, mdp, criterion, initial, chain, schedule)
    policy.blank_unknown(V, Q)
    return Evaluation(V, Q, *rest, policy.domain, policy.table if schedule is None else schedule)  # type: ignore[call-arg]
