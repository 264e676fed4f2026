"""From a planner's arguments to its result, by way of the criterion that they ask for."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.average import solve_average
from rl_agents.planning.bellman import backup, largest, noise
from rl_agents.planning.discounted import converge, refine
from rl_agents.planning.horizon import MAX_HORIZON, blank_policy, induct
from rl_agents.planning.iteration import Answer, Run
from rl_agents.planning.model import EPS, Model, prepare
from rl_agents.planning.quickest import Candidates, quickest
from rl_agents.planning.results import PrecisionWarning, Solution
from rl_agents.planning.small import solve_small
from rl_agents.planning.total import solve_total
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
    run: Run,
    mdp: MDP,
    criterion: Criterion,
    initial: Any,
    followed: Model | None = None,
    schedule: np.ndarray | None = None,
) -> Any:
    """A Solution; or the numbers of an Evaluation, for the chain that a policy `followed` or a `schedule`."""
    gamma, horizon, average = criterion
    model, solving = prepare(mdp), followed is None and schedule is None
    subject, tol, wasteful = followed or model, run.tol, None
    if initial is not None and (horizon or average):
        raise ValueError("`initial` is a warm start, which a horizon or an average has no use for")

    if horizon:
        policy = blank_policy(horizon if solving else 1, mdp.n_states) if schedule is None else schedule
        if average:
            run.tol *= horizon / 2
            if watch := run.watch:
                run.watch = lambda steps, V: watch(steps, V / steps)
        V, later, bound = induct(run, subject, gamma, horizon, policy, given=not solving)
        Q = None
    else:
        if average:
            answer, wasteful = solve_average(run, subject)
            model = model.paying(np.where(mdp.mask.ravel(), 0, -np.inf))
        else:
            answer = _sum_of_rewards(run, subject, gamma, _start(initial, mdp), mdp)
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
    summary = V, table, value, bound, " and ".join(run.used) or run.name, run.iterations
    if not solving:
        return summary
    if value == -math.inf and isinstance(mdp.layout, Grid):
        _refuse_closed_map(mdp)
    if wasteful is not None:
        optimal &= ~wasteful.reshape(optimal.shape)
        optimal[np.arange(len(policy)), policy] = True  # which may be on its way to an equally good exit
    return Solution(*summary, Domain.of_model(mdp), policy, optimal)


def _sum_of_rewards(run: Run, model: Model, gamma: float, V: np.ndarray, mdp: MDP) -> Answer:
    answer, slow = solve_small(run, model, gamma, V) if run.automatic else (None, False)
    if answer:
        return quickest(Candidates.of(model, answer, run.tol), answer, run.tol)[0] if slow else answer
    if gamma == 1:
        return solve_total(run, model, V, mdp.states)
    return refine(run, model, gamma, converge(run, model, gamma, V))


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
    model: Model,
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
            good = V[state] - 2 * bound - noise(model, choice, size)
            optimal[state, action] = model.reward[choice] > -np.inf and Q[state, action] >= good
    return value
