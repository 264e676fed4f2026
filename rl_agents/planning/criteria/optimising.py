"""From a planner's arguments to its result, by way of the criterion that they ask for."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.criteria.average import solve_average
from rl_agents.planning.criteria.discounted import converge, refine
from rl_agents.planning.criteria.horizon import MAX_HORIZON, backward_induction, blank_policy
from rl_agents.planning.criteria.tie_breaking import Candidates, quickest
from rl_agents.planning.criteria.total import solve_total
from rl_agents.planning.methods.fused_policy_iteration import solve_fused
from rl_agents.planning.methods.iteration import Answer, Solver
from rl_agents.planning.numerics.rounding import EPS
from rl_agents.planning.operators.bellman import backup, backup_error, largest
from rl_agents.planning.operators.sparse import SparseModel, sparse_model
from rl_agents.planning.results import PrecisionWarning, Solution
from rl_agents.policies.domain import Domain, rearranged
from rl_agents.policies.labelled import Labelled
from rl_agents.problems import discount
from rl_envs import MDP, checks
from rl_envs.jit import Kernel
from rl_envs.layouts import Grid
from rl_envs.model.reach import distances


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


def plan(
    solver: Solver,
    mdp: MDP,
    criterion: Criterion,
    initial: Any,
    chain: SparseModel | None = None,
    schedule: np.ndarray | None = None,
) -> Any:
    """A Solution; or the numbers of an Evaluation, for the chain that a policy `followed` or a `schedule`."""
    gamma, horizon, average = criterion
    model, solving = sparse_model(mdp), chain is None and schedule is None
    subject, tol, suboptimal = chain or model, solver.tol, None
    if initial is not None and (horizon or average):
        raise ValueError("`initial` is a warm start, which a horizon or an average has no use for")

    if horizon:
        policy = blank_policy(horizon if solving else 1, mdp.n_states) if schedule is None else schedule
        if average:
            solver.tol *= horizon / 2
            if callback := solver.callback:
                solver.callback = lambda steps, V: callback(steps, V / steps)
        V, later, bound = backward_induction(solver, subject, gamma, horizon, policy, given=not solving)
        Q = None
    else:
        if average:
            answer, suboptimal = solve_average(solver, subject)
            model = model.with_rewards(np.where(mdp.mask.ravel(), 0, -np.inf))
        else:
            answer = _sum_of_rewards(solver, subject, gamma, _start(initial, mdp), mdp)
        V, policy, bound, Q = answer
        later, policy = V, policy - subject.first[:-1]

    Q = Q if solving else None  # a chain's Q says nothing of the actions not taken
    table = np.empty(mdp.mask.shape) if Q is None else Q.reshape(mdp.mask.shape)
    optimal, V = np.empty(mdp.mask.shape, bool), V[:-1]
    value = _conclude(model, gamma, later, V, bound, mdp.start, table, Q is not None, optimal)
    if horizon and average:
        V, table, value = V / horizon, table / horizon, value / horizon
        bound = bound / horizon + EPS * float(np.abs(V).max())
    if bound > tol:
        _report(bound, tol, 4 if solving else 5)
    summary = V, table, value, bound, " and ".join(solver.used) or solver.name, solver.iterations
    if not solving:
        return summary
    if value == -math.inf and isinstance(mdp.layout, Grid):
        _refuse_closed_map(mdp)
    if suboptimal is not None:
        optimal &= ~suboptimal.reshape(optimal.shape)
        optimal[np.arange(len(policy)), policy] = True  # which may be on its way to an equally good exit
    return Solution(*summary, Domain.of_model(mdp), policy, optimal)


def _sum_of_rewards(solver: Solver, model: SparseModel, gamma: float, V: np.ndarray, mdp: MDP) -> Answer:
    answer, slow = solve_fused(solver, model, gamma, V) if solver.automatic else (None, False)
    if answer:
        return quickest(Candidates.of(model, answer, solver.tol), answer, solver.tol)[0] if slow else answer
    if gamma == 1:
        return solve_total(solver, model, V, mdp.states)
    return refine(solver, model, gamma, converge(solver, model, gamma, V))


def _start(initial: Any, mdp: MDP) -> np.ndarray:
    n_states = mdp.n_states
    V = np.zeros(n_states + 1)
    if isinstance(initial, Labelled):
        initial = rearranged(initial.V, initial._domain, Domain.of_model(mdp))  # type: ignore[attr-defined]
        initial = np.where(np.isnan(initial), 0, initial)
    if initial is not None:
        given = np.asarray(getattr(initial, "V", initial))
        if given.shape != (n_states,) or given.dtype.kind not in "iuf":
            raise ValueError(f"initial must be {n_states} values, not {given.dtype} of shape {given.shape}")
        V[:-1] = given
        if not np.abs(V).max() < 1e290:
            V[np.isneginf(V)] = 0  # from an earlier solution
            if not np.abs(V).max() < 1e290:
                raise ValueError(f"initial must be finite, not {V[np.abs(V).argmax()]}")
    return V


def _refuse_closed_map(mdp: MDP) -> None:
    if not np.isfinite(distances(*mdp.moves(mdp.mask, to_the_end=True), mdp.start > 0)[mdp.terminal]).any():
        cause = "no goal can be reached from the start" if b"G" in mdp.layout.letters else "it has no goal, G"
        raise ValueError(
            f"on this map every policy is worth -inf at gamma 1, because {cause}. Change the map, or use a "
            "gamma below 1 or a horizon"
        )


def _report(bound: float, tol: float, depth: int) -> None:
    if bound == math.inf:
        raise ValueError(
            "rounding leaves no bound on the error: episodes are too long, or some cycle's rewards too "
            "nearly cancel. Use a lower gamma or a horizon"
        )
    message = f"rounding puts tol={tol:g} out of reach: the error bound reached is {bound:.3g}"
    warnings.warn(message, PrecisionWarning, stacklevel=depth)


@Kernel
def _conclude(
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
