"""Run the criterion that was asked for, and put its answer in terms of the MDP's states and actions."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.criteria.action_values import action_values
from rl_agents.planning.criteria.bias import less_gain, solve_average
from rl_agents.planning.criteria.criterion import Criterion
from rl_agents.planning.criteria.discounted import converge, refine
from rl_agents.planning.criteria.horizon import backward_induction, blank_policy
from rl_agents.planning.criteria.tie_breaking import Candidates, quickest
from rl_agents.planning.criteria.total import solve_total
from rl_agents.planning.criteria.unichain import policy_bias, solve_unichain
from rl_agents.planning.methods.fused_policy_iteration import solve_fused
from rl_agents.planning.methods.iteration import Solver
from rl_agents.planning.numerics.rounding import EPS
from rl_agents.planning.operators.chains import induced_chain
from rl_agents.planning.operators.function import FunctionModel
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.operators.sparse import sparse_model
from rl_agents.planning.results import Tables
from rl_envs import MDP
from rl_envs.model.function import NotStored


class Optimum(NamedTuple):
    """The numbers of a Solution."""

    V: np.ndarray  # (S,)
    bound: float
    policy: np.ndarray  # (S,) or (T, S) actions
    tables: Callable[[], Tables]

    def value(self, mdp: MDP) -> float:
        """V averaged over the start. That is NaN if unknown, and a state that never starts may be -inf."""
        starts = (mdp.start != 0).nonzero()[0]
        if len(starts) == 1:
            return float(mdp.start[starts[0]] * self.V[starts[0]])
        return float((mdp.start[starts] * self.V[starts]).sum())  # a dot product would wake BLAS's threads

    def kept_tables(self, mdp: MDP) -> Tables | Callable[[], Tables]:
        """A result that could still compute them would keep a stored model alive, and that is the larger."""
        return self.tables() if mdp.stored else self.tables


class Objective(NamedTuple):
    """What to maximise. To evaluate a policy, it is the only one allowed: a `table` or a `schedule`."""

    mdp: MDP
    model: Any  # an Operator with the moves of `mdp`
    criterion: Criterion
    table: np.ndarray | None = None  # (S, A) probabilities
    schedule: np.ndarray | None = None  # (T, S) actions, or (T, S, A) probabilities

    @classmethod
    def of(cls, mdp: MDP, criterion: Criterion, *policy: np.ndarray | None) -> "Objective":
        return cls(mdp, operator_of(mdp), criterion, *policy)

    @property
    def allowed(self) -> Any:
        """The model of the choices that there are to make."""
        return self.model if self.table is None else induced_chain(self.model, self.table)


def operator_of(mdp: MDP) -> Operator:
    return sparse_model(mdp) if mdp.stored else FunctionModel(mdp.function)


def optimise(solver: Solver, objective: Objective, V: np.ndarray) -> Optimum:
    """V has the values at the horizon, or else those to start from."""
    _, horizon, average = objective.criterion
    if horizon and average:
        return average_over_horizon(_sum_over_horizon, solver, objective, horizon, V)
    if horizon:
        return _sum_over_horizon(solver, objective, horizon, V)
    if average:
        return (_stored_average if objective.mdp.stored else _unstored_average)(solver, objective)
    return _sum_of_rewards(solver, objective, V)


def _sum_of_rewards(solver: Solver, objective: Objective, V: np.ndarray) -> Optimum:
    mdp, model, (gamma, _, _), table, _ = objective
    if gamma == 1 and not mdp.stored:
        raise NotStored("gamma 1 with no horizon and no average")
    allowed = objective.allowed
    answer, quicker_tie = solve_fused(solver, allowed, gamma, V) if solver.automatic else (None, False)
    if answer is None and gamma == 1:
        answer = solve_total(solver, allowed, V, mdp.states)
    elif answer is None:
        answer = refine(solver, allowed, gamma, converge(solver, allowed, gamma, V))
    elif quicker_tie:
        answer = quickest(Candidates.of(allowed, answer, solver.tol), answer, solver.tol)
    V, policy, bound, Q = answer
    # A chain's Q says nothing of the actions that its policy does not take.
    tables = partial(action_values, model, gamma, V, V, bound, Q if table is None else None)
    return Optimum(V[:-1], bound, policy % mdp.n_actions, tables)


def _stored_average(solver: Solver, objective: Objective) -> Optimum:
    answer, gain, bias = solve_average(solver, objective.allowed)

    def tables() -> Tables:
        found = action_values(less_gain(objective.model, gain), 1.0, bias.V, bias.V, bias.bound)
        if objective.table is None:
            found.optimal.flat[answer.policy] = True
        return found._replace(bias=bias.V[:-1])

    return Optimum(answer.V[:-1], answer.bound, answer.policy % objective.mdp.n_actions, tables)


def _unstored_average(solver: Solver, objective: Objective) -> Optimum:
    allowed = objective.allowed
    (V, policy, bound, _), relative = solve_unichain(solver, allowed, objective.mdp.states)

    def tables() -> Tables:
        gain, bias = policy_bias(allowed, policy, relative)
        Q, optimal, _ = action_values(objective.model, 1.0, bias, bias + gain, bound)
        return Tables(np.subtract(Q, gain, out=Q), optimal, bias[:-1])

    return Optimum(V[:-1], bound, policy % objective.mdp.n_actions, tables)


def _sum_over_horizon(solver: Solver, objective: Objective, horizon: int, V: np.ndarray) -> Optimum:
    mdp, model, (gamma, _, _), table, schedule = objective
    given = table is not None or schedule is not None
    if schedule is not None and schedule.ndim == 3:  # each step has a chain of its own
        solver.tol, policy, bound = solver.tol / horizon, blank_policy(1, mdp.n_states), 0.0
        for weights in schedule[::-1]:
            V, later, error = backward_induction(
                solver, induced_chain(model, weights), gamma, 1, V, policy, True
            )
            bound, solver.iterations = gamma * bound + error, horizon
    else:
        policy = blank_policy(1 if given else horizon, mdp.n_states) if schedule is None else schedule
        V, later, bound = backward_induction(solver, objective.allowed, gamma, horizon, V, policy, given)
    return Optimum(V[:-1], bound, policy, partial(action_values, model, gamma, later, V, bound))


def average_over_horizon(
    summed: Callable[..., Optimum], solver: Solver, objective: Objective, horizon: int, V: np.ndarray
) -> Optimum:
    solver.tol *= horizon / 2  # the other half is for the rounding of the division
    if callback := solver.callback:
        solver.callback = lambda steps, V: callback(steps, V / steps)
    total = summed(solver, objective, horizon, V)
    V = total.V / horizon

    def tables() -> Tables:
        found = total.tables()
        return found._replace(Q=found.Q / horizon)

    return Optimum(V, total.bound / horizon + EPS * float(np.abs(V).max()), total.policy, tables)
