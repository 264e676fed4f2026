"""Of the optimal policies of an undiscounted model, find one that takes the fewest expected steps.

Keep the choices that tie with the best, and solve again with a slight charge for each step. Choices that
only nearly tie still pay what they lose, so small losses cannot add up unnoticed. The policy is then
evaluated, which proves its bound. If it loses too much, the charge is lowered.
"""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.planning.automatic import automatic
from rl_agents.planning.bellman import shaped
from rl_agents.planning.discounted import converge, refine
from rl_agents.planning.graphs import Graph
from rl_agents.planning.iteration import Answer, Estimate, Run
from rl_agents.planning.model import EPS, Model, select
from rl_agents.planning.small import solve_small
from rl_agents.planning.ties import EQUALLY_QUICK, STEP_PRICE, tie_margin


class Candidates(NamedTuple):
    """What an optimal policy may do."""

    model: Model  # it pays advantages, so a policy's value in it is minus its loss
    tied: np.ndarray  # per choice
    worth: np.ndarray  # per state: what it earns by staying in its class for ever, or -inf if it moves on
    staying: np.ndarray  # per state: the choice that stays
    size: float  # of the values
    doubt: float = 0.0  # how much less than `worth` staying may earn

    @classmethod
    def of(cls, model: Model, answer: Answer, tol: float, size: float = 0.0) -> "Candidates":
        """The ties of an answer, with no state staying. A state worth -inf has none."""
        finite = np.isfinite(answer.V)
        size = max(size, answer.bound, float(np.abs(answer.V[finite]).max()), 1e-200)
        model = shaped(model, 1.0, answer.V)
        tied = model.reward >= -tie_margin(size, answer.bound, tol)
        tied[answer.policy[finite[:-1]]] = True
        return cls(model, tied, np.full(model.n_states, -np.inf), answer.policy, size)

    def or_staying(
        self, graph: Graph, worth: np.ndarray, staying: np.ndarray, doubt: float = 0.0
    ) -> "Candidates":
        """With states that may stay for ever. That takes longest, so those that can be sure to end must."""
        if np.isneginf(worth).all():
            return self
        ends, safe = graph.finishing(self.tied, np.zeros(len(worth), bool))
        tied, worth = np.where(ends[graph.owners], safe, self.tied), np.where(ends, -np.inf, worth)
        return self._replace(tied=tied, worth=worth, staying=staying, doubt=doubt)


def quickest(candidates: Candidates, answer: Answer, tol: float) -> tuple[Answer, np.ndarray]:
    """The answer with a policy that ends, or comes to stay, soonest; and the choices that are as quick."""
    model, tied, worth, staying, size, doubt = candidates
    V, owners, stays = answer.V[:-1], model.owners(), worth > -np.inf
    stops = stays | np.isneginf(V)
    usable = tied & ~stops[owners]
    usable[answer.policy[stops]] = True  # a place for the choice of stopping
    choices = np.flatnonzero(usable)
    first, owners = np.searchsorted(choices, model.first), owners[choices]
    moves = ~stops[owners]
    model = select(model, np.where(moves, choices, -1), first)
    reward = model.reward.copy()
    reward[first[:-1][stays]] = worth[stays] - V[stays]
    model = model.paying(reward, model.slack + EPS * np.abs(reward))

    price, tol = STEP_PRICE * size, max(tol, answer.bound)
    while price > EPS * size and tol < math.inf:
        Q, picked = _fewest_steps(model.paying(reward / price - moves))
        if picked is None:
            break
        quick = Q[picked][owners] - EQUALLY_QUICK <= Q
        keep = quick & (choices == answer.policy[owners])
        picked[owners[keep]] = np.flatnonzero(keep)
        policy = np.where(stays, staying, choices[picked])
        loss = 0.0 if np.array_equal(policy, answer.policy) else _loss(model, picked, tol) + doubt
        if loss <= tol:
            return answer._replace(policy=policy, bound=max(answer.bound, loss)), choices[quick & moves]
        price /= 10
    return answer, answer.policy


def _fewest_steps(model: Model) -> tuple[np.ndarray, np.ndarray | None]:
    """Q and the best policy where every step costs 1, unless rounding leaves it in doubt that it ends."""
    run, zeros = Run(automatic, "", 0.01), np.zeros(model.n_states + 1)
    found, _ = solve_small(run, model, 1.0, zeros)
    if found and found.Q is not None:
        return found.Q, found.policy
    now = run.settle(Estimate(model, 1.0, zeros, EQUALLY_QUICK / 10), np.asarray)
    return now.Q, now.policy if now.residual < 0.5 else None  # an endless policy has a residual of 1


def _loss(model: Model, policy: np.ndarray, tol: float) -> float:
    """A proven bound on how far below 0 the policy's values are."""
    run, zeros = Run(automatic, "", tol / 10, automatic=True), np.zeros(model.n_states + 1)
    chain = select(model, policy, np.arange(len(zeros)))
    found = solve_small(run, chain, 1.0, zeros)[0] or refine(
        run, chain, 1.0, converge(run, chain, 1.0, zeros)
    )
    return (found.bound - float(found.V.min())) * (1 + EPS)
