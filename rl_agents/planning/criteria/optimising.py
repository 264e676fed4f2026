"""Run the criterion that was asked for, and put its answer in terms of the MDP's states and actions."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.criteria.average import solve_average
from rl_agents.planning.criteria.criterion import Criterion
from rl_agents.planning.criteria.discounted import converge, refine
from rl_agents.planning.criteria.horizon import backward_induction, blank_policy
from rl_agents.planning.criteria.tie_breaking import Candidates, quickest
from rl_agents.planning.criteria.total import solve_total
from rl_agents.planning.criteria.warm_start import initial_values
from rl_agents.planning.methods.fused_policy_iteration import solve_fused
from rl_agents.planning.methods.iteration import Answer, Solver
from rl_agents.planning.numerics.rounding import EPS
from rl_agents.planning.operators.bellman import backup, backup_error, largest
from rl_agents.planning.operators.sparse import SparseModel, sparse_model
from rl_agents.planning.results import PrecisionWarning
from rl_envs import MDP
from rl_envs.jit import Kernel


class Optimum(NamedTuple):
    """The numbers of a Solution. Those of a fixed policy have no use for the last two."""

    V: np.ndarray  # (S,)
    Q: np.ndarray  # (S, A)
    value: float
    bound: float
    policy: np.ndarray  # (S,) or (T, S) actions
    optimal: np.ndarray  # (S, A)


class Objective(NamedTuple):
    """What to maximise. To evaluate a policy, it is the only one allowed: a `chain` or a `schedule`."""

    mdp: MDP
    criterion: Criterion
    chain: SparseModel | None = None
    schedule: np.ndarray | None = None  # (T, S) actions


def optimise(solver: Solver, objective: Objective, initial: Any) -> Optimum:
    _, horizon, average = objective.criterion
    tol = solver.tol  # a criterion may divide the solver's among its stages
    if initial is not None and (horizon or average):
        raise ValueError("`initial` is a warm start, which a horizon or an average has no use for")
    if horizon:
        found = (_average_over_horizon if average else _sum_over_horizon)(solver, objective, horizon)
    elif average:
        found = _long_run_average(solver, objective)
    else:
        found = _sum_of_rewards(solver, objective, initial_values(initial, objective.mdp))
    if found.bound > tol:
        _report(found.bound, tol)
    return found


def _sum_of_rewards(solver: Solver, objective: Objective, V: np.ndarray) -> Optimum:
    mdp, (gamma, _, _), chain, _ = objective
    model = sparse_model(mdp)
    solved = chain or model
    answer, quicker_tie = solve_fused(solver, solved, gamma, V) if solver.automatic else (None, False)
    if answer is None and gamma == 1:
        answer = solve_total(solver, solved, V, mdp.states)
    elif answer is None:
        answer = refine(solver, solved, gamma, converge(solver, solved, gamma, V))
    elif quicker_tie:
        answer, _ = quickest(Candidates.of(solved, answer, solver.tol), answer, solver.tol)
    return _tabulate(objective, model, answer, answer.V, answer.policy - solved.first[:-1])


def _long_run_average(solver: Solver, objective: Objective) -> Optimum:
    mdp, _, chain, _ = objective
    model = sparse_model(mdp)
    solved = chain or model
    answer, suboptimal = solve_average(solver, solved)
    # One step's reward does not change a long-run average, so Q is the mean gain of the next state.
    zero_reward = model.with_rewards(np.where(mdp.mask.ravel(), 0, -np.inf))
    found = _tabulate(objective, zero_reward, answer, answer.V, answer.policy - solved.first[:-1])
    if not chain:
        found.optimal[suboptimal.reshape(mdp.mask.shape)] = False
        found.optimal.flat[answer.policy] = True  # it may be passing through, to an equally good exit
    return found


def _sum_over_horizon(solver: Solver, objective: Objective, horizon: int) -> Optimum:
    mdp, (gamma, _, _), chain, schedule = objective
    model, given = sparse_model(mdp), chain is not None or schedule is not None
    policy = blank_policy(1 if chain else horizon, mdp.n_states) if schedule is None else schedule
    V, later, bound = backward_induction(solver, chain or model, gamma, horizon, policy, given)
    return _tabulate(objective, model, Answer(V, policy, bound), later, policy)


def _average_over_horizon(solver: Solver, objective: Objective, horizon: int) -> Optimum:
    solver.tol *= horizon / 2  # the other half is for the rounding of the division
    if callback := solver.callback:
        solver.callback = lambda steps, V: callback(steps, V / steps)
    total = _sum_over_horizon(solver, objective, horizon)
    V = total.V / horizon
    bound = total.bound / horizon + EPS * float(np.abs(V).max())
    return total._replace(V=V, Q=total.Q / horizon, value=total.value / horizon, bound=bound)


def _tabulate(
    objective: Objective, model: SparseModel, answer: Answer, later: np.ndarray, actions: np.ndarray
) -> Optimum:
    """Where the answer has no Q, it is backed up in `model` from `later`, the values one step on."""
    mdp, (gamma, _, _), chain, _ = objective
    shape, V, bound = mdp.mask.shape, answer.V[:-1], answer.bound
    Q = None if chain else answer.Q  # a chain's says nothing of the actions that its policy does not take
    table, optimal = np.empty(shape) if Q is None else Q.reshape(shape), np.empty(shape, bool)
    args = model, float(gamma), later, V, float(bound), mdp.start, table, Q is not None, optimal
    value = _fill_tables.bind(*args, varying=(model, later, V, mdp.start, table))(*args)
    return Optimum(V, table, value, bound, actions, optimal)


def _report(bound: float, tol: float) -> None:
    if bound == math.inf:
        raise ValueError(
            "rounding leaves no bound on the error: episodes are too long, or some cycle's rewards too "
            "nearly cancel. Use a lower gamma or a horizon"
        )
    message = f"rounding puts tol={tol:g} out of reach: the error bound reached is {bound:.3g}"
    warnings.warn(message, PrecisionWarning, stacklevel=5)  # the line that called the planner


@Kernel
def _fill_tables(
    model: SparseModel,
    gamma: float,
    later: np.ndarray,
    V: np.ndarray,
    bound: float,
    start: np.ndarray,
    Q: np.ndarray,
    known: bool,
    optimal: np.ndarray,
) -> float:
    """Fill in Q from the `later` values, unless it is known, and `optimal`. Returns the start's value."""
    value, size = 0.0, largest(later)
    for state in range(len(V)):
        if start[state] != 0:  # an unknown start is NaN, and so is its value
            value += start[state] * V[state]
        for action in range(Q.shape[1]):
            choice = model.first[state] + action
            if not known:
                Q[state, action] = backup(model, choice, gamma, later)
            good = V[state] - 2 * bound - backup_error(model, choice, size)
            optimal[state, action] = model.reward[choice] > -np.inf and Q[state, action] >= good
    return value
