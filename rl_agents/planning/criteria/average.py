"""The long-run reward per step, or gain, of any model: periodic or multichain.

Every policy comes to stay in an end component, or ends and earns 0 from then on. So first find each
component's best gain, and then the best way to choose among components.
"""

from typing import NamedTuple

import numpy as np

from rl_agents.planning.criteria.quotient import EndComponents, solve_quotient
from rl_agents.planning.criteria.tie_breaking import Candidates, quickest
from rl_agents.planning.methods.automatic import automatic
from rl_agents.planning.methods.iteration import Answer, Iterate, Solver
from rl_agents.planning.numerics.rounding import EPS, TINY, roundoff
from rl_agents.planning.operators.bellman import greedy_sweep, shaped
from rl_agents.planning.operators.graphs import TransitionGraph
from rl_agents.planning.operators.sparse import SparseModel, select

# In an optimal class the mean regret is within the gain's error. A choice that is taken once in n steps can
# have n times as much, and this is the largest n that is allowed for.
REGRET_PER_ERROR = 1e3
MAX_EFFECTIVE_HORIZON = 1e14  # beyond this, the discount 1 - 1 / horizon is too near 1 for floating point
EXACT_GAIN, NO_REGRET = 1e-13, 1e-11  # as shares of the rewards: just above rounding, and safely above that


class Gains(NamedTuple):
    """What staying in each end component can earn. Other states have a gain of -inf."""

    gain: np.ndarray  # per state
    error: np.ndarray  # per state
    bias: np.ndarray  # per state and the end: relative values
    policy: np.ndarray  # per state
    regret: np.ndarray  # per choice: how much worse than the best it is, by the relative values


def gains(solver: Solver, graph: TransitionGraph, label: np.ndarray, inside: np.ndarray) -> Gains:
    """For any relative values, a component's gain lies between its states' least and greatest advantage.

    Its greedy policy earns at least the least. Solving a discounted model of those advantages gives better
    relative values, and the more so the longer its horizon. Discounting also damps any period.
    """
    n_states, choices = graph.model.n_states, np.flatnonzero(inside)
    gain, error, bias = np.full(n_states, -np.inf), np.zeros(n_states), np.zeros(n_states + 1)
    found = Gains(gain, error, bias, graph.any_policy(), np.zeros(len(inside)))
    if len(choices) == 0:
        return found
    states, first = np.unique(graph.owners[choices], return_index=True)
    number = np.zeros(n_states + 1, np.int64)
    number[states] = np.arange(len(states))
    model = select(graph.model, choices, np.append(first, len(choices)), number)
    component, owners = np.unique(label[states], return_inverse=True)[1], model.owners()
    zeros = np.zeros(len(states) + 1)

    def greatest(values: np.ndarray) -> np.ndarray:
        most = np.full(len(states), -np.inf)
        np.maximum.at(most, component, values)
        return most[component]

    horizon, earlier = 10.0, np.inf
    while True:
        _, policy, best = greedy_sweep(model, 0.0, zeros)
        high = greatest(np.maximum.reduceat(model.reward + model.reward_error, first))
        low = -greatest(model.reward_error[policy] - best[:-1])
        gain[states], error[states] = (high + low) / 2, (high - low) * (1 + EPS)
        unsettled = error[states] > np.maximum(
            solver.aim(model) / 2, 8 * greatest(model.reward_error[policy])
        )
        width = error[states].max(where=unsettled, initial=0)
        if width == 0 or horizon > MAX_EFFECTIVE_HORIZON:
            break
        # Look further ahead if the last round did not narrow the bounds fourfold.
        horizon, earlier = horizon * 8 if width > earlier / 4 else horizon, width
        centred = model.with_rewards(np.where(unsettled[owners], model.reward - gain[states][owners], 0))
        now = Iterate(centred, 1 - 1 / horizon, zeros, width / 20)
        solver.iterate(now, lambda _: np.append(np.where(gain > -np.inf, gain, 0), 0))
        model = shaped(model, 1.0, now.V)
        bias[states] += now.V[:-1] - greatest(now.V[:-1])
    found.policy[states], found.regret[choices] = choices[policy], best[owners] - model.reward
    return found


