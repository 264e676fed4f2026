"""Solve an undiscounted model by merging each set of states that can be roamed for free into one."""

import math
from typing import NamedTuple

import numpy as np

from rl_agents.planning.automatic import automatic
from rl_agents.planning.discounted import converge, refine
from rl_agents.planning.graphs import Graph
from rl_agents.planning.iteration import Answer, Run, Show
from rl_agents.planning.model import EPS, Model, select


class Havens(NamedTuple):
    """End components, and the option of staying in one for ever."""

    label: np.ndarray  # per state: the least state of its set
    inside: np.ndarray  # per choice: it moves within the set, for free
    worth: np.ndarray  # per state: what staying from here on earns, or -inf if it cannot
    policy: np.ndarray  # per state: the choice that stays

    @classmethod
    def unpaid(cls, graph: Graph) -> "Havens":
        """Those made of choices that pay nothing."""
        label, inside = graph.end_components(graph.model.reward == 0)
        policy = graph.any_policy()
        policy[graph.owners[inside]] = np.flatnonzero(inside)
        return cls(label, inside, np.where(graph.having(inside), 0, -np.inf), policy)


def solve_merged(
    run: Run,
    graph: Graph,
    model: Model,
    havens: Havens,
    V: np.ndarray,
    show: Show = np.asarray,
) -> Answer:
    """In `model`, which has the moves of `graph`, any other way of going on for ever must lose without limit.

    A state that cannot rule that out is worth -inf.
    """
    n_states, restful = model.n_states, havens.worth > -np.inf
    alive, safe = graph.finishing(graph.legal, restful)
    if alive.all() and not havens.inside.any():
        return _solve(run, model, V, show)

    # The lost states become one more, which no choice leads to.
    label = np.where(alive, havens.label, alive.argmin())
    leads = label == np.arange(n_states)
    number = np.append((np.cumsum(leads) - 1)[label], np.count_nonzero(leads))
    worth = np.full(number[-1], -np.inf)
    np.maximum.at(worth, number[:-1], np.where(alive, havens.worth, 0))
    stops, exits = np.flatnonzero(worth > -np.inf), np.flatnonzero(safe & ~havens.inside)
    owners = np.append(stops, number[graph.owners[exits]])
    choices = np.append(np.full(len(stops), -1), exits)[np.argsort(owners, kind="stable")]
    merged = select(model, choices, np.append(0, np.cumsum(np.bincount(owners))), number)
    reward = merged.reward.copy()
    reward[choices < 0] = worth[stops]
    merged = merged.paying(reward, merged.slack)
    del owners, exits, safe

    def spread(V: np.ndarray) -> np.ndarray:
        return np.where(np.append(alive, True), V[number], -np.inf)

    found = _solve(run, merged, np.append(V[:-1][leads], 0), lambda V: show(spread(V)))

    # In each set, the state that has the chosen exit takes it, and the others make their way there.
    chosen = choices[found.policy][number[:-1]]
    stays = alive & (chosen < 0) & (havens.worth == worth[number[:-1]])
    leaves = (chosen >= 0) & (graph.owners[chosen] == np.arange(n_states))
    policy = np.where(leaves, chosen, havens.policy)
    if not (decided := stays | leaves | ~alive).all():
        graph.approach(havens.inside, decided, policy)
    if not alive.all():  # a lost state still heads for a way out, if it has any
        graph.approach(graph.legal, alive, policy)
    return Answer(spread(found.V), policy, found.bound)


def _solve(run: Run, model: Model, V: np.ndarray, show: Show) -> Answer:
    answer = converge(run, model, 1.0, V, show)
    if run.squeezes and ((model.reward == 0) & (model.ending == 0)).any():
        for hurry in (1e-7, 1e-9):
            if answer.bound > run.tol:
                cost = max(run.tol * hurry, 50 * EPS * float(np.abs(answer.V).max()))
                answer = min(answer, _squeeze(run, model, cost), key=lambda found: found.bound)
    return refine(run, model, 1.0, answer, show)


def _squeeze(run: Run, model: Model, cost: float) -> Answer:
    """Bound the optimum between two other models, where a policy may dawdle too long to count its steps.

    On a large frozen lake, that can be 1e30 steps. A slight cost a step cures it, and can only lower
    values. So does merging states of nearly equal value, and that can only raise them.
    """
    aside = Run(automatic, "", run.tol / 4, automatic=True, squeezes=False, used=run.used)
    hurried = model.paying(model.reward - cost * (model.ending == 0), model.slack)
    low = _solve(aside, hurried, np.zeros(model.n_states + 1), np.asarray)

    _, leads, number = np.unique(np.round(low.V[:-1] / (100 * cost)), return_index=True, return_inverse=True)
    owners = number[model.owners()]
    first = np.append(0, np.cumsum(np.bincount(owners)))
    graph = Graph(select(model, np.argsort(owners, kind="stable"), first, np.append(number, len(leads))))
    if (graph.model.reward[graph.end_components(graph.legal)[1]] > 0).any():
        return Answer(low.V, low.policy, math.inf)
    high = solve_merged(aside, graph, graph.model, Havens.unpaid(graph), np.append(low.V[leads], 0))
    gap = float((high.V[number] - low.V[:-1]).max())
    return Answer(low.V, low.policy, max(gap, 0) * (1 + EPS) + high.bound + low.bound)
