"""Solve a model in which every good policy ends, or is discounted, to a proven error."""

import math
from itertools import takewhile

import numpy as np

from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Answer, Iterate, Lift, Solver
from rl_agents.planning.numerics.rounding import EPS, HUGE, TINY, roundoff
from rl_agents.planning.operators.bounds import error_bound, residual_bound
from rl_agents.planning.operators.operator import Operator
from rl_agents.planning.operators.shaping import shaped
from rl_agents.planning.operators.sparse import SparseModel

# The bound is about twice the residual times the expected steps, so 0.4 leaves a margin below a half.
RESIDUAL_SHARE = 0.4
UNDISCOUNTED_SHARE = 1e-4  # at gamma 1 the steps are not known yet. `refine` makes up for longer episodes.
MAX_REFINEMENTS = 6  # each gains up to six digits, so rounding stops them sooner


def residual_target(solver: Solver, model: Operator, gamma: float) -> float:
    return solver.aim(model) * (RESIDUAL_SHARE * (1 - gamma) if gamma < 1 else UNDISCOUNTED_SHARE)


def converge(solver: Solver, model: Operator, gamma: float, V: np.ndarray, lift: Lift = np.asarray) -> Answer:
    """Run the method and bound its error, which may yet be above `solver.tol`."""
    now = solver.iterate(Iterate(model, gamma, V, residual_target(solver, model, gamma)), lift)
    # With no Q kept, the closer bound takes one more sweep of the model.
    bound = residual_bound(model, gamma, now.V, now.residual) if gamma < 1 and not now.stored else math.inf
    if bound > solver.tol:
        bound = _bound(now, np.empty(0) if gamma < 1 else _steps_from_costs(now.model, now.V))
    if bound > solver.tol and gamma == 1:
        bound = _bound(now, _steps_of_near_ties(now, solver.tol))
    return Answer(now.best, now.policy, bound, now.Q if now.stored else None)


def refine(solver: Solver, model: Operator, gamma: float, answer: Answer, lift: Lift = np.asarray) -> Answer:
    """Bring the bound within `solver.tol`, or as near as rounding allows, by iterative refinement.

    Rounding grows with the values. The shaped model's values are the errors of these, and so are small.
    """
    for _ in range(MAX_REFINEMENTS):
        if answer.bound <= solver.tol:
            break
        base = answer.V
        now = Iterate(shaped(model, gamma, base), gamma, np.zeros(len(base)), 0)
        now.target = now.residual * min(max(solver.tol / answer.bound / 4, 1e-6), 0.1)
        solver.iterate(now, lambda V, base=base: lift(base + V))  # type: ignore[misc]
        bound = _bound(now, np.empty(0))
        if bound > solver.tol / 2 and now.stored:
            bound = min(bound, _bound(now, _steps_of_near_ties(now)))
        V = base + now.best
        bound, before = bound + EPS * float(np.abs(V).max()), answer.bound
        if bound <= before:
            answer = Answer(V, now.policy, bound)
        if before / 2 < bound and before < math.inf:
            break
    return answer


def _bound(now: Iterate, steps: np.ndarray) -> float:
    return error_bound(now.model, now.gamma, now.V, now.Q, now.policy, steps)


def _steps_from_costs(model: SparseModel, V: np.ndarray) -> np.ndarray:
    """A guess at the steps left, for `error_bound`. If every step costs, lower values mean more steps."""
    ends = model.ending > 0
    with np.errstate(over="ignore"):
        top = max(V.max(), (model.reward[ends] / model.ending[ends]).max(initial=0))
    return np.append(min(2 * top - V.min() / 8, HUGE) - V[:-1], 0)


def _steps_of_near_ties(now: Iterate, tol: float = math.inf) -> np.ndarray:
    """A better guess: the most expected steps by choices that are within the residual of the best.

    It gives up once they are too many to prove an error of `tol`.
    """
    model = now.model
    width = len(model.probability) / len(model.reward)
    uncertainty = (
        4 * (now.residual + model.reward_error[now.policy].max() + roundoff(width) * now.size) or TINY
    )
    with np.errstate(over="ignore"):
        reward = 1 + (now.Q - now.V[model.owners()]) / uncertainty
    reward[model.reward > -np.inf] = np.maximum(reward[model.reward > -np.inf], -1e18)
    # The slight discount keeps the answer finite if those choices can go round for ever.
    most = 40 * tol / float(uncertainty)
    steps = Iterate(
        model.with_rewards(reward),
        min(now.gamma, 1 - 0.1 / max(most, 1), 1 - 1e-15),
        np.zeros(len(now.V)),
        0.2,
    )
    solver = Solver(
        lambda steps: takewhile(lambda V: V.max() < most, automatic(steps)), "", 1, equations=now.equations
    )
    return np.maximum(solver.iterate(steps, np.asarray).V, 0)
