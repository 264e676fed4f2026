"""Solve an undiscounted model through its quotient, in which each zero-reward end component is one state."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.planning.criteria.discounted import converge, refine
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Answer, Lift, Solver
from rl_agents.planning.numerics.rounding import EPS
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.sparse import SparseModel, select

STEP_COSTS = 1e-7, 1e-9  # as shares of `tol`, so that episodes of millions of steps stay within it
MERGE_WIDTH = 100  # states whose values are within so many step costs are merged for the upper bound


class EndComponents(NamedTuple):
    """End components, and the option of staying in one for ever."""

    label: np.ndarray  # per state: the least state of its set
    inside: np.ndarray  # per choice: it moves within the set, for free
    stay_value: np.ndarray  # per state: what staying from here on earns, or -inf if it cannot
    policy: np.ndarray  # per state: the choice that stays

    @classmethod
    def zero_reward(cls, graph: TransitionGraph) -> "EndComponents":
        """The end components of the choices that pay nothing."""
        label, inside = graph.end_components(graph.model.reward == 0)
        policy = graph.any_policy()
        policy[graph.owners[inside]] = np.flatnonzero(inside)
        return cls(label, inside, np.where(graph.states_with(inside), 0, -np.inf), policy)


def solve_quotient(
    solver: Solver,
    graph: TransitionGraph,
    model: SparseModel,
    components: EndComponents,
    V: np.ndarray,
    lift: Lift = np.asarray,
) -> Answer:
    """The optimum of `model`, which has the transitions of `graph`.

    Any way of going on for ever, other than staying in one of the `components`, must lose without limit. A
    state that cannot avoid the risk of that is worth -inf.
    """
    n_states, can_stay = model.n_states, components.stay_value > -np.inf
    alive, safe = graph.almost_sure(graph.legal, can_stay)
    if alive.all() and not components.inside.any():
        return _solve(solver, model, V, lift)

    # The states worth -inf are merged into one more, which no choice leads to.
    label = np.where(alive, components.label, alive.argmin())
    leads = label == np.arange(n_states)
    number = np.append((np.cumsum(leads) - 1)[label], np.count_nonzero(leads))
    stay_value = np.full(number[-1], -np.inf)
    np.maximum.at(stay_value, number[:-1], np.where(alive, components.stay_value, 0))
    stops, exits = np.flatnonzero(stay_value > -np.inf), np.flatnonzero(safe & ~components.inside)
    owners = np.append(stops, number[graph.owners[exits]])
    choices = np.append(np.full(len(stops), -1), exits)[np.argsort(owners, kind="stable")]
    merged = select(model, choices, np.append(0, np.cumsum(np.bincount(owners))), number)
    reward = merged.reward.copy()
    reward[choices < 0] = stay_value[stops]
    merged = merged.with_rewards(reward, merged.reward_error)
    del owners, exits, safe

    def spread(V: np.ndarray) -> np.ndarray:
        return np.where(np.append(alive, True), V[number], -np.inf)

    found = _solve(solver, merged, np.append(V[:-1][leads], 0), lambda V: lift(spread(V)))

    # In each set, the state that has the chosen exit takes it, and the others make their way there.
    chosen = choices[found.policy][number[:-1]]
    stays = alive & (chosen < 0) & (components.stay_value == stay_value[number[:-1]])
    leaves = (chosen >= 0) & (graph.owners[chosen] == np.arange(n_states))
    policy = np.where(leaves, chosen, components.policy)
    if not (decided := stays | leaves | ~alive).all():
        graph.attractor(components.inside, decided, policy)
    if not alive.all():  # a state worth -inf still moves toward the others, if it can
        graph.attractor(graph.legal, alive, policy)
    return Answer(spread(found.V), policy, found.bound)


def _solve(solver: Solver, model: SparseModel, V: np.ndarray, lift: Lift) -> Answer:
    answer = converge(solver, model, 1.0, V, lift)
    if solver.may_bracket and ((model.reward == 0) & (model.ending == 0)).any():
        for share in STEP_COSTS:
            if answer.bound > solver.tol:
                cost = max(solver.tol * share, 50 * EPS * float(np.abs(answer.V).max()))
                answer = min(answer, _bracket(solver, model, cost), key=lambda found: found.bound)
    return refine(solver, model, 1.0, answer, lift)


def _bracket(solver: Solver, model: SparseModel, cost: float) -> Answer:
    """Bound the optimum from both sides, where optimal policies may take too many steps for `error_bound`.

    On a large frozen lake, they can take 1e30. A slight cost per step shortens them, and gives a lower bound.
    Merging states of nearly equal value shortens them too, and gives an upper bound.
    """
    auxiliary = Solver(automatic, "", solver.tol / 4, automatic=True, may_bracket=False, used=solver.used)
    charged = model.with_rewards(model.reward - cost * (model.ending == 0), model.reward_error)
    low = _solve(auxiliary, charged, np.zeros(model.n_states + 1), np.asarray)

    _, leads, number = np.unique(
        np.round(low.V[:-1] / (MERGE_WIDTH * cost)), return_index=True, return_inverse=True
    )
    owners = number[model.owners()]
    first = np.append(0, np.cumsum(np.bincount(owners)))
    graph = TransitionGraph(
        select(model, np.argsort(owners, kind="stable"), first, np.append(number, len(leads)))
    )
    if (graph.model.reward[graph.end_components(graph.legal)[1]] > 0).any():
        return Answer(low.V, low.policy, math.inf)
    high = solve_quotient(
        auxiliary, graph, graph.model, EndComponents.zero_reward(graph), np.append(low.V[leads], 0)
    )
    gap = float((high.V[number] - low.V[:-1]).max())
    return Answer(low.V, low.policy, max(gap, 0) * (1 + EPS) + high.bound + low.bound)
