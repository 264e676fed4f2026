"""The total reward at gamma 1, where a policy need not end.

Going on for ever is worth 0 if it pays nothing, and -inf if it loses on average. If it gains on average the
value is unbounded, and if its rewards cancel the total does not exist: both are errors.
"""

import numpy as np

from rl_agents.planning.criteria.average import exact_gains
from rl_agents.planning.criteria.quotient import EndComponents, solve_quotient
from rl_agents.planning.criteria.tie_breaking import without_dawdling
from rl_agents.planning.methods.iteration import Answer, Solver
from rl_agents.planning.numerics.rounding import EPS
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.shaping import shaped
from rl_agents.planning.operators.sparse import SparseModel
from rl_envs.model.labels import Labels

EXACT_GAIN = 1e-13  # as a share of the rewards: just above rounding
ADVICE = "Use a gamma below 1, a horizon, or average=True"


def solve_total(solver: Solver, model: SparseModel, V: np.ndarray, states: Labels) -> Answer:
    graph = TransitionGraph(model)
    components = EndComponents.zero_reward(graph)
    answer = _optimum(solver, graph, components, V, states)
    return without_dawdling(graph, components, answer, solver.tol)


def _optimum(
    solver: Solver, graph: TransitionGraph, components: EndComponents, V: np.ndarray, states: Labels
) -> Answer:
    model, (label, free, stay_value, staying) = graph.model, components
    zero_gain, bias = _zero_gain_choices(graph, states)
    if not (zero_gain & ~free).any():
        return solve_quotient(solver, graph, model, components, V)

    # Some cycle's rewards cancel. Shaping by the bias makes each of its moves pay 0, so it can be merged.
    wider, inside = graph.end_components(zero_gain | free)
    oscillating = np.isin(wider, wider[graph.states_with(inside & ~free)])
    bias = np.append(np.where(oscillating, bias[label], 0), 0)
    components = EndComponents(wider, inside, stay_value - bias[:-1], staying)
    levelled = shaped(model, 1.0, bias)
    found = solve_quotient(solver, graph, levelled, components, V - bias, lambda V: V + bias)
    V = found.V + bias
    bound = found.bound + EPS * float(np.abs(V[-np.inf < V]).max() + np.abs(bias).max())
    # The bias is not exact, so merging drops a little of each move on the way through a component.
    bound += float(np.abs(levelled.reward[inside]).max()) * np.count_nonzero(oscillating)
    # Cycling returns to each state with a sum of 0. Where leaving is worth less than that, the best policy
    # cycles for ever, and its sum has no limit.
    if (undefined := oscillating & (V[:-1] < -bound - 1e-10 * np.abs(bias).max())).any():
        raise ValueError(
            f"the total reward from state {states[int(undefined.argmax())]!r} does not exist: it can go "
            f"round a cycle for ever whose rewards cancel, so their sum never settles. {ADVICE}"
        )
    return Answer(V, found.policy, bound)


def _zero_gain_choices(graph: TransitionGraph, states: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The choices of cycles that gain as much as they lose, and relative values. Refuses endless gain."""
    model = graph.model
    rewarding = (model.reward > 0) & (model.ending == 0)
    if rewarding.any():
        label, inside = graph.end_components(graph.legal)
        rewarding &= inside
    if not rewarding.any():
        return rewarding, np.empty(0)
    _refuse_gain(graph.states_with(rewarding & graph.end_components(model.reward >= 0)[1]), states)
    inside &= np.isin(label, label[graph.owners[rewarding]])[graph.owners]
    accuracy = EXACT_GAIN * model.reward[rewarding].max()
    found = exact_gains(graph, label, inside, accuracy)
    _refuse_gain(found.gain > found.error, states)
    even = (found.gain >= -found.error)[graph.owners]
    return graph.end_components(even & found.tight(graph, inside, accuracy))[1], found.bias


def _refuse_gain(gaining: np.ndarray, states: Labels) -> None:
    if gaining.any():
        raise ValueError(
            f"the value of state {states[int(gaining.argmax())]!r} is unbounded at gamma 1: "
            f"from there, reward can be collected for ever. {ADVICE}"
        )
