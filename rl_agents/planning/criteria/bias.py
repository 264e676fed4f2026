"""The long-run average of a stored model, with the greatest bias that a policy of the best gain can have.

The bias is the sum of the rewards less the gain. Keep the choices that lose no gain, and pay them that
difference. Then the bias is a total reward, in which cycles of optimal choices pay 0 and all others lose.
"""

from dataclasses import replace

import numpy as np

from rl_agents.planning.criteria.average import REGRET_PER_ERROR, Gains, best_gains, exact_gains
from rl_agents.planning.criteria.quotient import EndComponents, solve_quotient
from rl_agents.planning.criteria.tie_breaking import without_dawdling
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Answer, Solver
from rl_agents.planning.numerics.rounding import TINY
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.shaping import shaped
from rl_agents.planning.operators.sparse import SparseModel, select

FINE_GAIN = 1e-12  # as a share of the rewards. An error in the gain adds up in the bias, step after step.


def solve_average(solver: Solver, model: SparseModel) -> tuple[Answer, Answer, Answer]:
    """The gain with a policy; the gain to nearly full precision; and the bias."""
    graph, tol, scale = TransitionGraph(model), solver.tol, model.extremes.reward or 1.0
    label, inside = graph.end_components(graph.legal)
    accuracy = max(min(tol / (4 * REGRET_PER_ERROR), FINE_GAIN * scale), TINY)
    precise = replace(solver, method=automatic, tol=accuracy, callback=None, automatic=False)
    answer = None
    if not solver.automatic:  # a named method gives the gain itself, and its work alone is counted
        answer = best_gains(solver, graph, label, inside)[0]
        precise = replace(precise, used={}, progress=None)
    gain, found = best_gains(precise, graph, label, inside)
    if answer is None:
        answer, solver.iterations = gain, precise.iterations
    bias = _bias(graph, inside, found, gain, accuracy, tol, scale)

    if not np.array_equal(bias.policy, answer.policy):
        # Choices that lose too little gain to tell could add up, so prove what the new policy earns.
        chain = TransitionGraph(select(shaped(model, 1.0, bias.V), bias.policy, np.arange(len(bias.V))))
        earned = best_gains(Solver(automatic, "", accuracy), chain, *chain.end_components(chain.legal))[0]
        if (loss := float(np.abs(answer.V - earned.V).max()) + earned.bound) <= max(tol, 2 * answer.bound):
            answer = Answer(answer.V, bias.policy, max(answer.bound, loss))
    return answer, gain, bias


def less_gain(model: SparseModel, gain: Answer) -> SparseModel:
    """The model paying rewards less the gain: -inf if a choice lowers the gain, inf if it raises it."""
    legal = model.reward > -np.inf
    change = shaped(model.with_rewards(np.where(legal, 0, -np.inf)), 1.0, gain.V)
    keeps = np.abs(change.reward) <= 2 * gain.bound + change.reward_error
    reward = np.where(keeps, model.reward - gain.V[model.owners()], np.copysign(np.inf, change.reward))
    return model.with_rewards(reward, model.reward_error)


def _bias(
    graph: TransitionGraph,
    inside: np.ndarray,
    found: Gains,
    gain: Answer,
    accuracy: float,
    tol: float,
    scale: float,
) -> Answer:
    # Shaping by the components' relative values makes each choice inside one pay minus its regret.
    owners, levelled = graph.owners, shaped(less_gain(graph.model, gain), 1.0, found.bias)
    short = gain.V[:-1] - found.gain  # of staying in the component
    tight = found.tight(graph, inside & (short <= 2 * gain.bound + accuracy)[owners], accuracy)
    reward = np.where(inside, -found.regret - np.maximum(short, 0)[owners], levelled.reward)
    reward[reward == np.inf], reward[tight] = -np.inf, 0
    model = levelled.with_rewards(reward, np.where(inside, 0, levelled.reward_error))
    graph = graph.on(model)

    # The bias averages 0 over a recurrent class. So staying is worth the best mean of minus those values.
    label, free = graph.end_components(tight)
    size = max(scale, float(np.abs(found.bias).max()))
    centring = graph.on(model.with_rewards(np.where(free, -found.bias[owners], -np.inf)))
    centring.legal, accuracy = graph.legal, max(accuracy, FINE_GAIN * size)
    offset = exact_gains(centring, label, free, accuracy)
    best = offset.tight(graph, free, accuracy)
    best = free if np.array_equal(best, free) else graph.end_components(best)[1]
    staying = offset.policy.copy()
    moved = best & ~best[staying][owners]
    staying[owners[moved]] = np.flatnonzero(moved)
    components = EndComponents(label, free, np.where(graph.states_with(best), offset.gain, -np.inf), staying)

    solver = Solver(automatic, "", tol / 2, automatic=True)
    rest = solve_quotient(solver, graph, model, components, np.zeros(len(found.bias)))
    rest = rest._replace(bound=rest.bound + REGRET_PER_ERROR * accuracy)
    rest = without_dawdling(graph, components, rest, tol, size)
    return Answer(found.bias + rest.V, rest.policy, rest.bound)