def exact_gains(
    graph: TransitionGraph, label: np.ndarray, inside: np.ndarray, scale: float
) -> tuple[Gains, np.ndarray]:
    """The gains to rounding, for rewards of this `scale`, and the choices inside that have no regret."""
    found = gains(Solver(automatic, "", EXACT_GAIN * scale), graph, label, inside)
    return found, inside & (found.regret <= NO_REGRET * scale + 100 * found.error[graph.owners])


def solve_average(solver: Solver, model: SparseModel) -> tuple[Answer, np.ndarray]:
    """The answer, and the choices that would lower the gain if they were taken on every visit."""
    graph, tol = TransitionGraph(model), solver.tol
    label, inside = graph.end_components(graph.legal)
    found = gains(solver, graph, label, inside)
    zero_reward = model.with_rewards(np.where(graph.legal, 0, -np.inf))
    solver.tol /= 2  # the other half went to the gains
    components = EndComponents(label, inside, found.gain, found.policy)
    V, policy, bound, _ = solve_quotient(solver, graph, zero_reward, components, np.zeros(model.n_states + 1))
    answer = Answer(V, policy, bound + float(found.error.max()))
    staying = (V[:-1] <= found.gain + answer.bound)[graph.owners]
    suboptimal = staying & (found.regret > max(tol, answer.bound))
    if len(model.reward) > model.n_states:
        answer, quick, recurrent = _break_ties(graph, zero_reward, inside & staying, found, answer, tol)
        # Between two best classes of one component the bias is arbitrary, and so is the regret.
        classes = np.unique(graph.end_components(recurrent)[0][graph.states_with(recurrent)])
        several = (np.bincount(label[classes], minlength=len(label)) > 1)[label][graph.owners]
        suboptimal = np.where(several & inside & staying, ~recurrent, suboptimal)
        suboptimal[quick] = False
    return answer, suboptimal


def _break_ties(
    graph: TransitionGraph,
    zero_reward: SparseModel,
    inside: np.ndarray,
    found: Gains,
    answer: Answer,
    tol: float,
) -> tuple[Answer, np.ndarray, np.ndarray]:
    """Of the optimal policies, one that soonest ends, or else enters a recurrent class with the best gain.

    `inside` marks the choices of components that have that gain. The classes are the end components of those
    with no regret. Also gives the choices that are as quick, and those of the classes.
    """
    model, owners, error = graph.model, graph.owners, found.error[graph.owners]
    label, best = graph.end_components(inside & (found.regret <= REGRET_PER_ERROR * error))
    # The size of the rewards is read from their rounding error, since their mean may be 0.
    scale = float(model.reward_error[best].max(initial=0)) / roundoff(1) or TINY
    candidates = Candidates.of(zero_reward, answer, tol, scale)

    # The gains' errors must not decide which states are in such a class, nor which of two classes is better.
    sure = best & (found.regret <= error)
    sure = best if np.array_equal(sure, best) else graph.end_components(sure)[1]
    within = graph.states_with(best)
    choosing = candidates.tied & (model.ending < 1) & ~(within[owners] & inside)
    rivals = choosing.any() and len(np.unique(label[within])) + model.ending.any() > 1
    if rivals or not np.array_equal(graph.states_with(sure), within):
        found, tight = exact_gains(graph, label, best, scale)
        enough = found.gain + found.error >= answer.V[:-1] - answer.bound
        sure = graph.end_components(tight & enough[owners])[1]

    stays, staying = graph.states_with(sure), answer.policy.copy()
    moved = sure & ~sure[staying][owners]
    staying[owners[moved]] = np.flatnonzero(moved)
    uncertainty = float((found.error / 2 + found.regret[staying]).max(where=stays, initial=0))
    stay_value = np.where(stays, found.gain, -np.inf)
    return *quickest(candidates.or_staying(graph, stay_value, staying, uncertainty), answer, tol), sure
