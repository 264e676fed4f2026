"""Of the optimal policies of an undiscounted model, find one that takes the fewest expected steps.

Keep the choices that tie with the best, and solve again with a slight charge for each step. Choices that
only nearly tie still pay what they lose, so small losses cannot add up unnoticed. The policy is then
evaluated, which proves its bound. If it loses too much, the charge is lowered.
"""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.planning.criteria.discounted import converge, refine
from rl_agents.planning.criteria.quotient import EndComponents
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.fused_policy_iteration import solve_fused
from rl_agents.planning.methods.iteration import Answer, Iterate, Solver
from rl_agents.planning.numerics.rounding import EPS, TINY
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.shaping import shaped
from rl_agents.planning.operators.sparse import SparseModel, select
from rl_agents.planning.operators.ties import EQUALLY_QUICK, STEP_PRICE, flat_rate, tie_margin


class Candidates(NamedTuple):
    """What an optimal policy may do."""

    model: SparseModel  # it pays advantages, so a policy's value in it is minus its loss
    tied: np.ndarray  # per choice
    stay_value: np.ndarray  # per state: what staying in its class for ever earns, or -inf if it moves on
    staying: np.ndarray  # per state: the choice that stays
    size: float  # of the values

    @classmethod
    def of(cls, model: SparseModel, answer: Answer, tol: float, size: float = 0.0) -> "Candidates":
        """The ties of an answer, with no state staying. A state worth -inf has none."""
        finite = np.isfinite(answer.V)
        size = max(size, answer.bound, float(np.abs(answer.V[finite]).max()), TINY)
        model = shaped(model, 1.0, answer.V)
        tied = model.reward >= -tie_margin(size, answer.bound, tol)
        tied[answer.policy[finite[:-1]]] = True
        return cls(model, tied, np.full(model.n_states, -np.inf), answer.policy, size)

    def or_staying(self, graph: TransitionGraph, stay_value: np.ndarray, staying: np.ndarray) -> "Candidates":
        """Add the option of staying for ever, but only in states that cannot be sure to end by tied
        choices.
        """
        if np.isneginf(stay_value).all():
            return self
        ends, safe = graph.almost_sure(self.tied, np.zeros(len(stay_value), bool))
        tied, stay_value = np.where(ends[graph.owners], safe, self.tied), np.where(ends, -np.inf, stay_value)
        return self._replace(tied=tied, stay_value=stay_value, staying=staying)


def without_dawdling(
    graph: TransitionGraph, components: EndComponents, answer: Answer, tol: float, size: float = 0.0
) -> Answer:
    """Of the optimal policies, one that soonest ends, or else enters a component where staying is optimal."""
    model = graph.model
    if model.n_choices == model.n_states or answer.bound == math.inf:
        return answer
    candidates = Candidates.of(model, answer, tol, size)
    rivals = candidates.tied & (model.ending[answer.policy] < 1)[graph.owners]
    rivals[answer.policy] = False
    # If every step pays the same rate, the policy's steps are already within bound / rate of the fewest.
    if not rivals.any() or answer.bound < 1e-3 * abs(flat_rate(model, candidates.tied)[0]):
        return answer
    stay_value = np.where(
        answer.V[:-1] <= components.stay_value + answer.bound, components.stay_value, -np.inf
    )
    return quickest(candidates.or_staying(graph, stay_value, components.policy), answer, tol)


def quickest(candidates: Candidates, answer: Answer, tol: float) -> Answer:
    """The answer with a policy that soonest ends or enters its final class."""
    model, tied, stay_value, staying, size = candidates
    V, owners, stays = answer.V[:-1], model.owners(), stay_value > -np.inf
    stops = stays | np.isneginf(V)
    usable = tied & ~stops[owners]
    usable[answer.policy[stops]] = True  # this row is replaced below by a choice that ends
    choices = np.flatnonzero(usable)
    first, owners = np.searchsorted(choices, model.first), owners[choices]
    moves = ~stops[owners]
    model = select(model, np.where(moves, choices, -1), first)
    reward = model.reward.copy()
    reward[first[:-1][stays]] = stay_value[stays] - V[stays]
    model = model.with_rewards(reward, model.reward_error + EPS * np.abs(reward))

    price, tol = STEP_PRICE * size, max(tol, answer.bound)
    while price > EPS * size and tol < math.inf:
        Q, picked = _fewest_steps(model.with_rewards(reward / price - moves))
        if picked is None:
            break
        quick = Q[picked][owners] - EQUALLY_QUICK <= Q
        keep = quick & (choices == answer.policy[owners])
        picked[owners[keep]] = np.flatnonzero(keep)
        policy = np.where(stays, staying, choices[picked])
        loss = 0.0 if np.array_equal(policy, answer.policy) else _loss(model, picked, tol)
        if loss <= tol:
            return answer._replace(policy=policy, bound=max(answer.bound, loss))
        price /= 10
    return answer


def _fewest_steps(model: SparseModel) -> tuple[np.ndarray, np.ndarray | None]:
    """Q and the best policy where every step costs 1, unless rounding leaves it in doubt that it ends."""
    solver, zeros = Solver(automatic, "", 0.01), np.zeros(model.n_states + 1)
    found, _ = solve_fused(solver, model, 1.0, zeros)
    if found and found.Q is not None:
        return found.Q, found.policy
    now = solver.iterate(Iterate(model, 1.0, zeros, EQUALLY_QUICK / 10), np.asarray)
    return now.Q, now.policy if now.residual < 0.5 else None  # an endless policy has a residual of 1


def _loss(model: SparseModel, policy: np.ndarray, tol: float) -> float:
    """A proven bound on how far below 0 the policy's values are."""
    solver, zeros = Solver(automatic, "", tol / 10, automatic=True), np.zeros(model.n_states + 1)
    chain = select(model, policy, np.arange(len(zeros)))
    found = solve_fused(solver, chain, 1.0, zeros)[0] or refine(
        solver, chain, 1.0, converge(solver, chain, 1.0, zeros)
    )
    return (found.bound - float(found.V.min())) * (1 + EPS)
