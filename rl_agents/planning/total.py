"""The total reward at gamma 1, where a policy need not end.

Going on for ever is worth 0 if it pays nothing, and -inf if it loses on average. If it gains on average the
value is unbounded, and if its rewards cancel the total does not exist: both are errors.
"""

import numpy as np

from rl_agents.planning.average import exact_gains
from rl_agents.planning.bellman import shaped
from rl_agents.planning.graphs import Graph
from rl_agents.planning.iteration import Answer, Run
from rl_agents.planning.merging import Havens, solve_merged
from rl_agents.planning.model import EPS, Model
from rl_agents.planning.quickest import Candidates, quickest
from rl_agents.planning.ties import flat_rate
from rl_envs.labels import Labels

ADVICE = "Use a gamma below 1, a horizon, or average=True"


def solve_total(run: Run, model: Model, V: np.ndarray, states: Labels) -> Answer:
    graph = Graph(model)
    havens = Havens.unpaid(graph)
    answer = _optimum(run, graph, havens, V, states)
    return _without_delay(graph, havens, answer, run.tol) if len(model.reward) > model.n_states else answer


def _without_delay(graph: Graph, havens: Havens, answer: Answer, tol: float) -> Answer:
    """Reach the end soonest, or else a haven from which nothing more can be gained."""
    model, candidates = graph.model, Candidates.of(graph.model, answer, tol)
    tied = candidates.tied
    rivals = tied & (model.ending[answer.policy] < 1)[graph.owners]
    rivals[answer.policy] = False
    # At a flat rate, the steps are within bound / rate of the fewest.
    if not rivals.any() or answer.bound < 1e-3 * abs(flat_rate(model, tied)[0]):
        return answer
    worth = np.where(answer.V[:-1] <= answer.bound, havens.worth, -np.inf)
    return quickest(candidates.or_staying(graph, worth, havens.policy), answer, tol)[0]


def _optimum(run: Run, graph: Graph, havens: Havens, V: np.ndarray, states: Labels) -> Answer:
    model, (label, free, worth, staying) = graph.model, havens
    level, bias = _level_choices(graph, states)
    if not (level & ~free).any():
        return solve_merged(run, graph, model, havens, V)

    # Some cycle's rewards cancel. Measured against the relative values, each of its moves is free.
    wider, inside = graph.end_components(level | free)
    swinging = np.isin(wider, wider[graph.having(inside & ~free)])
    bias = np.append(np.where(swinging, bias[label], 0), 0)
    havens = Havens(wider, inside, worth - bias[:-1], staying)
    found = solve_merged(run, graph, shaped(model, 1.0, bias), havens, V - bias, lambda V: V + bias)
    V = found.V + bias
    bound = found.bound + EPS * float(np.abs(V[-np.inf < V]).max() + np.abs(bias).max())
    # Going round and round comes back to each state with nothing gained. That must not beat leaving.
    if (tempted := swinging & (V[:-1] < -bound - 1e-10 * np.abs(bias).max())).any():
        raise ValueError(
            f"the total reward from state {states[int(tempted.argmax())]!r} does not exist: it can go round "
            f"a cycle for ever whose rewards cancel, so their sum never settles. {ADVICE}"
        )
    return Answer(V, found.policy, bound)


def _level_choices(graph: Graph, states: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The choices of cycles that gain as much as they lose, and relative values. Refuses endless gain."""
    model = graph.model
    paying = (model.reward > 0) & (model.ending == 0)
    if paying.any():
        label, inside = graph.end_components(graph.legal)
        paying &= inside
    if not paying.any():
        return paying, np.empty(0)
    _refuse_gain(graph.having(paying & graph.end_components(model.reward >= 0)[1]), states)
    inside &= np.isin(label, label[graph.owners[paying]])[graph.owners]
    found, tight = exact_gains(graph, label, inside, model.reward[paying].max())
    _refuse_gain(found.gain > found.error, states)
    even = (found.gain >= -found.error)[graph.owners]
    return graph.end_components(even & tight)[1], found.bias


def _refuse_gain(gaining: np.ndarray, states: Labels) -> None:
    if gaining.any():
        raise ValueError(
            f"the value of state {states[int(gaining.argmax())]!r} is unbounded at gamma 1: "
            f"from there, reward can be collected for ever. {ADVICE}"
        )
